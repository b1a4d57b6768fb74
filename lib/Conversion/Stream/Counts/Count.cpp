#include "Count.h"

#include "Pieces.h"
#include "Support/Index.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;

/// A table, and for code that computes it, the arithmetic that made it.
struct Count::Node {
  enum Kind : uint8_t { Tabled, Sum, Product, Quotient, Sign, Minimum };

  static Count make(Table table, Kind kind = Tabled, Count a = {},
                    Count b = {});

  Table table;
  Kind kind;
  Count a, b;
};

/// A piece as a few runs of numbers, over each of which it is a straight line.
/// Gives the offset at which each run starts.
static SmallVector<int64_t> findRuns(const Piece &piece) {
  SmallVector<int64_t> starts = {0};
  ArrayRef<int64_t> v = piece.values;
  for (int64_t step = 2; step < piece.period(); ++step)
    if (step - starts.back() >= 2 &&
        v[step] - v[step - 1] != v[step - 1] - v[step - 2])
      starts.push_back(step);
  return starts;
}

/// The offset of a staircase's one rise, from 1 to its period, or 0.
static int64_t findRise(const Piece &piece) {
  int64_t rise = 1;
  while (rise < piece.period() && piece.values[rise] == piece.values[0])
    ++rise;
  return llvm::all_of(llvm::drop_begin(piece.values, rise),
                      [&](int64_t value) {
                        return value == piece.values[0] + piece.gain;
                      })
             ? rise
             : 0;
}

Count Count::Node::make(Table table, Kind kind, Count a, Count b) {
  if (table.empty())
    return {};
  if (table.size() <= 3 && llvm::all_of(table, findRise))
    return Count(
        std::make_shared<Node>(Node{std::move(table), Tabled, {}, {}}));
  return Count(std::make_shared<Node>(
      Node{std::move(table), kind, std::move(a), std::move(b)}));
}

Count::Count(int64_t constant)
    : Count(Node::make(normalized({Piece{0, {constant}, 0}}))) {}

Count Count::identity() { return Node::make({Piece{0, {0}, 1}}); }

namespace mlir::rnnexport::stream {
Count operator+(const Count &a, const Count &b) {
  if (!a || !b)
    return {};
  return Count::Node::make(addTables(a.node->table, b.node->table),
                           Count::Node::Sum, a, b);
}

Count operator*(const Count &a, const Count &b) {
  if (!a || !b)
    return {};
  return Count::Node::make(multiplyTables(a.node->table, b.node->table),
                           Count::Node::Product, a, b);
}
} // namespace mlir::rnnexport::stream

Count Count::floorDiv(int64_t divisor) const {
  if (!node || divisor == 1)
    return *this;
  return Node::make(divideTable(node->table, divisor), Node::Quotient, *this,
                    divisor);
}

Count Count::ceilDiv(int64_t divisor) const {
  return (*this + (divisor - 1)).floorDiv(divisor);
}

Count Count::atLeast(const Count &other) const {
  Count gap = *this - other;
  return gap ? Node::make(signsOf(gap.node->table), Node::Sign, gap) : gap;
}

Count Count::equals(const Count &other) const {
  return atLeast(other) * other.atLeast(*this);
}

Count Count::select(const Count &then, const Count &otherwise) const {
  return otherwise + *this * (then - otherwise);
}

Count Count::min(const Count &other) const {
  Count lesser = atLeast(other).select(other, *this);
  if (!lesser || lesser == *this || lesser == other)
    return !lesser ? lesser : lesser == *this ? *this : other;
  return Node::make(lesser.node->table, Node::Minimum, *this, other);
}

Count Count::max(const Count &other) const {
  return *this == min(other) ? other : (*this * -1).min(other * -1) * -1;
}

Count Count::shifted(int64_t steps) const {
  if (!node)
    return {};
  Table moved;
  for (auto [index, piece] : llvm::enumerate(node->table))
    if (endOf(node->table, index) > steps) {
      moved.push_back(
          piece.resampled(std::max(piece.start, steps), piece.period()));
      moved.back().start -= steps;
    }
  return Node::make(normalized(moved));
}

Count Count::leastAhead() const {
  Count rises = shifted(1).atLeast(*this);
  std::optional<int64_t> lowest = least();
  if (!rises || !lowest)
    return {};
  if (rises.eventual() == 1)
    return identity().atLeast(rises.settled()).select(*this, *lowest);
  return Line::below(*this).at(identity());
}

Count Count::tail() const {
  if (!node || node->table.size() == 1)
    return *this;
  const Piece &last = node->table.back();
  return Node::make(normalized({last.resampled(0, last.period())}));
}

