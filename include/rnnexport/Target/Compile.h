// From a program to machine code.

#ifndef RNNEXPORT_TARGET_COMPILE_H
#define RNNEXPORT_TARGET_COMPILE_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/IR/OwningOpRef.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/FunctionExtras.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

#include <functional>
#include <memory>
#include <string>

namespace mlir::rnnexport {

struct CompileOptions {
  /// A name, as for `rnnexport-compile --target`.
  std::string target = "cpu";
  /// A new stream's thread limit; 0 allows every usable core.
  int64_t threads = 0;
  /// Whether to round large weights to `quantizeFormat`.
  bool quantize = false;
  /// The folder that holds the file named by `rnnexport.weights`.
  std::string weightsFolder = ".";
  /// If not empty, the file to read in place of that one.
  std::string weightsFile;
  /// Whether the code tells a sampler which op it is in, and counts its
  /// multiply-adds. Only for a CPU.
  bool profile = false;
  /// Where to print the model's optimised LLVM IR, and its assembly.
  llvm::raw_ostream *llvmDump = nullptr;
  llvm::raw_ostream *assemblyDump = nullptr;
  /// Where to print the kernels of a model for CUDA.
  llvm::raw_ostream *ptxDump = nullptr;
  /// Called on each pass manager before it runs, to add instrumentation.
  std::function<void(PassManager &)> instrument;
  /// "int8", "float16" or "bfloat16".
  std::string quantizeFormat = "int8";
};

/// Explains what is wrong with a value for `CompileOptions::target`.
llvm::Error checkTargetName(llvm::StringRef name);

/// Adds every dialect and translation that `compileToObject` needs.
void registerCompilerDialects(DialectRegistry &registry);

/// Parses MLIR text, with or without a byte order mark, or bytecode.
OwningOpRef<ModuleOp> parseProgram(std::unique_ptr<llvm::MemoryBuffer> source,
                                   MLIRContext &context);

/// Lowers `program` in place, and returns an object that holds the model
/// and its runtime. Reports a failure as a diagnostic, and returns null.
std::unique_ptr<llvm::MemoryBuffer>
compileToObject(ModuleOp program, const CompileOptions &options);

/// The same in two steps. The second needs neither the program nor its context,
/// which holds every form that the weights have had. Null for a failure.
using ObjectEmitter = llvm::unique_function<
    llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>()>;
ObjectEmitter prepareObject(ModuleOp program, const CompileOptions &options);

/// Unlifts `program`, and gives the signature that its library would have, as
/// JSON, but with no target and no state. It reads no weights.
FailureOr<std::string> describeCalls(ModuleOp program);

enum class Thoroughness {
  /// Up to the last pass that can refuse a program from one of our importers.
  Checks,
  /// All the passes. The later ones refuse foreign ops, and make remarks.
  Passes
};

/// Reports what `compileToObject` would, but generates no code.
LogicalResult checkProgram(ModuleOp program, const CompileOptions &options,
                           Thoroughness thoroughness);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_TARGET_COMPILE_H
