// Builds the assertions ahead of one op, except those that are known to hold.

#ifndef RNNEXPORT_LIB_CONVERSION_FROMUPSTREAM_CHECKS_CHECKER_H
#define RNNEXPORT_LIB_CONVERSION_FROMUPSTREAM_CHECKS_CHECKER_H

#include "Facts.h"
#include "Support/Index.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::rnnexport::upstream {

class Checker : public ImplicitLocOpBuilder {
public:
  Checker(Facts &facts, Operation *op);

  Index index(OpFoldResult number) { return {*this, number}; }
  Index index(int64_t number) { return {*this, number}; }
  Index size(Value tensor, int64_t axis) {
    return index(facts.sizeOf(tensor, axis));
  }
  /// A number, or a tensor of them, with the type and the sizes of `like`.
  Value constantLike(Value like, const APInt &number);
  Value compare(arith::CmpIPredicate predicate, Value lhs, Value rhs);
  /// Null if none of the sizes can be 0.
  Value isAnyZero(ArrayRef<OpFoldResult> sizes);
  /// Of numbers that are not negative. An overflow fails the call.
  Index product(ArrayRef<OpFoldResult> factors);

  /// `holds` may be a tensor. `message` has `{}` for each of `values`.
  void require(Value holds, const Twine &message, ValueRange values = {});
  void requireEqual(OpFoldResult actual, OpFoldResult expected,
                    const Twine &what);
  void requireSameSizes(Value actual, Value expected, const Twine &what);
  /// `excuse`, where there is one, is a condition that lifts the requirement.
  void requireAtLeast(OpFoldResult actual, OpFoldResult least,
                      const Twine &what, Value excuse = {});
  /// The `length` elements from `first` on lie within `size`.
  void requireWithin(OpFoldResult first, OpFoldResult length, OpFoldResult size,
                     const Twine &what, Value excuse = {});

  Facts &facts;

private:
  void requireOfPosition(Value holds, Value excuse, const Twine &what,
                         const Twine &details, ValueRange values);
  std::string place();

  Operation *op;
};

/// Preconditions.cpp: what upstream leaves undefined for this op either fails
/// the call or gets a result.
void checkPreconditions(Checker &checker, Operation *op);

/// Operators.cpp: the same for the ops of `rnnx`.
void checkOperator(Checker &checker, Operation *op);

/// The length of each loop of a linalg op.
SmallVector<OpFoldResult> loopSizes(Facts &facts, linalg::LinalgOp op);

/// Bodies.cpp: an assertion in the body of a linalg op would keep it from being
/// fused or vectorized, so it is made for all elements before the op runs.
void hoistAssertsFromBody(linalg::LinalgOp op);

} // namespace mlir::rnnexport::upstream

#endif // RNNEXPORT_LIB_CONVERSION_FROMUPSTREAM_CHECKS_CHECKER_H
