#include "Approximations.h"
#include "Codegen/CPU/Passes.h"
#include "Codegen/CPU/SubnormalMarks.h"
#include "Dialect/Abi/IR/Abi.h"
#include "Support/Simplify.h"
#include "Support/Walks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_APPROXIMATEMATH
#include "Codegen/CPU/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// Expands each float32 op of one kind.
template <typename OpT, typename... Operands>
static void expandAll(ModuleOp module, rnnabi::TargetAttr target,
                      Value (Arithmetic::*expand)(Operands...),
                      bool onlyMarked = false) {
  for (OpT op : collectOps<OpT>(module)) {
    bool isMarked = op->hasAttr(kKeepsSubnormals);
    if (!getElementTypeOrSelf(op.getType()).isF32() ||
        (onlyMarked && !isMarked))
      continue;
    Arithmetic arithmetic{{op.getLoc(), op}, target, op.getType(), isMarked};
    if constexpr (sizeof...(Operands) == 1)
      op.replaceAllUsesWith((arithmetic.*expand)(op.getOperand()));
    else
      op.replaceAllUsesWith((arithmetic.*expand)(op.getLhs(), op.getRhs()));
    op.erase();
  }
}

/// LLVM's own sequence has three blends, and for scalars a branch on the sign.
/// Against a constant it needs neither. On Cortex-M, it can be selected only
/// for float32.
template <typename OpT>
static void expandExtremes(ModuleOp module, rnnabi::TargetAttr target,
                           vector::CombiningKind kind,
                           Value (Arithmetic::*expand)(Value, Value)) {
  for (auto op : collectOps<vector::ReductionOp>(module)) {
    int64_t lanes = op.getSourceVectorType().getNumElements();
    if (op.getKind() != kind || !llvm::isPowerOf2_64(lanes))
      continue;
    ImplicitLocOpBuilder builder(op.getLoc(), op);
    Value rest = op.getVector();
    while ((lanes /= 2) > 0) {
      auto half = [&](int64_t first) -> Value {
        return vector::ShuffleOp::create(
            builder, rest, rest,
            llvm::to_vector(llvm::seq(first, first + lanes)));
      };
      Value low = half(0), high = half(lanes);
      rest = OpT::create(builder, low, high);
    }
    Value result = vector::ExtractOp::create(builder, rest, 0);
    op.replaceAllUsesWith(
        op.getAcc() ? OpT::create(builder, result, op.getAcc()) : result);
    op.erase();
  }
  for (OpT op : collectOps<OpT>(module)) {
    Type element = getElementTypeOrSelf(op.getType());
    bool isSlow = element.isF32() && !matchPattern(op.getLhs(), m_Constant()) &&
                  !matchPattern(op.getRhs(), m_Constant());
    if (!isSlow && (element.isF32() || !target.getScarceMemory()))
      continue;
    Arithmetic arithmetic{{op.getLoc(), op}, target, op.getType(), false};
    op.replaceAllUsesWith((arithmetic.*expand)(op.getLhs(), op.getRhs()));
    op.erase();
  }
}

/// Upstream's expansion gives 0 for -0.
static void keepSignOfZero(math::ErfOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op->getNextNode());
  auto signedResult = math::CopySignOp::create(builder, op, op.getOperand());
  op.getResult().replaceAllUsesExcept(signedResult, signedResult);
}

/// Makes one multiply-add of a sum and its product, in a reduction or after an
/// approximation. Elsewhere each op rounds as written. LLVM is not left to
/// choose, since a number must not depend on whether a vector or a rest takes
/// it.
static void contract(arith::AddFOp sum) {
  bool accumulates = llvm::any_of(sum->getOperands(), [](Value operand) {
    auto carried = dyn_cast<BlockArgument>(operand);
    return carried &&
           isa<LoopLikeOpInterface>(carried.getOwner()->getParentOp());
  });
  for (unsigned side : {0, 1}) {
    Value term = sum->getOperand(side);
    if (auto spread = term.getDefiningOp<vector::BroadcastOp>())
      term = spread.getSource();
    auto product = term.getDefiningOp<arith::MulFOp>();
    if (!product || product->getBlock() != sum->getBlock() ||
        !(accumulates ||
          product.getFastmath() == arith::FastMathFlags::contract))
      continue;
    ImplicitLocOpBuilder builder(sum.getLoc(), sum);
    auto factor = [&](Value value) -> Value {
      return value.getType() == sum.getType()
                 ? value
                 : vector::BroadcastOp::create(builder, sum.getType(), value);
    };
    sum.replaceAllUsesWith(
        math::FmaOp::create(builder, factor(product.getLhs()),
                            factor(product.getRhs()), sum->getOperand(1 - side))
            .getResult());
    return sum.erase();
  }
}

namespace {
struct ApproximateMath : rnnexport::impl::ApproximateMathBase<ApproximateMath> {
  void runOnOperation() override {
    rnnabi::TargetAttr target = rnnabi::requireTarget(getOperation());
    if (!target)
      return signalPassFailure();

    RewritePatternSet patterns(&getContext());
    // LLVM would call a function for each element that it rounds to bfloat16.
    arith::populateExpandBFloat16Patterns(patterns);
    if (target.getHasFma()) {
      expandAll<math::LogOp>(getOperation(), target,
                             &Arithmetic::logOfSubnormal,
                             /*onlyMarked=*/true);
      expandAll<math::ErfcOp>(getOperation(), target, &Arithmetic::erfc);
      // Upstream's sine and cosine lose accuracy on large arguments.
      expandAll<math::SinOp>(getOperation(), target, &Arithmetic::sin);
      expandAll<math::CosOp>(getOperation(), target, &Arithmetic::cos);
      expandAll<math::Log2Op>(getOperation(), target, &Arithmetic::log2);
      expandAll<math::Log10Op>(getOperation(), target, &Arithmetic::log10);
      expandAll<math::PowFOp>(getOperation(), target, &Arithmetic::pow);
      expandAll<math::Atan2Op>(getOperation(), target, &Arithmetic::atan2);
      expandAll<math::AtanOp>(getOperation(), target, &Arithmetic::atan);
      for (auto op : collectOps<math::ErfOp>(getOperation()))
        keepSignOfZero(op);
      populateMathPolynomialApproximationPatterns(patterns, [](StringRef name) {
        return name == math::LogOp::getOperationName() ||
               name == math::Log1pOp::getOperationName() ||
               name == math::ErfOp::getOperationName();
      });
    }
    simplifyGreedily(getOperation(), std::move(patterns));

    expandAll<math::ExpOp>(getOperation(), target, &Arithmetic::exp);
    expandAll<math::ExpM1Op>(getOperation(), target, &Arithmetic::expm1);
    expandAll<math::TanhOp>(getOperation(), target, &Arithmetic::tanh);
    if (!target.getHasMaximum()) {
      expandExtremes<arith::MaximumFOp>(getOperation(), target,
                                        vector::CombiningKind::MAXIMUMF,
                                        &Arithmetic::maximum);
      expandExtremes<arith::MinimumFOp>(getOperation(), target,
                                        vector::CombiningKind::MINIMUMF,
                                        &Arithmetic::minimum);
    }
    for (auto sum : collectOps<arith::AddFOp>(getOperation()))
      if (target.getHasFma() &&
          getElementTypeOrSelf(sum.getType()).getIntOrFloatBitWidth() >= 32)
        contract(sum);
  }
};
} // namespace
