// Resampling computes its positions in floats, which tell steps apart only for
// the first minutes of audio. The pattern repeats, so later steps can take
// their fractions from early ones, and add the whole steps in between as
// integers.

#include "Rules.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <numeric>

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;

/// Up to twice as many steps, nothing changes.
constexpr int64_t kLeastCycle = int64_t{1} << 20;

/// Of numbers that rise along time. Otherwise the gain is 0.
static Rate rateOf(Planner &planner, Value value) {
  Flow *flow = planner.flowOf(value);
  std::optional<Reach> reach = flow && flow->isSynthetic()
                                   ? planner.reaches.of(value, flow->length)
                                   : std::nullopt;
  if (!reach || !(reach->length == 0))
    return {0, 1};
  Rate rate = reach->upper.rate();
  return {rate.gain, rate.steps * reach->divisor};
}

/// The conversions from and to integers around the rising floats that `start`
/// is among. None if anything else could tell that they were moved.
static SetVector<Operation *> findConversions(Planner &planner, Value start) {
  SetVector<Operation *> conversions;
  SetVector<Value> floats;
  floats.insert(start);
  auto isRisingFloat = [&](Value value) {
    return isa<FloatType>(getElementTypeOrSelf(value)) &&
           rateOf(planner, value).gain > 0;
  };
  for (size_t done = 0; done < floats.size(); ++done) {
    Value value = floats[done];
    SmallVector<Operation *> neighbours(value.getUsers());
    neighbours.push_back(value.getDefiningOp());
    for (Operation *op : neighbours) {
      if (op->getNumResults() != 1 || !planner.flowOf(op->getResult(0)) ||
          !planner.flowOf(op->getResult(0))->isSynthetic() ||
          !planner.reaches.of(op->getResult(0), planner.flowOf(value)->length))
        return {};
      if (isa<arith::SIToFPOp, arith::FPToSIOp>(op))
        conversions.insert(op);
      floats.insert_range(
          llvm::make_filter_range(op->getOperands(), isRisingFloat));
      floats.insert_range(
          llvm::make_filter_range(op->getResults(), isRisingFloat));
    }
  }
  return conversions;
}

/// What the whole cycles that each step skips add to integers of that rate.
static Value skipped(Emitter &e, const Flow &flow, const Span &span, Value like,
                     int64_t cycle, Rate rate) {
  auto filled = [&](int64_t number) {
    return e.filled(like, e.getIndexAttr(number));
  };
  Value steps = arith::AddIOp::create(
      e,
      rnnx::IotaOp::create(e, like.getType(),
                           TensorBuilder::dynamicOf(e.sizesOf(like)),
                           flow.axis),
      e.filled(like, (span.start - cycle).folded()));
  Value cycles = arith::DivUIOp::create(
      e, arith::MaxSIOp::create(e, steps, filled(0)), filled(cycle));
  return arith::MulIOp::create(e, cycles,
                               filled(cycle / rate.steps * rate.gain));
}

static void skipCycles(Planner &planner, Operation *op, int64_t cycle) {
  Flow *flow = planner.flowOf(op->getResult(0)),
       *source = planner.flowOf(op->getOperand(0));
  Rate rate = rateOf(planner, op->getResult(0));
  flow->produce = [=](Emitter &e, const Span &span) -> Value {
    Value steps = e.read(source, span);
    RankedTensorType type = typeOf(steps).clone(flow->type.getElementType());
    if (isa<arith::SIToFPOp>(op))
      return arith::SIToFPOp::create(
          e, type,
          arith::SubIOp::create(e, steps,
                                skipped(e, *flow, span, steps, cycle, rate)));
    steps = arith::FPToSIOp::create(e, type, steps);
    return arith::AddIOp::create(e, steps,
                                 skipped(e, *flow, span, steps, cycle, rate));
  };
}

void stream::keepPositionsPrecise(Planner &planner) {
  DenseSet<Operation *> done;
  planner.plan.source.walk([&](arith::FPToSIOp op) {
    if (done.contains(op) || rateOf(planner, op.getIn()).gain <= 0)
      return;
    SetVector<Operation *> conversions = findConversions(planner, op.getIn());
    done.insert_range(conversions);
    int64_t cycle = 1;
    for (Operation *each : conversions) {
      Value integers =
          isa<arith::SIToFPOp>(each) ? each->getOperand(0) : each->getResult(0);
      if (!getElementTypeOrSelf(integers).isInteger(64) || cycle > kLeastCycle)
        return;
      cycle = std::lcm(cycle, rateOf(planner, each->getResult(0)).steps);
    }
    for (Operation *each : conversions)
      skipCycles(planner, each,
                 llvm::divideCeilSigned(kLeastCycle, cycle) * cycle);
  });
}
