// JAX clamps each position into its axis, and torch-mlir also wraps negative
// ones. In a counted loop neither does anything.

#include "Cells.h"
#include "Support/Walks.h"
#include "rnnexport/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_SIMPLIFYPOSITIONS
#include "rnnexport/Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;
using Sum = Ranges::Sum;

/// False means only that there is no proof.
static bool provesComparison(Ranges &ranges, arith::CmpIPredicate predicate,
                             const Sum &left, const Sum &right) {
  using Predicate = arith::CmpIPredicate;
  auto holds = [&](Predicate other) {
    return provesComparison(ranges, other, left, right);
  };
  switch (predicate) {
  case Predicate::eq:
    return holds(Predicate::sle) && holds(Predicate::sge);
  case Predicate::ne:
    return holds(Predicate::slt) || holds(Predicate::sgt);
  case Predicate::slt:
    return ranges.isAtMost(left + 1, right);
  case Predicate::sle:
    return ranges.isAtMost(left, right);
  case Predicate::sgt:
    return ranges.isAtMost(right + 1, left);
  case Predicate::sge:
    return ranges.isAtMost(right, left);
  case Predicate::ult:
    return ranges.isAtMost(0, left) && holds(Predicate::slt);
  case Predicate::ule:
    return ranges.isAtMost(0, left) && holds(Predicate::sle);
  case Predicate::ugt:
    return ranges.isAtMost(0, right) && holds(Predicate::sgt);
  case Predicate::uge:
    return ranges.isAtMost(0, right) && holds(Predicate::sge);
  }
  llvm_unreachable("unknown predicate");
}

/// A simpler value for the op's result, or null.
static Value settle(Ranges &ranges, Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  // What was settled before has left constants for upstream's folders.
  if (SmallVector<Value> folded;
      succeeded(b.tryFold(op, folded)) && !folded.empty())
    return folded.front();
  if (!llvm::all_of(op->getOperands(), Ranges::follows))
    return nullptr;
  if (auto compare = dyn_cast<arith::CmpIOp>(op)) {
    Sum left = ranges.of(compare.getLhs()), right = ranges.of(compare.getRhs());
    bool holds = provesComparison(ranges, compare.getPredicate(), left, right);
    if (holds ||
        provesComparison(ranges, arith::invertPredicate(compare.getPredicate()),
                         left, right))
      return arith::ConstantIntOp::create(b, holds, 1);
  }
  if (isa<arith::MinSIOp, arith::MaxSIOp>(op))
    for (unsigned less : {0, 1})
      if (ranges.isAtMost(ranges.of(op->getOperand(less)),
                          ranges.of(op->getOperand(1 - less))))
        return op->getOperand(isa<arith::MinSIOp>(op) ? less : 1 - less);
  if (auto loop = op->getParentOfType<LoopForOp>();
      loop && op->getResult(0).getType().isIndex() &&
      ranges.of(op->getResult(0)) == ranges.of(loop.getIteration()))
    return loop.getIteration();
  return nullptr;
}

static void dropOverwrittenInits(Ranges &ranges, LoopForOp loop) {
  for (auto [init, current, next] :
       llvm::zip(loop.getInitsMutable(), loop.getBody().getArguments().slice(1),
                 loop.getContinue().getCarried())) {
    auto write = next.getDefiningOp<tensor::InsertSliceOp>();
    auto isOnlyWritten = [&](Value tensor, Operation *writer) {
      return llvm::count_if(tensor.getUsers(),
                            [](Operation *user) {
                              return !isa<tensor::DimOp>(user);
                            }) == 1 &&
             llvm::is_contained(tensor.getUsers(), writer);
    };
    if (!write || write.getDest() != current ||
        init.get().getDefiningOp<tensor::EmptyOp>() ||
        !isOnlyWritten(current, write) ||
        !isOnlyWritten(next, loop.getContinue()) ||
        !axisOfAllSteps(ranges, loop, write, current))
      continue;
    OpBuilder builder(loop);
    init.set(tensor::EmptyOp::create(
        builder, loop.getLoc(), init.get().getType(),
        tensor::createDynamicDimValues(builder, loop.getLoc(), init.get())));
  }
}

namespace {
struct SimplifyPositions
    : rnnexport::impl::SimplifyPositionsBase<SimplifyPositions> {
  void runOnOperation() override {
    Ranges ranges;
    getOperation()->walk([&](Operation *op) {
      if (auto loop = dyn_cast<LoopForOp>(op))
        return dropOverwrittenInits(ranges, loop);
      if (!isa_and_nonnull<arith::ArithDialect>(op->getDialect()) ||
          op->getNumOperands() == 0 || op->getNumResults() != 1 ||
          !op->getResult(0).getType().isIntOrIndex())
        return;
      // In the order of the program, so that no search goes deep.
      if (Ranges::follows(op->getResult(0)))
        ranges.of(op->getResult(0));
      if (!op->getParentOfType<LoopForOp>())
        return;
      if (Value simpler = settle(ranges, op))
        op->getResult(0).replaceAllUsesWith(simpler);
    });
  }
};
} // namespace
