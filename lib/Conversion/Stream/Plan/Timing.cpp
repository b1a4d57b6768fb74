#include "Timing.h"

#include "Support/Remarks.h"

#include <numeric>

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;

int64_t stream::frameOf(const Plan &plan) {
  int64_t frame = 1;
  for (const Flow &flow : plan.flows)
    frame =
        std::min(std::lcm(frame, flow.ready.rate().steps), int64_t{1} << 40);
  return frame;
}

/// The longer of two waits. One is until all has come that the source gives for
/// a recording. The other is that of a step, from the input step at its time.
static int64_t waitOf(const Plan &plan, const Flow &flow) {
  Rate rate = flow.ready.rate();
  Count taken = Count::identity(), owed = plan.isValid * taken.min(1);
  auto isEnough = [&](int64_t wait) {
    return owed * flow.length.atLeast(flow.ready.shifted(wait) + 1) == 0;
  };
  int64_t low = 0, high = 0;
  while (!isEnough(high) && high < kHorizon / 4)
    std::tie(low, high) = std::pair(high + 1, 2 * high + 1);
  while (low < high)
    if (int64_t middle = (low + high) / 2; isEnough(middle))
      high = middle;
    else
      low = middle + 1;
  // What only `flush` gives is no wait.
  if (rate.gain <= 0)
    return isEnough(high) ? high : 0;

  auto timeOf = [&](const Count &steps) {
    return (steps * rate.steps).ceilDiv(rate.gain);
  };
  // Where the source gives fewer steps than it takes, they count from the end.
  int64_t dropped = std::max<int64_t>(
      (taken - timeOf(flow.length)).tail().least().value_or(0), 0);
  return std::max(
      high, (taken + 1 - timeOf(flow.ready + 1)).most().value_or(0) - dropped);
}

int64_t stream::lookaheadOf(const Plan &plan) {
  // A flow counts for no more than the outputs that it leads to still wait.
  DenseMap<const Flow *, int64_t> waits;
  for (Value output : func::FuncOp(plan.source).front().back().getOperands()) {
    Flow *flow = plan.flowOf.lookup(output);
    if ((flow = flow ? flow : plan.untimed.lookup(output).over))
      waits[flow] = kHorizon;
  }
  int64_t longest = 0;
  for (const Flow &flow : llvm::reverse(plan.flows)) {
    if (!waits.contains(&flow))
      continue;
    int64_t wait = waits[&flow] = std::min(waits[&flow], waitOf(plan, flow));
    longest = std::max(longest, wait);
    for (Flow *source : flow.sources)
      waits[source] = std::max(waits[source], wait);
  }
  for (const Flow &flow : plan.flows) {
    int64_t added = waits.lookup(&flow);
    for (Flow *source : flow.sources)
      added = std::min(added,
                       waits.lookup(&flow) -
                           (source->isSynthetic() ? 0 : waits.lookup(source)));
    if (added > 0 && !flow.isSynthetic())
      remarkLookahead(flow.place, added);
  }
  return longest;
}

static int64_t stepsPerFrame(const Flow &flow, int64_t frame) {
  Rate rate = flow.ready.rate();
  return frame / rate.steps * rate.gain;
}

/// How many steps a call can give beyond its share.
static int64_t burstOf(const Plan &plan, const Flow &flow) {
  Rate rate = flow.ready.rate();
  Count excess = flow.ready * rate.steps - Count::identity() * rate.gain;
  return std::max(
      llvm::divideCeilSigned(
          excess.most().value_or(0) - excess.least().value_or(0), rate.steps),
      (plan.isValid * (flow.length - flow.ready)).most().value_or(0));
}

TimeInfo stream::describeInput(const Plan &plan, const Flow &input,
                               int64_t frame) {
  int64_t frames = 1;
  for (const Flow &flow : plan.flows)
    if (flow.ready.grows())
      frames = std::max(frames,
                        1 + llvm::divideCeilSigned(2 * burstOf(plan, flow),
                                                   stepsPerFrame(flow, frame)));
  return {input.axis, stepsPerFrame(input, frame),
          frames * stepsPerFrame(input, frame)};
}

TimeInfo stream::describeOutput(const Plan &plan, const Flow &output,
                                int64_t frame) {
  if (!output.fold.isPlain())
    return {output.axis, -1, 0};
  return {output.axis, stepsPerFrame(output, frame), burstOf(plan, output)};
}
