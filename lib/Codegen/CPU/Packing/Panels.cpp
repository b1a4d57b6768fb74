#include "Panels.h"

#include "Codegen/CPU/SubnormalMarks.h"
#include "Dialect/Abi/IR/Abi.h"
#include "Dialect/RNNCpu/IR/RNNCpu.h"
#include "IntegerRows.h"
#include "StoredColumns.h"
#include "Support/Builders.h"
#include "Support/Halves.h"
#include "Support/Remarks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>
#include <cstring>

using namespace mlir;
using namespace mlir::rnnexport;

namespace {
/// Writes the entries of one column of one panel.
struct ColumnWriter {
  void writeFloats();
  void writeBytes();
  void writeField(PanelFormat::Field field, const void *value);
  char *entryOnLine(int64_t step) const;

  const PanelFormat &format;
  const StoredColumns &columns;
  char *panel;
  int64_t column;
  int64_t entryBytes = format.storage().getIntOrFloatBitWidth() / 8;
  int64_t lineBytes = entryBytes * format.storedWidth();
  int64_t place = column % format.storedWidth();
};
} // namespace

char *ColumnWriter::entryOnLine(int64_t step) const {
  int64_t lanes = format.lanes();
  int64_t entry = format.isInterleaved() && !format.splitsByParity()
                      ? place % lanes * kVectorsPerPanel + place / lanes
                      : place;
  int64_t together = format.stepsTogether(), within = step % together;
  return panel + (format.headerLines() + step - within) * lineBytes +
         (entry * together + within) * entryBytes;
}

void ColumnWriter::writeField(PanelFormat::Field field, const void *value) {
  int64_t bytes = format.element.getIntOrFloatBitWidth() / 8;
  std::memcpy(panel + (field * format.storedWidth() + place) * bytes, value,
              bytes);
}

void ColumnWriter::writeFloats() {
  char *first = entryOnLine(0);
  for (int64_t k : llvm::seq(columns.depth()))
    std::memcpy(first + k * lineBytes, columns.at(column, k), entryBytes);
}

void ColumnWriter::writeBytes() {
  int zeroPoint = columns.zeroPoint(column);
  int kept = format.subtractsZeroPoints() ? zeroPoint : 0;
  int64_t sum = 0;
  // What pads the last step stands for zero.
  for (int64_t k :
       llvm::seq<int64_t>(llvm::alignTo(columns.depth(), entryBytes))) {
    int weight = k < columns.depth() ? columns.level(column, k) - zeroPoint : 0;
    entryOnLine(k / entryBytes)[k % entryBytes] =
        static_cast<char>(weight + kept);
    sum += weight;
  }

  auto offset = static_cast<uint32_t>(-sum) << kWeightSumShift;
  if (format.encoding == Encoding::OffsetBytes)
    offset = llvm::bit_cast<uint32_t>(static_cast<float>(zeroPoint));
  else if (format.encoding == Encoding::OffsetWordDot)
    offset = static_cast<uint16_t>(zeroPoint) * 0x10001U;
  writeField(PanelFormat::kScale, elementAt(columns.weights.scales, column));
  writeField(PanelFormat::kOffset, &offset);
}

