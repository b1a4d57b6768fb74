// Upstream's deallocation compares each buffer of a block with every other,
// which takes the square of a model's depth. Most buffers need no comparing.

#include "Analysis/Views.h"
#include "Support/Walks.h"
#include "Transforms/Passes.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_FREELOCALBUFFERS
#include "Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// Whether only the buffer and its views lead to its memory.
static bool staysLocal(Value buffer) {
  SmallVector<Operation *> users(buffer.getUsers());
  while (!users.empty()) {
    Operation *user = users.pop_back_val();
    if (isView(user))
      llvm::append_range(users, user->getUsers());
    else if (user->hasTrait<OpTrait::IsTerminator>() ||
             isa<RegionBranchOpInterface, CallOpInterface, memref::DeallocOp>(
                 user) ||
             llvm::any_of(user->getResultTypes(), llvm::IsaPred<ShapedType>))
      return false;
  }
  return true;
}

namespace {
struct FreeLocalBuffers
    : rnnexport::impl::FreeLocalBuffersBase<FreeLocalBuffers> {
  void runOnOperation() override {
    StringRef manual = bufferization::BufferizationDialect::kManualDeallocation;
    for (auto alloc : collectOps<memref::AllocOp>(getOperation())) {
      if (!alloc->getParentRegion()->hasOneBlock() || !staysLocal(alloc))
        continue;
      OpBuilder builder(alloc->getBlock()->getTerminator());
      alloc->setAttr(manual, builder.getUnitAttr());
      memref::DeallocOp::create(builder, alloc.getLoc(), alloc)
          ->setAttr(manual, builder.getUnitAttr());
    }
  }
};
} // namespace
