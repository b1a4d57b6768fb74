// Canonicalization patterns.

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "rnnexport/Dialect/RNNExport/IR/Utils.h"

using namespace mlir;
using namespace mlir::rnnexport;

static bool isTrue(Value predicate) {
  return predicate && matchPattern(predicate, m_One());
}

static bool isFalse(Value predicate) {
  return predicate && matchPattern(predicate, m_Zero());
}

/// Replaces `op` with the ops of one of its regions. Its results become the
/// last operands of that region's terminator.
static void replaceWithRegion(PatternRewriter &rewriter, Operation *op,
                              Region &region, ValueRange arguments) {
  Operation *terminator = region.front().getTerminator();
  rewriter.inlineBlockBefore(&region.front(), op, arguments);
  rewriter.replaceOp(op,
                     terminator->getOperands().take_back(op->getNumResults()));
  rewriter.eraseOp(terminator);
}

//===----------------------------------------------------------------------===//
// Branches
//===----------------------------------------------------------------------===//

static LogicalResult inlineKnownBranch(CondOp op, PatternRewriter &rewriter) {
  bool holds = isTrue(op.getPredicate());
  if (!holds && !isFalse(op.getPredicate()))
    return failure();
  replaceWithRegion(rewriter, op,
                    holds ? op.getThenRegion() : op.getElseRegion(), {});
  return success();
}

