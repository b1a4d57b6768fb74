// A call starts with the processor flushing subnormal numbers. This turns that
// off around the marked ops, as seldom as it can. Where there is no such mode,
// arithmetic flushes what fades.
//
// LLVM takes arithmetic to be the same in every mode, and so would move it past
// a switch. It does not move an access to memory that the runtime could see, or
// a volatile one. So every float reaches and leaves a marked op by one of them.

#include "Codegen/CPU/Passes.h"
#include "Codegen/CPU/SubnormalMarks.h"
#include "Codegen/Common/RuntimeCalls.h"
#include "Dialect/Abi/IR/Abi.h"
#include "Dialect/RNNCpu/IR/RNNCpu.h"
#include "Flow.h"
#include "Support/Walks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_KEEPSUBNORMALS
#include "Codegen/CPU/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// Whether the op, or one within it, is such.
static bool holdsOp(Operation *op, function_ref<bool(Operation *)> isSuch) {
  return op
      ->walk([&](Operation *inner) {
        return isSuch(inner) ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

static bool keepsSubnormals(Operation *op) {
  return holdsOp(
      op, [](Operation *inner) { return inner->hasAttr(kKeepsSubnormals); });
}

/// Tasks, like the function that runs the model, start by flushing.
static bool startsTasks(Operation *op) {
  auto call = dyn_cast<LLVM::CallOp>(op);
  return call && call.getCallee() == "rnnexport_rt_parallel";
}

/// Whether subnormal numbers could slow the op down.
static bool gainsFromFlushing(Operation *op) {
  return holdsOp(op, [](Operation *inner) {
    return startsTasks(inner) ||
           isa<rnncpu::ProductOp, arith::MulFOp, arith::DivFOp>(inner) ||
           isa<math::MathDialect>(inner->getDialect());
  });
}

/// Whether the switches go inside the op. A short step cannot pay for them, so
/// a loop without products keeps subnormal numbers throughout.
static bool switchesWithin(Operation *op) {
  return isa<scf::SCFDialect>(op->getDialect()) &&
         holdsOp(op, [](Operation *inner) {
           bool isCostly =
               isProductOfMatrices(inner) ||
               (isa<LoopLikeOpInterface>(inner) && gainsFromFlushing(inner));
           return startsTasks(inner) || (isCostly && !keepsSubnormals(inner));
         });
}

/// Does by arithmetic what the processor no longer does.
static void flushResult(Operation *op) {
  ImplicitLocOpBuilder builder(op->getLoc(), op->getNextNode());
  Value result = op->getResult(0);
  auto type = cast<FloatType>(result.getType());
  auto constant = [&](const APFloat &number) -> Value {
    return arith::ConstantFloatOp::create(builder, type, number);
  };
  auto uses = llvm::to_vector(llvm::make_pointer_range(result.getUses()));
  Value least =
      constant(APFloat::getSmallestNormalized(type.getFloatSemantics()));
  Value isSubnormal =
      arith::CmpFOp::create(builder, arith::CmpFPredicate::OLT,
                            math::AbsFOp::create(builder, result), least);
  Value zero = math::CopySignOp::create(
      builder, constant(APFloat::getZero(type.getFloatSemantics())), result);
  Value flushed = arith::SelectOp::create(builder, isSubnormal, zero, result);
  for (OpOperand *use : uses)
    use->set(flushed);
}

namespace {
class ModeSwitcher {
public:
  explicit ModeSwitcher(func::FuncOp function)
      : function(function), builder(function.getLoc(), function) {}

  void run();

private:
  void switchIn(Block &block);
  void keepThroughout(ArrayRef<Operation *> marked, bool switchesBack);
  void buildSwitch(bool flushes);
  Value pin(Value value);

  func::FuncOp function;
  ImplicitLocOpBuilder builder;
};
} // namespace

void ModeSwitcher::buildSwitch(bool flushes) {
  callRuntime(builder, builder.getLoc(), "flush_subnormals",
              Value(arith::ConstantIntOp::create(builder, flushes, 32)));
}

/// The same number, stored and loaded again at this point.
Value ModeSwitcher::pin(Value value) {
  if (value.getType().isIndex())
    return arith::IndexCastOp::create(
        builder, value.getType(),
        pin(arith::IndexCastOp::create(builder, builder.getI64Type(), value)));
  ImplicitLocOpBuilder entry(builder.getLoc(), &function.front().front());
  Value slot = LLVM::AllocaOp::create(
      entry, LLVM::LLVMPointerType::get(entry.getContext()), value.getType(),
      arith::ConstantIntOp::create(entry, 1, 64));
  LLVM::StoreOp::create(builder, value, slot).setVolatile_(true);
  auto load = LLVM::LoadOp::create(builder, value.getType(), slot);
  load.setVolatile_(true);
  return load;
}

void ModeSwitcher::keepThroughout(ArrayRef<Operation *> marked,
                                  bool switchesBack) {
  builder.setInsertionPoint(marked.front());
  buildSwitch(/*flushes=*/false);
  if (switchesBack) {
    builder.setInsertionPointAfter(marked.back());
    buildSwitch(/*flushes=*/true);
  }
  DenseSet<Operation *> isMarked(llvm::from_range, marked);
  for (Operation *op : marked) {
    SetVector<Value> operands(llvm::from_range, op->getOperands());
    getUsedValuesDefinedAbove(op->getRegions(), operands);
    builder.setInsertionPoint(op);
    for (Value operand : operands)
      if (Operation *source = operand.getDefiningOp();
          isa<FloatType>(operand.getType()) && !isMarked.contains(source) &&
          !isa_and_nonnull<arith::ConstantOp>(source))
        operand.replaceUsesWithIf(pin(operand), [&](OpOperand &use) {
          return op->isAncestor(use.getOwner());
        });

    builder.setInsertionPointAfter(op);
    for (Value result : op->getResults()) {
      SmallVector<OpOperand *> leaving;
      for (OpOperand &use : result.getUses())
        if (!isMarked.contains(
                op->getBlock()->findAncestorOpInBlock(*use.getOwner())))
          leaving.push_back(&use);
      if (leaving.empty() || !result.getType().isIntOrIndexOrFloat())
        continue;
      Value pinned = pin(result);
      for (OpOperand *use : leaving)
        use->set(pinned);
    }
    for (Operation *inner : collectOps<Operation *>(op))
      if (inner->hasAttr(kFades))
        flushResult(inner);
  }
}

void ModeSwitcher::switchIn(Block &block) {
  SmallVector<Operation *> marked;
  auto finish = [&](bool switchesBack) {
    if (!marked.empty())
      keepThroughout(marked, switchesBack);
    marked.clear();
  };
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    if (!keepsSubnormals(op)) {
      if (gainsFromFlushing(op))
        finish(/*switchesBack=*/true);
    } else if (switchesWithin(op)) {
      finish(/*switchesBack=*/true);
      for (Region &region : op->getRegions())
        for (Block &inner : region)
          switchIn(inner);
    } else {
      marked.push_back(op);
    }
  }
  // After a call the runtime restores its caller's mode.
  finish(/*switchesBack=*/block.getParentOp() != function ||
         function.isPrivate());
}

void ModeSwitcher::run() {
  switchIn(function.front());
  // Otherwise LLVM would hold these buffers in registers.
  for (auto buffer : collectOps<memref::AllocaOp>(function)) {
    builder.setInsertionPointAfter(buffer);
    pin(memref::ExtractAlignedPointerAsIndexOp::create(builder, buffer));
  }
}

namespace {
struct KeepSubnormals : rnnexport::impl::KeepSubnormalsBase<KeepSubnormals> {
  void runOnOperation() override {
    rnnabi::TargetAttr target = rnnabi::requireTarget(getOperation());
    if (!target)
      return signalPassFailure();
    if (target.getSubnormals() == rnnabi::Subnormals::Slow)
      for (Operation *op : collectOps<Operation *>(getOperation()))
        if (op->hasAttr(kFades))
          flushResult(op);
    if (target.getSubnormals() != rnnabi::Subnormals::Switched)
      return;
    for (auto function : collectOps<func::FuncOp>(getOperation()))
      if (keepsSubnormals(function))
        ModeSwitcher(function).run();
  }
};
} // namespace
