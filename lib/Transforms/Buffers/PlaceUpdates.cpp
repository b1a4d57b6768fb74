// An argument is read-only, so bufferization copies it where it is first
// written. In a branch, that copy would have to be copied again to the result.

#include "Analysis/Views.h"
#include "Support/Walks.h"
#include "Transforms/Passes.h"
#include "Updates.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_PLACEUPDATES
#include "Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// The tensors that lead from an argument to `next`, if on every path they are
/// reshapes and partial writes. The argument comes last.
static SetVector<Value> findVersions(Value next, int64_t position) {
  SetVector<Value> versions;
  versions.insert(next);
  Value original;
  for (size_t done = 0; done < versions.size(); ++done) {
    Value version = versions[done];
    Operation *op = isa<BlockArgument>(version)
                        ? version.getParentBlock()->getParentOp()
                        : version.getDefiningOp();
    if (auto start = dyn_cast<bufferization::ToTensorOp>(op)) {
      auto argument = start.getBuffer().getDefiningOp<rnnabi::ArgumentOp>();
      if (original || !argument ||
          argument.getPositionAttr().getInt() != position)
        return {};
      original = version;
    } else if (isa<tensor::InsertOp, tensor::InsertSliceOp>(op)) {
      versions.insert(cast<DestinationStyleOpInterface>(op).getDpsInits()[0]);
    } else if (isa<tensor::CastOp, tensor::CollapseShapeOp,
                   tensor::ExpandShapeOp>(op)) {
      versions.insert(op->getOperand(0));
    } else if (isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op)) {
      versions.insert_range(sourcesOf(version));
    } else {
      return {};
    }
  }
  versions.remove(original);
  versions.insert(original);
  return versions;
}

static void copyBeforeWrites(RewriterBase &rewriter, Value next,
                             int64_t position) {
  SetVector<Value> versions = findVersions(next, position);
  if (versions.size() < 2)
    return;
  Value original = versions.back();
  rewriter.setInsertionPointAfterValue(original);
  Value copy = bufferization::AllocTensorOp::create(
      rewriter, original.getLoc(), cast<RankedTensorType>(original.getType()),
      ValueRange(), original);
  // A slice may be written too. If it is only read, but after a write, then
  // bufferization sets just that slice aside.
  original.replaceUsesWithIf(copy, [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (auto write = dyn_cast<DestinationStyleOpInterface>(user);
        write && !write.isDpsInit(&use))
      return false;
    if (user->hasTrait<OpTrait::IsTerminator>())
      user = user->getParentOp();
    return isa<tensor::ExtractSliceOp>(user) ||
           llvm::any_of(user->getResults(), [&](Value result) {
             return versions.contains(result);
           });
  });
}

namespace {
struct PlaceUpdates : rnnexport::impl::PlaceUpdatesBase<PlaceUpdates> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    for (auto op : collectOps<rnnabi::PublishOp>(getOperation())) {
      auto buffer = op.getContents().getDefiningOp<bufferization::ToBufferOp>();
      int64_t argument = updatedArgument(op->getParentOp(), op.getPosition());
      if (buffer && argument >= 0 &&
          isWorthPatching(op.getContents().getType()))
        copyBeforeWrites(rewriter, buffer.getTensor(), argument);
    }
  }
};
} // namespace
