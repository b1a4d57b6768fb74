// Reads of steps that earlier calls computed. A short history is shifted on
// each call. A long one is a ring, of which a call touches only what it needs.

#include "Emitter.h"

#include "Support/Bytes.h"
#include "Support/Index.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <numeric>

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;

/// A smaller tensor is copied faster than its changes are tracked.
constexpr int64_t kLeastRingBytes = 8192;

/// With the parts of a folded axis apart. Time is then at `unfoldedAxis`.
static SmallVector<int64_t> unfoldedShape(const Flow &flow) {
  SmallVector<int64_t> shape(flow.type.getShape());
  const Fold &fold = flow.fold;
  if (fold.isPlain())
    return shape;
  shape.insert(shape.begin() + flow.axis + 1,
               fold.innerSizes.empty() ? 1 : ShapedType::kDynamic);
  shape.insert(shape.begin() + flow.axis,
               fold.outerSizes.empty() ? fold.outer : ShapedType::kDynamic);
  return shape;
}

static int64_t unfoldedAxis(const Flow &flow) {
  return flow.axis + !flow.fold.isPlain();
}

void Memory::layOutHistories(Plan &plan) {
  for (auto &[flow, history] : histories) {
    int64_t steps = history.steps.value_or(0), time = unfoldedAxis(*flow);
    SmallVector<int64_t> shape = unfoldedShape(*flow);
    SmallVector<int64_t> &order = history.order;
    order = llvm::to_vector(llvm::seq(static_cast<int64_t>(shape.size())));
    shape[time] = steps;
    double bytes = double(elementBytes(flow->type.getElementType()));
    for (int64_t size : shape)
      bytes *= double(std::max<int64_t>(size, 1));
    history.isRing =
        bytes >= kLeastRingBytes && 2 * history.stepsPerFrame < steps;
    if (history.feedsConvolution && time > 1)
      std::rotate(order.begin() + 1, order.begin() + 2, order.end());
    if (history.isRing) {
      // No frame then wraps around.
      Rate rate = flow->ready.rate();
      int64_t perFrame = std::max<int64_t>(frame / rate.steps * rate.gain, 1);
      shape[time] = llvm::divideCeilSigned(steps, perFrame) * perFrame;
      history.steps = shape[time];
      int64_t *place = llvm::find(order, time);
      std::rotate(order.begin(), place, place + 1);
    }
    history.timeAxis = llvm::find(order, time) - order.begin();
    if (steps > 0)
      history.slot = &plan.slots.emplace_back(
          Slot{"history", flow->type.clone(applyPermutation(shape, order)),
               flow->place});
  }
  isMeasuring = false;
}

void Emitter::prefersChannelsLast(Flow *flow) {
  while (flow->kind == Flow::Kind::View)
    flow = flow->sources.front();
  if (memory.isMeasuring && flow->kind == Flow::Kind::Computed)
    memory.histories[flow].feedsConvolution = true;
}

void Emitter::measure(Flow *flow, const Span &span) {
  History &history = memory.histories[flow];
  if (mode == Mode::Frame) {
    history.stepsPerFrame += span.size().known().value_or(0);
    return;
  }
  Count start = span.start.atRest(), isRead = 1;
  if (isFlush())
    isRead = plan.isValid * span.size().atRest().atLeast(1);
  else if (std::optional<int64_t> last = span.end.atRest().most())
    isRead = Count(*last - 1).atLeast(start);
  std::optional<int64_t> steps = (isRead * (flow->ready - start.max(0))).most();
  if (history.steps && (!steps || steps > history.steps)) {
    history.steps = steps;
    history.reader = getLoc();
  }
}

Value Emitter::toStored(Flow *flow, Value steps, const Position &count) {
  const Fold &fold = flow->fold;
  if (!fold.isPlain())
    steps = reshape(
        steps, flow->axis, 1,
        {extentOf(constant(1), {fold.outer, fold.outerSizes, {}}).folded(),
         count.folded(),
         extentOf(constant(1), {1, {}, fold.innerSizes}).folded()});
  return transpose(steps, memory.histories[flow].order);
}