Count Count::within(int64_t limit) const {
  if (!node)
    return {};
  for (size_t count : llvm::seq<size_t>(1, node->table.size())) {
    Count shorter =
        Node::make(normalized(Table(ArrayRef(node->table).take_front(count))));
    if ((shorter - *this) * Count(limit - 1).atLeast(identity()) == 0)
      return shorter;
  }
  return *this;
}

int64_t Count::at(int64_t number) const {
  return llvm::find_if(
             llvm::reverse(node->table),
             [&](const Piece &piece) { return piece.start <= number; })
      ->at(number);
}

std::optional<int64_t> Count::least() const {
  if (!node || rate().gain < 0)
    return std::nullopt;
  int64_t lowest = at(0);
  for (auto [index, piece] : llvm::enumerate(node->table)) {
    int64_t end = endOf(node->table, index);
    int64_t count = std::min(piece.period(), end - piece.start);
    for (int64_t step : llvm::seq(count))
      lowest = std::min(lowest, piece.at(piece.gain < 0 ? end - 1 - step
                                                        : piece.start + step));
  }
  return lowest;
}

std::optional<int64_t> Count::most() const {
  std::optional<int64_t> negated = (*this * -1).least();
  return negated ? std::optional(-*negated) : std::nullopt;
}

std::optional<int64_t> Count::constant() const {
  if (!node || node->table.size() != 1 || rate().gain != 0 || rate().steps != 1)
    return std::nullopt;
  return at(0);
}

int64_t Count::settled() const { return node ? node->table.back().start : 0; }

Rate Count::rate() const {
  if (!node)
    return {0, 1};
  return {node->table.back().gain, node->table.back().period()};
}

bool Count::operator==(const Count &other) const {
  if (!node || !other.node)
    return false;
  return node == other.node || (settled() == other.settled() &&
                                at(settled()) == other.at(settled()) &&
                                (*this - other).constant() == 0);
}

static Value selectFrom(ImplicitLocOpBuilder &builder, Index number,
                        int64_t start, Value then, Value otherwise) {
  if (!otherwise)
    return then;
  Value isReached = builder.createOrFold<arith::CmpIOp>(
      arith::CmpIPredicate::sge, number, number.constant(start));
  return builder.createOrFold<arith::SelectOp>(isReached, then, otherwise);
}

/// What it gives before its start is never used.
static Value buildPiece(ImplicitLocOpBuilder &builder, Index number,
                        const Piece &piece) {
  ArrayRef<int64_t> values = piece.values;
  if (piece.period() == 1)
    return number * piece.gain + piece.at(0);
  if (int64_t rise = findRise(piece))
    return (number + (piece.period() - rise - piece.start)) / piece.period() *
               piece.gain +
           values[0];
  Index offset = (number - piece.start) % number.constant(piece.period());
  Value result;
  for (int64_t start : findRuns(piece)) {
    int64_t slope =
        start + 1 < piece.period() ? values[start + 1] - values[start] : 0;
    result = selectFrom(builder, offset, start,
                        (offset - start) * slope + values[start], result);
  }
  return (number - piece.start) / piece.period() * piece.gain + result;
}

Value Count::build(ImplicitLocOpBuilder &builder, Value number,
                   function_ref<Value(const Count &)> operand) const {
  if (node->kind == Node::Tabled) {
    Value result;
    for (const Piece &piece : node->table)
      result =
          selectFrom(builder, {builder, number}, piece.start,
                     buildPiece(builder, {builder, number}, piece), result);
    return result;
  }
  Index a(builder, operand(node->a));
  switch (node->kind) {
  case Node::Sum:
    return a + operand(node->b);
  case Node::Product:
    return a * operand(node->b);
  case Node::Quotient:
    return builder.createOrFold<arith::FloorDivSIOp>(a, operand(node->b));
  case Node::Minimum:
    return a.min(operand(node->b));
  default:
    return selectFrom(builder, a, 0, a.constant(1), a.constant(0));
  }
}

/// How far the count lies over the line through 0, in parts of a step.
static Count excessOf(const Count &count) {
  return count * count.rate().steps - Count::identity() * count.rate().gain;
}

Line Line::below(const Count &count) {
  Rate rate = count.rate();
  return {rate, excessOf(count).least().value_or(0) + rate.steps - 1, 0};
}

Line Line::above(const Count &count) {
  Line line = {count.rate(), excessOf(count).tail().most().value_or(0), 0};
  Count isUnder = line.at(Count::identity()).atLeast(count);
  line.floor = isUnder.select(-kHorizon, count).most().value_or(kHorizon);
  return line;
}

Count stream::countWithin(const Count &count, const Count &limit) {
  Line line = Line::above(count);
  Count last = ((limit + 1) * line.rate.steps - (1 + line.offset))
                   .floorDiv(line.rate.gain);
  return (last + 1).max(0) * limit.atLeast(line.floor);
}
