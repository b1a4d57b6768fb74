// A subview does not say which axes of size 1 it drops, and upstream guesses
// from the strides. Where those are dynamic it takes the first, so that 1x?x1x?
// would become ?x1x? in place of 1x?x?. Dropping all of them leaves nothing to
// guess.

#include "Analysis/Views.h"
#include "Support/Walks.h"
#include "Transforms/Passes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_DISAMBIGUATESLICES
#include "Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;
using memref::SubViewOp;

static bool isMisread(SubViewOp op) {
  auto sizes = llvm::map_to_vector(
      keptAxes(op), [&](int64_t axis) { return op.getStaticSizes()[axis]; });
  return op.getType().getShape() != ArrayRef(sizes);
}

static void dropAllAndRestore(SubViewOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  ArrayRef<int64_t> wanted = op.getType().getShape();
  SmallVector<int64_t> longSizes;
  SmallVector<ReassociationIndices> groups(1);
  for (auto [axis, size] : llvm::enumerate(wanted)) {
    if (size != 1) {
      groups.resize(longSizes.size() + 1);
      longSizes.push_back(size);
    }
    groups.back().push_back(static_cast<int64_t>(axis));
  }
  auto offsets = op.getMixedOffsets(), sizes = op.getMixedSizes(),
       strides = op.getMixedStrides();
  Value view = SubViewOp::create(
      builder,
      SubViewOp::inferRankReducedResultType(longSizes, op.getSourceType(),
                                            offsets, sizes, strides),
      op.getSource(), offsets, sizes, strides);
  view = memref::ExpandShapeOp::create(
      builder, wanted, view, groups,
      getMixedValues(wanted, op.getSizes(), builder));
  op.replaceAllUsesWith(
      builder.createOrFold<memref::CastOp>(op.getType(), view));
  op.erase();
}

namespace {
struct DisambiguateSlices
    : rnnexport::impl::DisambiguateSlicesBase<DisambiguateSlices> {
  void runOnOperation() override {
    for (SubViewOp op : collectOps<SubViewOp>(getOperation()))
      if (isMisread(op))
        dropAllAndRestore(op);
  }
};
} // namespace
