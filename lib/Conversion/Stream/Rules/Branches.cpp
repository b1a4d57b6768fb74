// Branches on the recording's length. Where the answer settles, one arm streams
// and the other is only for recordings that end before then.

#include "Rules.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;

namespace {
/// A tensor that differs from another only in where and how it ends.
struct Ending {
  Flow *base = nullptr;
  /// So many steps are added, and then all are cut to `length` if that is set.
  Count added = 0, length = {};
  rnnx::PadMode mode = rnnx::PadMode::Constant;
  Value fill = {};
};
} // namespace

static Value yieldOf(Region &arm, OpResult result) {
  return arm.front().back().getOperand(result.getResultNumber());
}

/// Gives an integer result its count, if both arms have one.
static bool planCountResult(Planner &planner, OpResult result,
                            const Count &holds) {
  if (!result.getType().isIntOrIndex())
    return false;
  Operation *branch = result.getOwner();
  Count count =
      holds.select(planner.countOf(yieldOf(branch->getRegion(0), result)),
                   planner.countOf(yieldOf(branch->getRegion(1), result)));
  if (count) {
    planner.plan.extents[result] = {count, {}};
    planner.plan.untimed[result].from =
        count.eventual() ? count.settled() : kAtEnd;
  }
  return bool(count);
}

static Ending readEnding(const Planner &planner, Value value) {
  if (Flow *flow = planner.flowOf(value))
    return {flow};
  Operation *op = value.getDefiningOp();
  if (!isa_and_nonnull<tensor::ExtractSliceOp, tensor::ConcatOp, rnnx::PadOp>(
          op))
    return {};
  Ending ending = readEnding(planner, op->getOperand(0));
  if (!ending.base || ending.length ||
      typeOf(value).getRank() != ending.base->type.getRank())
    return {};
  int64_t time = ending.base->axis;
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op)) {
    ending.length = planner.countOf(slice.getMixedSizes()[time]);
    return ending.length && slice.hasZeroOffset() && slice.hasUnitStride() &&
                   slice.getType() == ending.base->type
               ? ending
               : Ending();
  }
  if (!(ending.added == 0))
    return {};
  if (auto pad = dyn_cast<rnnx::PadOp>(op)) {
    Value high = pad.getHigh()[time];
    if (!llvm::all_of(pad.getLow(), isZeroInteger) ||
        llvm::count_if(pad.getHigh(), isZeroInteger) + 1 !=
            pad.getType().getRank())
      return {};
    return {
        ending.base, planner.countOf(high), {}, pad.getMode(), pad.getValue()};
  }
  auto filler = op->getOperands().back().getDefiningOp<tensor::SplatOp>();
  if (op->getNumOperands() != 2 || !filler ||
      !filler.getType().isDynamicDim(time) ||
      cast<tensor::ConcatOp>(op).getDimAttr().getInt() != time)
    return {};
  ending.added = planner.countOf(
      filler.getDynamicSizes()[filler.getType().getDynamicDimIndex(time)]);
  ending.fill = filler.getInput();
  return ending;
}

/// As in `if T % 4: x = pad(x, (0, 4 - T % 4))`.
static bool planEndings(Planner &planner, CondOp branch, const Count &holds) {
  for (auto [arm, isTaken] :
       llvm::zip(branch->getRegions(), std::array{holds, 1 - holds})) {
    llvm::SaveAndRestore active(planner.context.isActive,
                                planner.context.isActive * isTaken);
    for (Operation &op : arm.front().without_terminator()) {
      auto check = dyn_cast<AssertOp>(op);
      if (check && planner.countOf(check.getPredicate()))
        planner.planOp(&op);
      else if (!planSize(planner, &op) && !isMemoryEffectFree(&op))
        return false;
    }
  }
  for (OpResult result : branch.getResults()) {
    if (planCountResult(planner, result, holds))
      continue;
    Ending a = readEnding(planner, yieldOf(branch.getThenRegion(), result));
    Ending b = readEnding(planner, yieldOf(branch.getElseRegion(), result));
    Ending &pads = a.added == 0 ? b : a;
    if (!a.base || a.base != b.base || !a.base->fold.isPlain() || !a.added ||
        !b.added || !(a.added == 0 || b.added == 0) ||
        (pads.fill &&
         branch->isAncestor(pads.fill.getParentBlock()->getParentOp())))
      return false;
    Flow *flow = a.base;
    auto lengthOf = [&](const Ending &each) {
      return each.length ? each.length : flow->length + each.added;
    };
    Count length = holds.select(lengthOf(a), lengthOf(b));
    if (!(pads.added == 0))
      flow = padded(planner, flow, 0, holds.select(a.added, b.added).max(0),
                    pads.mode, pads.fill);
    planner.bind(result, sliced(planner, flow, 0, length, 1));
  }
  return true;
}

