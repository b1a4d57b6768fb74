// Upstream fusion recomputes a producer that has several users. The gates of a
// cell are such a graph, so here the fused op also yields the producer's value.

#include "Analysis/Contraction.h"
#include "Analysis/LoopNest.h"
#include "Dialect/Abi/IR/Abi.h"
#include "Support/Remarks.h"
#include "Support/ShapeCleanup.h"
#include "Support/Simplify.h"
#include "Support/Walks.h"
#include "Transforms/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/CSE.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_FUSEELEMENTWISE
#include "Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;
using linalg::GenericOp;

/// Past this many inputs, a loop runs out of registers for its addresses.
static constexpr unsigned kMaxInputs = 24;

static bool counts(Operation &op) {
  return isa<linalg::IndexOp, arith::IndexCastOp, arith::ConstantOp>(op);
}

/// Whether each element is a little arithmetic on its own coordinates.
static bool computesPositions(GenericOp op) {
  constexpr unsigned kMostOps = 32;
  return op.getNumResults() == 1 &&
         op.getIndexingMapsArray().back().isIdentity() &&
         op.getRegionOutputArgs().front().use_empty() &&
         llvm::none_of(op.getInputs().getTypes(), llvm::IsaPred<ShapedType>) &&
         llvm::hasNItemsOrLess(*op.getBody(), kMostOps) &&
         llvm::all_of(op.getBody()->without_terminator(), [](Operation &inner) {
           return counts(inner) || isa<arith::AddIOp, arith::SubIOp,
                                       arith::MulIOp, arith::MinSIOp>(inner);
         });
}

/// Whether the op only repeats or counts, and so costs nothing to recompute.
static bool isFree(GenericOp op) {
  auto keepsOrder = [](AffineMap map) {
    return map.isProjectedPermutation(/*allowZeroInResults=*/true) &&
           llvm::is_sorted(llvm::map_to_vector(
               llvm::make_filter_range(map.getResults(),
                                       llvm::IsaPred<AffineDimExpr>),
               [](AffineExpr e) {
                 return cast<AffineDimExpr>(e).getPosition();
               }));
  };
  return computesPositions(op) ||
         (llvm::all_of(op.getIndexingMapsArray(), keepsOrder) &&
          llvm::all_of(op.getBody()->without_terminator(), counts));
}

/// A scatter then needs no table of its positions.
static void computeInsteadOfExtract(RewriterBase &rewriter,
                                    tensor::ExtractOp op) {
  auto producer = op.getTensor().getDefiningOp<GenericOp>();
  if (!producer || !computesPositions(producer))
    return;
  rewriter.setInsertionPoint(op);
  Block *body = producer.getBody();
  IRMapping mapping;
  mapping.map(body->getArguments(), producer.getInputs());
  for (Operation &inner : body->without_terminator())
    if (auto index = dyn_cast<linalg::IndexOp>(inner))
      mapping.map(index.getResult(), op.getIndices()[index.getDim()]);
    else
      rewriter.clone(inner, mapping);
  rewriter.replaceOp(
      op, mapping.lookupOrDefault(body->getTerminator()->getOperand(0)));
}

/// Whether the op widens constant weights, which belongs in the registers of
/// each op that reads them.
static bool widensWeights(GenericOp op) {
  auto bitsOf = [](Value value) {
    Type element = getElementTypeOrSelf(value);
    return element.isIndex() ? 64 : element.getIntOrFloatBitWidth();
  };
  return llvm::all_of(
             op.getInputs(),
             [](Value input) { return matchPattern(input, m_Constant()); }) &&
         llvm::any_of(op.getInputs(), [&](Value input) {
           return bitsOf(input) < bitsOf(op.getResult(0));
         });
}

/// Empty if `consumer` can compute the producer's elements, each once, in time
/// for all other users.
static StringRef whyNoTakeOver(GenericOp consumer, OpOperand &operand,
                               GenericOp producer) {
  AffineMap map = consumer.getMatchingIndexingMap(&operand);
  if (producer->getBlock() != consumer->getBlock())
    return "a loop or a branch lies between them";
  // A pool may skip elements, which the producer's other users would miss.
  if (!map.isPermutation() &&
      !(producer->hasOneUse() && consumer.getNumReductionLoops() != 0 &&
        !isProduct(consumer) && readsOnce(consumer, map)))
    return "each element is read more than once";
  llvm::SmallDenseSet<Value> inputs(llvm::from_range, producer.getInputs());
  inputs.insert_range(consumer.getInputs());
  if (inputs.size() > kMaxInputs)
    return "one loop would have too many inputs";
  bool isInTime = llvm::all_of(producer->getUses(), [&](OpOperand &use) {
    if (use.getOwner() == consumer)
      return consumer.isDpsInput(&use) &&
             consumer.getMatchingIndexingMap(&use) == map;
    Operation *user =
        consumer->getBlock()->findAncestorOpInBlock(*use.getOwner());
    return consumer.getNumReductionLoops() == 0 &&
           consumer->isBeforeInBlock(user);
  });
  return isInTime ? ""
                  : "the value is also needed earlier, or in another order";
}

