// Where the elements of a view lie in the buffer that it was cut from.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_ANALYSIS_LAYOUT_H
#define RNNEXPORT_LIB_CODEGEN_GPU_ANALYSIS_LAYOUT_H

#include "Polynomial.h"

namespace mlir::rnngpu {

/// Whether the op makes a view that `Layouts` sees through.
bool isView(Operation *op);

/// The buffer at the start of a chain of views.
Value rootOf(Value view);

/// The axis of the root whose positions a view's axis takes, each in its place.
std::optional<unsigned> rootAxis(Value view, unsigned axis);

bool isDefinedOutside(const Polynomial &polynomial, Operation *op);

/// Whether the root is an argument or a constant.
bool isReadOnly(Value root);
/// Whether the root is known to start at a multiple of 16 bytes.
bool isAligned(Value root);
bool isTemporary(Value root);
bool mayAlias(Value root, Value other);

int64_t bytesOf(Type element);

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

} // namespace mlir::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_ANALYSIS_LAYOUT_H
