// Arithmetic on sizes and positions.

#ifndef RNNEXPORT_LIB_SUPPORT_INDEX_H
#define RNNEXPORT_LIB_SUPPORT_INDEX_H

#include "mlir/IR/Builders.h"

namespace mlir::rnnexport {

/// An `index` value with arithmetic that folds as it is built.
class Index {
public:
  Index(ImplicitLocOpBuilder &builder, OpFoldResult value);
  Index(ImplicitLocOpBuilder &builder, int64_t value);

  operator Value() const { return value; }
  OpFoldResult folded() const;

  Index operator+(Value other) const;
  Index operator-(Value other) const;
  Index operator*(Value other) const;
  /// Division, of values that are not negative.
  Index operator/(Value other) const;
  Index operator%(Value other) const;
  Index ceilDiv(Value other) const;
  Index min(Value other) const;
  Index max(Value other) const;

  Index operator+(int64_t other) const { return *this + constant(other); }
  Index operator-(int64_t other) const { return *this - constant(other); }
  Index operator*(int64_t other) const { return *this * constant(other); }
  Index operator/(int64_t other) const { return *this / constant(other); }
  Index constant(int64_t other) const { return {*builder, other}; }

private:
  template <typename OpT>
  Index apply(Value other) const;

  ImplicitLocOpBuilder *builder;
  Value value;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_SUPPORT_INDEX_H
