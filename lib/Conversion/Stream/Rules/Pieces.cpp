// Flows that are parts of other flows, or are put together from them.

#include "Rules.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;

static Count from(int64_t position) {
  return Count::identity().atLeast(position);
}

/// 1 once all its steps are there, and no longer recording would have more.
static Count isComplete(const Flow &flow) {
  std::optional<int64_t> steps = flow.length.eventual();
  return steps ? flow.ready.atLeast(*steps) * from(flow.length.settled()) : 0;
}

/// A flow along the same axis, which is synthetic if its sources are.
static Flow draftFrom(ArrayRef<Flow *> sources, Count length, Count ready) {
  Flow flow = {sources.front()->type, sources.front()->axis, std::move(length),
               std::move(ready), SmallVector<Flow *, 2>(sources)};
  if (llvm::all_of(sources, std::mem_fn(&Flow::isSynthetic)))
    flow.kind = Flow::Kind::Synthetic;
  return flow;
}

bool stream::requirePlain(Planner &planner, Operation *op,
                          ArrayRef<Flow *> flows) {
  if (llvm::all_of(flows, [](Flow *flow) { return flow->fold.isPlain(); }))
    return true;
  planner.refuse(op,
                 "this op runs along an axis that holds both time and a batch, "
                 "so each row waits for the end of the one before");
  return false;
}

std::optional<int64_t> stream::fixedSize(Value tensor, int64_t axis) {
  if (!typeOf(tensor).isDynamicDim(axis))
    return typeOf(tensor).getDimSize(axis);
  auto cast = tensor.getDefiningOp<tensor::CastOp>();
  return cast && cast.getSource().getType().hasRank()
             ? fixedSize(cast.getSource(), axis)
             : std::nullopt;
}

Flow *stream::flowOfBlock(Planner &planner, Value block, int64_t axis,
                          const Count &steps) {
  Flow flow = {typeOf(block), axis, steps, steps};
  flow.kind = Flow::Kind::Synthetic;
  flow.produce = [=](Emitter &e, const Span &span) {
    return e.slice(e.untimed(block), axis, span.start.folded(),
                   span.size().folded());
  };
  return planner.add(std::move(flow), planner.needs(block));
}

Flow *stream::sliced(Planner &planner, Flow *source, const Count &offset,
                     const Count &size, int64_t stride) {
  Flow flow = draftFrom(source, size, 0);
  if (std::optional<int64_t> start = offset.eventual())
    flow.ready =
        (source->ready - *start).ceilDiv(stride) * from(offset.settled());
  else
    flow.blame = planner.blame("where this slice starts is known only when the "
                               "recording ends, but other steps depend on it");
  flow.produce = [=](Emitter &e, const Span &span) -> Value {
    Span taken = {span.start * stride, (span.end - 1) * stride + 1};
    Value steps = e.read(source, taken + e.final(offset));
    if (stride == 1)
      return steps;
    SmallVector<Range> ranges = e.fromStart(e.sizesOf(steps));
    ranges[source->axis].size = span.size().folded();
    ranges[source->axis].stride = e.getIndexAttr(stride);
    return e.slice(steps, ranges);
  };
  return planner.add(std::move(flow));
}

/// Padding that repeats steps is the op's own, on a chunk that holds an end.
static Value repeatEnds(Emitter &e, Flow *source, const Span &span,
                        const Position &low, const Position &high,
                        rnnx::PadMode mode) {
  int64_t reaches = mode == rnnx::PadMode::Reflect;
  Position none = e.constant(0), there = e.spanOf(source).end;
  Position hasSteps = span.end.atLeast(1);
  Span inner = {
      (span.start - low).max(0),
      low.atLeast(span.start + 1)
          .select((span.end - low).max(low * reaches + 1), span.end - low)
          .min(there)};
  Position after = none;
  if (e.isFlush()) {
    hasSteps = span.size().atLeast(1);
    inner = {inner.start.min(there - high * reaches - 1).max(0), there};
    after = high * hasSteps;
  }
  Position before = low * (e.constant(1) - inner.start.atLeast(1));
  Value steps =
      e.pad(e.read(source, inner), source->axis, (before * hasSteps).folded(),
            after.folded(), nullptr, mode);
  return e.slice(
      steps, source->axis,
      ((span.start - low - inner.start + before) * hasSteps).folded(),
      span.size().folded());
}