/// For the operands that are left once fusion has ended.
static void remarkUnfused(GenericOp consumer) {
  for (OpOperand *operand : consumer.getDpsInputOperands()) {
    auto producer = operand->get().getDefiningOp<GenericOp>();
    if (!producer)
      continue;
    StringRef reason = producer.getNumReductionLoops() != 0
                           ? "it is a sum or another reduction"
                           : whyNoTakeOver(consumer, *operand, producer);
    remarkDeclined(Choice::Fuse, producer.getLoc(),
                   "the op is not fused with the next",
                   reason.empty() ? "their loops do not match" : reason);
  }
}

/// Drops the operands and the arithmetic that fusion repeated or left unused.
static GenericOp simplify(RewriterBase &rewriter, GenericOp op) {
  rewriter.setInsertionPoint(op);
  op = linalg::deduplicateOperandsAndRemoveDeadResults(rewriter, op,
                                                       /*removeOutputs=*/true)
           .value_or(op);
  // Fusion renumbers loops with maps that mostly just pick an operand.
  for (auto apply : collectOps<affine::AffineApplyOp>(op))
    if (auto picked = dyn_cast<AffineDimExpr>(apply.getMap().getResult(0)))
      rewriter.replaceOp(apply, apply.getOperand(picked.getPosition()));
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, op);
  return op;
}

/// Fuses one producer into `consumer`. Returns the new op, or null.
static GenericOp fuseOneProducer(RewriterBase &rewriter, GenericOp consumer) {
  for (OpOperand *operand : consumer.getDpsInputOperands()) {
    auto producer = operand->get().getDefiningOp<GenericOp>();
    if (!producer || !linalg::areElementwiseOpsFusable(operand))
      continue;
    bool recompute = isFree(producer) || widensWeights(producer);
    if (!recompute && !whyNoTakeOver(consumer, *operand, producer).empty())
      continue;
    // Fusion takes one operand at a time, so each but the last gets a copy of
    // the producer. `simplify` merges the copies again.
    recompute |= llvm::count(producer->getUsers(), consumer) > 1;
    rewriter.setInsertionPoint(consumer);
    if (recompute && !producer->hasOneUse()) {
      unsigned result = cast<OpResult>(operand->get()).getResultNumber();
      producer = cast<GenericOp>(rewriter.clone(*producer));
      operand->set(producer.getResult(result));
    }
    std::optional<linalg::ElementwiseOpFusionResult> fusion =
        linalg::fuseElementwiseOps(rewriter, operand);
    if (!fusion)
      continue;
    remarkTaken(Choice::Fuse, producer.getLoc(),
                "the op is fused with the next");
    for (auto [original, replacement] : fusion->replacements)
      rewriter.replaceAllUsesWith(original, replacement);
    rewriter.eraseOp(consumer);
    rewriter.eraseOp(producer);
    return cast<GenericOp>(fusion->fusedOp);
  }
  return nullptr;
}

/// A copy that only moves axes of size 1 leaves every element where it is.
static void viewInsteadOfCopy(RewriterBase &rewriter, GenericOp op) {
  if (!op.hasPureTensorSemantics() || !op.isSingleInputOutput() ||
      op.getBody()->getTerminator()->getOperand(0) !=
          op.getBody()->getArgument(0))
    return;
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  SmallVector<int64_t> sizes = op.getStaticLoopRanges();
  if (!maps[0].isPermutation() || !maps[1].isPermutation())
    return;
  // Each long axis takes the unit axes after it, and the first one the rest.
  auto groupsOf = [&](AffineMap map, SmallVector<unsigned> &loops) {
    SmallVector<ReassociationIndices> groups(1);
    for (unsigned axis : llvm::seq(map.getNumResults())) {
      if (sizes[map.getDimPosition(axis)] != 1) {
        groups.resize(loops.size() + 1);
        loops.push_back(map.getDimPosition(axis));
      }
      groups.back().push_back(axis);
    }
    return groups;
  };
  SmallVector<unsigned> read, written;
  auto joined = groupsOf(maps[0], read), split = groupsOf(maps[1], written);
  if (read != written || read.empty() || read.size() == sizes.size())
    return;
  rewriter.setInsertionPoint(op);
  auto type = cast<RankedTensorType>(op.getResult(0).getType());
  Value flat = rewriter.createOrFold<tensor::CastOp>(
      op.getLoc(), tensor::CollapseShapeOp::inferCollapsedType(type, split),
      tensor::CollapseShapeOp::create(rewriter, op.getLoc(), op.getInputs()[0],
                                      joined));
  rewriter.replaceOpWithNewOp<tensor::ExpandShapeOp>(
      op, type, flat, split,
      tensor::getMixedSizes(rewriter, op.getLoc(), op.getOutputs()[0]));
}

/// A sequence of one step is that step, and needs no buffer of its own.
static void viewInsteadOfInsert(RewriterBase &rewriter,
                                tensor::InsertSliceOp op) {
  RankedTensorType part = op.getSourceType(), whole = op.getType();
  auto groups = getReassociationIndicesForReshape(part, whole);
  if (groups && part.hasStaticShape() && whole.hasStaticShape() &&
      part.getNumElements() == whole.getNumElements()) {
    rewriter.setInsertionPoint(op);
    rewriter.replaceOpWithNewOp<tensor::ExpandShapeOp>(op, whole,
                                                       op.getSource(), *groups);
  }
}