/// Drops a result that is unused, or the same in both branches.
static LogicalResult dropBranchResult(CondOp op, PatternRewriter &rewriter) {
  Operation *thenYield = op.getThenRegion().front().getTerminator();
  Operation *elseYield = op.getElseRegion().front().getTerminator();
  for (auto [position, result] : llvm::enumerate(op.getResults())) {
    Value value = thenYield->getOperand(position);
    if (!result.use_empty() && value != elseYield->getOperand(position))
      continue;
    rewriter.replaceAllUsesWith(result, value);
    for (Operation *yield : {thenYield, elseYield})
      rewriter.modifyOpInPlace(
          yield, [yield, index = position] { yield->eraseOperand(index); });
    eraseResult(rewriter, op, position);
    return success();
  }
  return failure();
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

static LogicalResult skipFalseWhile(WhileOp op, PatternRewriter &rewriter) {
  if (!isFalse(op.getCondition().getPredicate()))
    return failure();
  // Inlining the test would lose the size check on what it changes.
  if (!llvm::equal(op.getCondition().getForwarded(),
                   op.getTest().getArguments()))
    return failure();
  replaceWithRegion(rewriter, op, op.getTest(), op.getInits());
  return success();
}

static LogicalResult skipEmptyLoop(LoopForOp op, PatternRewriter &rewriter) {
  if (getConstantIntValue(op.getTripCount()).value_or(1) > 0 &&
      !isFalse(op.getProceed()))
    return failure();
  for (auto [prefix, result] :
       llvm::zip_equal(op.getPrefixes(), op.getConcatenated()))
    if (!tensor::CastOp::areCastCompatible(prefix.getType(), result.getType()))
      return failure();
  SmallVector<Value> results(op.getInits());
  for (auto [prefix, result] :
       llvm::zip_equal(op.getPrefixes(), op.getConcatenated()))
    results.push_back(castChecked(rewriter, op.getLoc(), prefix,
                                  result.getType(), "a loop's result"));
  rewriter.replaceOp(op, results);
  return success();
}

static LogicalResult dropTrueProceed(LoopForOp op, PatternRewriter &rewriter) {
  ContinueOp next = op.getContinue();
  if (!isTrue(op.getProceed()) || !isTrue(next.getProceed()))
    return failure();
  rewriter.modifyOpInPlace(op, [&] { op.getProceedMutable().clear(); });
  rewriter.modifyOpInPlace(next, [&] { next.getProceedMutable().clear(); });
  return success();
}

static LogicalResult dropUnusedConcatenation(LoopForOp op,
                                             PatternRewriter &rewriter) {
  for (auto [position, result] : llvm::enumerate(op.getConcatenated())) {
    if (result.use_empty()) {
      eraseConcatenated(rewriter, op, position);
      return success();
    }
  }
  return failure();
}

static bool isInvariant(CarryingLoopOpInterface loop, unsigned position) {
  return llvm::all_of(loop->getRegions(), [&](Region &region) {
    Value outgoing = loop.getCarriedOutgoing(region)[position].get();
    return outgoing == loop.getCarriedArguments(region)[position] ||
           outgoing == loop.getCarriedInits()[position].get();
  });
}

/// Whether a carried value serves only to compute its own next value.
static bool isUnobserved(CarryingLoopOpInterface loop, unsigned position) {
  if (!loop->getResult(position).use_empty())
    return false;
  DenseSet<Operation *> dependents;
  for (Region &region : loop->getRegions()) {
    OpOperand *outgoing = &loop.getCarriedOutgoing(region)[position];
    SmallVector<Value> pending{loop.getCarriedArguments(region)[position]};
    // Nearest first: in a stack of layers, the next one observes the value.
    for (size_t next = 0; next < pending.size(); ++next) {
      for (OpOperand &use : pending[next].getUses()) {
        Operation *user = region.findAncestorOpInRegion(*use.getOwner());
        if (&use == outgoing || !dependents.insert(user).second)
          continue;
        if (!wouldOpBeTriviallyDead(user))
          return false;
        llvm::append_range(pending, user->getResults());
      }
    }
  }
  return true;
}

template <typename Loop>
static LogicalResult dropCarriedValue(Loop op, PatternRewriter &rewriter) {
  CarryingLoopOpInterface loop = op;
  for (unsigned position : llvm::seq(loop.getNumCarried())) {
    if (!isInvariant(loop, position) && !isUnobserved(loop, position))
      continue;
    Value init = op.getInits()[position];
    for (Region &region : loop->getRegions())
      rewriter.replaceAllUsesWith(loop.getCarriedArguments(region)[position],
                                  init);
    rewriter.replaceAllUsesWith(loop->getResult(position), init);
    eraseCarried(rewriter, loop, position);
    return success();
  }
  return failure();
}

//===----------------------------------------------------------------------===//
// Sizes
//===----------------------------------------------------------------------===//

static LogicalResult resolveCarriedSize(tensor::DimOp op,
                                        PatternRewriter &rewriter) {
  Value init = getSameSizedInit(op.getSource());
  if (!init)
    return failure();
  rewriter.modifyOpInPlace(op, [&] { op.getSourceMutable().assign(init); });
  return success();
}

static LogicalResult resolveRecurrentSize(tensor::DimOp op,
                                          PatternRewriter &rewriter) {
  auto producer = op.getSource().getDefiningOp<RecurrentOpInterface>();
  int64_t rank = producer ? op.getSource().getType().getRank() : 0;
  int64_t axis = op.getConstantIndex().value_or(-1);
  if (axis < 0 || axis >= rank - 1)
    return failure();
  bool isBatch = axis == rank - 2;
  rewriter.replaceOp(
      op, sizeOf(rewriter, op.getLoc(),
                 isBatch ? producer.getHidden() : producer.getInput(), 0));
  return success();
}

//===----------------------------------------------------------------------===//
// Assertions
//===----------------------------------------------------------------------===//

static bool isEquality(Operation *op) {
  auto compare = dyn_cast_if_present<arith::CmpIOp>(op);
  return compare && compare.getPredicate() == arith::CmpIPredicate::eq;
}

/// Upstream does not fold the size of a slice that drops an axis.
static Value resolveSliceSize(Value value) {
  auto dim = value.getDefiningOp<tensor::DimOp>();
  auto slice =
      dim ? dim.getSource().getDefiningOp<tensor::ExtractSliceOp>() : nullptr;
  if (!slice)
    return value;
  RankedTensorType type = slice.getType();
  int64_t axis = dim.getConstantIndex().value_or(-1);
  if (axis < 0 || axis >= type.getRank() || !type.isDynamicDim(axis))
    return value;
  return slice.getSizes()[type.getDynamicDimIndex(axis)];
}

/// Whether two values are computed alike, looking at most `depth` ops back.
static bool isSameValue(Value lhs, Value rhs, int depth = 3) {
  lhs = resolveSliceSize(lhs);
  rhs = resolveSliceSize(rhs);
  if (lhs == rhs)
    return true;
  Operation *left = lhs.getDefiningOp();
  Operation *right = rhs.getDefiningOp();
  if (depth == 0 || !left || !right || left->getName() != right->getName() ||
      left->getNumResults() != 1 || left->getNumRegions() != 0 ||
      !isMemoryEffectFree(left))
    return false;
  if (isEquality(left) && isEquality(right) &&
      isSameValue(left->getOperand(0), right->getOperand(1), depth - 1) &&
      isSameValue(left->getOperand(1), right->getOperand(0), depth - 1))
    return true;
  return OperationEquivalence::isEquivalentTo(
      left, right,
      [&](Value a, Value b) { return success(isSameValue(a, b, depth - 1)); },
      /*markEquivalent=*/nullptr, OperationEquivalence::IgnoreLocations);
}

static bool isAlwaysTrue(Value predicate) {
  Operation *op = predicate.getDefiningOp();
  return isTrue(predicate) ||
         (isEquality(op) && isSameValue(op->getOperand(0), op->getOperand(1)));
}

static bool comesBefore(Operation *earlier, Operation *op) {
  Operation *place = earlier->getBlock()->findAncestorOpInBlock(*op);
  return place && earlier->isBeforeInBlock(place);
}

static bool repeatsEarlierAssert(AssertOp op) {
  for (Operation *user : op.getPredicate().getUsers())
    if (auto other = dyn_cast<AssertOp>(user);
        other && other.getPredicate() == op.getPredicate() &&
        comesBefore(other, op))
      return true;
  // A search of all the code before would take the square of its length.
  constexpr int kMostOpsSearched = 256;
  for (Operation *scope = op;
       scope && !scope->hasTrait<OpTrait::IsIsolatedFromAbove>();
       scope = scope->getParentOp()) {
    Operation *at = scope->getPrevNode();
    for (int left = kMostOpsSearched; at && left > 0;
         --left, at = at->getPrevNode())
      if (auto earlier = dyn_cast<AssertOp>(at))
        if (isSameValue(earlier.getPredicate(), op.getPredicate()))
          return true;
  }
  return false;
}

static LogicalResult eraseSettledAssert(AssertOp op,
                                        PatternRewriter &rewriter) {
  if (!isAlwaysTrue(op.getPredicate()) && !repeatsEarlierAssert(op))
    return failure();
  rewriter.eraseOp(op);
  return success();
}

// Once their sizes are static, upstream's verifiers refuse an empty slice at
// the end of an axis, and a loop nest with no points. So these must go first.

static LogicalResult skipEmptyExtraction(tensor::ExtractSliceOp op,
                                         PatternRewriter &rewriter) {
  if (llvm::none_of(op.getMixedSizes(), isZeroInteger))
    return failure();
  rewriter.replaceOpWithNewOp<tensor::EmptyOp>(op, op.getType(), op.getSizes());
  return success();
}

namespace {
struct SkipEmptyUpdate
    : OpInterfaceRewritePattern<DestinationStyleOpInterface> {
  using OpInterfaceRewritePattern::OpInterfaceRewritePattern;

  LogicalResult matchAndRewrite(DestinationStyleOpInterface op,
                                PatternRewriter &rewriter) const override {
    auto isEmpty = [](Type type) {
      auto tensor = dyn_cast<RankedTensorType>(type);
      return tensor && llvm::is_contained(tensor.getShape(), 0);
    };
    auto slice = dyn_cast<tensor::InsertSliceOp>(*op);
    bool writesNothing =
        slice ? llvm::any_of(slice.getMixedSizes(), isZeroInteger)
              : llvm::all_of(op->getResultTypes(), isEmpty);
    if (!writesNothing || op->getNumResults() == 0 ||
        op->getResultTypes() != op.getDpsInits().getTypes() ||
        !isMemoryEffectFree(op))
      return failure();
    rewriter.replaceOp(op, op.getDpsInits());
    return success();
  }
};
} // namespace

void RNNExportDialect::getCanonicalizationPatterns(
    RewritePatternSet &results) const {
  results.add(inlineKnownBranch);
  results.add(dropBranchResult);
  results.add(skipFalseWhile);
  results.add(skipEmptyLoop);
  results.add(dropTrueProceed);
  results.add(dropUnusedConcatenation);
  results.add(dropCarriedValue<WhileOp>);
  results.add(dropCarriedValue<LoopForOp>);
  results.add(resolveCarriedSize);
  results.add(resolveRecurrentSize);
  results.add(eraseSettledAssert);
  results.add(skipEmptyExtraction);
  results.add<SkipEmptyUpdate>(getContext());
}
