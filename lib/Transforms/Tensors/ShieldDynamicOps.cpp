// Upstream folds `x ^ x`, `x == x` and `(x - y) - x` to a constant of the
// result's type, which is invalid if that has a dynamic size. Any pass may make
// two operands equal, so such ops become linalg before the first one runs.

#include "Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_SHIELDDYNAMICOPS
#include "Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

static void moveIntoGeneric(Operation *op, RankedTensorType type) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Value first = op->getOperand(0);
  SmallVector<Value> sizes;
  for (int64_t axis : llvm::seq(type.getRank()))
    if (type.isDynamicDim(axis))
      sizes.push_back(tensor::DimOp::create(builder, first, axis));
  Value empty = tensor::EmptyOp::create(builder, type, sizes);
  auto generic = linalg::GenericOp::create(
      builder, type, op->getOperands(), empty,
      SmallVector<AffineMap>(3, builder.getMultiDimIdentityMap(type.getRank())),
      SmallVector<utils::IteratorType>(type.getRank(),
                                       utils::IteratorType::parallel),
      [&](OpBuilder &body, Location loc, ValueRange elements) {
        Operation *scalar = body.clone(*op);
        scalar->setOperands(elements.drop_back());
        scalar->getResult(0).setType(type.getElementType());
        linalg::YieldOp::create(body, loc, scalar->getResults());
      });
  op->replaceAllUsesWith(generic);
  op->erase();
}

namespace {
struct ShieldDynamicOps
    : rnnexport::impl::ShieldDynamicOpsBase<ShieldDynamicOps> {
  void runOnOperation() override {
    bool hasChanged = false;
    getOperation().walk([&](Operation *op) {
      if (!isa<arith::CmpIOp, arith::SubIOp, arith::XOrIOp>(op))
        return;
      auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
      if (type && !type.hasStaticShape()) {
        moveIntoGeneric(op, type);
        hasChanged = true;
      }
    });
    if (!hasChanged)
      markAllAnalysesPreserved();
  }
};
} // namespace