Value Emitter::fromStored(Flow *flow, Value steps, const Position &count) {
  steps =
      transpose(steps, invertPermutationVector(memory.histories[flow].order));
  if (flow->fold.isPlain())
    return steps;
  return reshape(steps, flow->axis, 3, extentOf(count, flow->fold).folded());
}

/// `stored` are the new steps.
Value Emitter::pastOf(Flow *flow, Value stored) {
  const History &history = memory.histories[flow];
  const Slot *slot = history.slot;
  if (slot->type.hasStaticShape())
    return load(slot);
  for (const Scope &scope : scopes)
    if (Value past = scope.pasts.lookup(flow))
      return past;
  Sizes sizes = sizesOf(stored, history.timeAxis,
                        getIndexAttr(slot->type.getDimSize(history.timeAxis)));
  // A slice between a ring and its writes would have it copied.
  return scopes.back().pasts[flow] = choose(
             spanOf(flow).start.atLeast(1).truth(),
             [&] {
               Value past = checkedLoad(slot, sizes);
               return history.isRing ? past : withSizes(past, sizes);
             },
             [&] { return zeros(sizes, slot->type.getElementType()); });
}

/// Where those steps start in a ring, if they never wrap around.
std::optional<Value> Emitter::placeInRing(int64_t size, const Position &start,
                                          const Position &count) {
  std::optional<int64_t> steps = count.known();
  Rate rate = start.atRest().rate();
  if (mode != Mode::Frame || !steps || rate.steps != 1)
    return std::nullopt;
  int64_t spacing = std::gcd(rate.gain, size);
  if (llvm::mod(start.atRest().at(0), spacing) + *steps > spacing)
    return std::nullopt;
  return Index(*this, (start + size).value()) % index(size);
}

/// The other sizes are those of `like`.
Value Emitter::readRing(Value ring, Value like, const Position &start,
                        const Position &count) {
  int64_t size = typeOf(ring).getDimSize(0);
  Sizes others = sizesOf(like);
  auto part = [&](OpFoldResult offset, const Position &steps) {
    others[0] = steps.folded();
    return withSizes(slice(ring, 0, offset, others[0]), others);
  };
  if (std::optional<Value> offset = placeInRing(size, start, count))
    return part(*offset, count);
  Position offset =
      clock.opaque(Value(Index(*this, (start + size).value()) % index(size)));
  Position head = count.min(constant(size) - offset);
  Value steps =
      empty(sizesOf(like, 0, count.folded()), typeOf(ring).getElementType());
  steps = insert(part(offset.folded(), head), steps, 0, getIndexAttr(0));
  return insert(part(getIndexAttr(0), count - head), steps, 0, head.folded());
}

