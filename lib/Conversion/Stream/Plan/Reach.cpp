#include "Reach.h"

#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

#include <numeric>

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;
using Found = std::optional<Reach>;

/// More than any history holds.
constexpr int64_t kAnySlack = int64_t{1} << 32;
constexpr int64_t kLargestDivisor = int64_t{1} << 14;

static Reach scaled(Reach reach, int64_t factor) {
  if (factor < 0)
    std::swap(reach.lower, reach.upper);
  for (Count *part : {&reach.lower, &reach.upper, &reach.length})
    *part = *part * factor;
  reach.slack = std::min(
      reach.slack * std::min(std::abs(factor), kAnySlack / 4), kAnySlack);
  return reach;
}

/// Gives both one divisor, and the conditions of either.
static void unify(Reach &a, Reach &b) {
  int64_t divisor = std::lcm(a.divisor, b.divisor);
  a = scaled(a, divisor / a.divisor);
  b = scaled(b, divisor / b.divisor);
  a.divisor = b.divisor = divisor;
  a.ready = b.ready = a.ready.min(b.ready);
}

static Reach sum(Reach a, Reach b) {
  unify(a, b);
  return {
      a.lower + b.lower, a.upper + b.upper, a.length + b.length,     a.divisor,
      a.slack + b.slack, a.ready,           a.isSteady && b.isSteady};
}

Reach stream::lastOf(const Reach &first, const Reach &count, int64_t stride) {
  return sum(first, scaled(sum(count, {-1, -1}), stride));
}

static std::optional<int64_t> numeratorOf(const Reach &reach) {
  return reach.isExact() && reach.length == 0 && reach.slack == 0
             ? reach.lower.constant()
             : std::nullopt;
}

static Found product(Reach a, Reach b) {
  if (numeratorOf(a))
    std::swap(a, b);
  std::optional<int64_t> factor = numeratorOf(b);
  if (!factor)
    return std::nullopt;
  a.divisor *= b.divisor;
  a.ready = a.ready.min(b.ready);
  return scaled(a, *factor);
}

static Found quotient(const Reach &a, Reach b) {
  // Two lengths in a fixed ratio, as when a size is given for resampling.
  Rate top = a.length.rate(), bottom = b.length.rate();
  if (top.gain > 0 && bottom.gain > 0 && a.isExact() && b.isExact()) {
    int64_t times = top.gain * bottom.steps, over = bottom.gain * top.steps;
    if (((a.length + a.lower) * over - (b.length + b.lower) * times)
                .eventual() != 0 ||
        !a.lower.constant() || !b.lower.constant())
      return std::nullopt;
    return Reach{times * b.divisor, times * b.divisor, 0, over * a.divisor};
  }
  std::optional<int64_t> by = numeratorOf(b);
  if (!by || *by <= 0)
    return std::nullopt;
  b.lower = b.upper = std::exchange(b.divisor, *by);
  return product(a, b);
}

/// Rounds down, or up. Arithmetic in floats may have missed a whole number.
static Found rounded(Reach reach, bool isUp, bool wasFloat) {
  int64_t divisor = std::exchange(reach.divisor, 1);
  if (divisor == 1)
    return reach;
  if (!(reach.length == 0))
    return std::nullopt;
  for (Count *bound : {&reach.lower, &reach.upper})
    *bound = isUp ? bound->ceilDiv(divisor) : bound->floorDiv(divisor);
  if (wasFloat)
    (isUp ? reach.upper : reach.lower) =
        isUp ? reach.upper + 1 : reach.lower - 1;
  reach.slack = llvm::divideCeilSigned(reach.slack, divisor);
  reach.isSteady = false;
  return reach;
}

/// Takes `gap`, whose length grows, not to be negative. Gives the steps for
/// which that is sure, and in `slack` how far it can fail at the very end.
static Found assumeNotNegative(const Reach &gap, const Count &steps) {
  Count need = gap.lower * -1, limit = gap.length.leastAhead();
  Reach result = {0, 0};
  Count last;
  if (need.grows()) {
    result.ready = countWithin(need, limit);
    Line line = Line::above(need);
    last = line.at(steps - 1).max(line.floor);
  } else if (std::optional<int64_t> most = need.most()) {
    result.ready = limit.atLeast(*most) * kAllSteps;
    last = *most;
  }
  std::optional<int64_t> shortfall =
      (steps.atLeast(1) * (last - gap.length)).most();
  result.slack = std::max<int64_t>(shortfall.value_or(kAnySlack), 0);
  result.ready = result.ready.min(gap.ready);
  return result;
}

