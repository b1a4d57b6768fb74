#include "RecurrentBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "rnnexport/Dialect/RNNExport/IR/Utils.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

using namespace mlir;
using namespace mlir::rnnexport;

RecurrentBuilder::RecurrentBuilder(PatternRewriter &rewriter,
                                   RecurrentOpInterface op)
    : ImplicitLocOpBuilder(op.getLoc(), rewriter), rewriter(rewriter), op(op),
      element(typeOf(op.getInput()).getElementType()) {
  if (element.getIntOrFloatBitWidth() < 32)
    element = getF32Type();

  int64_t inputAxis = op.isLayer() ? 1 : 0;
  staticBatch = typeOf(op.getInput()).getDimSize(inputAxis);
  for (Value other : {op.getHidden(), op.getCell(), op.getLengths()})
    if (other && !typeOf(other).isDynamicDim(0))
      staticBatch = typeOf(other).getDimSize(0);
  batch = ShapedType::isStatic(staticBatch)
              ? arith::ConstantIndexOp::create(*this, staticBatch)
              : sizeOf(*this, getLoc(), op.getHidden(), 0);

  input = widen(joinBatch(op.getInput(), inputAxis, "input"));
  for (Value state : op.getStates())
    states.push_back(widen(joinBatch(state, 0, "state")));
  if (op.getLengths())
    lengths = joinBatch(op.getLengths(), 0, "lengths");
}

Value RecurrentBuilder::joinBatch(Value tensor, int64_t axis, StringRef name) {
  if (tensor != op.getHidden() || ShapedType::isStatic(staticBatch))
    assertSize(*this, getLoc(), sizeOf(*this, getLoc(), tensor, axis), batch,
               "batch size of the " + name + " of " +
                   op->getName().stripDialect());
  SmallVector<int64_t> shape(typeOf(tensor).getShape());
  shape[axis] = staticBatch;
  return createOrFold<tensor::CastOp>(typeOf(tensor).clone(shape), tensor);
}

OpFoldResult RecurrentBuilder::getBatch() {
  if (ShapedType::isStatic(staticBatch))
    return getIndexAttr(staticBatch);
  return batch;
}

Value RecurrentBuilder::widen(Value tensor) {
  if (!tensor || typeOf(tensor).getElementType() == element)
    return tensor;
  return arith::ExtFOp::create(*this, typeOf(tensor).clone(element), tensor);
}

Value RecurrentBuilder::multiply(Value lhs, Value weights, Value bias) {
  SmallVector<int64_t> shape(typeOf(lhs).getShape());
  shape.back() = typeOf(weights).getDimSize(0);
  return rnnx::MatmulOp::create(*this, typeOf(lhs).clone(shape), lhs, weights,
                                bias, /*transpose_rhs=*/true);
}

Value RecurrentBuilder::spread(Value value, Value like) {
  Type type = typeOf(like).clone(getElementTypeOrSelf(value));
  SmallVector<Value> sizes(ShapedType::isDynamic(staticBatch) ? 1 : 0, batch);
  if (isa<RankedTensorType>(value.getType()))
    return rnnx::BroadcastOp::create(*this, type, value, sizes);
  return tensor::SplatOp::create(*this, value, type, sizes);
}

Value RecurrentBuilder::fill(double number, Value like) {
  return spread(arith::ConstantOp::create(*this, getFloatAttr(element, number)),
                like);
}

void RecurrentBuilder::replaceWith(ValueRange results) {
  SmallVector<Value> converted;
  for (auto [result, old] : llvm::zip_equal(results, op->getResults())) {
    Value value = result;
    Type narrow = typeOf(old).getElementType();
    if (narrow != element)
      value =
          arith::TruncFOp::create(*this, typeOf(value).clone(narrow), value);
    converted.push_back(
        castChecked(*this, getLoc(), value, old.getType(),
                    "a result of " + op->getName().stripDialect()));
  }
  rewriter.replaceOp(op, converted);
}
