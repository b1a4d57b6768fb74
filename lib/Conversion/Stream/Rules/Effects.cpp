// A recording is one call of the source. So the source's state changes, and
// most of its checks are made, when the recording ends.

#include "Rules.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "rnnexport/Dialect/RNNExport/IR/Utils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;

namespace {
/// How a value so far can change as more steps come.
enum class Trend : uint8_t { Steady, Rising, Falling, Any };
} // namespace

static Trend reversed(Trend trend) {
  return trend == Trend::Rising    ? Trend::Falling
         : trend == Trend::Falling ? Trend::Rising
                                   : trend;
}

static Trend together(Trend a, Trend b) {
  return a == b || b == Trend::Steady ? a : a == Trend::Steady ? b : Trend::Any;
}

static Trend trendOf(const Planner &planner, Value value) {
  if (planner.plan.untimed.lookup(value).from == 0)
    return Trend::Steady;
  auto operand = [&](unsigned position) {
    return trendOf(planner, value.getDefiningOp()->getOperand(position));
  };
  if (planner.plan.extents.contains(value) || !value.getDefiningOp())
    return Trend::Any;
  return TypeSwitch<Operation *, Trend>(value.getDefiningOp())
      .Case([&](rnnx::ReduceOp op) {
        if (!planner.flowOf(op.getInput()))
          return Trend::Any;
        return op.getCombiner() == rnnx::Combiner::Max   ? Trend::Rising
               : op.getCombiner() == rnnx::Combiner::Min ? Trend::Falling
                                                         : Trend::Any;
      })
      .Case<tensor::ExtractOp, arith::IndexCastOp>([&](Operation *op) {
        return planner.flowOf(op->getOperand(0)) ? Trend::Any : operand(0);
      })
      .Case<arith::AndIOp, arith::OrIOp>(
          [&](auto) { return together(operand(0), operand(1)); })
      .Case([&](arith::XOrIOp op) {
        return matchPattern(op.getRhs(), m_One()) ? reversed(operand(0))
                                                  : Trend::Any;
      })
      .Case([&](arith::CmpIOp op) {
        using P = arith::CmpIPredicate;
        Trend gap = together(operand(0), reversed(operand(1)));
        if (op.getPredicate() == P::sgt || op.getPredicate() == P::sge)
          return gap;
        return op.getPredicate() == P::slt || op.getPredicate() == P::sle
                   ? reversed(gap)
                   : Trend::Any;
      })
      .Default(Trend::Any);
}

/// Whether an op that only checks keep safe runs before the recording ends, on
/// something that the check may be about.
static bool guardsLaterOp(const Planner &planner, AssertOp check) {
  SetVector<Value> checked, tainted;
  checked.insert(check.getPredicate());
  for (size_t done = 0; done < checked.size(); ++done)
    if (Operation *op = checked[done].getDefiningOp();
        op && !planner.flowOf(checked[done]))
      checked.insert_range(op->getOperands());
  for (Value value : checked)
    if (planner.flowOf(value) ||
        (planner.plan.untimed.lookup(value).from != 0 &&
         !planner.plan.extents.contains(value)))
      tainted.insert(value);
  for (size_t done = 0; done < tainted.size(); ++done)
    for (OpOperand &use : tainted[done].getUses()) {
      Operation *user = use.getOwner();
      bool isIndex = use.getOperandNumber() != 0 &&
                     getElementTypeOrSelf(use.get()).isIntOrIndex();
      if (isIndex && needsChecks(user))
        return true;
      if (getElementTypeOrSelf(use.get()).isIntOrIndex() ||
          isa<arith::FPToSIOp>(user))
        tainted.insert_range(user->getResults());
    }
  return false;
}

/// `number` as a multiple of one size of an input, plus a constant.
static bool readAsLinear(Value number, int64_t factor, tensor::DimOp &size,
                         int64_t &times, int64_t &offset) {
  if (std::optional<int64_t> known = getConstantIntValue(number))
    return !llvm::MulOverflow(*known, factor, *known) &&
           !llvm::AddOverflow(offset, *known, offset);
  Operation *op = number.getDefiningOp();
  if (auto dim = dyn_cast_or_null<tensor::DimOp>(op)) {
    times += factor;
    return std::exchange(size, dim) == nullptr;
  }
  if (isa_and_nonnull<arith::AddIOp, arith::SubIOp>(op))
    return readAsLinear(op->getOperand(0), factor, size, times, offset) &&
           readAsLinear(op->getOperand(1),
                        isa<arith::AddIOp>(op) ? factor : -factor, size, times,
                        offset);
  std::optional<int64_t> by = isa_and_nonnull<arith::MulIOp>(op)
                                  ? getConstantIntValue(op->getOperand(1))
                                  : std::nullopt;
  return by && !llvm::MulOverflow(*by, factor, factor) &&
         readAsLinear(op->getOperand(0), factor, size, times, offset);
}

