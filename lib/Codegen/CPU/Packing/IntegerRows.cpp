// Rows that are quantized already have been widened, padded and moved about as
// floats. Dividing by their scale gives back their integers exactly, and fuses
// with whatever made them.

#include "IntegerRows.h"

#include "Support/Builders.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::rnnexport;

/// Adding 1.5 * 2^23 leaves the nearest integer in the lowest bits. Unlike a
/// conversion, that is defined for the NaN from a row of zeros too.
static constexpr float kRounder = 0x1.8p23F;

/// The tensor whose elements an op only moves or repeats, or null.
static Value movedBy(Operation *op) {
  if (isa<tensor::CastOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp,
          tensor::ExtractSliceOp>(op))
    return op->getOperand(0);
  if (auto padding = dyn_cast<tensor::InsertSliceOp>(op)) {
    auto fill = padding.getDest().getDefiningOp<linalg::FillOp>();
    Value around = fill ? fill.value() : padding.getDest();
    return matchPattern(around, m_AnyZeroFloat()) ? padding.getSource()
                                                  : nullptr;
  }
  auto copy = dyn_cast<linalg::LinalgOp>(op);
  if (copy && copy.isSingleInputOutput() &&
      copy.getIndexingMapsArray().back().isPermutation() &&
      copy.getBlock()->getTerminator()->getOperand(0) ==
          copy.getBlock()->getArgument(0))
    return op->getOperand(0);
  return nullptr;
}

DequantizeOp rnnexport::findSourceOfLevels(Value tensor) {
  for (; tensor && tensor.getDefiningOp();
       tensor = movedBy(tensor.getDefiningOp()))
    if (auto source = tensor.getDefiningOp<DequantizeOp>();
        source && !source.getAxis() &&
        getElementTypeOrSelf(source.getInput()).isInteger(8))
      return source;
  return nullptr;
}

static Value floatConstant(ImplicitLocOpBuilder &builder, float value) {
  return arith::ConstantOp::create(builder, builder.getF32FloatAttr(value));
}

/// Combines tensors of one shape, element by element.
static Value mapElements(ImplicitLocOpBuilder &builder, ValueRange inputs,
                         Type element, function_ref<Value(ValueRange)> body) {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, builder.getLoc(), inputs.front());
  SmallVector<AffineMap> maps(inputs.size(),
                              builder.getMultiDimIdentityMap(sizes.size()));
  return buildElementwise(builder, inputs, maps,
                          tensor::EmptyOp::create(builder, sizes, element),
                          body);
}

/// `rows / scales + zeroPoints`, with the last axis padded to whole steps. The
/// other two run along the first axis, or have rank 0. With no `zeroPoints`,
/// the format's shift is added.
static Value buildLevels(ImplicitLocOpBuilder &builder,
                         const PanelFormat &format, Value rows, Value scales,
                         Value zeroPoints) {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, builder.getLoc(), rows);
  Type integer = builder.getIntegerType(format.rowBits());
  int64_t depth = cast<ShapedType>(rows.getType()).getShape().back();
  int64_t multiple = format.elementsPerStep() * format.stepsTogether();
  SmallVector<OpFoldResult> paddedSizes = sizes;
  paddedSizes.back() = builder.getIndexAttr(
      static_cast<int64_t>(llvm::alignTo(depth, multiple)));
  Value padded = tensor::EmptyOp::create(builder, paddedSizes, integer);
  SmallVector<OpFoldResult> zeros(sizes.size(), builder.getIndexAttr(0));
  SmallVector<OpFoldResult> ones(sizes.size(), builder.getIndexAttr(1));

  SmallVector<Value> inputs = {rows, scales};
  if (zeroPoints)
    inputs.push_back(zeroPoints);
  AffineMap each = builder.getMultiDimIdentityMap(sizes.size());
  SmallVector<AffineMap> maps(
      inputs.size(),
      each.getSliceMap(0, cast<ShapedType>(scales.getType()).getRank()));
  maps.front() = each;
  Value rounder =
      floatConstant(builder, kRounder + static_cast<float>(format.rowShift()));
  Value one = floatConstant(builder, 1);
  bool isPadded = depth % multiple != 0;
  Value levels = buildElementwise(
      builder, inputs, maps,
      isPadded
          ? tensor::ExtractSliceOp::create(builder, padded, zeros, sizes, ones)
          : padded,
      [&](ValueRange values) {
        Value scaled = arith::MulFOp::create(
            builder, values[0], arith::DivFOp::create(builder, one, values[1]));
        Value added = zeroPoints
                          ? arith::AddFOp::create(builder, values[2], rounder)
                          : rounder;
        Value bits = arith::BitcastOp::create(
            builder, builder.getI32Type(),
            arith::AddFOp::create(builder, scaled, added));
        return arith::TruncIOp::create(builder, integer, bits);
      });
  if (!isPadded)
    return levels;
  return tensor::InsertSliceOp::create(builder, levels, padded, zeros, sizes,
                                       ones);
}

