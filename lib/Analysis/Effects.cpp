#include "Effects.h"

#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

using namespace mlir;
using namespace mlir::rnnexport;

/// A null view stands for any buffer.
using AccessVisitor = function_ref<void(Value view, bool isWrite)>;

/// Leaves out the ops inside `op`.
static void forEachOwnAccess(Operation *op, AccessVisitor visit) {
  auto declared = dyn_cast<MemoryEffectOpInterface>(op);
  if (!declared) {
    if (!op->hasTrait<OpTrait::HasRecursiveMemoryEffects>())
      visit(nullptr, /*isWrite=*/true);
    return;
  }
  // A check claims to write only so that it is kept.
  if (isAssert(op))
    return;
  SmallVector<MemoryEffects::EffectInstance> effects;
  declared.getEffects(effects);
  for (const MemoryEffects::EffectInstance &effect : effects) {
    if (isa<MemoryEffects::Allocate>(effect.getEffect()))
      continue;
    Value value = effect.getValue();
    bool isWrite = !isa<MemoryEffects::Read>(effect.getEffect());
    if (value && isa<BaseMemRefType>(value.getType()))
      visit(value, isWrite);
    else if (isa<SideEffects::DefaultResource>(effect.getResource()))
      visit(nullptr, isWrite);
  }
}

static void forEachAccess(Operation *op, AccessVisitor visit) {
  op->walk([&](Operation *nested) { forEachOwnAccess(nested, visit); });
}

Effects Effects::of(Operation *op) {
  Effects effects;
  forEachAccess(op, [&](Value view, bool isWrite) {
    if (view)
      (isWrite ? effects.writes : effects.reads).insert(rootOf(view));
    else
      effects.isOpaque = true;
  });
  return effects;
}

void Effects::add(const Effects &other) {
  reads.insert_range(other.reads);
  writes.insert_range(other.writes);
  isOpaque |= other.isOpaque;
}

bool Effects::mayWrite(Value root) const {
  auto overlaps = [&](Value written) { return mayAlias(written, root); };
  return (isOpaque || llvm::any_of(writes, overlaps)) && !isReadOnly(root);
}

bool Effects::conflictsWith(const Effects &other) const {
  if (isOpaque || other.isOpaque)
    return !empty() && !other.empty();
  auto disturbs = [](const Effects &writer, const SetVector<Value> &roots) {
    return llvm::any_of(roots,
                        [&](Value root) { return writer.mayWrite(root); });
  };
  return disturbs(*this, other.reads) || disturbs(*this, other.writes) ||
         disturbs(other, reads);
}

bool rnnexport::areApart(Value view, Value other) {
  if (!view || !other)
    return false;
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

bool rnnexport::areIndependent(Operation *first, Operation *second) {
  bool independent = true;
  forEachAccess(first, [&](Value view, bool isWrite) {
    forEachAccess(second, [&](Value other, bool isOtherWrite) {
      independent &= (!isWrite && !isOtherWrite) || areApart(view, other);
    });
  });
  return independent;
}

bool rnnexport::isAssert(Operation *op) {
  return isa<AssertOp, cf::AssertOp>(op);
}