Value Emitter::readStored(Flow *flow, const Span &span, Outside outside) {
  const History &history = memory.histories[flow];
  int64_t axis = history.timeAxis, depth = history.steps.value_or(0);
  Span own = spanOf(flow), past = {own.start - depth, own.start};
  Value fresh = toStored(flow, find(flow, own), own.size());
  Position size = span.size();

  SmallVector<Value, 2> pieces;
  SmallVector<Position, 2> offsets;
  auto take = [&](const Span &from, auto &&cut) {
    Position first = (span.start - from.start).clamp(from.size());
    Position count =
        ((span.end - from.start).clamp(from.size()) - first).max(0);
    if (count.known() == 0)
      return;
    pieces.push_back(cut(first, count));
    offsets.push_back((from.start - span.start).clamp(size));
  };
  if (history.slot)
    take(past, [&](const Position &first, const Position &count) {
      Value old = pastOf(flow, fresh);
      return history.isRing ? readRing(old, fresh, past.start + first, count)
                            : slice(old, axis, first.folded(), count.folded());
    });
  take(own, [&](const Position &first, const Position &count) {
    return slice(fresh, axis, first.folded(), count.folded());
  });

  // A history is deep enough for every step that the flow has.
  bool isCovered =
      outside == Outside::Never || ((span.start.isAtLeast(past.start) ||
                                     span.start.isAtLeast(constant(0))) &&
                                    own.end.isAtLeast(span.end));
  bool isStatic = llvm::all_of(
      pieces, [&](Value piece) { return !typeOf(piece).isDynamicDim(axis); });
  if (isCovered && !pieces.empty() &&
      (size.known() ? isStatic
                    : outside == Outside::Never || span.start == past.start))
    return concat(pieces, axis);
  Sizes sizes = sizesOf(fresh, axis, size.folded());
  Type element = flow->type.getElementType();
  Value steps = !isCovered && outside == Outside::Zeros ? zeros(sizes, element)
                                                        : empty(sizes, element);
  for (auto [piece, offset] : llvm::zip(pieces, offsets))
    steps = insert(piece, steps, axis, offset.folded());
  return steps;
}

Value Emitter::readComputed(Flow *flow, const Span &span, Outside outside) {
  Span own = spanOf(flow);
  Value fresh = find(flow, own);
  if (span == own)
    return fresh;
  if (!memory.isMeasuring)
    return fromStored(flow, readStored(flow, span, outside), span.size());
  measure(flow, span);
  return empty(
      sizesOf(fresh, flow->axis, extentOf(span.size(), flow->fold).folded()),
      flow->type.getElementType());
}

Value Emitter::readTaps(Flow *flow, const Span &span, int64_t taps,
                        int64_t dilation) {
  // Steps are interleaved with the channels last, where each is one run.
  auto order = llvm::to_vector(llvm::seq(flow->type.getRank()));
  if (flow->axis > 1)
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  int64_t axis = llvm::find(order, flow->axis) - order.begin();
  Position size = span.size();
  SmallVector<Value> pieces;
  for (int64_t tap : llvm::seq(taps)) {
    Value steps = transpose(
        read(flow, span + constant(tap * dilation), Outside::Anything), order);
    pieces.push_back(
        size.known() == 1
            ? steps
            : reshape(steps, axis, 1, {size.folded(), getIndexAttr(1)}));
  }
  Value joined = size.known() == 1 ? concat(pieces, axis)
                                   : reshape(concat(pieces, axis + 1), axis, 2,
                                             (size * taps).folded());
  return transpose(joined, invertPermutationVector(order));
}

void Emitter::keepHistory(Flow *flow, const History &history) {
  Span own = spanOf(flow);
  // A flow that only `flush` computes has nothing to keep.
  if (own.size().known() == 0)
    return;
  setLoc(flow->place);
  int64_t size = history.slot->type.getDimSize(history.timeAxis);
  if (!history.isRing)
    return keep(history.slot,
                readStored(flow, {own.end - size, own.end}, Outside::Never));

  Value fresh = toStored(flow, find(flow, own), own.size());
  Value ring = pastOf(flow, fresh);
  Position count = own.size().min(size), skipped = own.size() - count;
  Position start = own.start + skipped;
  if (std::optional<Value> offset = placeInRing(size, start, count))
    return keep(history.slot,
                insert(slice(fresh, 0, skipped.folded(), count.folded()), ring,
                       0, *offset));
  Position offset =
      clock.opaque(Value(Index(*this, start.value()) % index(size)));
  Position head = count.min(constant(size) - offset);
  ring = insert(slice(fresh, 0, skipped.folded(), head.folded()), ring, 0,
                offset.folded());
  keep(history.slot, insert(slice(fresh, 0, (skipped + head).folded(),
                                  (count - head).folded()),
                            ring, 0, getIndexAttr(0)));
}
