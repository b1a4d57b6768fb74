#include "Dialect/Abi/IR/Abi.h"
#include "Dialect/Abi/Transforms/Passes.h"
#include "Support/Walks.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_PLACERESULTS
#include "Dialect/Abi/Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// Looks through the views that keep every element where it is.
static Value wholeBuffer(Value view) {
  while (isa_and_nonnull<memref::CastOp, memref::ExpandShapeOp,
                         memref::CollapseShapeOp>(view.getDefiningOp()))
    view = view.getDefiningOp()->getOperand(0);
  return view;
}

static void placeResult(RewriterBase &rewriter, rnnabi::PublishOp op) {
  Value contents = op.getContents();
  if (auto alloc = wholeBuffer(contents).getDefiningOp<memref::AllocOp>()) {
    rewriter.setInsertionPoint(alloc);
    rewriter.replaceOpWithNewOp<rnnabi::ResultBufferOp>(
        alloc, alloc.getType(), op.getPosition(), alloc.getDynamicSizes());
    return rewriter.eraseOp(op);
  }

  // Without its cast, the source shows the strides that the copy can rely on.
  if (auto cast = contents.getDefiningOp<memref::CastOp>())
    contents = cast.getSource();
  rewriter.setInsertionPoint(op);
  auto [shape, dynamicSizes] = decomposeMixedValues(
      memref::getMixedSizes(rewriter, op.getLoc(), contents));
  Value result = rnnabi::ResultBufferOp::create(
      rewriter, op.getLoc(),
      MemRefType::get(shape, getElementTypeOrSelf(contents)), op.getPosition(),
      dynamicSizes);
  rewriter.replaceOpWithNewOp<memref::CopyOp>(op, contents, result);
}

namespace {
struct PlaceResults : rnnexport::impl::PlaceResultsBase<PlaceResults> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    for (auto op : collectOps<rnnabi::PublishOp>(getOperation()))
      placeResult(rewriter, op);
  }
};
} // namespace
