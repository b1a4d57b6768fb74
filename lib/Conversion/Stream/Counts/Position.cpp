#include "Position.h"

#include "Support/Index.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;

Clock::Clock(ImplicitLocOpBuilder &builder, Value before, Value after)
    : builder(builder), prologueEnd(arith::ConstantIndexOp::create(builder, 0)),
      first(before), last(after) {}

Clock::Clock(ImplicitLocOpBuilder &builder, Value before, Value after,
             int64_t frame)
    : Clock(builder, before, after) {
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPoint(prologueEnd);
  frames.number = Index(builder, before) / frame;
  this->frame = frame;
}

Position Clock::opaque(OpFoldResult number) {
  if (std::optional<int64_t> known = getConstantIntValue(number))
    return constant(*known);
  return {this, Count(), Position::Moment::Both, cast<Value>(number)};
}

Position Clock::at(const Count &count, bool isAfter) {
  isAfter &= first.number != last.number;
  if (frame == 0)
    return {this, count,
            isAfter ? Position::Moment::After : Position::Moment::Before};
  Rate rate = count.rate();
  if (frame % rate.steps != 0)
    return opaque(build(count, isAfter ? last : first));
  settledFrames = std::max(
      settledFrames, llvm::divideCeilSigned(count.settled(), frame) - isAfter);
  Count line = (Count::identity() + isAfter) * (frame / rate.steps * rate.gain);
  return {this, line + count.tail().at(0), Position::Moment::Before};
}

Value Clock::build(const Count &count, Variable &variable) {
  constexpr int64_t kProbe = 1000003;
  int64_t key = count.at(kProbe) + count.settled();
  for (const auto &[other, value] : variable.built[key])
    if (other == count)
      return value;
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPoint(prologueEnd);
  Value value = count.build(builder, variable.number, [&](const Count &part) {
    return build(part, variable);
  });
  variable.built[key].emplace_back(count, value);
  return value;
}

Position::Position(Clock *clock, Count count, Moment moment, Value built)
    : clock(clock), count(std::move(count)), moment(moment), built(built) {
  if (clock->frame == 0 || built)
    return;
  clock->settledFrames = std::max(clock->settledFrames, this->count.settled());
  this->count = this->count.tail();
}

Position Position::constant(int64_t number) const {
  return clock->constant(number);
}

template <typename Build>
Position Position::combine(const Position &other, Count result,
                           Build build) const {
  bool isCount = result && !built && !other.built &&
                 (moment == other.moment || known() || other.known());
  if (isCount)
    return {clock, std::move(result), known() ? other.moment : moment};
  Value made = build(Index(clock->builder, value()), other.value());
  if (std::optional<int64_t> number = getConstantIntValue(made))
    return constant(*number);
  return {clock, std::move(result), Moment::Both, made};
}

Position Position::operator+(const Position &other) const {
  return combine(other, count + other.count, std::plus());
}

Position Position::operator-(const Position &other) const {
  return combine(other, count - other.count, std::minus());
}

Position Position::operator*(const Position &other) const {
  return combine(other, count * other.count, std::multiplies());
}

Position Position::min(const Position &other) const {
  return combine(other, count.min(other.count), std::mem_fn(&Index::min));
}

Position Position::max(const Position &other) const {
  return combine(other, count.max(other.count), std::mem_fn(&Index::max));
}

Position Position::atLeast(const Position &other) const {
  return combine(other, count.atLeast(other.count), [](Index a, Value b) {
    return (a - b + 1).max(a.constant(0)).min(a.constant(1));
  });
}

Position Position::floorDiv(int64_t divisor) const {
  return combine(
      constant(divisor), count.floorDiv(divisor), [&](Value a, Value b) {
        return clock->builder.createOrFold<arith::FloorDivSIOp>(a, b);
      });
}

bool Position::operator==(const Position &other) const {
  if (built || other.built)
    return built == other.built;
  return (moment == other.moment || known()) && count == other.count;
}

bool Position::isAtLeast(const Position &other) const {
  if (built || other.built)
    return built == other.built;
  return (moment == other.moment || known() || other.known()) &&
         atLeast(other).known() == 1;
}

std::optional<int64_t> Position::known() const {
  return built ? std::nullopt : count.constant();
}

Value Position::value() const {
  if (built)
    return built;
  return clock->build(count, clock->frame != 0         ? clock->frames
                             : moment == Moment::After ? clock->last
                                                       : clock->first);
}

OpFoldResult Position::folded() const {
  if (std::optional<int64_t> number = known())
    return clock->builder.getIndexAttr(*number);
  return value();
}

Value Position::truth() const {
  return clock->builder.createOrFold<arith::CmpIOp>(
      arith::CmpIPredicate::ne, value(), constant(0).value());
}