static DenseElementsAttr pack(Contraction &contraction,
                              const PanelFormat &format) {
  StoredColumns columns(contraction);
  int64_t width = format.storedWidth();
  auto steps = static_cast<int64_t>(llvm::alignTo(
      llvm::divideCeilSigned(columns.depth(), format.elementsPerStep()),
      format.stepsTogether()));
  int64_t lines = format.headerLines() + steps;
  int64_t panels = llvm::divideCeilSigned(columns.count, width);
  auto type = RankedTensorType::get(
      {panels * format.panelsTogether(), lines, format.width()},
      format.storage());
  int64_t panelBytes = lines * width * type.getElementTypeBitWidth() / 8;
  std::vector<char> packed(panels * panelBytes);
  for (int64_t column : llvm::seq(columns.count)) {
    ColumnWriter writer{format, columns, &packed[column / width * panelBytes],
                        column};
    if (format.storage().isFloat())
      writer.writeFloats();
    else
      writer.writeBytes();
    if (contraction.bias)
      writer.writeField(PanelFormat::kBias,
                        elementAt(contraction.bias, column));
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
  return format.element.isF32() && !format.target.getScarceMemory() &&
         isa<BlockArgument>(contraction.data->get()) &&
         (format.isDot() || (format.storage().isFloat() &&
                             areFinite(contraction.constants.values)));
}

static bool isZero(DenseElementsAttr bias) {
  return !bias || llvm::all_of(bias.getValues<APFloat>(),
                               [](const APFloat &x) { return x.isZero(); });
}

Panels::Panels(OpBuilder &builder, Contraction &contraction,
               rnnabi::TargetAttr target)
    : levels(findSourceOfLevels(contraction.data->get())),
      format{target,
             chooseEncoding(contraction, target.getDots(), levels != nullptr),
             getElementTypeOrSelf(contraction.weights->get())},
      constant(cast<TypedValue<RankedTensorType>>(
          arith::ConstantOp::create(builder, contraction.op.getLoc(),
                                    pack(contraction, format))
              .getResult())),
      skipsZeros(mayMeetZeroState(contraction, format)),
      lacksBias(target.getScarceMemory() && isZero(contraction.bias)),
      unpaddedShape{contraction.depth(), contraction.columns()} {
  remarkTaken(
      Choice::Pack, contraction.op.getLoc(),
      llvm::formatv("{0} x {1} weights are packed in panels of {2} columns{3}",
                    contraction.depth(), contraction.columns(), format.width(),
                    format.isDot() ? ", for a product of integers" : ""));
}

Value Panels::createOutput(ImplicitLocOpBuilder &builder,
                           ArrayRef<OpFoldResult> rows) const {
  auto columns =
      static_cast<int64_t>(llvm::alignTo(unpaddedShape.back(), format.width()));
  auto sizes = llvm::to_vector(rows);
  sizes.push_back(builder.getIndexAttr(columns));
  return tensor::EmptyOp::create(builder, sizes, format.element);
}

int64_t Panels::vectorsOfWeights() const {
  return llvm::divideCeilSigned(unpaddedShape.back(), format.width()) *
         (constant.getType().getDimSize(1) - format.headerLines()) *
         kVectorsPerPanel;
}

bool Panels::readsInPlace(Contraction &contraction) const {
  if (!format.isDot())
    return true;
  // All windows must share one scale, and begin and end with whole steps.
  unsigned inner = contraction.depthLoops.back();
  AffineMap map = contraction.op.getMatchingIndexingMap(contraction.data);
  int64_t size = contraction.op.getShape(contraction.data).back();
  return levels && !format.sumsAcross() &&
         map.getResults().back() == getAffineDimExpr(inner, map.getContext()) &&
         !map.dropResult(map.getNumResults() - 1).isFunctionOfDim(inner) &&
         ShapedType::isStatic(size) && size % format.elementsPerStep() == 0;
}

/// Each weight would be multiplied by a subnormal element. If one would not
/// show, a later pass has this copy drop it. A loop's state is flushed as it is
/// made.
static Value buildFlushableCopy(ImplicitLocOpBuilder &builder, Value rows) {
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, builder.getLoc(), rows);
  Value zero = arith::ConstantOp::create(builder, builder.getF32FloatAttr(0));
  return buildElementwise(
      builder, rows, builder.getMultiDimIdentityMap(sizes.size()),
      tensor::EmptyOp::create(builder, sizes, zero.getType()),
      [&](ValueRange elements) -> Value {
        auto same = arith::AddFOp::create(builder, elements.front(), zero);
        same->setAttr(kFeedsProduct, builder.getUnitAttr());
        return same;
      });
}

Value Panels::multiply(ImplicitLocOpBuilder &builder, Value rows,
                       Value out) const {
  Value scales;
  if (format.isDot()) {
    IntegerRows integers = levels ? recoverLevels(builder, format, rows, levels)
                                  : roundRows(builder, format, rows);
    rows = integers.levels;
    scales = integers.scales;
  } else if (format.target.getSubnormals() == rnnabi::Subnormals::Slow &&
             !isa<BlockArgument>(rows) && format.element.isF32()) {
    rows = buildFlushableCopy(builder, rows);
  }
  auto product =
      rnncpu::ProductOp::create(builder, out.getType(), rows, constant, scales,
                                out, format.encoding, skipsZeros);
  product.setLacksBias(lacksBias);
  if (unpaddedShape != format.paddedShape(constant.getType()))
    product->setAttr(kUnpaddedShape,
                     builder.getDenseI64ArrayAttr(unpaddedShape));
  return product.getResult();
}