/// A check may show that an axis of another input runs along with time.
static void learnRate(Planner &planner, Value predicate) {
  auto compare = predicate.getDefiningOp<arith::CmpIOp>();
  if (!compare || compare.getPredicate() != arith::CmpIPredicate::eq ||
      !(planner.context.isActive == 1) || planner.context.isAcross)
    return;
  for (unsigned side : {0, 1}) {
    Count length = planner.countOf(compare->getOperand(side));
    tensor::DimOp size;
    int64_t times = 0, offset = 0;
    if (!length.grows() ||
        !readAsLinear(compare->getOperand(1 - side), 1, size, times, offset) ||
        times <= 0)
      continue;
    auto input = dyn_cast<BlockArgument>(size.getSource());
    if (std::optional<int64_t> axis = size.getConstantIndex(); input && axis)
      planner.hasLearned |=
          planner.plan.lessons.inputs
              .try_emplace(input, *axis, (length - offset).floorDiv(times))
              .second;
  }
}

static void buildCheck(Emitter &e, AssertOp check, Value holds) {
  auto values = llvm::map_to_vector(check.getValues(), [&](Value value) {
    auto found = e.plan.extents.find(value);
    return found != e.plan.extents.end() && found->second.factors.empty()
               ? e.clock.after(found->second.count).value()
               : e.untimed(value);
  });
  AssertOp::create(e, holds, check.getMessage(), values);
}

static void planCheck(Planner &planner, AssertOp check) {
  Value predicate = check.getPredicate();
  Count isActive = planner.context.isActive, taken = Count::identity();
  if (Count holds = planner.countOf(predicate);
      holds && !planner.context.isAcross) {
    holds = holds.max(1 - isActive);
    Count &isValid = planner.plan.isValid;
    if (holds.eventual() == 0 &&
        (isValid.eventual() != 0 || holds.settled() < isValid.settled()))
      planner.plan.lessons.limiter = check.getLoc();
    if (!(isValid * holds))
      return planner.refuse(check,
                            "the lengths that pass the checks up to here "
                            "repeat only after too many steps");
    isValid = isValid * holds;
    return planner.addStep([=](Emitter &e) {
      if (e.isFlush())
        buildCheck(e, check,
                   e.clock.before(holds.max(taken.equals(0))).truth());
    });
  }
  learnRate(planner, predicate);
  // A check that can only go from holding to failing is made at once.
  Untimed known = planner.needs(predicate);
  Trend trend = trendOf(planner, predicate);
  bool isAlwaysMade = trend == Trend::Steady || trend == Trend::Falling ||
                      guardsLaterOp(planner, check);
  planner.addStep([=](Emitter &e) mutable {
    Count isMade = isAlwaysMade  ? 1
                   : e.isFlush() ? isActive * taken.atLeast(1)
                                 : taken.atLeast(known.from);
    if (isMade == 0)
      return;
    buildCheck(e, check,
               e.createOrFold<arith::OrIOp>(
                   toScalar(e, e.getLoc(), e.untimed(predicate)),
                   e.clock.after(1 - isMade).truth()));
  });
}

void stream::planEffect(Planner &planner, Operation *op) {
  if (auto check = dyn_cast<AssertOp>(op))
    return planCheck(planner, check);
  // Writes have all been moved to the end, so the value tells the line.
  Value written = op->getOperand(0);
  if (isa<WriteBackOp>(op))
    return planner.report({written.getLoc(),
                           "the model changes an input in place, which a chunk "
                           "cannot stand for. Let it work on a copy"});
  if (planner.flowOf(written))
    return planner.report({written.getLoc(),
                           "the model stores a tensor with a time axis in its "
                           "state, which takes the whole recording"});
  planner.addStep([op](Emitter &e) {
    if (!e.isFlush())
      return;
    // A recording with no step leaves the state alone, unless the source runs
    // it.
    auto write = cast<SetOp>(op);
    auto buffer = SymbolTable::lookupNearestSymbolFrom<BufferOp>(
        op, write.getSymbolAttr());
    Value next = e.untimed(write.getValue());
    SetOp::create(e, write.getSymbol(),
                  e.choose(
                      e.clock.before(e.plan.isValid).truth(),
                      [&] { return e.castTo(buffer.getType(), next); },
                      [&] {
                        return GetOp::create(e, buffer.getType(),
                                             write.getSymbol());
                      }));
  });
}
