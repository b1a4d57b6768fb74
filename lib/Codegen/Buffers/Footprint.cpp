#include "Footprint.h"

#include "rnnexport/Codegen/RNNCpu.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::rnnexport;

Value rnnexport::rootBuffer(Value view) {
  while (auto op = view.getDefiningOp<ViewLikeOpInterface>())
    view = op.getViewSource();
  return view;
}

/// Whether no other root shares memory that may be written with this one.
static bool isDistinct(Value root) {
  return isa_and_nonnull<memref::AllocOp, memref::AllocaOp, memref::GetGlobalOp,
                         rnncpu::ArgumentOp, rnncpu::ResultBufferOp>(
      root.getDefiningOp());
}

static bool mayChange(Operation *op, Value buffer) {
  return !isa<MemoryEffectOpInterface>(op) ||
         hasEffect<MemoryEffects::Write, MemoryEffects::Free>(op, buffer);
}

void Footprint::add(Operation *op) {
  op->walk([&](Operation *inner) {
    if (isMemoryEffectFree(inner))
      return;
    for (Value operand : inner->getOperands()) {
      if (!isa<BaseMemRefType>(operand.getType()))
        continue;
      Value root = rootBuffer(operand);
      hasUnknownBuffer |= !isDistinct(root);
      touched.insert(root);
      if (mayChange(inner, operand))
        written.insert(root);
    }
  });
}

bool Footprint::conflictsWith(const Footprint &other) const {
  auto disturbs = [](const Footprint &writer, const Footprint &user) {
    return llvm::any_of(writer.written, [&](Value root) {
      return user.touched.contains(root);
    });
  };
  return !isKnown() || !other.isKnown() || disturbs(*this, other) ||
         disturbs(other, *this);
}
