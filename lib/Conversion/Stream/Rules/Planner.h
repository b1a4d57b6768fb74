// Follows the time axis through an entry, op by op.

#ifndef RNNEXPORT_LIB_CONVERSION_STREAM_RULES_PLANNER_H
#define RNNEXPORT_LIB_CONVERSION_STREAM_RULES_PLANNER_H

#include "Conversion/Stream/Emit/Emitter.h"
#include "Conversion/Stream/Plan/Reach.h"

namespace mlir::rnnexport::stream {

/// Plans an entry whose inputs have time axes as `lessons` says.
std::unique_ptr<Plan> makePlan(func::FuncOp entry, Lessons lessons);

/// Builds the same steps from those of each source. `size` is that of the time
/// axis.
using BuildSteps =
    std::function<Value(Emitter &, ArrayRef<Value> sources, OpFoldResult size)>;

class Planner {
public:
  explicit Planner(Plan &plan) : plan(plan), reaches(plan) {}

  void planBlock(Block &block);
  void planOp(Operation *op);

  // What is known

  Flow *flowOf(Value value) const { return plan.flowOf.lookup(value); }
  SmallVector<Flow *> flowsIn(ValueRange values) const;
  /// Whether it is a size that depends on the recording's length.
  bool isLength(OpFoldResult size) const;
  /// Null unless the integer depends on the recording's length alone.
  Count countOf(OpFoldResult number) const;
  std::optional<Extent> extentOf(OpFoldResult number) const;
  /// Whether two counts are equal for each length that gets this far.
  bool agree(const Count &a, const Count &b) const;
  /// When all the values with no time axis are known.
  Untimed needs(ValueRange values) const;

  // Adding to the plan

  /// Holds the steps that are ready to what the length and branches allow.
  Count limited(const Count &ready, const Count &length,
                int64_t from = 0) const;
  /// Its length and what is ready are limited here. If it is stateful, the
  /// caller has done so, and a step gives its values.
  Flow *add(Flow flow, const Untimed &needs = {});
  Flow *pointwise(ArrayRef<Flow *> sources, RankedTensorType type, int64_t axis,
                  const Untimed &needs, BuildSteps build);
  /// The shape of the steps that several flows have in common.
  Flow align(ArrayRef<Flow *> sources, RankedTensorType type, int64_t axis);
  /// A value whose type leaves no room for time becomes untimed.
  void bind(Value value, Flow *flow);
  /// All of a flow that has so many steps, as `finish` makes it into `value`.
  void bindWhole(Value value, Flow *flow, int64_t steps,
                 std::function<Value(Emitter &, Value)> finish);
  /// Of a value that sums a flow up.
  Untimed summaryOf(Flow *flow, const Twine &reason) const;
  Slot *addSlot(StringRef purpose, RankedTensorType type);
  void addStep(Step step);
  void planUntimed(Operation *op);

  /// Notes an obstacle, and guesses at the op's results.
  void refuse(Operation *op, const Twine &reason);
  /// Lets planning go on past an obstacle, so as to find the others.
  void guessResults(Operation *op);
  void report(const Blame &blame);
  Blame blame(const Twine &reason) const { return {place, reason.str()}; }

  Plan &plan;
  ReachAnalysis reaches;

  /// Where the op that is being planned lies.
  struct Context {
    /// The lengths for which it runs.
    Count isActive = 1;
    /// Whether it lies in a loop or a branch that is not over time.
    bool isAcross = false;
    std::vector<Step> *steps = nullptr;
  } context;
  /// Set once an op has given a lesson that calls for another attempt.
  bool hasLearned = false;

private:
  LocationAttr place;
};

/// Whether the op is safe only behind the checks before it.
bool needsChecks(Operation *op);

} // namespace mlir::rnnexport::stream

#endif // RNNEXPORT_LIB_CONVERSION_STREAM_RULES_PLANNER_H
