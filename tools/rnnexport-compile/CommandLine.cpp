#include "CommandLine.h"

#include "rnnexport/Target/Compile.h"
#include "rnnexport/Target/Package.h"
#include "llvm/ADT/StringSwitch.h"

namespace mlir::rnnexport {

using llvm::createStringError;
using llvm::StringRef;

const char *const CommandLine::usage =
    R"(usage: rnnexport-compile INPUT -o OUTPUT [options]

Compiles a model to a native library, and writes its C header beside it.

  INPUT             MLIR text or bytecode (- for standard input), or a .o from
                    an earlier run, to be packaged again
  -o OUTPUT         a path ending in .so, .a or .o; may be repeated
  --target NAME     cpu (this machine, the default), x86-64-v2, x86-64-v3,
                    x86-64-v4, aarch64, cuda (sm_80 and later) or cuda:sm_NN
  --name NAME       the prefix of every symbol (default: from OUTPUT's name)
  --threads N       a new stream's thread limit (default: every usable core)
  --quantize int8   store large weights as 8-bit integers
  --dump-llvm FILE  write the model's optimised LLVM IR (- for standard output)
  --dump-asm FILE   write the model's assembly
  --dump-ptx FILE   write the kernels of a model for cuda
  --mlir-*          MLIR's own flags, such as --mlir-print-ir-after-all and
                    --mlir-timing

examples:
  rnnexport-compile vad.mlir -o vad.so
  rnnexport-compile vad.mlir -o libvad.a --name vad --target aarch64 --threads 1
)";

static llvm::Error checkValues(CommandLine &line, StringRef threads) {
  if (line.input.empty())
    return createStringError("no input file");
  if (line.outputs.empty())
    return createStringError("no output file: give one with -o");
  for (const std::string &output : line.outputs)
    if (!libraryKindOf(output))
      return createStringError(output + " must end in .so, .a or .o");
  if (!line.name.empty() && line.name != toModelName(line.name))
    return createStringError("'" + line.name + "' cannot be a model's name; '" +
                             toModelName(line.name) + "' can");
  if (!threads.empty() &&
      (threads.getAsInteger(10, line.threads) || line.threads < 1))
    return createStringError("--threads is '" + threads +
                             "', expected a positive integer");
  if (!line.quantize.empty() && line.quantize != "int8")
    return createStringError("--quantize is '" + line.quantize +
                             "', expected int8");
  if (!line.ptxDump.empty() && !StringRef(line.target).starts_with("cuda"))
    return createStringError("--dump-ptx needs a target of cuda");
  if (!line.target.empty())
    return checkTargetName(line.target);
  return llvm::Error::success();
}

llvm::Expected<CommandLine>
CommandLine::parse(llvm::ArrayRef<char *> arguments) {
  CommandLine line;
  std::string threads;
  while (!arguments.empty()) {
    StringRef argument = arguments.consume_front();
    if (argument == "-h" || argument == "--help") {
      line.help = true;
      return line;
    }
    if (argument.starts_with("--mlir-")) {
      line.mlirFlags.push_back(argument.data());
      continue;
    }
    if (argument == "-" || !argument.starts_with("-")) {
      if (!line.input.empty())
        return createStringError("more than one input file");
      line.input = argument;
      continue;
    }

    auto [flag, value] = argument.split('=');
    std::string *destination = flag == "-o"
                                   ? &line.outputs.emplace_back()
                                   : llvm::StringSwitch<std::string *>(flag)
                                         .Case("--target", &line.target)
                                         .Case("--name", &line.name)
                                         .Case("--quantize", &line.quantize)
                                         .Case("--threads", &threads)
                                         .Case("--dump-llvm", &line.llvmDump)
                                         .Case("--dump-asm", &line.assemblyDump)
                                         .Case("--dump-ptx", &line.ptxDump)
                                         .Default(nullptr);
    if (!destination)
      return createStringError("unknown option " + flag);
    if (flag == argument && !arguments.empty())
      value = arguments.consume_front();
    if (value.empty())
      return createStringError(flag + " needs a value");
    *destination = value;
  }
  if (llvm::Error error = checkValues(line, threads))
    return error;
  return line;
}

} // namespace mlir::rnnexport
