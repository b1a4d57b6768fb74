#include "Effects.h"

#include "Layout.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::rnngpu;

Effects Effects::of(Operation *op) {
  Effects effects;
  auto note = [](SetVector<Value> &roots, Value view) {
    if (isa<MemRefType>(view.getType()) && !isTemporary(rootOf(view)))
      roots.insert(rootOf(view));
  };
  op->walk([&](Operation *nested) {
    if (auto nest = dyn_cast<linalg::LinalgOp>(nested)) {
      for (OpOperand &operand : nest->getOpOperands()) {
        if (nest.payloadUsesValueFromOperand(&operand))
          note(effects.reads, operand.get());
        if (nest.isDpsInit(&operand))
          note(effects.writes, operand.get());
      }
    } else if (auto load = dyn_cast<memref::LoadOp>(nested)) {
      note(effects.reads, load.getMemRef());
    } else if (auto store = dyn_cast<memref::StoreOp>(nested)) {
      note(effects.writes, store.getMemRef());
    } else if (auto free = dyn_cast<memref::DeallocOp>(nested)) {
      note(effects.writes, free.getMemref());
    }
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

bool rnngpu::isAssert(Operation *op) {
  return isa<rnnexport::AssertOp, cf::AssertOp>(op);
}

bool rnngpu::containsOp(Operation *root, function_ref<bool(Operation *)> test) {
  auto stopIfFound = [&](Operation *op) {
    return test(op) ? WalkResult::interrupt() : WalkResult::advance();
  };
  return root->walk(stopIfFound).wasInterrupted();
}
