// How packed weights lie in memory, which packing and kernels must agree on.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_PRODUCTS_PANELFORMAT_H
#define RNNEXPORT_LIB_CODEGEN_CPU_PRODUCTS_PANELFORMAT_H

#include "Dialect/Abi/IR/Abi.h"
#include "Dialect/RNNCpu/IR/RNNCpu.h"

namespace mlir::rnnexport {

using rnncpu::Encoding;

/// With one broadcast per two multiply-adds, loads keep up with arithmetic. On
/// AVX2, two vectors are also one cache line.
constexpr int64_t kVectorsPerPanel = 2;

/// A header holds minus the sum of a column's integer weights, shifted so far.
constexpr int kWeightSumShift = 7;

/// On a product whose panels are padded: the depth and columns of its weights.
constexpr llvm::StringLiteral kUnpaddedShape = "rnncpu.unpadded";

/// A panel is a header, then one line of weights per step along a row. Each
/// line and each field of the header has one entry per column.
///
/// Where code for several processors shares the weights, they lie as in the
/// panels of the widest. A narrower panel is then a part of each line of one.
struct PanelFormat {
  enum Field : uint8_t {
    kBias,
    kScale,
    /// The weights' zero point if they keep it, and otherwise their sum.
    kOffset
  };

  bool isDot() const { return rnncpu::isDot(encoding); }
  bool hasRowZeroPoints() const { return encoding == Encoding::OffsetDot; }
  /// Whether weights keep their zero points until they are in registers.
  bool subtractsZeroPoints() const {
    return encoding == Encoding::OffsetBytes ||
           encoding == Encoding::OffsetWordDot;
  }
  /// For a dot, the width of the integers in a row.
  unsigned rowBits() const {
    return encoding == Encoding::Dot || encoding == Encoding::OffsetDot ? 8
                                                                        : 16;
  }
  /// The largest magnitude that rows are rounded to. Without a dot instruction
  /// for bytes, a target adds pairs of products in 16 bits, which rows of 7
  /// bits cannot saturate.
  int64_t rowLimit() const;
  /// What is added to them, where the target takes bytes of rows as unsigned.
  /// Each sum starts from the opposite, times its weights.
  int64_t rowShift() const;
  /// How many elements of a row one step takes.
  int64_t elementsPerStep() const {
    return isDot() ? passes() * 32 / rowBits() : 1;
  }
  /// Shared weights always have four bytes to an entry. Rows of 16 bits then
  /// need two lanes for each column, and so two passes, of half the columns.
  int64_t passes() const {
    return isDot() && rowBits() == 16 && target.sharesWeights() ? 2 : 1;
  }
  /// Whether one instruction sums a vector of one column's weights. The entries
  /// of `stepsTogether` lines then lie column by column.
  bool sumsAcross() const {
    return isDot() && !target.getDots().getAcross().empty();
  }
  int64_t stepsTogether() const { return sumsAcross() ? lanes() : 1; }

  /// The type of a line's entries.
  Type storage() const;
  int64_t lanes() const;
  int64_t width() const { return kVectorsPerPanel * lanes(); }
  /// How many panels share their lines, and the entries of such a line.
  int64_t panelsTogether() const {
    return std::max<int64_t>(
        target.getWidestVectorBits() / target.getVectorBits(), 1);
  }
  int64_t storedWidth() const { return panelsTogether() * width(); }
  /// Whether the two vectors of a line of weights take turns. A shift and a
  /// mask then widen them from one load.
  bool isInterleaved() const { return encoding == Encoding::BFloat; }
  /// Whether those two are the even and the odd columns, as any width can take
  /// them. Otherwise they are the first half and the second.
  bool splitsByParity() const {
    return isInterleaved() && target.sharesWeights();
  }
  int64_t linesPerField() const;
  int64_t headerLines() const;

  /// The depth and the columns that these panels have room for.
  SmallVector<int64_t> paddedShape(ShapedType panels) const {
    return {(panels.getDimSize(1) - headerLines()) * elementsPerStep(),
            panels.getDimSize(0) * width()};
  }

  /// The height of the tile that does the most arithmetic per load.
  int64_t tallestTile() const;
  /// The most panels that a tile of `rows` rows has registers for.
  int64_t panelsPerTile(int64_t rows) const;

  rnnabi::TargetAttr target;
  Encoding encoding;
  /// The type of the results.
  Type element;
  /// Whether subnormal numbers matter, and only scalar arithmetic keeps them.
  bool avoidsVectors = false;
  /// Whether what the result holds stands for the biases. Tiles have one row.
  bool accumulates = false;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_PRODUCTS_PANELFORMAT_H
