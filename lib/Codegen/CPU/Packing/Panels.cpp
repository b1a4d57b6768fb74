#include "Panels.h"

#include "Dialect/Abi/IR/Abi.h"
#include "Dialect/RNNCpu/IR/RNNCpu.h"
#include "Support/Builders.h"
#include "Support/Halves.h"
#include "Support/Remarks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>
#include <cstring>

using namespace mlir;
using namespace mlir::rnnexport;

/// Below this size in either direction, rounding the rows costs more than
/// integer arithmetic saves.
static constexpr int64_t kSmallestDot = 32;
/// Past this depth, a sum could overflow 32 bits.
static constexpr int64_t kDeepestDot = 1 << 16;

static const char *elementAt(DenseElementsAttr values, int64_t position) {
  int64_t bytes = values.getType().getElementTypeBitWidth() / 8;
  return values.getRawData().data() + (values.isSplat() ? 0 : position * bytes);
}

/// Unsigned weights and their zero points both move down by 128.
static int8_t signedByteAt(const Weights &weights, DenseElementsAttr values,
                           int64_t position) {
  int byte = values ? *elementAt(values, position) : 0;
  return static_cast<int8_t>(weights.isUnsigned ? byte ^ 0x80 : byte);
}

/// Empty if rows can be rounded too, so that the product is one of integers.
static StringRef whyNoDot(Contraction &contraction, rnnabi::DotsAttr dots) {
  if (dots.getBytes().empty() && dots.getWordPairs().empty())
    return "the target has no instruction for that";
  if (contraction.depth() > kDeepestDot)
    return "the sums could overflow";
  if (std::min(contraction.depth(), contraction.columns()) < kSmallestDot)
    return "the weights are too few to pay for rounding";
  return "";
}

static Encoding chooseEncoding(Contraction &contraction,
                               rnnabi::DotsAttr dots) {
  const Weights &weights = contraction.constants;
  Type stored = weights.values.getElementType();
  if (stored.isBF16())
    return Encoding::BFloat;
  if (stored.isFloat())
    return stored.isF16() ? Encoding::Half : Encoding::Float;
  for (int64_t column : llvm::seq(contraction.columns()))
    if (signedByteAt(weights, weights.zeroPoints, column) != 0)
      return Encoding::OffsetBytes;
  if (!weights.allowsIntegerProducts)
    return Encoding::Bytes;
  if (StringRef reason = whyNoDot(contraction, dots); !reason.empty()) {
    remarkDeclined(Choice::Pack, contraction.op.getLoc(),
                   "the product is not taken in integers", reason);
    return Encoding::Bytes;
  }
  bool gainsFromCoarseRows =
      dots.getBytes().empty() && !dots.getBytePairs().empty();
  return weights.multipliesState && gainsFromCoarseRows ? Encoding::CoarseDot
                                                        : Encoding::Dot;
}

namespace {
/// Writes the entries of one column of one panel.
struct ColumnWriter {
  void writeWeights(int64_t start, ArrayRef<int64_t> offsets);
  void writeHeader(DenseElementsAttr bias, int64_t column);
  void writeField(PanelFormat::Field field, const void *value);

  const PanelFormat &format;
  const Weights &weights;
  char *panel;
  int64_t place;
  int32_t weightSum = 0;
};
} // namespace

void ColumnWriter::writeWeights(int64_t start, ArrayRef<int64_t> offsets) {
  int64_t entryBytes = format.storage().getIntOrFloatBitWidth() / 8;
  int64_t lineBytes = entryBytes * format.width();
  int64_t entry =
      format.isInterleaved()
          ? place % format.lanes() * kVectorsPerPanel + place / format.lanes()
          : place;
  char *first = panel + format.headerLines() * lineBytes + entry * entryBytes;
  bool isFloat = format.storage().isFloat();
  const char *source = elementAt(weights.values, start);
  int64_t sourceBytes = elementAt(weights.values, start + 1) - source;
  for (auto [k, offset] : llvm::enumerate(offsets)) {
    if (isFloat) {
      std::memcpy(first + k * lineBytes, source + offset * sourceBytes,
                  entryBytes);
      continue;
    }
    int8_t weight = signedByteAt(weights, weights.values, start + offset);
    first[k / entryBytes * lineBytes + k % entryBytes] = weight;
    if (format.isDot())
      weightSum += weight;
  }
}