static Found extreme(Reach a, Reach b, bool isMax, const Count &steps) {
  unify(a, b);
  Count difference = a.length - b.length;
  if (std::optional<int64_t> offset = difference.constant()) {
    auto pick = isMax ? &Count::max : &Count::min;
    a.lower = (a.lower.*pick)(b.lower - *offset);
    a.upper = (a.upper.*pick)(b.upper - *offset);
    a.slack = std::max(a.slack, b.slack);
    a.isSteady = false;
    return a;
  }
  if (!difference.grows())
    std::swap(a, b);
  Reach gap = sum(a, scaled(b, -1));
  Found holds = gap.length.grows() ? assumeNotNegative(gap, steps) : Found();
  if (!holds)
    return holds;
  Reach result = isMax ? a : b;
  result.slack = gap.slack + holds->slack;
  result.ready = holds->ready;
  result.isSteady = false;
  return result;
}

/// Whether `a >= b + margin`, as 0 or 1.
static Found compared(const Reach &a, const Reach &b, int64_t margin,
                      const Count &steps) {
  Reach gap = sum(a, scaled(b, -1));
  gap.length = gap.length - margin;
  if (std::optional<int64_t> offset = gap.length.constant())
    return Reach{gap.lower.atLeast(-*offset),
                 gap.upper.atLeast(-*offset),
                 0,
                 1,
                 gap.slack != 0,
                 gap.ready,
                 false};
  bool isTrue = gap.length.grows();
  if (!isTrue) {
    gap = scaled(gap, -1);
    gap.length = gap.length - 1;
  }
  Found result = gap.length.grows() ? assumeNotNegative(gap, steps) : Found();
  if (result) {
    result->lower = result->upper = isTrue;
    result->slack = result->slack + gap.slack != 0;
  }
  return result;
}

static Found negated(const Found &truth) {
  return truth ? Found(sum({1, 1}, scaled(*truth, -1))) : truth;
}

static Found comparison(arith::CmpIPredicate predicate, const Reach &a,
                        const Reach &b, const Count &steps) {
  using P = arith::CmpIPredicate;
  if (predicate == P::eq || predicate == P::ne) {
    Found over = compared(a, b, 0, steps), under = compared(b, a, 0, steps);
    Found both = over && under ? extreme(*over, *under, false, steps) : Found();
    return predicate == P::eq ? both : negated(both);
  }
  bool isUnsigned = predicate >= P::ult;
  if (isUnsigned && ((a.lower + a.length).least().value_or(-1) < 0 ||
                     (b.lower + b.length).least().value_or(-1) < 0))
    return std::nullopt;
  bool isStrict =
      llvm::is_contained({P::slt, P::sgt, P::ult, P::ugt}, predicate);
  return llvm::is_contained({P::sgt, P::sge, P::ugt, P::uge}, predicate)
             ? compared(a, b, isStrict, steps)
             : compared(b, a, isStrict, steps);
}

static Found selected(const Reach &condition, Found a, Found b) {
  Found result;
  if (condition.isExact() && condition.lower.constant()) {
    result = condition.lower == 1 ? a : b;
  } else if (a && b) {
    unify(*a, *b);
    if (!(a->length == b->length))
      return std::nullopt;
    result = Reach{a->lower.min(b->lower),
                   a->upper.max(b->upper),
                   a->length,
                   a->divisor,
                   std::max(a->slack, b->slack),
                   a->ready,
                   false};
    if (condition.isExact()) {
      result->lower = condition.lower.select(a->lower, b->lower);
      result->upper = condition.lower.select(a->upper, b->upper);
    }
  }
  if (result) {
    result->ready = result->ready.min(condition.ready);
    result->slack = condition.slack != 0 ? kAnySlack : result->slack;
    result->isSteady &= condition.slack == 0;
  }
  return result;
}

/// The simplest fraction that rounds to the number.
static Found ofFloat(const APFloat &number) {
  double value = number.convertToDouble();
  if (!(std::abs(value) < double(kHorizon)))
    return std::nullopt;
  for (int64_t divisor = 1; divisor <= kLargestDivisor; ++divisor) {
    double times = std::round(value * double(divisor));
    APFloat guess(times / double(divisor));
    bool isInexact = false;
    guess.convert(number.getSemantics(), APFloat::rmNearestTiesToEven,
                  &isInexact);
    if (guess == number)
      return Reach{int64_t(times), int64_t(times), 0, divisor};
  }
  return std::nullopt;
}

