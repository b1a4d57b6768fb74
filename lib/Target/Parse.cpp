#include "Conversion/FromUpstream/Contract.h"
#include "rnnexport/Target/Compile.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/SourceMgr.h"

namespace mlir::rnnexport {

/// Only its own dialect can read an op's custom syntax or its bytecode, so the
/// verifier never sees it. The parser names that dialect only in its message.
static LogicalResult adviseOnUnknownDialect(Diagnostic &diagnostic) {
  std::string message = diagnostic.str();
  SmallVector<StringRef> parts;
  if (!llvm::Regex("^[Dd]ialect [`']([A-Za-z0-9_]+)' (not found|is unknown|"
                   "does not implement the bytecode)")
           .match(message, &parts))
    return failure();
  emitError(diagnostic.getLocation())
      << "the dialect '" << parts[1]
      << "' is not supported: " << upstream::adviceOnDialect(parts[1]);
  return success();
}

OwningOpRef<ModuleOp> parseProgram(std::unique_ptr<llvm::MemoryBuffer> source,
                                   MLIRContext &context) {
  ScopedDiagnosticHandler advice(&context, adviseOnUnknownDialect);
  bool isBinary = isBytecode(*source);
  Location file =
      FileLineColLoc::get(&context, source->getBufferIdentifier(), 0, 0);
  StringRef text = source->getBuffer();
  // PowerShell redirects another compiler's output so.
  if (llvm::hasUTF16ByteOrderMark({text.data(), text.size()})) {
    emitError(file, "the file is in UTF-16; save it as UTF-8");
    return nullptr;
  }
  if (text.consume_front("\xef\xbb\xbf"))
    source = llvm::MemoryBuffer::getMemBufferCopy(
        text, source->getBufferIdentifier());
  auto sources = std::make_shared<llvm::SourceMgr>();
  sources->AddNewSourceBuffer(std::move(source), llvm::SMLoc());
  OwningOpRef<ModuleOp> program = parseSourceFile<ModuleOp>(sources, &context);
  if (!program && isBinary)
    emitError(file)
        << "bytecode from an MLIR after version " << LLVM_VERSION_MAJOR
        << " may not be readable; if this is such, write it as text";
  return program;
}

} // namespace mlir::rnnexport