void ColumnWriter::writeField(PanelFormat::Field field, const void *value) {
  int64_t bytes = format.element.getIntOrFloatBitWidth() / 8;
  std::memcpy(panel + (field * format.width() + place) * bytes, value, bytes);
}

void ColumnWriter::writeHeader(DenseElementsAttr bias, int64_t column) {
  if (bias)
    writeField(PanelFormat::kBias, elementAt(bias, column));
  if (format.storage().isFloat())
    return;
  writeField(PanelFormat::kScale, elementAt(weights.scales, column));
  float zeroPoint = signedByteAt(weights, weights.zeroPoints, column);
  auto start = static_cast<int32_t>(-format.rowShift() * weightSum);
  if (format.rowShift() != 0)
    writeField(PanelFormat::kOffset, &start);
  else
    writeField(PanelFormat::kOffset, &zeroPoint);
}

static DenseElementsAttr pack(Contraction &contraction,
                              const PanelFormat &format) {
  ArrayRef<int64_t> shape = contraction.constants.values.getType().getShape();
  SmallVector<int64_t> strides = computeStrides(shape);
  SmallVector<int64_t> offsets = {0};
  for (unsigned loop : contraction.depthLoops) {
    int64_t axis = contraction.weightAxis(loop);
    SmallVector<int64_t> refined;
    for (int64_t offset : offsets)
      for (int64_t position : llvm::seq(shape[axis]))
        refined.push_back(offset + position * strides[axis]);
    offsets = std::move(refined);
  }

  int64_t columns = contraction.columns(), width = format.width();
  int64_t lines =
      format.headerLines() +
      llvm::divideCeilSigned(contraction.depth(), format.elementsPerStep());
  auto type = RankedTensorType::get(
      {llvm::divideCeilSigned(columns, width), lines, width}, format.storage());
  int64_t panelBytes = lines * width * type.getElementTypeBitWidth() / 8;
  std::vector<char> packed(type.getDimSize(0) * panelBytes);
  int64_t columnStride =
      strides[contraction.weightAxis(contraction.columnLoop)];
  for (int64_t column : llvm::seq(columns)) {
    ColumnWriter writer{format, contraction.constants,
                        &packed[column / width * panelBytes], column % width};
    writer.writeWeights(column * columnStride, offsets);
    writer.writeHeader(contraction.bias, column);
  }
  return DenseElementsAttr::getFromRawBuffer(type, packed);
}

static bool areFinite(DenseElementsAttr floats) {
  Type type = floats.getElementType();
  if (type.isF32())
    return llvm::all_of(floats.getValues<float>(),
                        [](float weight) { return std::isfinite(weight); });
  auto widen = type.isF16() ? fromFloat16 : fromBFloat16;
  ArrayRef<char> bytes = floats.getRawData();
  for (const char *at = bytes.begin(); at != bytes.end(); at += 2)
    if (!std::isfinite(widen(llvm::support::endian::read16le(at))))
      return false;
  return true;
}

/// Whether the rows are a loop's state, and a state of zeros would give just
/// the bias. With an infinite weight it gives NaN.
static bool mayMeetZeroState(Contraction &contraction,
                             const PanelFormat &format) {
  return format.storage().isFloat() && format.element.isF32() &&
         isa<BlockArgument>(contraction.data->get()) &&
         areFinite(contraction.constants.values);
}

Panels::Panels(OpBuilder &builder, Contraction &contraction,
               rnnabi::TargetAttr target)
    : format{target, chooseEncoding(contraction, target.getDots()),
             getElementTypeOrSelf(contraction.weights->get())},
      constant(cast<TypedValue<RankedTensorType>>(
          arith::ConstantOp::create(builder, contraction.op.getLoc(),
                                    pack(contraction, format))
              .getResult())),
      skipsZeros(mayMeetZeroState(contraction, format)),
      unpaddedShape{contraction.depth(), contraction.columns()} {
  remarkTaken(
      Choice::Pack, contraction.op.getLoc(),
      llvm::formatv("{0} x {1} weights are packed in panels of {2} columns{3}",
                    contraction.depth(), contraction.columns(), format.width(),
                    format.isDot() ? ", for a product of integers" : ""));
}

Value Panels::createOutput(ImplicitLocOpBuilder &builder,
                           ArrayRef<OpFoldResult> rows) const {
  int64_t columns = constant.getType().getDimSize(0) * format.width();
  auto sizes = llvm::to_vector(rows);
  sizes.push_back(builder.getIndexAttr(columns));
  return tensor::EmptyOp::create(builder, sizes, format.element);
}

