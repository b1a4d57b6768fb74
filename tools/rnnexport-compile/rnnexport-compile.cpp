// Compiles MLIR to a native library and its header.

#include "CommandLine.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Support/Timing.h"
#include "rnnexport/Pipelines/Pipelines.h"
#include "rnnexport/Target/Compile.h"
#include "rnnexport/Target/Package.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/thread.h"

using namespace mlir;
using namespace mlir::rnnexport;

constexpr int kFailure = 1, kWrongUsage = 2;
/// The parser and the passes recurse as deeply as a program nests.
constexpr unsigned kStackBytes = 256 << 20;

static void printError(const Twine &message) {
  llvm::errs() << "rnnexport-compile: error: " << message << "\n";
}

/// Quotes neither the op nor its line, since either may hold the weights.
static void printDiagnostic(Diagnostic &diagnostic) {
  Location loc = diagnostic.getLocation();
  if (auto place = loc->findInstanceOf<FileLineColLoc>())
    llvm::errs() << place.getFilename().getValue() << ":" << place.getLine()
                 << ":" << place.getColumn();
  else if (auto node = loc->findInstanceOf<NameLoc>())
    llvm::errs() << node.getName().getValue();
  else
    llvm::errs() << "rnnexport-compile";
  DiagnosticSeverity severity = diagnostic.getSeverity();
  llvm::errs() << (severity == DiagnosticSeverity::Error     ? ": error: "
                   : severity == DiagnosticSeverity::Warning ? ": warning: "
                                                             : ": note: ")
               << diagnostic << "\n";
  for (Diagnostic &note : diagnostic.getNotes())
    printDiagnostic(note);
}

static bool openDump(StringRef path, std::optional<llvm::raw_fd_ostream> &file,
                     llvm::raw_ostream *&stream) {
  std::error_code code;
  if (!path.empty())
    stream = &file.emplace(path, code);
  if (code)
    printError("cannot write " + path + ": " + code.message());
  return !code;
}

static std::unique_ptr<llvm::MemoryBuffer>
compile(std::unique_ptr<llvm::MemoryBuffer> source, const CommandLine &line) {
  CompileOptions options;
  if (!line.target.empty())
    options.target = line.target;
  options.threads = line.threads;
  options.quantize = !line.quantize.empty();
  if (llvm::sys::path::has_parent_path(line.input))
    options.weightsFolder = llvm::sys::path::parent_path(line.input);
  options.instrument = [](PassManager &passes) {
    std::ignore = applyPassManagerCLOptions(passes);
    applyDefaultTimingPassManagerCLOptions(passes);
  };
  std::optional<llvm::raw_fd_ostream> llvmFile, assemblyFile, ptxFile;
  if (!openDump(line.llvmDump, llvmFile, options.llvmDump) ||
      !openDump(line.assemblyDump, assemblyFile, options.assemblyDump) ||
      !openDump(line.ptxDump, ptxFile, options.ptxDump))
    return nullptr;

  DialectRegistry registry;
  registerCompilerDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler(printDiagnostic);
  OwningOpRef<ModuleOp> program = parseProgram(std::move(source), context);
  return program ? compileToObject(*program, options) : nullptr;
}

static int run(const CommandLine &line) {
  for (const std::string &output : line.outputs) {
    if (llvm::Error error = checkHeaderBeside(output)) {
      printError(llvm::toString(std::move(error)));
      return kFailure;
    }
  }
  auto input = llvm::MemoryBuffer::getFileOrSTDIN(line.input);
  if (!input) {
    printError("cannot read " + line.input + ": " + input.getError().message());
    return kFailure;
  }
  std::unique_ptr<llvm::MemoryBuffer> object = std::move(*input);
  if (!object->getBuffer().starts_with(llvm::ELF::ElfMagic)) {
    object = compile(std::move(object), line);
  } else if (line.threads != 0 ||
             !(line.target + line.quantize + line.llvmDump + line.assemblyDump)
                  .empty()) {
    printError(line.input + " is already compiled, so only --name applies");
    return kWrongUsage;
  }
  if (!object)
    return kFailure;

  for (const std::string &output : line.outputs) {
    std::string name = line.name.empty()
                           ? toModelName(llvm::sys::path::stem(output))
                           : line.name;
    if (llvm::Error error = writeLibrary(*object, name, output)) {
      printError(llvm::toString(std::move(error)));
      return kFailure;
    }
  }
  return 0;
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  llvm::setBugReportMsg("This is a bug in rnnexport; please report it.\n");
  llvm::Expected<CommandLine> line =
      CommandLine::parse(ArrayRef(argv, argc).drop_front());
  if (!line) {
    printError(llvm::toString(line.takeError()) + " (see --help)");
    return kWrongUsage;
  }
  if (line->help) {
    llvm::outs() << CommandLine::usage;
    return 0;
  }

  registerPasses();
  registerAsmPrinterCLOptions();
  registerPassManagerCLOptions();
  registerDefaultTimingManagerCLOptions();
  std::vector<const char *> flags = {argv[0]};
  llvm::append_range(flags, line->mlirFlags);
  if (!llvm::cl::ParseCommandLineOptions(int(flags.size()), flags.data(), "",
                                         &llvm::errs()))
    return kWrongUsage;

  int status = kFailure;
  llvm::thread(std::optional(kStackBytes), [&] { status = run(*line); }).join();
  return status;
}
