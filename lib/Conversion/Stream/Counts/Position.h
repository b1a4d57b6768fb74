// Steps along time, as one entry of a stream computes them.

#ifndef RNNEXPORT_LIB_CONVERSION_STREAM_COUNTS_POSITION_H
#define RNNEXPORT_LIB_CONVERSION_STREAM_COUNTS_POSITION_H

#include "Count.h"

namespace mlir::rnnexport::stream {

class Clock;

/// A step or a number of steps. It stays a `Count` for as long as it depends on
/// only one end of the call, so that what is constant is known to be.
class Position {
public:
  Position operator+(const Position &other) const;
  Position operator-(const Position &other) const;
  Position operator*(const Position &other) const;
  Position min(const Position &other) const;
  Position max(const Position &other) const;
  /// 1 where it holds, and otherwise 0.
  Position atLeast(const Position &other) const;
  Position floorDiv(int64_t divisor) const;

  Position operator+(int64_t other) const { return *this + constant(other); }
  Position operator-(int64_t other) const { return *this + -other; }
  Position operator*(int64_t other) const { return *this * constant(other); }
  Position min(int64_t other) const { return min(constant(other)); }
  Position max(int64_t other) const { return max(constant(other)); }
  Position atLeast(int64_t other) const { return atLeast(constant(other)); }
  Position ceilDiv(int64_t by) const { return (*this + (by - 1)).floorDiv(by); }
  Position clamp(const Position &most) const { return min(most).max(0); }
  /// For a position of 0 or 1.
  Position select(const Position &then, const Position &otherwise) const {
    return otherwise + *this * (then - otherwise);
  }
  Position constant(int64_t number) const;

  /// These say no where they cannot tell.
  bool operator==(const Position &other) const;
  bool isAtLeast(const Position &other) const;
  std::optional<int64_t> known() const;
  /// Its value in a call that takes no step. It may be null.
  const Count &atRest() const { return count; }

  Value value() const;
  OpFoldResult folded() const;
  /// As an `i1`: whether it is not 0.
  Value truth() const;

private:
  friend Clock;
  enum class Moment : uint8_t { Before, After, Both };

  Position(Clock *clock, Count count, Moment moment, Value built = {});
  template <typename Build>
  Position combine(const Position &other, Count result, Build build) const;

  Clock *clock;
  Count count;
  Moment moment;
  /// Set if it depends on both moments.
  Value built;
};

/// The steps from `start` up to `end`, which are none if that is not later.
struct Span {
  Position start, end;

  Position size() const { return (end - start).max(0); }
  Span operator+(const Position &by) const { return {start + by, end + by}; }
  Span operator-(const Position &by) const { return {start - by, end - by}; }
  Span operator-(int64_t by) const { return {start - by, end - by}; }
  bool operator==(const Span &other) const {
    return start == other.start && end == other.end;
  }
};

/// Turns counts into positions, for one of the three entries.
class Clock {
public:
  /// Any chunk. With `after` equal to `before`, the end of a recording.
  Clock(ImplicitLocOpBuilder &builder, Value before, Value after);
  /// One frame, late in a recording.
  Clock(ImplicitLocOpBuilder &builder, Value before, Value after,
        int64_t frame);

  Position before(const Count &count) { return at(count, false); }
  Position after(const Count &count) { return at(count, true); }
  Position constant(int64_t number) { return before(number); }
  Position opaque(OpFoldResult number);

  /// From which position on all that was asked of a clock for frames holds.
  int64_t settled() const { return settledFrames * frame; }

private:
  friend Position;
  /// A number, and the counts of it that have been built.
  struct Variable {
    explicit Variable(Value number = {}) : number(number) {}

    Value number;
    DenseMap<int64_t, SmallVector<std::pair<Count, Value>, 1>> built;
  };

  Position at(const Count &count, bool isAfter);
  Value build(const Count &count, Variable &variable);

  ImplicitLocOpBuilder &builder;
  /// Counts are built before this op, where all can use them.
  Operation *prologueEnd;
  Variable first, last, frames;
  /// If not 0, positions are counts of `frames`.
  int64_t frame = 0, settledFrames = 0;
};

} // namespace mlir::rnnexport::stream

#endif // RNNEXPORT_LIB_CONVERSION_STREAM_COUNTS_POSITION_H
