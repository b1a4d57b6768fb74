// Compiles MLIR to a native library and its header.

#include "CommandLine.h"
#include "Descriptions.h"
#include "PassDumps.h"
#include "Reporter.h"
#include "SavedProgram.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Support/Timing.h"
#include "rnnexport/Pipelines/Pipelines.h"
#include "rnnexport/Target/Compile.h"
#include "rnnexport/Target/Package.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/thread.h"

#include <csignal>
#include <sys/prctl.h>
#include <unistd.h>

using namespace mlir;
using namespace mlir::rnnexport;

constexpr int kFailure = 1, kWrongUsage = 2;
/// The parser and the passes recurse as deeply as a program nests.
constexpr unsigned kStackBytes = 256 << 20;

namespace {
/// One run of the tool. A function that fails has reported why.
class Job {
public:
  Job(const CommandLine &line, Reporter &reporter)
      : line(line), reporter(reporter) {}

  /// Returns the exit status.
  int run();

private:
  bool check(llvm::Error error);
  bool openIfNamed(StringRef path, std::unique_ptr<llvm::raw_fd_ostream> &file);
  std::string weightsFolder() const;
  OwningOpRef<ModuleOp> read(std::unique_ptr<llvm::MemoryBuffer> source,
                             MLIRContext &context);
  bool compile(ModuleOp program, ObjectEmitter &emit);
  bool writeInto(StringRef path, StringRef bytes);
  bool writeInto(StringRef path, llvm::MemoryBufferRef object,
                 LibraryKind kind);
  bool package(llvm::MemoryBufferRef object);
  bool processProgram(std::unique_ptr<llvm::MemoryBuffer> source);
  int checkOutputs(StringRef target);
  int processObject(llvm::MemoryBufferRef object);

  const CommandLine &line;
  Reporter &reporter;
};
} // namespace

bool Job::check(llvm::Error error) {
  if (!error)
    return true;
  reporter.report(std::move(error));
  return false;
}

bool Job::openIfNamed(StringRef path,
                      std::unique_ptr<llvm::raw_fd_ostream> &file) {
  return path.empty() || check(openOutput(path).moveInto(file));
}

std::string Job::weightsFolder() const {
  StringRef folder = llvm::sys::path::parent_path(line.input);
  return folder.empty() ? "." : folder.str();
}

OwningOpRef<ModuleOp> Job::read(std::unique_ptr<llvm::MemoryBuffer> source,
                                MLIRContext &context) {
  OwningOpRef<ModuleOp> program = parseProgram(std::move(source), context);
  std::unique_ptr<llvm::raw_fd_ostream> description;
  if (!program || !openIfNamed(line.descriptionFile, description))
    return nullptr;
  if (description)
    describeWeights(*program, *description);
  if (!line.weights.empty())
    renameWeights(*program, line.weights, line.weightsId);
  if (!line.state.empty() &&
      failed(feedBack(*program, line.state, line.storedState)))
    return nullptr;
  if (!line.stream.empty() &&
      failed(
          makeStream(*program, line.stream, weightsFolder(), line.weightsFile)))
    return nullptr;
  return program;
}

/// Leaves `emit` null if the program is only to be checked.
bool Job::compile(ModuleOp program, ObjectEmitter &emit) {
  std::unique_ptr<llvm::raw_fd_ostream> llvmFile, assemblyFile, ptxFile;
  if (!openIfNamed(line.llvmDump, llvmFile) ||
      !openIfNamed(line.assemblyDump, assemblyFile) ||
      !openIfNamed(line.ptxDump, ptxFile))
    return false;
  PassDumps dumps(line.irDump);

  CompileOptions options;
  if (!line.target.empty())
    options.target = line.target;
  options.threads = line.threads;
  options.quantize = !line.quantize.empty();
  options.quantizeFormat = line.quantize;
  options.weightsFolder = weightsFolder();
  options.weightsFile = line.weightsFile;
  options.profile = line.profile;
  options.llvmDump = llvmFile.get();
  options.assemblyDump = assemblyFile.get();
  options.ptxDump = ptxFile.get();
  options.instrument = [&](PassManager &passes) {
    std::ignore = applyPassManagerCLOptions(passes);
    applyDefaultTimingPassManagerCLOptions(passes);
    if (!line.irDump.empty())
      dumps.watch(passes);
  };
  if (line.check)
    return succeeded(checkProgram(program, options, *line.check)) &&
           check(dumps.check());
  emit = prepareObject(program, options);
  return check(dumps.check()) && emit;
}

bool Job::writeInto(StringRef path, StringRef bytes) {
  std::unique_ptr<llvm::raw_fd_ostream> file;
  if (!check(openOutput(path).moveInto(file)))
    return false;
  *file << bytes;
  file->flush();
  std::error_code code = file->error();
  file->clear_error();
  if (code)
    reporter.report("cannot write " + path + ": " + code.message());
  return !code;
}

bool Job::writeInto(StringRef path, llvm::MemoryBufferRef object,
                    LibraryKind kind) {
  std::unique_ptr<llvm::MemoryBuffer> library;
  return check(makeLibrary(object, toModelName(line.name), kind)
                   .moveInto(library)) &&
         writeInto(path, library->getBuffer());
}

