// Upstream's deallocation compares each buffer of a block with every other, and
// numbers the block again for each that it frees earlier. Both take the square
// of a model's depth, and most buffers need neither.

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

/// The last op of its block that uses the buffer. Null unless only the buffer
/// and its views lead to its memory.
static Operation *lastLocalUse(memref::AllocOp alloc) {
  if (!alloc->getParentRegion()->hasOneBlock())
    return nullptr;
  Operation *last = alloc;
  SmallVector<Operation *> users(alloc->getUsers());
  while (!users.empty()) {
    Operation *user = users.pop_back_val();
    if (isView(user))
      llvm::append_range(users, user->getUsers());
    else if (user->hasTrait<OpTrait::IsTerminator>() ||
             isa<RegionBranchOpInterface, CallOpInterface, memref::DeallocOp>(
                 user) ||
             llvm::any_of(user->getResultTypes(), llvm::IsaPred<ShapedType>))
      return nullptr;
    Operation *place = alloc->getBlock()->findAncestorOpInBlock(*user);
    if (last->isBeforeInBlock(place))
      last = place;
  }
  return last;
}

namespace {
struct FreeLocalBuffers
    : rnnexport::impl::FreeLocalBuffersBase<FreeLocalBuffers> {
  using Base::Base;

  void runOnOperation() override {
    StringRef manual = bufferization::BufferizationDialect::kManualDeallocation;
    SmallVector<std::pair<memref::AllocOp, Operation *>> frees;
    for (auto alloc : collectOps<memref::AllocOp>(getOperation())) {
      Operation *last = lastLocalUse(alloc);
      if (onlyMark) {
        if (last)
          alloc->setAttr(manual, UnitAttr::get(&getContext()));
      } else if (alloc->removeAttr(manual) || last) {
        // Folding may have dropped a mark, or hidden a use.
        frees.emplace_back(alloc, last ? last->getNextNode()
                                       : alloc->getBlock()->getTerminator());
      }
    }
    for (auto [alloc, next] : frees) {
      OpBuilder builder(next);
      memref::DeallocOp::create(builder, alloc.getLoc(), alloc);
    }
  }
};
} // namespace
