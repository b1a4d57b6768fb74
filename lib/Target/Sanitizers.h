// A compiler built with RNNEXPORT_SANITIZE also instruments the models it
// makes.

#ifndef RNNEXPORT_LIB_TARGET_SANITIZERS_H
#define RNNEXPORT_LIB_TARGET_SANITIZERS_H

#include "llvm-c/Transforms/PassBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"

namespace mlir::rnnexport {

#ifdef RNNEXPORT_SANITIZE
constexpr bool kSanitizeModels = true;
#else
constexpr bool kSanitizeModels = false;
#endif

/// Adds AddressSanitizer's checks. The program that loads the model must have
/// the sanitizers' library.
inline llvm::Error sanitizeAddresses(llvm::Module &module) {
  for (llvm::Function &function : module)
    if (!function.isDeclaration())
      function.addFnAttr(llvm::Attribute::SanitizeAddress);
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error =
      LLVMRunPasses(llvm::wrap(&module), "asan", /*TM=*/nullptr, options);
  LLVMDisposePassBuilderOptions(options);
  return llvm::unwrap(error);
}

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_SANITIZERS_H