bool Job::package(llvm::MemoryBufferRef object) {
  ObjectDescription model;
  if (!check(describeObject(object).moveInto(model)))
    return false;
  if (!line.sharedFile.empty() &&
      !(model.isForLinux
            ? writeInto(line.sharedFile, object, LibraryKind::Shared)
            : writeInto(line.sharedFile, "")))
    return false;
  if (!line.objectFile.empty() &&
      !writeInto(line.objectFile, object, LibraryKind::Object))
    return false;
  if (!line.summaryFile.empty() &&
      !writeInto(line.summaryFile, summaryAsJson(model)))
    return false;
  for (const std::string &output : line.outputs) {
    std::string name = line.name.empty()
                           ? toModelName(llvm::sys::path::stem(output))
                           : line.name;
    if (!check(writeLibrary(object, name, output)))
      return false;
  }
  if (model.footprint && !line.outputs.empty())
    printFootprint(*model.footprint, llvm::outs());
  return true;
}

bool Job::processProgram(std::unique_ptr<llvm::MemoryBuffer> source) {
  ObjectEmitter emit;
  {
    // The context keeps every form of the weights, so it goes before the rest.
    DialectRegistry registry;
    registerCompilerDialects(registry);
    MLIRContext context(registry, MLIRContext::Threading::DISABLED);
    context.printOpOnDiagnostic(false);
    // Foreign attributes do no harm, and the verifier names each foreign op.
    context.allowUnregisteredDialects();
    context.getDiagEngine().registerHandler(
        [&](Diagnostic &diagnostic) { reporter.report(diagnostic); });
    if (line.remarks)
      reporter.listenToRemarks(context);
    OwningOpRef<ModuleOp> program = read(std::move(source), context);
    if (!program)
      return false;
    if (line.form)
      return succeeded(printProgram(*program, *line.form, weightsFolder(),
                                    line.weightsFile, llvm::outs()));
    if (!compile(*program, emit))
      return false;
  }
  if (!emit)
    return true;
  std::unique_ptr<llvm::MemoryBuffer> object;
  return check(std::exchange(emit, nullptr)().moveInto(object)) &&
         package(*object);
}

/// Neither file need exist yet.
static bool isSamePlace(StringRef first, StringRef second) {
  auto folderOf = [](StringRef file) {
    StringRef folder = llvm::sys::path::parent_path(file);
    return folder.empty() ? "." : folder;
  };
  return llvm::sys::path::filename(first) ==
             llvm::sys::path::filename(second) &&
         llvm::sys::fs::equivalent(folderOf(first), folderOf(second));
}

/// Before the long work rather than after it. Returns the exit status.
int Job::checkOutputs(StringRef target) {
  auto isOutput = [&](StringRef path) {
    return llvm::any_of(line.outputs, [&](const std::string &output) {
      return isSamePlace(output, path);
    });
  };
  for (const std::string &output : line.outputs) {
    std::vector<std::string> companions;
    if (!check(companionsOf(output, target).moveInto(companions)))
      return kWrongUsage;
    if (auto taken = llvm::find_if(companions, isOutput);
        taken != companions.end()) {
      reporter.report(*taken + " is the import library of " + output +
                      ", so give the static library another name or folder");
      return kWrongUsage;
    }
  }
  for (const std::string &output : line.outputs)
    if (!check(checkCompanionsOf(output, target)))
      return kFailure;
  return 0;
}

int Job::processObject(llvm::MemoryBufferRef object) {
  if (line.hasCodeOptions() || line.form || !line.state.empty() ||
      !(line.stream + line.weights + line.weightsFile + line.descriptionFile)
           .empty()) {
    reporter.report(line.input +
                    " is already compiled, so only --name applies");
    return kWrongUsage;
  }
  ObjectDescription model;
  if (!check(describeObject(object).moveInto(model)))
    return kFailure;
  if (int status = checkOutputs(model.target))
    return status;
  return package(object) ? 0 : kFailure;
}

int Job::run() {
  std::string target =
      line.target.empty() ? CompileOptions().target : line.target;
  if (line.describesTarget)
    return check(printTarget(target, llvm::outs())) ? 0 : kWrongUsage;
  if (line.checksOutputs)
    return checkOutputs(target);
  auto input = llvm::MemoryBuffer::getFileOrSTDIN(line.input);
  if (!input) {
    reporter.report("cannot read " + line.input + ": " +
                    input.getError().message());
    return kFailure;
  }
  if (isObject(**input))
    return processObject(**input);
  if (int status = checkOutputs(target))
    return status;
  return processProgram(std::move(*input)) ? 0 : kFailure;
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  llvm::setBugReportMsg("This is a bug in rnnexport; please report it.\n");
  CommandLine line;
  llvm::Error misuse = line.parse(ArrayRef(argv, argc).drop_front());
  Reporter reporter;
  if (!line.diagnosticsFile.empty()) {
    if (llvm::Error error = reporter.recordIn(line.diagnosticsFile)) {
      reporter.report(llvm::joinErrors(std::move(error), std::move(misuse)));
      return kFailure;
    }
  }
  if (misuse) {
    reporter.report(llvm::toString(std::move(misuse)) + " (see --help)");
    return kWrongUsage;
  }
  if (line.help) {
    llvm::outs() << CommandLine::usage;
    return 0;
  }
  // The parent may have ended before the kernel was asked.
  if (line.parent != 0 &&
      (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != line.parent)) {
    reporter.report("process " + Twine(line.parent) + " is not the parent");
    return kFailure;
  }

  registerPasses();
  registerAsmPrinterCLOptions();
  registerPassManagerCLOptions();
  registerDefaultTimingManagerCLOptions();
  std::vector<const char *> flags = {argv[0]};
  llvm::append_range(flags, line.mlirFlags);
  if (!llvm::cl::ParseCommandLineOptions(int(flags.size()), flags.data(), "",
                                         &llvm::errs())) {
    reporter.report("MLIR does not accept the --mlir-* flags");
    return kWrongUsage;
  }

  int status = kFailure;
  llvm::thread(std::optional(kStackBytes), [&] {
    status = Job(line, reporter).run();
  }).join();
  return status;
}
