#include "Saturation.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"

namespace mlir::rnnexport {

void saturateConversions(llvm::Module &module) {
  for (llvm::Function &function : module)
    for (llvm::Instruction &plain :
         llvm::make_early_inc_range(llvm::instructions(function))) {
      if (!llvm::isa<llvm::FPToSIInst, llvm::FPToUIInst>(plain))
        continue;
      plain.replaceAllUsesWith(llvm::IRBuilder<>(&plain).CreateIntrinsic(
          plain.getType(),
          llvm::isa<llvm::FPToSIInst>(plain) ? llvm::Intrinsic::fptosi_sat
                                             : llvm::Intrinsic::fptoui_sat,
          {plain.getOperand(0)}));
      plain.eraseFromParent();
    }
}

} // namespace mlir::rnnexport
