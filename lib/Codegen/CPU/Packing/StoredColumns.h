// Reads a contraction's weights by column, and picks the encoding for them.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_PACKING_STOREDCOLUMNS_H
#define RNNEXPORT_LIB_CODEGEN_CPU_PACKING_STOREDCOLUMNS_H

#include "Analysis/Contraction.h"
#include "Codegen/CPU/Products/PanelFormat.h"

namespace mlir::rnnexport {

/// The address of an element, also in a splat.
const char *elementAt(DenseElementsAttr values, int64_t position);

class StoredColumns {
public:
  explicit StoredColumns(Contraction &contraction);

  int64_t depth() const { return static_cast<int64_t>(offsets.size()); }
  /// `k` counts in the order that a kernel reads.
  const char *at(int64_t column, int64_t k) const {
    return first + column * columnBytes + offsets[k];
  }
  /// For bytes. Unsigned ones and their zero points both move down by 128.
  int level(int64_t column, int64_t k) const {
    return toSigned(*at(column, k));
  }
  int zeroPoint(int64_t column) const;

  const Weights &weights;
  int64_t count;

private:
  int toSigned(char byte) const {
    return static_cast<int8_t>(weights.isUnsigned ? byte ^ 0x80 : byte);
  }

  const char *first;
  int64_t columnBytes = 0;
  SmallVector<int64_t> offsets = {0};
};

/// `hasLevels` says that the rows stand for bytes.
Encoding chooseEncoding(Contraction &contraction, rnnabi::DotsAttr dots,
                        bool hasLevels);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_PACKING_STOREDCOLUMNS_H
