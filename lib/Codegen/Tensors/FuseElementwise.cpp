// Upstream fusion recomputes a producer that has several users. The gates of a
// cell are such a graph, so here the fused op also yields the producer's value.

#include "../Support.h"
#include "rnnexport/Codegen/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_FUSEELEMENTWISE
#include "rnnexport/Codegen/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;
using linalg::GenericOp;

/// Past this many operands, a loop runs out of registers for its addresses.
static constexpr unsigned kMaxOperands = 24;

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
  return llvm::all_of(op.getIndexingMapsArray(), keepsOrder) &&
         llvm::all_of(op.getBody()->without_terminator(), [](Operation &inner) {
           return isa<linalg::IndexOp, arith::IndexCastOp, arith::ConstantOp>(
               inner);
         });
}

/// Whether `consumer` can compute the producer's elements, each once, in time
/// for all other users.
static bool canTakeOver(GenericOp consumer, OpOperand &operand,
                        GenericOp producer) {
  if (producer->getBlock() != consumer->getBlock() ||
      !consumer.getMatchingIndexingMap(&operand).isPermutation() ||
      producer->getNumOperands() + consumer->getNumOperands() > kMaxOperands)
    return false;
  return llvm::all_of(producer->getUses(), [&](OpOperand &use) {
    if (&use == &operand)
      return true;
    Operation *user =
        consumer->getBlock()->findAncestorOpInBlock(*use.getOwner());
    return consumer.getNumReductionLoops() == 0 &&
           consumer->isBeforeInBlock(user);
  });
}

/// Gives each op an output of its own. One that is also an input would count as
/// a use, and would tie the result's buffer to the input's.
static void detachUnreadOutputs(RewriterBase &rewriter, GenericOp op) {
  rewriter.setInsertionPoint(op);
  for (OpOperand &init : op.getDpsInitsMutable()) {
    Value tensor = init.get();
    if (op.payloadUsesValueFromOperand(&init) ||
        tensor.getDefiningOp<tensor::EmptyOp>())
      continue;
    init.set(tensor::EmptyOp::create(
        rewriter, op.getLoc(), tensor.getType(),
        tensor::createDynamicDimValues(rewriter, op.getLoc(), tensor)));
  }
}

/// Merges producers of one op that it reads more than once, such as both the
/// results of an earlier fusion, by merging those reads first.
static GenericOp dropRedundantOperands(RewriterBase &rewriter, GenericOp op) {
  rewriter.setInsertionPoint(op);
  return linalg::deduplicateOperandsAndRemoveDeadResults(rewriter, op,
                                                         /*removeOutputs=*/true)
      .value_or(op);
}

/// Fuses one producer into `consumer`. Returns the new op, or null.
static GenericOp fuseOneProducer(RewriterBase &rewriter, GenericOp consumer) {
  for (OpOperand *operand : consumer.getDpsInputOperands()) {
    auto producer = operand->get().getDefiningOp<GenericOp>();
    if (!producer || !linalg::areElementwiseOpsFusable(operand))
      continue;
    bool recompute = isFree(producer);
    if (!recompute && !canTakeOver(consumer, *operand, producer))
      continue;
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
    for (auto [original, replacement] : fusion->replacements)
      rewriter.replaceAllUsesWith(original, replacement);
    rewriter.eraseOp(consumer);
    rewriter.eraseOp(producer);
    return cast<GenericOp>(fusion->fusedOp);
  }
  return nullptr;
}

namespace {
struct FuseElementwise : rnnexport::impl::FuseElementwiseBase<FuseElementwise> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    for (GenericOp op : collectOps<GenericOp>(getOperation()))
      if (op.hasPureTensorSemantics())
        detachUnreadOutputs(rewriter, op);
    RewritePatternSet patterns(&getContext());
    populateShapeCleanupPatterns(patterns);
    FrozenRewritePatternSet cleanup(std::move(patterns));
    (void)applyPatternsGreedily(getOperation(), cleanup);

    // In program order, an op is erased only by its own turn or a later one.
    for (GenericOp op : collectOps<GenericOp>(getOperation()))
      while (op && op.hasPureTensorSemantics())
        op = fuseOneProducer(rewriter, dropRedundantOperands(rewriter, op));
    (void)applyPatternsGreedily(getOperation(), cleanup);
  }
};
} // namespace
