#include "Effects.h"

#include "Layout.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::rnngpu;

/// Visits each view that an op reads, and each that it writes.
static void forEachAccess(Operation *op,
                          function_ref<void(Value, bool isWrite)> visit) {
  auto note = [&](Value view, bool isWrite) {
    if (isa<MemRefType>(view.getType()) && !isTemporary(rootOf(view)))
      visit(view, isWrite);
  };
  op->walk([&](Operation *nested) {
    if (auto nest = dyn_cast<linalg::LinalgOp>(nested)) {
      for (OpOperand &operand : nest->getOpOperands()) {
        if (nest.payloadUsesValueFromOperand(&operand))
          note(operand.get(), false);
        if (nest.isDpsInit(&operand))
          note(operand.get(), true);
      }
    } else if (auto load = dyn_cast<memref::LoadOp>(nested)) {
      note(load.getMemRef(), false);
    } else if (auto store = dyn_cast<memref::StoreOp>(nested)) {
      note(store.getMemRef(), true);
    } else if (auto free = dyn_cast<memref::DeallocOp>(nested)) {
      note(free.getMemref(), true);
    }
  });
}

Effects Effects::of(Operation *op) {
  Effects effects;
  forEachAccess(op, [&](Value view, bool isWrite) {
    (isWrite ? effects.writes : effects.reads).insert(rootOf(view));
  });
  return effects;
}

void Effects::add(const Effects &other) {
  reads.insert_range(other.reads);
  writes.insert_range(other.writes);
}

bool Effects::mayWrite(Value root) const {
  return !isReadOnly(root) && llvm::any_of(writes, [&](Value written) {
    return mayAlias(written, root);
  });
}

bool Effects::conflictsWith(const Effects &other) const {
  auto disturbs = [](const Effects &writer, const SetVector<Value> &roots) {
    return llvm::any_of(roots,
                        [&](Value root) { return writer.mayWrite(root); });
  };
  return disturbs(*this, other.reads) || disturbs(*this, other.writes) ||
         disturbs(other, reads);
}

static bool areApart(Value view, Value other) {
  if (!mayAlias(rootOf(view), rootOf(other)))
    return true;
  auto left = view.getDefiningOp<memref::SubViewOp>();
  auto right = other.getDefiningOp<memref::SubViewOp>();
  if (!left || !right || left.getSource() != right.getSource())
    return false;
  auto endsBefore = [](memref::SubViewOp low, memref::SubViewOp high,
                       int64_t axis) {
    return !low.isDynamicOffset(axis) && !low.isDynamicSize(axis) &&
           !high.isDynamicOffset(axis) && low.getStaticStrides()[axis] == 1 &&
           high.getStaticStrides()[axis] == 1 &&
           low.getStaticOffsets()[axis] + low.getStaticSizes()[axis] <=
               high.getStaticOffsets()[axis];
  };
  return llvm::any_of(
      llvm::seq(left.getSourceType().getRank()), [&](int64_t axis) {
        return endsBefore(left, right, axis) || endsBefore(right, left, axis);
      });
}

bool rnngpu::areIndependent(Operation *first, Operation *second) {
  bool independent = true;
  forEachAccess(first, [&](Value view, bool isWrite) {
    forEachAccess(second, [&](Value other, bool isOtherWrite) {
      independent &= (!isWrite && !isOtherWrite) || areApart(view, other);
    });
  });
  return independent;
}

bool rnngpu::isAssert(Operation *op) {
  return isa<rnnexport::AssertOp, cf::AssertOp>(op);
}

bool rnngpu::containsOp(Operation *root, function_ref<bool(Operation *)> test) {
  auto stopIfFound = [&](Operation *op) {
    return test(op) ? WalkResult::interrupt() : WalkResult::advance();
  };
  return root->walk(stopIfFound).wasInterrupted();
}
