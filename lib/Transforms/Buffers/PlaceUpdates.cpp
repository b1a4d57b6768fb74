// An argument is read-only, so bufferization copies it where it is first
// written. In a branch, that copy would have to be copied again to the result.

#include "Analysis/Views.h"
#include "Support/Walks.h"
#include "Transforms/Passes.h"
#include "Updates.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_PLACEUPDATES
#include "Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

static bool isArgument(Value tensor, int64_t position) {
  auto start = tensor.getDefiningOp<bufferization::ToTensorOp>();
  auto argument =
      start ? start.getBuffer().getDefiningOp<rnnabi::ArgumentOp>() : nullptr;
  return argument && argument.getPositionAttr().getInt() == position;
}

namespace {
/// A branch that keeps a cache, or starts a new one that may have other sizes.
struct Restart {
  scf::IfOp branch;
  OpOperand *kept;
  tensor::EmptyOp room;
};
} // namespace

static std::optional<Restart> matchRestart(Value version, int64_t position) {
  auto branch = version.getDefiningOp<scf::IfOp>();
  if (!branch)
    return std::nullopt;
  unsigned number = cast<OpResult>(version).getResultNumber();
  OpOperand *kept = &branch.thenYield()->getOpOperand(number),
            *fresh = &branch.elseYield()->getOpOperand(number);
  if (!isArgument(kept->get(), position))
    std::swap(kept, fresh);
  auto fill = fresh->get().getDefiningOp<linalg::FillOp>();
  auto room =
      fill ? fill.getOutputs()[0].getDefiningOp<tensor::EmptyOp>() : nullptr;
  if (!isArgument(kept->get(), position) || !room || !room->hasOneUse() ||
      fill->getBlock() != fresh->getOwner()->getBlock() ||
      llvm::any_of(room.getDynamicSizes(), [&](Value size) {
        return branch->isAncestor(size.getParentBlock()->getParentOp());
      }))
    return std::nullopt;
  return Restart{branch, kept, room};
}

/// Has both arms write one new tensor, which can then be the result.
static void shareRoom(RewriterBase &rewriter, Restart restart) {
  Value original = restart.kept->get();
  Location loc = restart.branch.getLoc();
  bool keepsIfTrue = restart.kept->getOwner() == restart.branch.thenYield();
  RankedTensorType type = restart.room.getType();
  rewriter.setInsertionPoint(restart.branch);
  SmallVector<Value> sizes;
  for (int64_t axis : llvm::seq(type.getRank())) {
    if (!type.isDynamicDim(axis))
      continue;
    Value old = tensor::DimOp::create(rewriter, loc, original, axis);
    Value next = restart.room.getDynamicSize(axis);
    sizes.push_back(arith::SelectOp::create(
        rewriter, loc, restart.branch.getCondition(), keepsIfTrue ? old : next,
        keepsIfTrue ? next : old));
  }
  Value room = bufferization::AllocTensorOp::create(rewriter, loc, type, sizes);
  rewriter.replaceOp(restart.room, room);
  rewriter.setInsertionPoint(restart.kept->getOwner());
  restart.kept->set(bufferization::MaterializeInDestinationOp::create(
                        rewriter, loc, original, room)
                        .getResult());
}

/// The tensors that lead from an argument or its restart to `next`, if on every
/// path they are reshapes and partial writes. That origin comes last.
static SetVector<Value> findVersions(Value next, int64_t position) {
  SetVector<Value> versions;
  versions.insert(next);
  Value original;
  for (size_t done = 0; done < versions.size(); ++done) {
    Value version = versions[done];
    Operation *op = isa<BlockArgument>(version)
                        ? version.getParentBlock()->getParentOp()
                        : version.getDefiningOp();
    if (isArgument(version, position) || matchRestart(version, position)) {
      if (original)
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
  if (std::optional<Restart> restart = matchRestart(original, position))
    return shareRoom(rewriter, *restart);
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
