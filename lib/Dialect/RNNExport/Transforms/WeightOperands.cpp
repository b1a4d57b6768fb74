#include "WeightOperands.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "rnnexport/Dialect/RNNX/IR/Hints.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

using namespace mlir;
using namespace mlir::rnnexport;

static std::optional<WeightOperand> constantAt(OpOperand &operand,
                                               int64_t axis) {
  Value value = operand.get();
  if (auto cast = value.getDefiningOp<DequantizeOp>();
      cast && cast->hasAttr(rnnx::kStandsForCast))
    value = cast.getInput();
  DenseFPElementsAttr data;
  if (!matchPattern(value, m_Constant(&data)))
    return std::nullopt;
  return WeightOperand{&operand, data, axis};
}

static std::optional<WeightOperand> filtersAt(OpOperand &operand, int64_t axis,
                                              int64_t channels) {
  std::optional<WeightOperand> filters = constantAt(operand, axis);
  if (filters)
    filters->convolvesOneChannel = channels == 1;
  return filters;
}

/// Other compilers' convolutions stay in linalg, with any order of axes.
static std::optional<WeightOperand> filtersOf(linalg::LinalgOp op) {
  auto isF32 = [](Type type) { return getElementTypeOrSelf(type).isF32(); };
  if (!linalg::isaConvolutionOpInterface(op) ||
      !llvm::all_of(op->getOperandTypes(), isF32) ||
      !linalg::detail::isContractionBody(
          *op.getBlock(), [](Operation *product, Operation *sum) {
            return isa<arith::MulFOp>(product) && isa<arith::AddFOp>(sum);
          }))
    return std::nullopt;
  std::optional<linalg::ConvolutionDimensions> loops =
      linalg::inferConvolutionDims(op);
  if (!loops || loops->outputChannel.size() != 1 || !loops->depth.empty())
    return std::nullopt;
  OpOperand *filters = op.getDpsInputOperand(1);
  auto axisOf = [&](unsigned loop) {
    return op.getMatchingIndexingMap(filters)
        .getResultPosition(getAffineDimExpr(loop, op->getContext()))
        .value_or(0);
  };
  int64_t channels = 1;
  for (unsigned loop : loops->inputChannel)
    channels = std::max(channels, op.getShape(filters)[axisOf(loop)]);
  return filtersAt(*filters, axisOf(loops->outputChannel.front()), channels);
}

std::optional<WeightOperand> WeightOperand::of(Operation *op) {
  if (auto nest = dyn_cast<linalg::LinalgOp>(op))
    return filtersOf(nest);
  if (auto matmul = dyn_cast<rnnx::MatmulOp>(op)) {
    if (matmul.getRhs().getType().getRank() != 2)
      return std::nullopt;
    auto right =
        constantAt(matmul.getRhsMutable(), matmul.getTransposeRhs() ? 0 : 1);
    if (right || matmul.getLhs().getType().getRank() != 2)
      return right;
    return constantAt(matmul.getLhsMutable(), 0);
  }
  if (auto conv = dyn_cast<rnnx::ConvOp>(op))
    return filtersAt(conv.getWeightsMutable(), 0,
                     conv.getWeights().getType().getDimSize(1));
  if (auto conv = dyn_cast<rnnx::ConvTransposeOp>(op))
    return constantAt(conv.getWeightsMutable(), 1);
  auto gather = dyn_cast<rnnx::GatherOp>(op);
  if (gather && gather.getAxis() == 0 && gather.getIndices().size() == 1 &&
      gather.getInput().getType().getRank() == 2)
    return constantAt(gather.getInputMutable(), 0);
  return std::nullopt;
}

bool WeightOperand::isWorthNarrowing() const {
  auto groups = operand->getOwner()->getAttrOfType<IntegerAttr>("groups");
  return !data.isSplat() && data.size() >= kFewestNarrowed &&
         (!groups || groups.getInt() == 1);
}

static Value castFloats(ImplicitLocOpBuilder &b, Value tensor, Type element) {
  auto type = cast<ShapedType>(tensor.getType());
  if (type.getElementTypeBitWidth() < element.getIntOrFloatBitWidth())
    return arith::ExtFOp::create(b, type.clone(element), tensor);
  return arith::TruncFOp::create(b, type.clone(element), tensor);
}

void rnnexport::computeInF32(Operation *op) {
  Value result = op->getResult(0);
  auto type = cast<ShapedType>(result.getType());
  if (type.getElementType().isF32())
    return;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  for (OpOperand &operand : op->getOpOperands())
    if (getElementTypeOrSelf(operand.get()) == type.getElementType())
      operand.set(castFloats(b, operand.get(), b.getF32Type()));
  result.setType(type.clone(b.getF32Type()));
  b.setInsertionPointAfter(op);
  Value restored = castFloats(b, result, type.getElementType());
  result.replaceAllUsesExcept(restored, restored.getDefiningOp());
}
