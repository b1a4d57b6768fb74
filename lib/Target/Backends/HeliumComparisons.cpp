#include "HeliumComparisons.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

namespace mlir::rnnexport {

/// Whether that operand can end up before a `>` or a `>=`, which are the only
/// orders that Helium tests.
static bool mayComeFirst(llvm::FCmpInst::Predicate predicate, unsigned side) {
  using llvm::FCmpInst;
  if (FCmpInst::isUnordered(predicate))
    predicate = FCmpInst::getInversePredicate(predicate);
  if (predicate == FCmpInst::FCMP_OGT || predicate == FCmpInst::FCMP_OGE)
    return side == 0;
  if (predicate == FCmpInst::FCMP_OLT || predicate == FCmpInst::FCMP_OLE)
    return side == 1;
  return predicate != FCmpInst::FCMP_OEQ;
}

/// Whether the operand is compared so, if only to pass NaN on.
static bool isAtRisk(llvm::Use &operand) {
  if (auto *comparison = llvm::dyn_cast<llvm::FCmpInst>(operand.getUser()))
    return mayComeFirst(comparison->getPredicate(), operand.getOperandNo());
  auto *call = llvm::dyn_cast<llvm::IntrinsicInst>(operand.getUser());
  return call && (call->getIntrinsicID() == llvm::Intrinsic::maximum ||
                  call->getIntrinsicID() == llvm::Intrinsic::minimum);
}

/// The same vector, passed through assembly a register at a time.
static llvm::Value *hideSplat(llvm::IRBuilder<> &builder, llvm::Value *splat) {
  auto *type = llvm::cast<llvm::FixedVectorType>(splat->getType());
  unsigned lanes = 128 / type->getScalarSizeInBits();
  llvm::Value *full =
      builder.CreateVectorSplat(lanes, llvm::getSplatValue(splat));
  auto *signature =
      llvm::FunctionType::get(full->getType(), full->getType(), false);
  llvm::CallInst *hidden = builder.CreateCall(
      llvm::InlineAsm::get(signature, "", "=w,0", /*hasSideEffects=*/false),
      full);
  hidden->setDoesNotAccessMemory();
  llvm::SmallVector<int> mask;
  for (unsigned lane = 0; lane < type->getNumElements(); ++lane)
    mask.push_back(int(lane % lanes));
  return builder.CreateShuffleVector(hidden, mask);
}

void guardHeliumComparisons(llvm::Module &module) {
  for (llvm::Function &function : module) {
    for (llvm::Instruction &instruction : llvm::instructions(function)) {
      llvm::IRBuilder<> builder(&instruction);
      for (llvm::Use &operand : instruction.operands())
        if (operand->getType()->isVectorTy() && isAtRisk(operand) &&
            llvm::getSplatValue(operand))
          operand.set(hideSplat(builder, operand));
    }
  }
}

} // namespace mlir::rnnexport
