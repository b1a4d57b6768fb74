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

/// The height of the tile that does the most arithmetic per load.
constexpr int64_t kTallestTile = 6;

/// On a product whose panels are padded: the depth and columns of its weights.
constexpr llvm::StringLiteral kUnpaddedShape = "rnncpu.unpadded";

/// A panel is a header, then one line of weights per step along a row. Each
/// line and each field of the header has one entry per column.
struct PanelFormat {
  enum Field : uint8_t {
    kBias,
    kScale,
    /// The weights' zero point. For `Dot`, the integer that each sum starts
    /// from, and for `OffsetDot` the sum of the weights.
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
  int64_t elementsPerStep() const { return isDot() ? 32 / rowBits() : 1; }

  /// The type of a line's entries.
  Type storage() const;
  int64_t lanes() const;
  int64_t width() const { return kVectorsPerPanel * lanes(); }
  /// Whether the two vectors of a line of weights take turns. A shift and a
  /// mask then widen them from one load.
  bool isInterleaved() const { return encoding == Encoding::BFloat; }
  int64_t linesPerField() const;
  int64_t headerLines() const;

  /// The depth and the columns that these panels have room for.
  SmallVector<int64_t> paddedShape(ShapedType panels) const {
    return {(panels.getDimSize(1) - headerLines()) * elementsPerStep(),
            panels.getDimSize(0) * width()};
  }

  /// The most panels that a tile of `rows` rows has registers for.
  int64_t panelsPerTile(int64_t rows) const;

  rnnabi::TargetAttr target;
  Encoding encoding;
  /// The type of the results.
  Type element;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_PRODUCTS_PANELFORMAT_H