int64_t Panels::vectorsOfWeights() const {
  ArrayRef<int64_t> shape = constant.getType().getShape();
  return shape[0] * (shape[1] - format.headerLines()) * kVectorsPerPanel;
}

static Value floatConstant(ImplicitLocOpBuilder &builder, float value) {
  return arith::ConstantOp::create(builder, builder.getF32FloatAttr(value));
}

/// The largest magnitude in each row, or NaN. As integers, the bits of
/// magnitudes sort as they do, NaN last, and compare faster.
static Value largestBits(ImplicitLocOpBuilder &builder, Value rows,
                         OpFoldResult count) {
  Type bits = builder.getI32Type();
  Value zero = arith::ConstantIntOp::create(builder, 0, 32);
  Value magnitudeMask = arith::ConstantIntOp::create(builder, INT32_MAX, 32);
  Value init =
      linalg::FillOp::create(
          builder, zero, Value(tensor::EmptyOp::create(builder, count, bits)))
          .getResult(0);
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

/// Rounds each row to integers, padded to whole steps.
/// Returns them, and each row's scale. A row with a NaN has a NaN scale.
static std::pair<Value, Value> roundRows(ImplicitLocOpBuilder &builder,
                                         const PanelFormat &format,
                                         Value rows) {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, builder.getLoc(), rows);
  AffineMap each = builder.getMultiDimIdentityMap(2);
  Type real = builder.getF32Type(),
       integer = builder.getIntegerType(format.rowBits());
  int64_t depth = cast<ShapedType>(rows.getType()).getDimSize(1);
  // No sum can leave 32 bits, whatever the weights.
  int64_t largest = std::min(format.rowLimit(), INT32_MAX / (128 * depth));
  Value limit = floatConstant(builder, static_cast<float>(largest));
  Value scales = buildElementwise(
      builder, largestBits(builder, rows, sizes[0]),
      builder.getDimIdentityMap(),
      tensor::EmptyOp::create(builder, sizes[0], real), [&](ValueRange values) {
        return arith::DivFOp::create(
            builder, arith::BitcastOp::create(builder, real, values[0]), limit);
      });

  Value padded = tensor::EmptyOp::create(
      builder,
      ArrayRef<OpFoldResult>{
          sizes[0], builder.getIndexAttr(static_cast<int64_t>(
                        llvm::alignTo(depth, format.elementsPerStep())))},
      integer);
  SmallVector<OpFoldResult> zeros(2, builder.getIndexAttr(0));
  SmallVector<OpFoldResult> ones(2, builder.getIndexAttr(1));
  // Adding 1.5 * 2^23 leaves the nearest integer in the lowest bits. Unlike a
  // conversion, that is defined for the NaN from a row of zeros too.
  Value shifter =
      floatConstant(builder, 0x1.8p23F + static_cast<float>(format.rowShift()));
  Value one = floatConstant(builder, 1);
  bool isPadded = depth % format.elementsPerStep() != 0;
  Value rounded = buildElementwise(
      builder, {rows, scales}, {each, each.getMajorSubMap(1)},
      isPadded
          ? tensor::ExtractSliceOp::create(builder, padded, zeros, sizes, ones)
          : padded,
      [&](ValueRange values) {
        Value scaled = arith::MulFOp::create(
            builder, values[0], arith::DivFOp::create(builder, one, values[1]));
        Value bits = arith::BitcastOp::create(
            builder, builder.getI32Type(),
            arith::AddFOp::create(builder, scaled, shifter));
        return arith::TruncIOp::create(builder, integer, bits);
      });
  if (isPadded)
    rounded = tensor::InsertSliceOp::create(builder, rounded, padded, zeros,
                                            sizes, ones);
  return {rounded, scales};
}

Value Panels::multiply(ImplicitLocOpBuilder &builder, Value rows,
                       Value out) const {
  Value scales;
  if (format.isDot())
    std::tie(rows, scales) = roundRows(builder, format, rows);
  auto product =
      rnncpu::ProductOp::create(builder, out.getType(), rows, constant, scales,
                                out, format.encoding, skipsZeros);
  if (unpaddedShape != format.paddedShape(constant.getType()))
    product->setAttr(kUnpaddedShape,
                     builder.getDenseI64ArrayAttr(unpaddedShape));
  return product.getResult();
}
