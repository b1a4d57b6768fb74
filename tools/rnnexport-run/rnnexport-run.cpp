// Compiles a program, makes the calls that a test's comments ask for, and
// prints their results for FileCheck.

#include "Calls.h"
#include "Model.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/Support/FileUtilities.h"
#include "rnnexport/Target/Compile.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace mlir::rnnexport;
namespace cl = llvm::cl;

namespace {
struct Flags {
  cl::OptionCategory own{"Options"};
  cl::opt<std::string> program{cl::Positional, cl::desc("PROGRAM"),
                               cl::init("-"), cl::cat(own)};
  cl::opt<std::string> calls{
      "calls", cl::value_desc("FILE"), cl::cat(own),
      cl::desc("Where the CALL and WITH comments are (default: in PROGRAM)")};
  cl::opt<std::string> target{"target", cl::value_desc("NAME"), cl::init("cpu"),
                              cl::cat(own),
                              cl::desc("As for rnnexport-compile")};
  cl::list<std::string> without{
      "without", cl::CommaSeparated, cl::value_desc("NAMES"), cl::cat(own),
      cl::desc(
          "Refuse a program with these ops, or with ops of these dialects")};
};
} // namespace

static std::unique_ptr<llvm::MemoryBuffer> readFile(StringRef path,
                                                    MLIRContext &context) {
  std::string message;
  std::unique_ptr<llvm::MemoryBuffer> file = openInputFile(path, &message);
  if (!file)
    emitError(UnknownLoc::get(&context), message);
  return file;
}

static LogicalResult checkAbsent(ArrayRef<std::string> names,
                                 ModuleOp program) {
  WalkResult walk = program.walk([&](Operation *op) -> WalkResult {
    if (llvm::is_contained(names, op->getName().getStringRef()) ||
        llvm::is_contained(names, op->getName().getDialectNamespace()))
      return op->emitOpError("was not lowered");
    return WalkResult::advance();
  });
  return failure(walk.wasInterrupted());
}

static LogicalResult runProgram(const Flags &flags, MLIRContext &context) {
  std::unique_ptr<llvm::MemoryBuffer> source = readFile(flags.program, context),
                                      test;
  if (!source ||
      (!flags.calls.empty() && !(test = readFile(flags.calls, context))))
    return failure();
  llvm::MemoryBufferRef comments = test ? *test : *source;
  auto file = StringAttr::get(&context, comments.getBufferIdentifier());
  FailureOr<std::vector<Call>> calls = readCalls(comments.getBuffer(), file);
  if (failed(calls))
    return failure();
  OwningOpRef<ModuleOp> program = parseProgram(std::move(source), context);
  if (!program || failed(checkAbsent(flags.without, *program)))
    return failure();

  CompileOptions options;
  options.target = flags.target;
  options.threads = 1;
  if (StringRef folder = llvm::sys::path::parent_path(file); !folder.empty())
    options.weightsFolder = folder;
  std::unique_ptr<llvm::MemoryBuffer> object =
      compileToObject(*program, options);
  if (!object)
    return failure();
  Model model;
  if (llvm::Error error = model.load(*object))
    return emitError(UnknownLoc::get(&context), toString(std::move(error)));
  for (const Call &call : *calls)
    if (llvm::Error error = model.run(call, llvm::outs()))
      return emitError(call.place, toString(std::move(error)));
  return success();
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  Flags flags;
  cl::HideUnrelatedOptions(flags.own);
  cl::ParseCommandLineOptions(
      argc, argv, "Runs a program on the inputs that its comments give\n");
  DialectRegistry registry;
  registerCompilerDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler handler(sources, &context);
  return failed(runProgram(flags, context)) ? 1 : 0;
}
