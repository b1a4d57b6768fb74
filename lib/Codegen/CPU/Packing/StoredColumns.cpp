#include "StoredColumns.h"

#include "Support/Remarks.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::rnnexport;

/// Below this size in either direction, rounding the rows costs more than
/// integer arithmetic saves.
static constexpr int64_t kSmallestDot = 32;
/// Rows that have their levels already pay less.
static constexpr int64_t kSmallestExactDot = 16;
/// Past these depths, a sum could overflow 32 bits.
static constexpr int64_t kDeepestDot = 1 << 16, kDeepestExactDot = 1 << 15;

const char *rnnexport::elementAt(DenseElementsAttr values, int64_t position) {
  int64_t bytes = values.getType().getElementTypeBitWidth() / 8;
  return values.getRawData().data() + (values.isSplat() ? 0 : position * bytes);
}

StoredColumns::StoredColumns(Contraction &contraction)
    : weights(contraction.constants), count(contraction.columns()),
      first(elementAt(weights.values, 0)) {
  ArrayRef<int64_t> shape = weights.values.getType().getShape();
  SmallVector<int64_t> strides = computeStrides(shape);
  for (int64_t &stride : strides)
    stride *= elementAt(weights.values, 1) - first;
  columnBytes = strides[contraction.weightAxis(contraction.columnLoop)];
  for (unsigned loop : contraction.depthLoops) {
    int64_t axis = contraction.weightAxis(loop);
    SmallVector<int64_t> refined;
    for (int64_t offset : offsets)
      for (int64_t position : llvm::seq(shape[axis]))
        refined.push_back(offset + position * strides[axis]);
    offsets = std::move(refined);
  }
}

int StoredColumns::zeroPoint(int64_t column) const {
  return toSigned(weights.zeroPoints ? *elementAt(weights.zeroPoints, column)
                                     : '\0');
}

/// Empty if the product can be one of integers.
static StringRef whyNoDot(Contraction &contraction, rnnabi::DotsAttr dots,
                          bool hasLevels) {
  if (!dots.sumsBytes() && dots.getWordPairs().empty())
    return "the target has no instruction for that";
  if (contraction.depth() > (hasLevels ? kDeepestExactDot : kDeepestDot))
    return "the sums could overflow";
  if (std::min(contraction.depth(), contraction.columns()) <
      (hasLevels ? kSmallestExactDot : kSmallestDot))
    return "the weights are too few to pay for rounding";
  return "";
}

/// The fastest encoding that is exact for any rows of bytes.
static std::optional<Encoding> chooseExactDot(const StoredColumns &columns,
                                              rnnabi::DotsAttr dots) {
  bool fitBytes = true, pairsAreSafe = true;
  for (int64_t column : llvm::seq(columns.count)) {
    int zeroPoint = columns.zeroPoint(column), before = 0;
    for (int64_t k : llvm::seq(columns.depth())) {
      int weight = columns.level(column, k) - zeroPoint;
      fitBytes &= llvm::isInt<8>(weight);
      pairsAreSafe &= k % 2 == 0 || llvm::isInt<16>(255 * (before + weight));
      before = weight;
    }
  }
  if (fitBytes &&
      (dots.sumsBytes() || (pairsAreSafe && !dots.getBytePairs().empty())))
    return Encoding::OffsetDot;
  if (dots.getWordPairs().empty())
    return std::nullopt;
  return fitBytes ? Encoding::WordDot : Encoding::OffsetWordDot;
}

Encoding rnnexport::chooseEncoding(Contraction &contraction,
                                   rnnabi::DotsAttr dots, bool hasLevels) {
  const Weights &weights = contraction.constants;
  Type stored = weights.values.getElementType();
  if (stored.isBF16())
    return Encoding::BFloat;
  if (stored.isFloat())
    return stored.isF16() ? Encoding::Half : Encoding::Float;

  StoredColumns columns(contraction);
  bool hasZeroPoints =
      llvm::any_of(llvm::seq(columns.count),
                   [&](int64_t each) { return columns.zeroPoint(each) != 0; });
  Encoding widened = hasZeroPoints ? Encoding::OffsetBytes : Encoding::Bytes;
  if (!hasLevels && (hasZeroPoints || !weights.allowsIntegerProducts))
    return widened;
  StringRef reason = whyNoDot(contraction, dots, hasLevels);
  if (reason.empty() && hasLevels) {
    if (std::optional<Encoding> exact = chooseExactDot(columns, dots))
      return *exact;
    reason = "the weights less their zero points do not fit in bytes";
  }
  if (!reason.empty()) {
    remarkDeclined(Choice::Pack, contraction.op.getLoc(),
                   "the product is not taken in integers", reason);
    return widened;
  }
  // Rows of 7 bits would treble the error that an input brings.
  bool takesBytes = dots.sumsBytes() ||
                    (weights.multipliesState && !dots.getBytePairs().empty());
  return takesBytes ? Encoding::Dot : Encoding::WordDot;
}
