// What the host's code and a device's both need of LLVM.

#ifndef RNNEXPORT_LIB_TARGET_BACKENDS_LLVMTOOLS_H
#define RNNEXPORT_LIB_TARGET_BACKENDS_LLVMTOOLS_H

#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"
#include "llvm/Target/TargetMachine.h"

#include <memory>

namespace mlir::rnnexport {

llvm::Expected<std::unique_ptr<llvm::TargetMachine>>
createMachine(llvm::StringRef triple, llvm::StringRef cpu,
              llvm::StringRef features, const llvm::TargetOptions &options,
              std::optional<llvm::Reloc::Model> relocations,
              llvm::CodeGenOptLevel level);

/// Prepares bitcode from clang for linking into `model`. Its flags go, since
/// they would state sizes of enums and `wchar_t` that a linker then compares
/// with the application's.
void adoptBitcode(llvm::Module &bitcode, const llvm::Module &model);

/// Runs a pipeline, in `opt`'s words, but neither vectorizes nor unrolls unless
/// it names those passes: the code arrives that way. `machine` may be null.
llvm::Error runLLVMPasses(llvm::Module &module, const char *passes,
                          llvm::TargetMachine *machine);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_BACKENDS_LLVMTOOLS_H
