#include "Fences.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

namespace mlir::rnnexport {

static void fenceWhere(llvm::Module &module,
                       llvm::function_ref<bool(llvm::Use &)> isAtRisk) {
  for (llvm::Function &function : module)
    for (llvm::Instruction &user : llvm::instructions(function))
      for (llvm::Use &use : user.operands())
        if (use->getType()->isFPOrFPVectorTy() && isAtRisk(use))
          use.set(llvm::IRBuilder<>(&user).CreateArithmeticFence(
              use, use->getType()));
}

static bool convertsToInteger(llvm::Value *value) {
  using namespace llvm::PatternMatch;
  return llvm::isa<llvm::FPToSIInst, llvm::FPToUIInst>(value) ||
         match(value, m_Intrinsic<llvm::Intrinsic::fptosi_sat>()) ||
         match(value, m_Intrinsic<llvm::Intrinsic::fptoui_sat>());
}

void fenceForHelium(llvm::Module &module) {
  fenceWhere(module, [](llvm::Use &use) {
    using namespace llvm::PatternMatch;
    llvm::User *user = use.getUser();
    if (match(user, m_Intrinsic<llvm::Intrinsic::copysign>()))
      return use.getOperandNo() == 1;
    bool scalesInteger = llvm::isa<llvm::SIToFPInst, llvm::UIToFPInst>(use) &&
                         (llvm::isa<llvm::BinaryOperator>(user) ||
                          match(user, m_Intrinsic<llvm::Intrinsic::fma>()));
    return use->getType()->isVectorTy() &&
           (scalesInteger || convertsToInteger(user));
  });
}

void fenceForWasm(llvm::Module &module) {
  fenceWhere(module, [](llvm::Use &use) {
    auto *choice = llvm::dyn_cast<llvm::SelectInst>(use.getUser());
    auto *test = choice && use->getType()->isVectorTy()
                     ? llvm::dyn_cast<llvm::FCmpInst>(choice->getCondition())
                     : nullptr;
    using llvm::FCmpInst;
    return test && use.getOperandNo() == 1 &&
           llvm::is_contained(test->operands(), choice->getTrueValue()) &&
           llvm::is_contained(test->operands(), choice->getFalseValue()) &&
           llvm::is_contained({FCmpInst::FCMP_OLE, FCmpInst::FCMP_OGE,
                               FCmpInst::FCMP_ULT, FCmpInst::FCMP_UGT},
                              test->getPredicate());
  });
}

} // namespace mlir::rnnexport
