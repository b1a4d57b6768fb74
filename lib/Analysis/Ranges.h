// What the trip counts of loops and the sizes of tensors prove about integers.

#ifndef RNNEXPORT_LIB_ANALYSIS_RANGES_H
#define RNNEXPORT_LIB_ANALYSIS_RANGES_H

#include "mlir/IR/Value.h"
#include "llvm/ADT/DynamicAPInt.h"

#include <map>
#include <optional>

namespace mlir::rnnexport {

/// Upstream's ranges have only constant ends, and its value bounds know only
/// `index`, while other compilers count in i32 up to a dynamic length.
///
/// Answers are remembered, so no op that it has seen may be erased.
class Ranges {
public:
  using Number = llvm::DynamicAPInt;

  /// A constant plus multiples of unknowns, in exact signed arithmetic.
  struct Sum {
    Sum(int64_t constant = 0) : constant(constant) {}

    Sum operator+(const Sum &other) const;
    Sum operator-(const Sum &other) const { return *this + other * Number(-1); }
    Sum operator*(const Number &factor) const;
    bool operator==(const Sum &other) const {
      return constant == other.constant && terms == other.terms;
    }

    Number constant;
    /// The factor of each unknown, by its number.
    std::map<unsigned, Number> terms;
  };

  /// Whether the value is a scalar that the other functions take.
  static bool follows(Value value);

  Sum of(OpFoldResult integer);
  Sum sizeOf(Value tensor, int64_t axis);
  bool isAtMost(const Sum &less, const Sum &greater) const;

private:
  /// Its bounds name only unknowns with lower numbers.
  struct Unknown {
    Number lowest, highest;
    SmallVector<Sum, 0> lower, upper;
  };

  Number lowest(const Sum &sum, unsigned depth = kDepth) const;
  Number highest(const Sum &sum) const { return -lowest(sum * Number(-1)); }
  Sum add(Unknown unknown);
  std::optional<Sum> computeExactly(Operation *op);
  Unknown bound(Value value, Unknown ofType);

  static constexpr unsigned kDepth = 4;
  SmallVector<Unknown, 0> unknowns;
  DenseMap<Value, Sum> sums;
  DenseMap<std::pair<Value, int64_t>, Sum> sizes;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_ANALYSIS_RANGES_H