static Found ofConstant(Attribute constant) {
  if (auto splat = dyn_cast<SplatElementsAttr>(constant))
    constant = splat.getSplatValue<Attribute>();
  if (auto number = dyn_cast<FloatAttr>(constant))
    return ofFloat(number.getValue());
  auto widen = [](const APInt &number) {
    return number.getBitWidth() == 1 ? int64_t(number.isOne())
                                     : number.getSExtValue();
  };
  if (auto number = dyn_cast<IntegerAttr>(constant))
    return Reach{widen(number.getValue()), widen(number.getValue())};
  auto elements = dyn_cast<DenseIntElementsAttr>(constant);
  if (!elements || elements.empty())
    return std::nullopt;
  auto numbers = llvm::map_to_vector(elements.getValues<APInt>(), widen);
  return Reach{*llvm::min_element(numbers), *llvm::max_element(numbers)};
}

bool stream::neverClamps(Operation *op) {
  if (!isa<arith::MinimumFOp, arith::MaximumFOp>(op))
    return false;
  Value limit = op->getOperand(1);
  if (auto splat = limit.getDefiningOp<tensor::SplatOp>())
    limit = splat.getInput();
  APFloat number(0.0);
  return matchPattern(limit, m_ConstantFloat(&number)) &&
         number.isNegative() == isa<arith::MaximumFOp>(op) &&
         std::abs(number.convertToDouble()) >= double(kHorizon);
}

void ReachAnalysis::seed(Value value, int64_t start, int64_t stride) {
  Count line = Count::identity() * stride + start;
  known[value] = Reach{line, line};
}

Found ReachAnalysis::ofElementwise(Operation *op, const Count &steps) {
  Value first = op->getOperand(0), last = op->getOperands().back();
  if (auto compare = dyn_cast<arith::CmpFOp>(op))
    return first == last && of(first, steps) &&
                   (compare.getPredicate() == arith::CmpFPredicate::UNE ||
                    compare.getPredicate() == arith::CmpFPredicate::UNO)
               ? Reach{0, 0}
               : Found();
  Found a = of(first, steps), b = of(last, steps);
  if (!a)
    return a;
  if (isa<arith::SelectOp>(op))
    return selected(*a, of(op->getOperand(1), steps), b);
  if (neverClamps(op))
    return a;
  if (!b)
    return b;
  bool isTruth = getElementTypeOrSelf(first).isInteger(1);
  std::optional<int64_t> by = numeratorOf(*b);
  bool isPositive = (a->lower + a->length).least().value_or(-1) >= 0;
  return TypeSwitch<Operation *, Found>(op)
      .Case<arith::IndexCastOp, arith::ExtSIOp, arith::SIToFPOp, arith::ExtFOp,
            arith::TruncFOp>([&](auto) { return isTruth ? Found() : a; })
      // No tensor of 32-bit positions is longer than they can count.
      .Case([&](arith::TruncIOp) {
        return getElementTypeOrSelf(op->getResult(0)).isInteger(32) &&
                       a->lower.constant()
                   ? a
                   : Found();
      })
      .Case<arith::IndexCastUIOp, arith::ExtUIOp>(
          [&](auto) { return isPositive ? a : Found(); })
      .Case<arith::AddIOp, arith::AddFOp>([&](auto) { return sum(*a, *b); })
      .Case<arith::SubIOp, arith::SubFOp>(
          [&](auto) { return sum(*a, scaled(*b, -1)); })
      .Case<arith::MulIOp, arith::MulFOp>([&](auto) { return product(*a, *b); })
      .Case([&](arith::DivFOp) { return quotient(*a, *b); })
      .Case<arith::DivSIOp, arith::DivUIOp, arith::FloorDivSIOp>([&](auto) {
        Found exact = by && (isPositive || isa<arith::FloorDivSIOp>(op))
                          ? quotient(*a, *b)
                          : Found();
        return exact ? rounded(*exact, false, false) : exact;
      })
      .Case<arith::RemSIOp, arith::RemUIOp>([&](auto) -> Found {
        if (by.value_or(0) <= 0 || !isPositive || !a->isPosition() ||
            !a->isExact())
          return std::nullopt;
        a->lower = a->upper = a->lower - a->lower.floorDiv(*by) * *by;
        a->isSteady = false;
        return a;
      })
      .Case<math::FloorOp, math::CeilOp, arith::FPToSIOp>([&](auto) {
        Found whole = rounded(*a, isa<math::CeilOp>(op), true);
        // A negative number is rounded toward zero.
        if (whole && isa<arith::FPToSIOp>(op) && a->divisor != 1)
          whole->upper = whole->upper.max(0);
        return whole;
      })
      .Case<arith::MinSIOp, arith::MinimumFOp>(
          [&](auto) { return extreme(*a, *b, false, steps); })
      .Case<arith::MaxSIOp, arith::MaximumFOp>(
          [&](auto) { return extreme(*a, *b, true, steps); })
      .Case<arith::AndIOp, arith::OrIOp>([&](auto) {
        return isTruth ? extreme(*a, *b, isa<arith::OrIOp>(op), steps)
                       : Found();
      })
      .Case([&](arith::XOrIOp) {
        return isTruth && by == 1 ? negated(a) : Found();
      })
      .Case([&](arith::CmpIOp compare) {
        return comparison(compare.getPredicate(), *a, *b, steps);
      })
      .Default(Found());
}

