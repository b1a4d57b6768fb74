// Verifiers and folders of quantize and dequantize.

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

#include <cmath>

using namespace mlir;
using namespace mlir::rnnexport;

std::pair<double, double> rnnexport::getStorageRange(Type storage,
                                                     bool isUnsigned) {
  unsigned bits = storage.getIntOrFloatBitWidth();
  if (isUnsigned)
    return {0, llvm::maxUIntN(bits)};
  return {llvm::minIntN(bits), llvm::maxIntN(bits)};
}

template <typename OpTy>
static LogicalResult verifyQuantization(OpTy op, Type storage) {
  RankedTensorType type = op.getType();
  if (op.getInput().getType().getShape() != type.getShape())
    return op.emitOpError("input and result must have one shape");
  if (op.getIsUnsigned() && !storage.isInteger(8))
    return op.emitOpError("only i8 storage may be unsigned");
  if (storage.isFloat()) {
    if (op.getScale() || op.getZeroPoint() || op.getAxis())
      return op.emitOpError()
             << storage << " storage takes no scale, zero point or axis";
    return success();
  }
  if (!op.getScale())
    return op.emitOpError("integer storage needs a scale");

  SmallVector<int64_t> channels;
  if (IntegerAttr attribute = op.getAxisAttr()) {
    int64_t axis = attribute.getInt();
    if (axis < 0 || axis >= type.getRank() || type.isDynamicDim(axis))
      return op.emitOpError() << "axis " << axis << " must be an axis of "
                              << type << " that has a static size";
    channels.push_back(type.getDimSize(axis));
  }
  if (op.getScale().getType() !=
      type.clone(channels, Float32Type::get(op.getContext())))
    return op.emitOpError() << "scale must have the shape [" << channels << "]";
  Type zeroPoint = type.clone(channels, storage);
  if (op.getZeroPoint() && op.getZeroPoint().getType() != zeroPoint)
    return op.emitOpError() << "zero point must be a " << zeroPoint;

  DenseFPElementsAttr scales;
  if (matchPattern(op.getScale(), m_Constant(&scales)))
    for (float scale : scales.getValues<float>())
      if (!(scale > 0 && std::isfinite(scale)))
        return op.emitOpError()
               << "scale must be positive and finite, not " << scale;
  return success();
}

LogicalResult QuantizeOp::verify() {
  return verifyQuantization(*this, getType().getElementType());
}

LogicalResult DequantizeOp::verify() {
  return verifyQuantization(*this, getInput().getType().getElementType());
}

LogicalResult
QuantizeOp::reifyResultShapes(OpBuilder &builder,
                              ReifiedRankedShapedTypeDims &shapes) {
  shapes.push_back(tensor::getMixedSizes(builder, getLoc(), getInput()));
  return success();
}

LogicalResult
DequantizeOp::reifyResultShapes(OpBuilder &builder,
                                ReifiedRankedShapedTypeDims &shapes) {
  shapes.push_back(tensor::getMixedSizes(builder, getLoc(), getInput()));
  return success();
}

static double toNumber(const APInt &stored, bool isUnsigned) {
  return stored.roundToDouble(!isUnsigned);
}

/// Calls `visit(position, scale, zeroPoint)` for each element of the result,
/// if those operands are constants.
template <typename OpTy>
static LogicalResult
visitElements(OpTy op, typename OpTy::FoldAdaptor operands,
              function_ref<void(int64_t, float, double)> visit) {
  auto scales = dyn_cast_if_present<DenseFPElementsAttr>(operands.getScale());
  auto zeroPoints =
      dyn_cast_if_present<DenseIntElementsAttr>(operands.getZeroPoint());
  if (!scales || (op.getZeroPoint() && !zeroPoints))
    return failure();
  RankedTensorType type = op.getType();
  int64_t run =
      op.getAxis() ? computeSuffixProduct(type.getShape())[*op.getAxis()] : 1;
  for (int64_t position : llvm::seq(type.getNumElements())) {
    int64_t channel = position / run % scales.getNumElements();
    visit(position, scales.template getValues<float>()[channel],
          zeroPoints ? toNumber(zeroPoints.template getValues<APInt>()[channel],
                                op.getIsUnsigned())
                     : 0);
  }
  return success();
}

static DenseElementsAttr castFloats(DenseFPElementsAttr input, Type element) {
  return input.mapValues(element, [&](APFloat value) {
    bool isInexact = false;
    value.convert(cast<FloatType>(element).getFloatSemantics(),
                  APFloat::rmNearestTiesToEven, &isInexact);
    return value.bitcastToAPInt();
  });
}

OpFoldResult QuantizeOp::fold(FoldAdaptor adaptor) {
  auto input = dyn_cast_if_present<DenseFPElementsAttr>(adaptor.getInput());
  if (!input)
    return {};
  Type storage = getType().getElementType();
  if (storage.isFloat())
    return castFloats(input, storage);

  std::pair<double, double> range = getStorageRange(storage, getIsUnsigned());
  auto values = input.getValues<float>();
  SmallVector<APInt> stored;
  auto store = [&](int64_t position, float scale, double zeroPoint) {
    double level = 0;
    if (getByReciprocal()) {
      float product = values[position] * (1 / scale);
      level = product + zeroPoint;
      level =
          std::rint(storage.isInteger(8) ? static_cast<float>(level) : level);
    } else {
      level = std::rint(values[position] / scale) + zeroPoint;
    }
    level = std::fmin(std::fmax(level, range.first), range.second);
    stored.emplace_back(storage.getIntOrFloatBitWidth(),
                        static_cast<int64_t>(level), !getIsUnsigned());
  };
  if (failed(visitElements(*this, adaptor, store)))
    return {};
  return DenseElementsAttr::get(getType(), stored);
}

/// Folds only where narrow storage saves next to nothing.
OpFoldResult DequantizeOp::fold(FoldAdaptor adaptor) {
  auto input =
      dyn_cast_if_present<DenseIntOrFPElementsAttr>(adaptor.getInput());
  if (!input ||
      (getType().getRank() > 1 && !input.getElementType().isInteger(32)))
    return {};
  if (auto halves = dyn_cast<DenseFPElementsAttr>(input))
    return castFloats(halves, getType().getElementType());

  auto stored = input.getValues<APInt>();
  SmallVector<float> values;
  auto restore = [&](int64_t position, float scale, double zeroPoint) {
    double level = toNumber(stored[position], getIsUnsigned()) - zeroPoint;
    values.push_back(static_cast<float>(level) * scale);
  };
  if (failed(visitElements(*this, adaptor, restore)))
    return {};
  return DenseElementsAttr::get(getType(), ArrayRef(values));
}
