#include "WeightOperands.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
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

std::optional<WeightOperand> WeightOperand::of(Operation *op) {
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
    return constantAt(conv.getWeightsMutable(), 0);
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
