// A loop marks each carried tensor that keeps its size by yielding
// `materialize_in_destination %next in %current`. Bufferizing that as it stands
// would copy on every trip, and would fail where two carried tensors swap.

#include "Support/Walks.h"
#include "Transforms/Passes.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_PLACELOOPSTATE
#include "Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;
using bufferization::MaterializeInDestinationOp;

static bool isTensorView(Operation *op) {
  return isa_and_nonnull<tensor::ExtractSliceOp, tensor::ExpandShapeOp,
                         tensor::CollapseShapeOp, tensor::CastOp>(op);
}

/// The operand whose whole buffer `value` takes over, or null.
static OpOperand *updatedOperand(Value value) {
  auto result = dyn_cast<OpResult>(value);
  if (!result)
    return nullptr;
  Operation *op = result.getOwner();
  if (auto update = dyn_cast<DestinationStyleOpInterface>(op))
    return update.getTiedOpOperand(result);
  if (isa<tensor::ExpandShapeOp, tensor::CollapseShapeOp, tensor::CastOp>(op))
    return &op->getOpOperand(0);
  if (!isa<scf::ForOp, scf::WhileOp>(op))
    return nullptr;
  MutableArrayRef<OpOperand> inits =
      cast<LoopLikeOpInterface>(op).getInitsMutable();
  return op->getNumResults() == inits.size() ? &inits[result.getResultNumber()]
                                             : nullptr;
}

static Value updatedTensor(Value value) {
  OpOperand *operand = updatedOperand(value);
  return operand ? operand->get() : nullptr;
}

static SmallVector<OpOperand *> branchValues(Value value) {
  auto branch = value.getDefiningOp<scf::IfOp>();
  if (!branch)
    return {};
  unsigned position = cast<OpResult>(value).getResultNumber();
  return {&branch.thenYield()->getOpOperand(position),
          &branch.elseYield()->getOpOperand(position)};
}

/// Whether `next` is `current` after some in-place updates, on every path.
static bool isUpdateOf(Value next, Value current) {
  while (next != current) {
    Value earlier = updatedTensor(next);
    if (!earlier) {
      SmallVector<OpOperand *> branches = branchValues(next);
      return !branches.empty() && llvm::all_of(branches, [&](OpOperand *value) {
        return isUpdateOf(value->get(), current);
      });
    }
    next = earlier;
  }
  return true;
}

/// Whether all that `tensor`'s contents are needed for is over before `writer`.
static bool isDeadAt(Value tensor, Operation *writer,
                     function_ref<bool(OpOperand &)> ignore) {
  return llvm::all_of(tensor.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (ignore(use) || isa<tensor::DimOp>(user))
      return true;
    if (isTensorView(user))
      return isDeadAt(user->getResult(0), writer, ignore);
    // A region may hand the tensor on, and an update hands on its buffer.
    Operation *place = writer->getBlock()->findAncestorOpInBlock(*user);
    auto update = dyn_cast<DestinationStyleOpInterface>(user);
    return place == user && user->isBeforeInBlock(writer) &&
           (update ? !update.isDpsInit(&use) : isa<tensor::ExtractOp>(user));
  });
}

/// Has the op that computes the next value write it over the current one.
static LogicalResult computeInPlace(MaterializeInDestinationOp op) {
  auto producer = op.getSource().getDefiningOp<linalg::GenericOp>();
  if (!producer || producer->getBlock() != op->getBlock() ||
      op.getSource().getType() != op.getDest().getType())
    return failure();
  OpOperand *init = producer.getTiedOpOperand(cast<OpResult>(op.getSource()));
  if (!init->get().getDefiningOp<tensor::EmptyOp>())
    return failure();
  auto isHarmless = [&](OpOperand &use) {
    if (&use == &op.getDestMutable())
      return true;
    return use.getOwner() == producer && use.get() == op.getDest() &&
           producer.getNumReductionLoops() == 0 &&
           producer.getMatchingIndexingMap(&use).isIdentity() &&
           producer.getMatchingIndexingMap(init).isIdentity();
  };
  if (!isDeadAt(op.getDest(), producer, isHarmless))
    return failure();
  init->set(op.getDest());
  return success();
}

/// Whether `next` may share memory with a carried tensor that a copy
/// overwrites.
static bool mayAliasState(Value next, Block *body) {
  if (auto argument = dyn_cast<BlockArgument>(next))
    return argument.getOwner() == body;
  if (isTensorView(next.getDefiningOp()))
    return mayAliasState(next.getDefiningOp()->getOperand(0), body);
  if (Value earlier = updatedTensor(next))
    return mayAliasState(earlier, body);
  return llvm::any_of(branchValues(next), [&](OpOperand *value) {
    return mayAliasState(value->get(), body);
  });
}

/// The operands by which branches yield `value` as other than an update.
static void findFreshYields(Value value, Value current,
                            SmallVectorImpl<OpOperand *> &found) {
  for (OpOperand *yielded : branchValues(value)) {
    if (yielded->get().getDefiningOp<scf::IfOp>() &&
        yielded->get().getParentBlock() == yielded->getOwner()->getBlock())
      findFreshYields(yielded->get(), current, found);
    else if (!isUpdateOf(yielded->get(), current))
      found.push_back(yielded);
  }
}