static Value joinGrids(ImplicitLocOpBuilder &builder, Value scales,
                       Value zeroPoints) {
  Type both = builder.getI64Type();
  Value half = arith::ConstantIntOp::create(builder, both, 32);
  Value rounder = floatConstant(builder, kRounder);
  auto join = [&](ValueRange values) -> Value {
    auto bitsOf = [&](Value real) -> Value {
      return arith::BitcastOp::create(builder, builder.getI32Type(), real);
    };
    Value zeroPoint =
        bitsOf(arith::AddFOp::create(builder, values[1], rounder));
    zeroPoint = arith::SubIOp::create(builder, zeroPoint, bitsOf(rounder));
    Value high = arith::ShLIOp::create(
        builder, arith::ExtUIOp::create(builder, both, zeroPoint), half);
    return arith::OrIOp::create(
        builder, high,
        arith::ExtUIOp::create(builder, both, bitsOf(values[0])));
  };
  return mapElements(builder, {scales, zeroPoints}, both, join);
}

IntegerRows rnnexport::recoverLevels(ImplicitLocOpBuilder &builder,
                                     const PanelFormat &format, Value rows,
                                     DequantizeOp source) {
  Value scale = source.getScale(), given = source.getZeroPoint();
  if (format.rowBits() != 8)
    return {buildLevels(builder, format, rows, scale, nullptr), scale};

  // The target decides whether bytes are signed.
  bool isUnsigned = source.getIsUnsigned();
  float shift = isUnsigned ? 0 : 128;
  if (format.target.getDots().getSignedRows())
    shift -= 128;
  Type real = builder.getF32Type();
  auto type = RankedTensorType::get({}, real);
  Value zeroPoint =
      arith::ConstantOp::create(builder, DenseElementsAttr::get(type, shift));
  if (given)
    zeroPoint =
        mapElements(builder, {given, zeroPoint}, real, [&](ValueRange values) {
          Value level =
              isUnsigned
                  ? Value(arith::UIToFPOp::create(builder, real, values[0]))
                  : Value(arith::SIToFPOp::create(builder, real, values[0]));
          return arith::AddFOp::create(builder, level, values[1]);
        });
  return {buildLevels(builder, format, rows, scale, zeroPoint),
          joinGrids(builder, scale, zeroPoint)};
}

/// The largest magnitude in each row, or NaN. As integers, the bits of
/// magnitudes sort as they do, NaN last, and compare faster.
static Value largestBits(ImplicitLocOpBuilder &builder, Value rows) {
  Type bits = builder.getI32Type();
  Value zero = arith::ConstantIntOp::create(builder, 0, 32);
  Value magnitudeMask = arith::ConstantIntOp::create(builder, INT32_MAX, 32);
  Value empty = tensor::EmptyOp::create(
      builder, tensor::getMixedSize(builder, builder.getLoc(), rows, 0), bits);
  Value init = linalg::FillOp::create(builder, zero, empty).getResult(0);
  auto body = [&](OpBuilder &nested, Location loc, ValueRange values) {
    ImplicitLocOpBuilder inner(loc, nested);
    Value magnitude = arith::AndIOp::create(
        inner, arith::BitcastOp::create(inner, bits, values[0]), magnitudeMask);
    linalg::YieldOp::create(
        inner, Value(arith::MaxSIOp::create(inner, magnitude, values[1])));
  };
  return linalg::ReduceOp::create(builder, rows, init, ArrayRef<int64_t>{1},
                                  body)
      .getResult(0);
}

IntegerRows rnnexport::roundRows(ImplicitLocOpBuilder &builder,
                                 const PanelFormat &format, Value rows) {
  Type real = builder.getF32Type();
  int64_t depth = cast<ShapedType>(rows.getType()).getDimSize(1);
  // No sum can leave 32 bits, whatever the weights.
  int64_t largest = std::min(format.rowLimit(), INT32_MAX / (128 * depth));
  Value limit = floatConstant(builder, static_cast<float>(largest));
  Value scales = mapElements(
      builder, largestBits(builder, rows), real, [&](ValueRange values) {
        return arith::DivFOp::create(
            builder, arith::BitcastOp::create(builder, real, values[0]), limit);
      });
  return {buildLevels(builder, format, rows, scales, nullptr), scales};
}
