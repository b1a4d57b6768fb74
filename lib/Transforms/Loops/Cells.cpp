#include "Cells.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::rnnexport;

bool rnnexport::isElementwise(Operation *op) {
  return isa_and_nonnull<arith::ArithDialect, math::MathDialect>(
             op->getDialect()) &&
         OpTrait::hasElementwiseMappableTraits(op) && op->getNumResults() == 1;
}

bool rnnexport::belongsToStep(Value tensor) {
  constexpr int64_t kMostRows = 8;
  auto type = cast<RankedTensorType>(tensor.getType());
  return tensor.getParentRegion()->getParentOfType<LoopLikeOpInterface>() ||
         type.getRank() == 1 ||
         (type.getRank() == 2 && !type.isDynamicDim(0) &&
          type.getDimSize(0) <= kMostRows);
}

std::optional<int64_t>
rnnexport::axisOfAllSteps(Ranges &ranges, LoopForOp loop,
                          OffsetSizeAndStrideOpInterface slice,
                          Value sequence) {
  if (loop.getProceed() || slice->getParentOp() != loop ||
      !slice.hasUnitStride())
    return std::nullopt;
  Ranges::Sum trip = ranges.of(loop.getIteration());
  Ranges::Sum trips = ranges.of(loop.getTripCount());
  std::optional<int64_t> found;
  for (auto [axis, offset, size] :
       llvm::enumerate(slice.getMixedOffsets(), slice.getMixedSizes())) {
    Ranges::Sum first = ranges.of(offset);
    Ranges::Sum length = ranges.sizeOf(sequence, static_cast<int64_t>(axis));
    if (!found && isOneInteger(size) && length == trips &&
        (first == trip || first == trips - trip - 1))
      found = axis;
    else if (!isZeroInteger(offset) || !(ranges.of(size) == length))
      return std::nullopt;
  }
  return found;
}

std::optional<ConstantMatrix> ConstantMatrix::of(rnnx::MatmulOp op) {
  ConstantMatrix matrix;
  matrix.op = op;
  matrix.columnAxis = op.getTransposeRhs() ? 0 : 1;
  Value weights = op.getRhs();
  if (auto widening = weights.getDefiningOp<DequantizeOp>();
      widening && widening->getNumOperands() == 1) {
    matrix.widening = widening;
    weights = widening.getInput();
  }
  if (op.getRhs().getType().getRank() != 2 ||
      !isa<FloatType>(op.getType().getElementType()) ||
      !matchPattern(weights, m_Constant(&matrix.values)) ||
      matrix.values.empty() ||
      (op.getBias() && !matchPattern(op.getBias(), m_Constant(&matrix.bias))))
    return std::nullopt;
  return matrix;
}

Value ConstantMatrix::multiply(OpBuilder &builder, Value rows,
                               DenseElementsAttr weights,
                               DenseElementsAttr bias) {
  Location loc = op.getLoc();
  Type element = op.getType().getElementType();
  Value matrix = arith::ConstantOp::create(builder, loc, weights);
  if (widening) {
    Operation *widened = builder.clone(*widening);
    widened->setOperand(0, matrix);
    matrix = widened->getResult(0);
    matrix.setType(weights.getType().clone(element));
  }
  SmallVector<Value> operands{rows, matrix};
  if (bias)
    operands.push_back(arith::ConstantOp::create(builder, loc, bias));
  auto shape = llvm::to_vector(cast<ShapedType>(rows.getType()).getShape());
  shape.back() = weights.getType().getDimSize(columnAxis);
  return rnnx::MatmulOp::create(builder, loc,
                                RankedTensorType::get(shape, element), operands,
                                op->getAttrs());
}
