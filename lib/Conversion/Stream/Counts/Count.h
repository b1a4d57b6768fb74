// The lengths in a model, and how much of each tensor is known so far, are
// functions of the number of input steps. Rates and strides make them repeat,
// so a short table holds each exactly, and any question about it is decidable.

#ifndef RNNEXPORT_LIB_CONVERSION_STREAM_COUNTS_COUNT_H
#define RNNEXPORT_LIB_CONVERSION_STREAM_COUNTS_COUNT_H

#include "mlir/IR/Builders.h"

#include <memory>
#include <optional>

namespace mlir::rnnexport::stream {

/// No recording has this many steps.
constexpr int64_t kHorizon = int64_t{1} << 42;

/// Each `steps` further on, a count has risen by `gain`.
struct Rate {
  int64_t gain, steps;
};

/// An integer function of one number from 0 up, in pieces that each repeat a
/// pattern and rise by a constant. It is null where arithmetic has no such
/// result, and all arithmetic on null gives null.
class Count {
public:
  Count() = default;
  Count(int64_t constant);
  static Count identity();
  explicit operator bool() const { return node != nullptr; }

  friend Count operator+(const Count &a, const Count &b);
  friend Count operator*(const Count &a, const Count &b);
  friend Count operator-(const Count &a, const Count &b) { return a + b * -1; }
  Count floorDiv(int64_t divisor) const;
  Count ceilDiv(int64_t divisor) const;
  /// 1 where it holds, and otherwise 0.
  Count atLeast(const Count &other) const;
  Count equals(const Count &other) const;
  Count min(const Count &other) const;
  Count max(const Count &other) const;
  /// For a count of 0 or 1.
  Count select(const Count &then, const Count &otherwise) const;
  /// Its value `steps` further on.
  Count shifted(int64_t steps) const;
  /// Never falls, and is at most this count here and anywhere further on.
  Count leastAhead() const;
  /// The last pattern, continued backward to 0.
  Count tail() const;
  /// Equal to it below `limit`, with no piece that only serves what is beyond.
  Count within(int64_t limit) const;

  int64_t at(int64_t number) const;
  /// Nothing if there is no bound.
  std::optional<int64_t> least() const;
  std::optional<int64_t> most() const;
  std::optional<int64_t> constant() const;
  /// Its value from `settled()` on, if that is constant.
  std::optional<int64_t> eventual() const { return tail().constant(); }
  /// Where its last pattern starts.
  int64_t settled() const;
  /// Of the last pattern, whose length is `steps`.
  Rate rate() const;
  bool grows() const { return rate().gain > 0; }
  bool operator==(const Count &other) const;

  /// Computes it from an `index`. `operand` builds the counts it was made from.
  Value build(ImplicitLocOpBuilder &builder, Value number,
              function_ref<Value(const Count &)> operand) const;

  struct Node;

private:
  explicit Count(std::shared_ptr<const Node> node) : node(std::move(node)) {}

  std::shared_ptr<const Node> node;
};

/// Bounds a rising count by the straight line `(gain * n + offset) / steps`,
/// rounded down.
struct Line {
  /// The bound holds everywhere.
  static Line below(const Count &count);
  /// It holds where the count is over `floor`.
  static Line above(const Count &count);

  template <typename Number>
  Number at(const Number &number) const {
    return (number * rate.gain + offset).floorDiv(rate.steps);
  }

  Rate rate;
  int64_t offset, floor;
};

/// For how many numbers from 0 up `count` is at most `limit`. It must grow.
Count countWithin(const Count &count, const Count &limit);

} // namespace mlir::rnnexport::stream

#endif // RNNEXPORT_LIB_CONVERSION_STREAM_COUNTS_COUNT_H