/// What an arm yields, as a flow like the other arm's.
static Flow *flowOfArm(Planner &planner, Value value, int64_t axis) {
  if (Flow *flow = planner.flowOf(value))
    return flow->axis == axis ? flow : nullptr;
  std::optional<int64_t> steps = fixedSize(value, axis);
  return steps ? flowOfBlock(planner, value, axis, *steps) : nullptr;
}

/// `early` is yielded by the arm for short recordings, and `late` by the other.
static void mergeArms(Planner &planner, OpResult result, Value early,
                      Value late, const Count &isLate) {
  int64_t settled = isLate.settled();
  Flow *lead =
      planner.flowOf(late) ? planner.flowOf(late) : planner.flowOf(early);
  if (!lead) {
    Untimed known = planner.needs(late);
    known.from = std::max(known.from, settled);
    planner.plan.untimed[result] = known;
    return planner.addStep([=](Emitter &e) {
      Value value = e.choose(
          e.final(isLate).truth(), [&] { return e.untimed(late); },
          [&] { return e.untimed(early); });
      e.define(result, isa<ShapedType>(value.getType())
                           ? e.castTo(result.getType(), value)
                           : value);
    });
  }
  Flow *a = flowOfArm(planner, late, lead->axis),
       *b = flowOfArm(planner, early, lead->axis);
  if (!a || !b || !(a->fold.isLike(b->fold) || b->length == 0))
    return planner.refuse(
        result.getOwner(),
        "the arms of this branch have time in different places");
  Flow flow = {typeOf(result),
               lead->axis,
               isLate * a->length + (1 - isLate) * b->length,
               a->ready * Count::identity().atLeast(settled),
               {a},
               a->fold};
  flow.produce = [=](Emitter &e, const Span &span) {
    if (!e.isFlush())
      return e.read(a, span);
    Position takesLate = e.final(isLate);
    Value first =
        e.read(a, {span.start, takesLate.select(span.end, span.start)});
    Value second =
        e.read(b, {span.start, takesLate.select(span.start, span.end)});
    // Only the arm that streams knows the other sizes of an empty chunk.
    return e.choose(
        (takesLate + (e.constant(1) - span.size().atLeast(1))).truth(),
        [&] { return first; }, [&] { return second; });
  };
  planner.bind(result, planner.add(std::move(flow)));
}

void stream::planBranchOnLength(Planner &planner, CondOp branch,
                                const Count &holds) {
  std::optional<int64_t> answer = holds.eventual();
  if (!answer) {
    if (!planEndings(planner, branch, holds))
      planner.refuse(
          branch,
          "which way this branch goes is known only when the "
          "recording ends, and its arms differ in more than their ends");
    return;
  }
  Count isLate = *answer ? holds : 1 - holds;
  Region &late = branch->getRegion(*answer ? 0 : 1),
         &early = branch->getRegion(*answer ? 1 : 0);
  for (auto [arm, isTaken] :
       {std::pair(&late, isLate), std::pair(&early, 1 - isLate)}) {
    llvm::SaveAndRestore active(planner.context.isActive,
                                planner.context.isActive * isTaken);
    planner.planBlock(arm->front());
  }
  for (OpResult result : branch.getResults())
    if (!planCountResult(planner, result, holds))
      mergeArms(planner, result, yieldOf(early, result), yieldOf(late, result),
                isLate);
}
