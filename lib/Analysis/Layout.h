// Where the elements of a view lie in the buffer that it was cut from.

#ifndef RNNEXPORT_LIB_ANALYSIS_LAYOUT_H
#define RNNEXPORT_LIB_ANALYSIS_LAYOUT_H

#include "Polynomial.h"

namespace mlir::rnnexport {

/// In elements, from the start of the root's memory.
struct Layout {
  Value root;
  Polynomial offset;
  SmallVector<Polynomial> sizes, strides;
};

class Layouts {
public:
  Layout of(Value view) const;
  Polynomial number(OpFoldResult value) const;

  /// From now on, describes a copy of `root` that has these strides.
  void relocate(Value root, SmallVector<Polynomial> strides);
  bool isRelocated(Value root) const { return relocated.contains(root); }

private:
  Layout ofRoot(Value root) const;

  DenseMap<Value, SmallVector<Polynomial>> relocated;
};

/// The strides of a row-major buffer.
SmallVector<Polynomial> denseStrides(ArrayRef<Polynomial> sizes);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_ANALYSIS_LAYOUT_H
