// After CSE, many ops start from one empty or filled tensor. Bufferized, that
// would be one long-lived buffer and a copy of it for each.

#include "Support/Walks.h"
#include "Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_SINKINITIALIZERS
#include "Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

static bool isWrittenTo(OpOperand &use) {
  if (auto update = dyn_cast<DestinationStyleOpInterface>(use.getOwner()))
    return update.isDpsInit(&use);
  return isa<scf::ForOp, scf::WhileOp>(use.getOwner());
}

static void cloneForEachWriter(RewriterBase &rewriter, Operation *initializer) {
  for (OpOperand &use : llvm::make_early_inc_range(initializer->getUses())) {
    if (!isWrittenTo(use))
      continue;
    rewriter.setInsertionPoint(use.getOwner());
    use.set(rewriter.clone(*initializer)->getResult(0));
  }
  if (initializer->use_empty())
    rewriter.eraseOp(initializer);
}

/// As a constant, each element would take room in the library.
static void fillInsteadOfCopy(RewriterBase &rewriter, arith::ConstantOp op) {
  constexpr int64_t kMostStored = 1024, kMostStoredToRead = 1 << 24;
  auto splat = dyn_cast<SplatElementsAttr>(op.getValue());
  auto takesFill = [&](OpOperand &use) {
    return isWrittenTo(use) || splat.size() > kMostStoredToRead;
  };
  if (!splat || splat.size() <= kMostStored ||
      !splat.getElementType().isIntOrIndexOrFloat() ||
      llvm::none_of(op->getUses(), takesFill))
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value element =
      arith::ConstantOp::create(b, splat.getSplatValue<TypedAttr>());
  Value empty = tensor::EmptyOp::create(b, splat.getType(), ValueRange());
  rewriter.replaceUsesWithIf(
      op, linalg::FillOp::create(b, element, empty).getResult(0), takesFill);
  if (op->use_empty())
    rewriter.eraseOp(op);
}

namespace {
struct SinkInitializers
    : rnnexport::impl::SinkInitializersBase<SinkInitializers> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    for (auto constant : collectOps<arith::ConstantOp>(getOperation()))
      fillInsteadOfCopy(rewriter, constant);
    for (auto fill : collectOps<linalg::FillOp>(getOperation()))
      if (fill.getDpsInits()[0].getDefiningOp<tensor::EmptyOp>())
        cloneForEachWriter(rewriter, fill);
    for (auto empty : collectOps<tensor::EmptyOp>(getOperation()))
      cloneForEachWriter(rewriter, empty);
  }
};
} // namespace