Flow *stream::padded(Planner &planner, Flow *source, const Count &low,
                     const Count &high, rnnx::PadMode mode, Value fill) {
  Flow flow = draftFrom(source, low + source->length + high, 0);
  std::optional<int64_t> before = low.eventual();
  if (before && mode != rnnx::PadMode::Circular)
    flow.ready = (source->ready + *before) * from(low.settled());
  else
    flow.blame = planner.blame(
        before
            ? "circular padding joins the two ends of the recording"
            : "the padding at the start depends on how long the recording is");
  if (!fill) {
    // The first step of the result is the last of those that are repeated.
    int64_t first = mode == rnnx::PadMode::Reflect ? before.value_or(0) : 0;
    flow.ready = flow.ready * source->ready.atLeast(first + 1);
    flow.kind = Flow::Kind::Computed;
    flow.produce = [=](Emitter &e, const Span &span) {
      return repeatEnds(e, source, span, e.final(low), e.final(high), mode);
    };
    return planner.add(std::move(flow));
  }
  if (before && high.eventual())
    flow.ready = flow.ready + isComplete(*source) * from(high.settled()) *
                                  from(low.settled()) * *high.eventual();
  bool isZero =
      matchPattern(fill, m_PosZeroFloat()) || matchPattern(fill, m_Zero());
  if (isZero && !flow.isSynthetic())
    flow.kind = Flow::Kind::View;
  flow.produce = [=](Emitter &e, const Span &span) {
    Span inner = span - e.final(low);
    return isZero ? e.read(source, inner, Outside::Zeros)
                  : e.readPadded(source, inner, e.untimed(fill));
  };
  return planner.add(std::move(flow), planner.needs(fill));
}

Flow *stream::joined(Planner &planner, ArrayRef<Flow *> pieces,
                     RankedTensorType type) {
  Flow flow = draftFrom(pieces, 0, 0);
  flow.type = type;
  flow.blame =
      planner.blame("a later piece of this join cannot start before the "
                    "one before it has ended, with the recording");
  // Only these can start before the recording ends.
  size_t early = 0;
  Count isOpen = 1;
  for (Flow *piece : pieces) {
    early += !(isOpen == 0);
    flow.length = flow.length + piece->length;
    flow.ready = flow.ready + isOpen * piece->ready;
    if (!(isOpen == 0) && piece->blame.place)
      flow.blame = piece->blame;
    isOpen = isOpen * isComplete(*piece);
  }
  flow.produce = [early, pieces = flow.sources](Emitter &e, const Span &span) {
    SmallVector<Value> parts;
    Span rest = span;
    for (Flow *piece :
         ArrayRef(pieces).take_front(e.isFlush() ? pieces.size() : early)) {
      Span own = {rest.start.max(0), rest.end.max(0)};
      if (e.isFlush() || isComplete(*piece).eventual() == 1) {
        Position length = e.final(piece->length);
        own = {own.start.min(length), own.end.min(length)};
        rest = rest - length;
      }
      parts.push_back(e.read(piece, own));
    }
    return e.concat(parts, pieces.front()->axis);
  };
  return planner.add(std::move(flow));
}

Flow *stream::inserted(Planner &planner, Flow *piece, Flow *whole,
                       const Count &asked, int64_t stride, BuildPlace place) {
  std::optional<int64_t> start = asked.eventual();
  // `y[40:]` starts elsewhere only in recordings so short that it is empty.
  Count offset =
      start && planner.agree(piece->length.atLeast(1) * (asked - *start), 0)
          ? Count(*start)
          : asked;
  Count untouched = offset.leastAhead();
  if (start)
    untouched = isComplete(*piece).select(whole->ready,
                                          piece->ready * stride + *start) *
                from(offset.settled());
  Flow flow =
      draftFrom({whole, piece}, whole->length, whole->ready.min(untouched));
  flow.blame = planner.blame("where this is written is known only when the "
                             "recording ends, but other steps depend on it");
  flow.produce = [=, place = std::move(place)](Emitter &e,
                                               const Span &span) -> Value {
    Value steps = e.read(whole, span);
    if (!start && !e.isFlush())
      return steps;
    Span within = span - e.final(offset);
    Span part = {within.start.ceilDiv(stride).max(0),
                 within.end.ceilDiv(stride).max(0)};
    if (e.isFlush() || piece->length.eventual()) {
      Position length = e.final(piece->length);
      part = {part.start.min(length), part.end.min(length)};
    }
    if (part.size().known() == 0)
      return steps;
    Value written = e.read(piece, part);
    SmallVector<Range> ranges =
        place ? place(e, written) : e.fromStart(e.sizesOf(written));
    ranges[whole->axis] = {
        (part.start * stride - within.start).clamp(span.size()).folded(),
        part.size().folded(), e.getIndexAttr(stride)};
    return e.insert(written, steps, ranges);
  };
  return planner.add(std::move(flow));
}
