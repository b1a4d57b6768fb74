// What the planner finds in an entry, and the emitter turns into three.

#ifndef RNNEXPORT_LIB_CONVERSION_STREAM_PLAN_PLAN_H
#define RNNEXPORT_LIB_CONVERSION_STREAM_PLAN_PLAN_H

#include "Conversion/Stream/Counts/Position.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/MapVector.h"

#include <deque>
#include <functional>

namespace mlir::rnnexport::stream {

class Emitter;

/// The position from which a value is known that needs the recording's end.
constexpr int64_t kAtEnd = kHorizon;

/// An integer: a count of the recording's length, times sizes that have nothing
/// to do with time.
struct Extent {
  Count count;
  SmallVector<Value, 0> factors;
};

/// What else an axis holds, besides time. It is `[outer, time, inner]`, merged.
struct Fold {
  int64_t outer = 1;
  SmallVector<Value, 0> outerSizes, innerSizes;

  bool isPlain() const { return isLike({}); }
  bool isLike(const Fold &other) const {
    return outer == other.outer &&
           outerSizes.size() == other.outerSizes.size() &&
           innerSizes.size() == other.innerSizes.size();
  }
};

/// What a read gives for steps that its tensor does not have, or not yet.
enum class Outside : uint8_t { Never, Anything, Zeros };

/// Builds some steps of a tensor.
using Produce = std::function<Value(Emitter &, const Span &)>;
using Step = std::function<void(Emitter &)>;

/// Why something cannot be known before the recording ends.
struct Blame {
  LocationAttr place;
  std::string reason;
};

/// A tensor with a time axis.
struct Flow {
  enum class Kind : uint8_t {
    /// Each call computes the new steps, and keeps those that are read later.
    Computed,
    /// Any steps can be had from another flow, for the price of reading it.
    View,
    /// Any steps can be built from nothing, as those of `arange` can.
    Synthetic,
    /// Synthetic, and the same on each step. It suits any `Fold`, since it is
    /// asked for a whole axis.
    Uniform,
  };

  bool isSynthetic() const { return kind >= Kind::Synthetic; }
  /// The shape of some steps, if the axis then has this size.
  RankedTensorType typeWith(OpFoldResult size) const;

  /// Dynamic along `axis`.
  RankedTensorType type;
  int64_t axis = 0;
  /// Its steps in a whole recording of that length.
  Count length;
  /// How many of them that much of a recording determines.
  Count ready = {};
  SmallVector<Flow *, 2> sources = {};
  Fold fold = {};
  Kind kind = Kind::Computed;
  Produce produce = nullptr;
  LocationAttr place = {};
  /// Set if `ready` falls ever further behind.
  Blame blame = {};
  /// Whether each step comes from the same step of its sources.
  bool isPointwise = false;
  /// Of a uniform flow: the position from which its value is known.
  int64_t from = 0;
};

/// A value with no time axis.
struct Untimed {
  /// The position from which it has its final value.
  int64_t from = 0;
  /// Whether it depends on steps, and not just on how many there are.
  bool needsSteps = false;
  /// The flow that it sums up.
  Flow *over = nullptr;
  Blame blame = {};
};

/// A tensor that one call leaves for the next.
struct Slot {
  StringRef purpose;
  RankedTensorType type;
  Location place;
};

/// What one attempt at a plan finds out for the next.
struct Lessons {
  /// The length of each input axis that has one which depends on time.
  llvm::MapVector<BlockArgument, std::pair<int64_t, Count>> inputs;
  /// The source refuses every length from this one on, at `limiter`.
  int64_t limit = kHorizon;
  LocationAttr limiter;
};

struct Plan {
  func::FuncOp source;
  std::deque<Flow> flows;
  std::deque<Slot> slots;
  /// In the order of the source.
  std::vector<Step> steps;

  DenseMap<Value, Flow *> flowOf;
  DenseMap<Value, Untimed> untimed;
  DenseMap<Value, Extent> extents;
  /// Results whose pieces vary in size, and their axis. They are only returned.
  DenseMap<Value, int64_t> events;
  Lessons lessons;
  /// Every place that keeps the source from streaming.
  SmallVector<Blame> obstacles;
  /// The loops that are not over time and hold one, the inner ones first.
  SmallVector<Operation *> obstructedLoops;
  /// The lengths that the source takes.
  Count isValid = 1;
  /// The buffers that some entry writes.
  DenseSet<StringRef> written;
};

} // namespace mlir::rnnexport::stream

#endif // RNNEXPORT_LIB_CONVERSION_STREAM_PLAN_PLAN_H
