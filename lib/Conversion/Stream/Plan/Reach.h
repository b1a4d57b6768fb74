// Bounds the positions that a loop or a tensor of indices computes for each of
// its steps, to tell which steps of another tensor it reads.

#ifndef RNNEXPORT_LIB_CONVERSION_STREAM_PLAN_REACH_H
#define RNNEXPORT_LIB_CONVERSION_STREAM_PLAN_REACH_H

#include "Plan.h"

#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

namespace mlir::rnnexport::stream {

/// More steps than any tensor has, at any rate.
constexpr int64_t kAllSteps = int64_t{1} << 60;

/// On step p of a recording of length T, `divisor` times each number lies
/// between `lower(p) + length(T)` and `upper(p) + length(T)`.
struct Reach {
  bool isExact() const { return lower == upper; }
  /// Whether it is an integer that the recording's length has no part in.
  bool isPosition() const { return divisor == 1 && length == 0; }

  Count lower, upper;
  Count length = 0;
  int64_t divisor = 1;
  /// On the last steps of a recording, a clamp may move it by this much.
  int64_t slack = 0;
  /// For how many steps this holds, as a count of the steps taken so far.
  Count ready = kAllSteps;
  /// Whether each step adds the same to every number.
  bool isSteady = true;
};

class ReachAnalysis {
public:
  explicit ReachAnalysis(const Plan &plan) : plan(plan) {}

  /// Says that `value` is `start + p * stride`.
  void seed(Value value, int64_t start, int64_t stride);
  /// `steps` is how many steps there are. Nothing if there is no bound.
  std::optional<Reach> of(OpFoldResult value, const Count &steps);

private:
  std::optional<Reach> ofOp(Operation *op, const Count &steps);
  std::optional<Reach> ofGather(rnnx::GatherOp op, const Count &steps);
  std::optional<Reach> ofElementwise(Operation *op, const Count &steps);

  const Plan &plan;
  DenseMap<Value, std::optional<Reach>> known;
};

/// The last position of `count` steps that start at `first`, `stride` apart.
Reach lastOf(const Reach &first, const Reach &count, int64_t stride);

/// Whether it clamps floats to a limit of a type, which no position reaches.
bool neverClamps(Operation *op);

} // namespace mlir::rnnexport::stream

#endif // RNNEXPORT_LIB_CONVERSION_STREAM_PLAN_REACH_H