Found ReachAnalysis::ofGather(rnnx::GatherOp op, const Count &steps) {
  Value input = op.getInput(), indices = op.getIndices().front();
  if (input.getDefiningOp<rnnx::IotaOp>() &&
      op.getInput().getType().getRank() == 1)
    return of(indices, steps);
  Flow *source = plan.flowOf.lookup(input), *flow = plan.flowOf.lookup(op);
  if (!source || !flow)
    return std::nullopt;
  if (flow->isPointwise)
    return of(input, steps);
  // Where each step holds its own number, the indices come back.
  Found numbers = of(input, source->length);
  return numbers && numbers->isExact() && numbers->isPosition() &&
                 numbers->slack == 0 && numbers->ready == kAllSteps &&
                 numbers->lower == Count::identity() &&
                 source->fold.isPlain() &&
                 source->axis == op.getAxisAttr().getInt()
             ? of(indices, steps)
             : Found();
}

Found ReachAnalysis::ofOp(Operation *op, const Count &steps) {
  Attribute constant;
  if (matchPattern(op, m_Constant(&constant)))
    return ofConstant(constant);
  if (auto get = dyn_cast<GetOp>(op)) {
    auto symbol = SymbolTable::lookupNearestSymbolFrom<TensorSymbolOpInterface>(
        op, get.getSymbolAttr());
    return symbol && symbol.getValueAttr() &&
                   !plan.written.contains(get.getSymbol())
               ? ofConstant(symbol.getValueAttr())
               : Found();
  }
  if (op->hasTrait<OpTrait::Elementwise>() && op->getNumOperands() != 0)
    return ofElementwise(op, steps);
  Flow *flow = plan.flowOf.lookup(op->getResult(0));
  if (auto iota = dyn_cast<rnnx::IotaOp>(op)) {
    int64_t axis = iota.getAxisAttr().getInt();
    if (flow && flow->axis == axis)
      return Reach{Count::identity(), Count::identity()};
    return Reach{0, iota.getType().isDynamicDim(axis)
                        ? kHorizon
                        : iota.getType().getDimSize(axis) - 1};
  }
  if (auto gather = dyn_cast<rnnx::GatherOp>(op))
    return ofGather(gather, steps);
  if (isa<tensor::FromElementsOp>(op) && llvm::all_equal(op->getOperands()))
    return of(op->getOperand(0), steps);
  // These only repeat or rearrange numbers, each within its own step.
  if (isa<tensor::SplatOp, tensor::CastOp, tensor::ExtractSliceOp,
          tensor::ExtractOp, rnnx::BroadcastOp, rnnx::ReshapeOp,
          rnnx::TransposeOp>(op) &&
      (!plan.flowOf.contains(op->getOperand(0)) || (flow && flow->isPointwise)))
    return of(op->getOperand(0), steps);
  return std::nullopt;
}

Found ReachAnalysis::of(OpFoldResult number, const Count &steps) {
  auto value = dyn_cast<Value>(number);
  if (!value)
    return ofConstant(cast<Attribute>(number));
  if (auto found = known.find(value); found != known.end())
    return found->second;
  Found reach;
  if (auto size = plan.extents.find(value); size != plan.extents.end()) {
    const Count &count = size->second.count;
    if (count.constant() && size->second.factors.empty())
      reach = Reach{count, count};
    else if (size->second.factors.empty())
      reach = Reach{0, 0, count};
  } else if (Operation *op = value.getDefiningOp()) {
    reach = ofOp(op, steps);
  }
  if (reach && (!reach->lower || !reach->upper || !reach->length ||
                !reach->ready || reach->divisor > kAnySlack / 4))
    reach.reset();
  if (std::optional<int64_t> offset =
          reach ? reach->length.constant() : std::nullopt)
    *reach = {reach->lower + *offset, reach->upper + *offset, 0,
              reach->divisor,         reach->slack,           reach->ready,
              reach->isSteady};
  return known[value] = reach;
}