namespace {
/// Upstream drops an initial value that the body does not read, as once
/// `min(total, false)` has folded. But it is the result if an axis is empty.
struct KeepInitialValue : OpRewritePattern<GenericOp> {
  explicit KeepInitialValue(MLIRContext *context)
      : OpRewritePattern(context, /*benefit=*/2) {}

  LogicalResult matchAndRewrite(GenericOp op,
                                PatternRewriter &rewriter) const override {
    SmallVector<unsigned> reduced;
    op.getReductionDims(reduced);
    SmallVector<int64_t> ranges = op.getStaticLoopRanges();
    llvm::erase_if(reduced, [&](unsigned loop) { return ranges[loop] > 0; });
    MutableOperandRange inits = op.getDpsInitsMutable();
    OpOperand *init = llvm::find_if(inits, [&](OpOperand &each) {
      return !op.payloadUsesValueFromOperand(&each) &&
             !each.get().getDefiningOp<tensor::EmptyOp>();
    });
    if (reduced.empty() || init == inits.end())
      return failure();

    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    SmallVector<Range> loops =
        cast<linalg::LinalgOp>(*op).createLoopRanges(b, b.getLoc());
    Value zero = arith::ConstantIndexOp::create(b, 0);
    OpOperand *next = op.getMatchingYieldValue(init);
    Value kept = next->get();
    for (unsigned loop : reduced) {
      b.setInsertionPoint(op);
      Value isEmpty = arith::CmpIOp::create(
          b, arith::CmpIPredicate::eq,
          getValueOrCreateConstantIndexOp(b, b.getLoc(), loops[loop].size),
          zero);
      b.setInsertionPoint(next->getOwner());
      kept = arith::SelectOp::create(b, isEmpty,
                                     op.getMatchingBlockArgument(init), kept);
    }
    rewriter.modifyOpInPlace(op, [&] { next->set(kept); });
    return success();
  }
};

/// Upstream replaces an unread output with an empty tensor, makes a constant
/// size of that static behind a cast, and starts again, since a cast is not
/// empty.
struct FoldCastOfOutput : OpRewritePattern<GenericOp> {
  explicit FoldCastOfOutput(MLIRContext *context)
      : OpRewritePattern(context, /*benefit=*/2) {}

  LogicalResult matchAndRewrite(GenericOp op,
                                PatternRewriter &rewriter) const override {
    for (auto [output, result] :
         llvm::zip(op.getOutputsMutable(), op.getResults())) {
      auto cast = output.get().getDefiningOp<tensor::CastOp>();
      if (!cast || !cast.getSource().getDefiningOp<tensor::EmptyOp>() ||
          !tensor::canFoldIntoConsumerOp(cast))
        continue;
      rewriter.startOpModification(op);
      output.set(cast.getSource());
      result.setType(cast.getSource().getType());
      rewriter.finalizeOpModification(op);
      rewriter.setInsertionPointAfter(op);
      auto back =
          tensor::CastOp::create(rewriter, op.getLoc(), cast.getType(), result);
      rewriter.replaceAllUsesExcept(result, back, back);
      return success();
    }
    return failure();
  }
};

struct FuseElementwise : rnnexport::impl::FuseElementwiseBase<FuseElementwise> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    for (auto op : collectOps<linalg::TransposeOp>(getOperation())) {
      rewriter.setInsertionPoint(op);
      (void)linalg::generalizeNamedOp(rewriter, op);
    }
    // With their own fusion declined, these inline fills and splats, and give
    // each op an output that is not also an input.
    RewritePatternSet patterns(&getContext());
    linalg::populateElementwiseOpsFusionPatterns(
        patterns, [](OpOperand *) { return false; });
    patterns.add<FoldCastOfOutput, KeepInitialValue>(&getContext());
    populateShapeCleanupPatterns(patterns);
    FrozenRewritePatternSet cleanup(std::move(patterns));
    simplifyGreedily(getOperation(), cleanup);

    // In program order, an op is erased only by its own turn or a later one.
    for (GenericOp op : collectOps<GenericOp>(getOperation()))
      while (op && op.hasPureTensorSemantics())
        op = fuseOneProducer(rewriter, simplify(rewriter, op));
    for (GenericOp op : collectOps<GenericOp>(getOperation()))
      viewInsteadOfCopy(rewriter, op);
    for (auto op : collectOps<tensor::ExtractOp>(getOperation()))
      computeInsteadOfExtract(rewriter, op);
    if (rnnabi::TargetAttr target = rnnabi::targetOf(getOperation());
        target && target.getScarceMemory())
      for (auto op : collectOps<tensor::InsertSliceOp>(getOperation()))
        viewInsteadOfInsert(rewriter, op);
    simplifyGreedily(getOperation(), cleanup);
    if (getContext().getRemarkEngine())
      getOperation().walk(remarkUnfused);
  }
};
} // namespace
