// `expand-strided-metadata` crashes on an axis that splits into two dynamic
// ones, as rows do into steps and batch. This spells out their strides first.

#include "Support/Index.h"
#include "Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_EXPANDRESHAPES
#include "Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

static void expandReshape(memref::ExpandShapeOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  MemRefType type = op.getResultType();
  auto source = memref::ExtractStridedMetadataOp::create(builder, op.getSrc());
  auto [staticStrides, staticOffset] = type.getStridesAndOffset();
  // A reinterpret_cast must be static exactly where its type is.
  auto asTyped = [&](int64_t known, OpFoldResult value) -> OpFoldResult {
    if (ShapedType::isStatic(known))
      return builder.getIndexAttr(known);
    return Value(Index(builder, value));
  };

  SmallVector<OpFoldResult> sizes = op.getMixedOutputShape();
  SmallVector<OpFoldResult> strides(sizes.size());
  for (auto [group, sourceStride] :
       llvm::zip(op.getReassociationIndices(), source.getStrides())) {
    Index stride(builder, sourceStride);
    for (int64_t axis : llvm::reverse(group)) {
      strides[axis] = asTyped(staticStrides[axis], stride.folded());
      sizes[axis] = asTyped(type.getDimSize(axis), sizes[axis]);
      stride = stride * Index(builder, sizes[axis]);
    }
  }
  Value view = memref::ReinterpretCastOp::create(
      builder, type, source.getBaseBuffer(),
      asTyped(staticOffset, source.getOffset()), sizes, strides);
  op.replaceAllUsesWith(view);
  op.erase();
}

namespace {
struct ExpandReshapes : rnnexport::impl::ExpandReshapesBase<ExpandReshapes> {
  void runOnOperation() override {
    getOperation().walk([](memref::ExpandShapeOp op) {
      if (op.getResultType().getNumDynamicDims() > 1)
        expandReshape(op);
    });
  }
};
} // namespace