/// Has each branch that computes a next value copy it over the current one. The
/// branch then hands on no buffer of its own.
static LogicalResult copyInBranches(RewriterBase &rewriter,
                                    MaterializeInDestinationOp op) {
  auto branch = op.getSource().getDefiningOp<scf::IfOp>();
  if (!branch || branch->getBlock() != op->getBlock() ||
      op.getSource().getType() != op.getDest().getType())
    return failure();
  // A later assertion may be what makes sure that the sizes agree.
  for (Operation *later = branch; later != op; later = later->getNextNode())
    if (isa<AssertOp, cf::AssertOp>(later))
      return failure();
  auto isHarmless = [&](OpOperand &use) {
    return &use == &op.getDestMutable() || branch->isAncestor(use.getOwner());
  };
  SmallVector<OpOperand *> fresh;
  findFreshYields(op.getSource(), op.getDest(), fresh);
  if (!isDeadAt(op.getDest(), branch, isHarmless) ||
      llvm::any_of(fresh, [&](OpOperand *yielded) {
        return mayAliasState(yielded->get(), op->getBlock());
      }))
    return failure();
  for (OpOperand *yielded : fresh) {
    rewriter.setInsertionPoint(yielded->getOwner());
    yielded->set(linalg::CopyOp::create(rewriter, op.getLoc(), yielded->get(),
                                        op.getDest())
                     .getResult(0));
  }
  return success();
}

static void forwardSource(RewriterBase &rewriter,
                          MaterializeInDestinationOp op) {
  rewriter.setInsertionPoint(op);
  rewriter.replaceOp(op,
                     rewriter.createOrFold<tensor::CastOp>(
                         op.getLoc(), op.getDest().getType(), op.getSource()));
}

static void placeState(RewriterBase &rewriter, Block *body) {
  SmallVector<MaterializeInDestinationOp> copies;
  for (auto op : llvm::to_vector(body->getOps<MaterializeInDestinationOp>())) {
    if (!op.getResult() || !op->hasOneUse() ||
        *op->user_begin() != body->getTerminator() ||
        !llvm::is_contained(body->getArguments(), op.getDest()))
      continue;
    if (isUpdateOf(op.getSource(), op.getDest()) ||
        succeeded(computeInPlace(op)) ||
        succeeded(copyInBranches(rewriter, op)))
      forwardSource(rewriter, op);
    else
      copies.push_back(op);
  }

  // All the sources are read before any destination is written.
  rewriter.setInsertionPoint(body->getTerminator());
  for (MaterializeInDestinationOp op : copies)
    if (mayAliasState(op.getSource(), body))
      op.getSourceMutable().set(bufferization::AllocTensorOp::create(
          rewriter, op.getLoc(),
          cast<RankedTensorType>(op.getSource().getType()), ValueRange(),
          op.getSource()));
  for (MaterializeInDestinationOp op : copies)
    rewriter.replaceOp(op,
                       linalg::CopyOp::create(rewriter, op.getLoc(),
                                              op.getSource(), op.getDest()));
}

/// The operand that a loop's carried value starts from, or null.
static OpOperand *initOf(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument)
    return nullptr;
  Operation *loop = argument.getOwner()->getParentOp();
  if (auto counted = dyn_cast<scf::ForOp>(loop))
    return counted.getTiedLoopInit(argument);
  return isa<scf::WhileOp>(loop) &&
                 loop->getNumResults() == loop->getNumOperands()
             ? &loop->getOpOperand(argument.getArgNumber())
             : nullptr;
}

/// Merging the axes of a strided buffer takes a copy. Where a loop does that to
/// what it carries, a slice that it may start from is copied once instead.
static void startFromDenseTensors(RewriterBase &rewriter, Operation *root) {
  using Use = std::pair<OpOperand *, unsigned>;
  SetVector<Use> uses;
  root->walk([&](tensor::CollapseShapeOp op) {
    uses.insert({&op.getSrcMutable(), false});
  });
  for (size_t done = 0; done < uses.size(); ++done) {
    auto [use, isCarried] = uses[done];
    Value value = use->get();
    if (OpOperand *init = initOf(value))
      uses.insert({init, true});
    else if (OpOperand *earlier = updatedOperand(value))
      uses.insert({earlier, isCarried});
    for (OpOperand *yielded : branchValues(value))
      uses.insert({yielded, isCarried});
    if (!isCarried || !value.getDefiningOp<tensor::ExtractSliceOp>())
      continue;
    rewriter.setInsertionPoint(use->getOwner());
    use->set(bufferization::AllocTensorOp::create(
        rewriter, value.getLoc(), cast<RankedTensorType>(value.getType()),
        ValueRange(), value));
  }
}

namespace {
struct PlaceLoopState : rnnexport::impl::PlaceLoopStateBase<PlaceLoopState> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    for (auto loop : collectOps<LoopLikeOpInterface>(getOperation()))
      placeState(rewriter, &loop.getLoopRegions().back()->front());
    // The rest are left from loops that have folded away.
    for (auto op : collectOps<MaterializeInDestinationOp>(getOperation()))
      if (op.getResult())
        forwardSource(rewriter, op);
    startFromDenseTensors(rewriter, getOperation());
  }
};
} // namespace
