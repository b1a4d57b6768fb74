// Upstream's pass follows each size back to its origin on its own, which takes
// the square of a model's depth. This goes forward once, and remembers.

#include "Support/Walks.h"
#include "Transforms/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_RESOLVESIZES
#include "Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

static bool hasDynamicSizes(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && !tensor.hasStaticShape();
}

static LogicalResult buildResultSizes(OpBuilder &builder, Operation *op,
                                      ReifiedRankedShapedTypeDims &shapes) {
  if (auto update = dyn_cast<DestinationStyleOpInterface>(op);
      update && !isa<ReifyRankedShapedTypeOpInterface>(op)) {
    for (OpResult result : op->getResults())
      shapes.push_back(tensor::getMixedSizes(
          builder, op->getLoc(), update.getTiedOpOperand(result)->get()));
    return success();
  }
  auto cast = dyn_cast<tensor::CastOp>(op);
  if (!cast || !cast.getSource().getType().hasRank())
    return reifyResultShapes(builder, op, shapes);
  shapes = {tensor::getMixedSizes(builder, op->getLoc(), cast.getSource())};
  return success();
}

namespace {
class SizeResolver {
public:
  void visit(Operation *op);
  void eraseUnused();

private:
  Value resolved(Value size) const;
  void learnSizesOf(Operation *op);

  DenseMap<std::pair<Value, int64_t>, Value> sizes;
  /// Each comes after those that it uses.
  SmallVector<Operation *> maybeUnused;
};
} // namespace

Value SizeResolver::resolved(Value size) const {
  auto op = size.getDefiningOp<tensor::DimOp>();
  std::optional<int64_t> axis = op ? op.getConstantIndex() : std::nullopt;
  return axis ? sizes.lookup_or({op.getSource(), *axis}, size) : size;
}

void SizeResolver::learnSizesOf(Operation *op) {
  Operation *next = op->getNextNode();
  OpBuilder builder(op->getContext());
  builder.setInsertionPointAfter(op);
  ReifiedRankedShapedTypeDims shapes;
  SmallVector<std::pair<std::pair<Value, int64_t>, Value>> found;
  if (succeeded(buildResultSizes(builder, op, shapes))) {
    auto shaped = llvm::make_filter_range(op->getResults(), [](Value result) {
      return isa<ShapedType>(result.getType());
    });
    for (auto [result, shape] : llvm::zip(shaped, shapes))
      for (auto [axis, size] : llvm::enumerate(shape))
        if (size && cast<ShapedType>(result.getType()).isDynamicDim(axis))
          found.push_back({{result, static_cast<int64_t>(axis)},
                           resolved(getValueOrCreateConstantIndexOp(
                               builder, op->getLoc(), size))});
  }
  for (Operation *made = op->getNextNode(); made != next;
       made = made->getNextNode()) {
    for (OpOperand &operand : made->getOpOperands())
      operand.set(resolved(operand.get()));
    maybeUnused.push_back(made);
  }
  sizes.insert_range(found);
}

void SizeResolver::visit(Operation *op) {
  if (auto size = dyn_cast<tensor::DimOp>(op)) {
    if (Value known = resolved(size); known != size.getResult()) {
      size.replaceAllUsesWith(known);
      maybeUnused.push_back(op);
    }
  } else if (llvm::any_of(op->getResultTypes(), hasDynamicSizes)) {
    learnSizesOf(op);
  }
}

void SizeResolver::eraseUnused() {
  for (Operation *op : llvm::reverse(maybeUnused))
    if (isOpTriviallyDead(op))
      op->erase();
}

namespace {
struct ResolveSizes : rnnexport::impl::ResolveSizesBase<ResolveSizes> {
  void runOnOperation() override {
    SizeResolver resolver;
    for (Operation *op : collectOps<Operation *>(getOperation()))
      resolver.visit(op);
    resolver.eraseUnused();
  }
};
} // namespace
