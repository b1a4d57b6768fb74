// A clock is too slow to read on each step, and a step may take nanoseconds or
// seconds. So a function counts its work, and calls the runtime when there has
// been enough.

#include "Codegen/Common/Passes.h"
#include "Dialect/Abi/IR/Abi.h"
#include "RuntimeCalls.h"
#include "Support/Builders.h"
#include "Support/Walks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_ADDSTOPCHECKS
#define GEN_PASS_DEF_MARKSTEPLOOPS
#include "Codegen/Common/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

static constexpr llvm::StringLiteral kStepLoop = "rnnabi.steps";

/// Beside a trip of more operations than this, a check is too small to matter.
static constexpr int64_t kLongestUncheckedTrip = 1024;

namespace {
struct Cost {
  /// The operations that have yet to be counted.
  int64_t unpaid = 0;
  /// Whether the code also counts some as it runs.
  bool varies = false;

  void operator+=(Cost other) {
    unpaid += other.unpaid;
    varies |= other.varies;
  }
};

class Meter {
public:
  Meter(func::FuncOp function, Value context);
  Cost visit(Block &block, bool isInLoop);

private:
  Cost visitLoop(Operation *loop, bool isInLoop);
  void payAhead(Operation *op, Value amount, bool isInLoop);
  void payInBulk(int64_t amount);
  Value pay(Value amount);
  void checkIfUsedUp(Value left);
  void refill();

  ImplicitLocOpBuilder builder;
  Value context;
  /// Holds the work that is left until the next check. It becomes a register.
  Value budget;
  LocationAttr lastChecked;
  /// Work outside loops that has been announced, and not yet paid for.
  int64_t owed = 0;
};
} // namespace

Meter::Meter(func::FuncOp function, Value context)
    : builder(function.getLoc(), function.getBody()), context(context) {
  budget = LLVM::AllocaOp::create(
      builder, context.getType(), builder.getI64Type(),
      LLVM::ConstantOp::create(builder, builder.getI64Type(), 1));
  refill();
}

void Meter::refill() {
  LLVM::StoreOp::create(
      builder, arith::ConstantIntOp::create(builder, kWorkPerStopCheck, 64),
      budget);
}

Value Meter::pay(Value amount) {
  Type wide = builder.getI64Type();
  Value left = arith::SubIOp::create(
      builder, LLVM::LoadOp::create(builder, wide, budget),
      builder.createOrFold<arith::IndexCastOp>(wide, amount));
  LLVM::StoreOp::create(builder, left, budget);
  return left;
}

void Meter::checkIfUsedUp(Value left) {
  Value isUsedUp =
      arith::CmpIOp::create(builder, arith::CmpIPredicate::slt, left,
                            arith::ConstantIntOp::create(builder, 0, 64));
  Value seldom = LLVM::ExpectOp::create(
      builder, isUsedUp, arith::ConstantIntOp::create(builder, 0, 1));
  auto check = [&] {
    Value answer = callRuntime(builder, builder.getLoc(), "must_stop", context,
                               builder.getI32Type());
    // Otherwise the call would keep a loop's values out of registers.
    auto call = answer.getDefiningOp<LLVM::CallOp>();
    auto none = LLVM::ModRefInfo::NoModRef;
    call.setMemoryEffectsAttr(LLVM::MemoryEffectsAttr::get(
        builder.getContext(), none, none, LLVM::ModRefInfo::ModRef, none, none,
        none));
    call.setWillReturn(true);
    rnnabi::StopIfOp::create(builder, answer);
    refill();
  };
  buildIf(builder, seldom, check, nullptr);
}

/// A loop around the op checks at the end of its trip. Without one, the parts
/// of an op share a check.
void Meter::payAhead(Operation *op, Value amount, bool isInLoop) {
  Value left = pay(amount);
  if (!isInLoop && std::exchange(lastChecked, op->getLoc()) != op->getLoc())
    checkIfUsedUp(left);
}

/// A check for each call would be much of the code of a long model.
void Meter::payInBulk(int64_t amount) {
  owed += amount;
  if (owed >= kWorkPerStopCheck / 4)
    checkIfUsedUp(pay(Index(builder, std::exchange(owed, 0))));
}

Cost Meter::visitLoop(Operation *loop, bool isInLoop) {
  Cost trip;
  for (Region &region : loop->getRegions())
    for (Block &block : region)
      trip += visit(block, /*isInLoop=*/true);
  builder.setLoc(loop->getLoc());

  bool takesSteps = loop->removeAttr(kStepLoop) != nullptr;
  if (auto counted = dyn_cast<scf::ForOp>(loop); counted && !trip.varies) {
    std::optional<APInt> trips = counted.getStaticTripCount();
    if (trips && trips->ule(kWorkPerStopCheck / trip.unpaid))
      return {static_cast<int64_t>(trips->getZExtValue()) * trip.unpaid};
    // One sweep over a line of a tensor ends soon enough.
    std::optional<int64_t> step = getConstantIntValue(counted.getStep());
    if (!takesSteps && step && trip.unpaid <= kLongestUncheckedTrip &&
        !isMemoryEffectFree(loop)) {
      builder.setInsertionPoint(loop);
      Index length =
          Index(builder, counted.getUpperBound()) - counted.getLowerBound();
      payAhead(loop, length * llvm::divideCeilSigned(trip.unpaid, *step),
               isInLoop);
      return {1, /*varies=*/true};
    }
  }
  builder.setInsertionPoint(loop->getRegion(0).back().getTerminator());
  checkIfUsedUp(pay(Index(builder, trip.unpaid)));
  return {1, /*varies=*/true};
}

Cost Meter::visit(Block &block, bool isInLoop) {
  Cost cost;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (auto work = dyn_cast<rnnabi::WorkOp>(op)) {
      builder.setLoc(op.getLoc());
      builder.setInsertionPoint(work);
      std::optional<int64_t> fixed = getConstantIntValue(work.getAmount());
      if (fixed && !isInLoop)
        payInBulk(*fixed);
      else
        payAhead(work, work.getAmount(), isInLoop);
      work.erase();
      cost.varies = true;
    } else if (isa<LoopLikeOpInterface>(op)) {
      cost += visitLoop(&op, isInLoop);
    } else {
      cost.unpaid += !op.hasTrait<OpTrait::ConstantLike>();
      for (Region &region : op.getRegions())
        for (Block &nested : region)
          cost += visit(nested, isInLoop);
    }
  }
  return cost;
}

/// Null for a kernel or a helper, which always runs to its end.
static Value stopContextOf(func::FuncOp function) {
  if (auto position = function->getAttrOfType<IntegerAttr>(kStopContext))
    return function.getArgument(position.getInt());
  return function.isPrivate() ? Value()
                              : function.getArgument(rnnabi::kContext);
}

namespace {
struct MarkStepLoops : rnnexport::impl::MarkStepLoopsBase<MarkStepLoops> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (stopContextOf(function))
        for (auto loop : collectOps<scf::ForOp>(function))
          loop->setAttr(kStepLoop, UnitAttr::get(&getContext()));
  }
};

struct AddStopChecks : rnnexport::impl::AddStopChecksBase<AddStopChecks> {
  void runOnOperation() override {
    auto needsMeter = [](Operation *op) {
      return isa<LoopLikeOpInterface, rnnabi::WorkOp>(op)
                 ? WalkResult::interrupt()
                 : WalkResult::advance();
    };
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      Value context = stopContextOf(function);
      if (context && function.walk(needsMeter).wasInterrupted())
        Meter(function, context).visit(function.front(), /*isInLoop=*/false);
    }
  }
};
} // namespace
