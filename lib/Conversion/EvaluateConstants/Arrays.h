// The values that the interpreter computes with.

#ifndef RNNEXPORT_LIB_CONVERSION_EVALUATECONSTANTS_ARRAYS_H
#define RNNEXPORT_LIB_CONVERSION_EVALUATECONSTANTS_ARRAYS_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"

#include <memory>

namespace mlir::rnnexport::constants {

/// One number. A float of any width is held exactly, and an integer with its
/// sign extended, so that a true i1 is -1.
union Number {
  double real;
  int64_t integer;
};

bool isNumberType(Type type);
unsigned bitsOf(Type number);

/// Rounds floats to `type`, and wraps integers around.
void fitToType(Type type, MutableArrayRef<Number> numbers);

/// A tensor in row-major order, or a scalar. Copies share their elements.
class Array {
public:
  Array() = default;
  Array(Type element, Number scalar);
  /// All zeros.
  Array(Type element, ArrayRef<int64_t> shape);
  /// Borrows the attribute's elements where it can.
  explicit Array(TypedAttr constant);

  /// `type` is that of a scalar, or of a tensor of this shape.
  TypedAttr toAttribute(Type type) const;

  int64_t size() const { return ShapedType::getNumElements(shape); }
  Number at(int64_t position = 0) const;
  /// Reads the elements at `first`, `first + stride`, and so on.
  void load(int64_t first, int64_t stride, MutableArrayRef<Number> into) const;
  /// Only after `unshare`. The numbers must fit the type.
  void store(int64_t first, int64_t stride, ArrayRef<Number> numbers);

  /// Makes the elements this array's own. Returns how many it had to copy.
  int64_t unshare();
  Array convertTo(Type otherFloat) const;

  Type element;
  SmallVector<int64_t, 4> shape;

private:
  void allocate();
  const char *data() const;

  std::shared_ptr<char> owned;
  const char *borrowed = nullptr;
  /// With neither of those, every element is this one.
  Number uniform = {};
};

/// How many elements are computed at a time.
constexpr int64_t kStrip = 256;

} // namespace mlir::rnnexport::constants

#endif // RNNEXPORT_LIB_CONVERSION_EVALUATECONSTANTS_ARRAYS_H
