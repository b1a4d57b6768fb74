// How an op tells `--rnnexport-stream` what it does along time.

#ifndef RNNEXPORT_INCLUDE_RNNEXPORT_DIALECT_RNNEXPORT_IR_TIMERULE_H
#define RNNEXPORT_INCLUDE_RNNEXPORT_DIALECT_RNNEXPORT_IR_TIMERULE_H

#include "mlir/IR/Value.h"
#include "llvm/ADT/Twine.h"

#include <optional>

namespace mlir::rnnexport {

/// Each step of each result comes from the same step of the operands that have
/// a time axis, unless the op says otherwise. The pass then runs a copy of the
/// op on each chunk, which may have no steps.
class TimeRule {
public:
  virtual ~TimeRule() = default;

  /// The axis of an operand that is time, if one is.
  virtual std::optional<int64_t> timeAxis(Value operand) = 0;

  /// Time is `axis` of `result`. Each result needs this or `carry`.
  virtual void follow(Value result, int64_t axis) = 0;

  /// Step t of the results reads the operands' `span` steps from `t * stride`
  /// on, and there is a step for each such window that fits.
  virtual void window(int64_t span, int64_t stride) = 0;

  /// `result` is the state after the last step, and `initial` that before the
  /// first. Each chunk starts from the state that the one before it left.
  virtual void carry(OpOperand &initial, Value result) = 0;

  /// The op cannot run on chunks. `reason` is a clause, such as "a sort over
  /// time needs the whole recording".
  virtual void refuse(const Twine &reason) = 0;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_INCLUDE_RNNEXPORT_DIALECT_RNNEXPORT_IR_TIMERULE_H
