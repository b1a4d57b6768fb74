#include "CommandLine.h"

#include "rnnexport/Target/Compile.h"
#include "rnnexport/Target/Package.h"
#include "llvm/ADT/StringSwitch.h"

namespace mlir::rnnexport {

using llvm::createStringError;
using llvm::StringRef;

const char *const CommandLine::usage =
    R"(usage: rnnexport-compile INPUT -o OUTPUT [options]
       rnnexport-compile INPUT --print FORM [options]
       rnnexport-compile INPUT --stop-after STEP [options]

Compiles a model to a native library, and writes its C header beside it. For
WebAssembly that is an ES module and its types. For a microcontroller, it prints
the flash and RAM that the model takes.

  INPUT             MLIR text or bytecode (- for standard input), or an object
                    from an earlier run, to be packaged again
  -o OUTPUT         a path with one of the target's suffixes; may be repeated
  --target NAME     see below (default: cpu, which is this machine)
  --name NAME       the prefix of every symbol (default: from OUTPUT's name)
  --threads N       a new stream's thread limit (default: every usable core)
  --quantize TYPE   store large weights as int8, float16 or bfloat16
  --state IN=OUT    keep that input as state, which that output replaces; may
                    be repeated
  --stream AXIS     take a recording in chunks along the axis of that name
  --dump-llvm FILE  write the model's optimised LLVM IR (- for standard output)
  --dump-asm FILE   write the model's assembly
  --dump-ptx FILE   write the kernels of a model for cuda
  --dump-ir FOLDER  write the IR after each pass that changed it
  --remarks         say what was packed, fused, hoisted, kept on chip or given
                    to threads, and why the rest was not; with --stream, also
                    the lookahead that each layer adds
  --stop-after STEP write no library: outputs (whether each OUTPUT may be
                    written), checks (all that can refuse an imported model)
                    or passes (all but generating code)
  --diagnostics-json FILE
                    also write each diagnostic as a line of JSON
  --mlir-*          MLIR's own flags, such as --mlir-print-ir-after-all and
                    --mlir-timing

targets, and their suffixes:
  cpu, x86-64, x86-64-v2, x86-64-v3, x86-64-v4, aarch64,
  cuda (sm_80 and later), cuda:sm_NN, aarch64-android     .so .a .o
  x86-64-windows                                          .dll .lib .obj
  aarch64-macos, x86-64-macos, aarch64-ios                .dylib .a .o
  cortex-m4, cortex-m7, cortex-m55                        .a .o
  wasm32                                                  .wasm

for saved programs:
  --print FORM      print the program and compile nothing: text, bytecode,
                    whole (text with the weights in it and no locations), or
                    calls (its inputs and outputs, as JSON)
  --stored-state NAME
                    with --state, this one starts as the weights file says
  --weights NAME    replace the name of its weights file, and drop their id
  --weights-id ID   with --weights, give them this id
  --describe-weights FILE
                    write the name and id that INPUT gives, as JSON

for programs that run this one:
  --weights-from FILE
                    read the weights there, whichever file INPUT names
  --shared-to FILE, --object-to FILE
                    write a .so for Linux, or an object, into FILE itself, with
                    no header; other targets leave the first empty
  --summary-to FILE write the signature, and any flash and RAM, as JSON
  --describe-target print the target's suffixes as JSON, and read no INPUT
  --exit-with PID   end when the parent, whose number this is, does
  --profile         add the marks and counters that rnnexport profile reads

examples:
  rnnexport-compile vad.mlir -o vad.so
  rnnexport-compile vad.mlir -o libvad.a --name vad --target aarch64 --threads 1
  rnnexport-compile vad.mlir -o vad.dll --target x86-64-windows
)";

bool CommandLine::hasCodeOptions() const {
  return threads != 0 || (remarks && stream.empty()) || profile || check ||
         !(target + quantize + llvmDump + assemblyDump + ptxDump + irDump)
              .empty();
}

static bool writesLibrary(const CommandLine &line) {
  return !line.outputs.empty() ||
         !(line.sharedFile + line.objectFile + line.summaryFile).empty();
}

static llvm::Error checkStopping(CommandLine &line, StringRef step) {
  if (step == "outputs") {
    line.checksOutputs = true;
    return llvm::Error::success();
  }
  if (step != "checks" && step != "passes")
    return createStringError("--stop-after is '" + step +
                             "', expected outputs, checks or passes");
  if (writesLibrary(line) ||
      !(line.llvmDump + line.assemblyDump + line.ptxDump).empty())
    return createStringError("--stop-after generates no code to write");
  line.check = step == "checks" ? Thoroughness::Checks : Thoroughness::Passes;
  return llvm::Error::success();
}

static llvm::Error checkPrinting(CommandLine &line, StringRef form) {
  line.form = llvm::StringSwitch<std::optional<ProgramForm>>(form)
                  .Case("text", ProgramForm::Text)
                  .Case("bytecode", ProgramForm::Bytecode)
                  .Case("whole", ProgramForm::Whole)
                  .Case("calls", ProgramForm::Calls)
                  .Default(std::nullopt);
  if (!line.form)
    return createStringError("--print is '" + form +
                             "', expected text, bytecode, whole or calls");
  if (writesLibrary(line) || !line.name.empty() || line.hasCodeOptions())
    return createStringError(
        "--print compiles nothing, so it takes no option for compiling");
  return llvm::Error::success();
}

static llvm::Error checkValues(CommandLine &line, StringRef threads,
                               StringRef form) {
  if (line.describesTarget)
    return llvm::Error::success();
  if (line.input.empty())
    return createStringError("no input file");
  if (!writesLibrary(line) && form.empty() && !line.check)
    return createStringError("no output file: give one with -o");
  if (!line.name.empty() && line.name != toModelName(line.name))
    return createStringError("'" + line.name + "' cannot be a model's name; '" +
                             toModelName(line.name) + "' can");
  if (!threads.empty() &&
      (threads.getAsInteger(10, line.threads) || line.threads < 1))
    return createStringError("--threads is '" + threads +
                             "', expected a positive integer");
  if (!llvm::is_contained({"", "int8", "float16", "bfloat16"}, line.quantize))
    return createStringError("--quantize is '" + line.quantize +
                             "', expected int8, float16 or bfloat16");
  if (!line.ptxDump.empty() && !StringRef(line.target).starts_with("cuda"))
    return createStringError("--dump-ptx needs a target of cuda");
  if (!line.weightsId.empty() && line.weights.empty())
    return createStringError("--weights-id needs --weights");
  if (!line.storedState.empty() && line.state.empty())
    return createStringError("--stored-state needs --state");
  if (!form.empty())
    return checkPrinting(line, form);
  if (!line.target.empty())
    return checkTargetName(line.target);
  return llvm::Error::success();
}

llvm::Error CommandLine::parse(llvm::ArrayRef<char *> arguments) {
  std::string threadsText, formText, stepText, parentText, complaint;
  auto complain = [&](const llvm::Twine &message) {
    if (complaint.empty())
      complaint = message.str();
  };
  while (!arguments.empty()) {
    StringRef argument = arguments.consume_front();
    if (bool *isGiven = llvm::StringSwitch<bool *>(argument)
                            .Cases({"-h", "--help"}, &help)
                            .Case("--remarks", &remarks)
                            .Case("--profile", &profile)
                            .Case("--describe-target", &describesTarget)
                            .Default(nullptr)) {
      *isGiven = true;
      continue;
    }
    if (argument.starts_with("--mlir-")) {
      mlirFlags.push_back(argument.data());
      continue;
    }
    if (argument == "-" || !argument.starts_with("-")) {
      if (!input.empty())
        complain("more than one input file");
      input = argument;
      continue;
    }

    auto [flag, value] = argument.split('=');
    auto *list = llvm::StringSwitch<std::vector<std::string> *>(flag)
                     .Case("-o", &outputs)
                     .Case("--state", &state)
                     .Case("--stored-state", &storedState)
                     .Default(nullptr);
    std::string *destination =
        list ? &list->emplace_back()
             : llvm::StringSwitch<std::string *>(flag)
                   .Case("--target", &target)
                   .Case("--name", &name)
                   .Case("--quantize", &quantize)
                   .Case("--stream", &stream)
                   .Case("--threads", &threadsText)
                   .Case("--dump-llvm", &llvmDump)
                   .Case("--dump-asm", &assemblyDump)
                   .Case("--dump-ptx", &ptxDump)
                   .Case("--dump-ir", &irDump)
                   .Case("--diagnostics-json", &diagnosticsFile)
                   .Case("--print", &formText)
                   .Case("--weights", &weights)
                   .Case("--weights-id", &weightsId)
                   .Case("--describe-weights", &descriptionFile)
                   .Case("--weights-from", &weightsFile)
                   .Case("--shared-to", &sharedFile)
                   .Case("--object-to", &objectFile)
                   .Case("--summary-to", &summaryFile)
                   .Case("--stop-after", &stepText)
                   .Case("--exit-with", &parentText)
                   .Default(nullptr);
    if (!destination) {
      complain("unknown option " + flag);
      continue;
    }
    if (flag == argument && !arguments.empty())
      value = arguments.consume_front();
    if (value.empty())
      complain(flag + " needs a value");
    *destination = value;
  }
  if (help)
    return llvm::Error::success();
  if (!complaint.empty())
    return createStringError(complaint);
  if (!parentText.empty() &&
      (StringRef(parentText).getAsInteger(10, parent) || parent < 1))
    return createStringError("--exit-with is '" + parentText +
                             "', expected the number of a process");
  if (!stepText.empty())
    if (llvm::Error error = checkStopping(*this, stepText))
      return error;
  return checkValues(*this, threadsText, formText);
}

} // namespace mlir::rnnexport
