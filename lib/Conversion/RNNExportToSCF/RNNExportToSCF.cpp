// Lowers the control-flow ops to scf and cf.

#include "Invariants.h"
#include "Loops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Dialect/RNNExport/IR/Utils.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_CONVERTRNNEXPORTTOSCF
#include "rnnexport/Conversion/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

//===----------------------------------------------------------------------===//
// Carried tensors that keep their size
//===----------------------------------------------------------------------===//

static void readSizesFrom(RewriterBase &rewriter, Value carried, Value init) {
  rewriter.replaceUsesWithIf(carried, init, [](OpOperand &use) {
    return isa<tensor::DimOp>(use.getOwner());
  });
}

static void assertSameSizes(OpBuilder &builder, Location loc,
                            Invariants &invariants, Value next, Value init) {
  auto type = cast<RankedTensorType>(init.getType());
  for (int64_t axis : llvm::seq(type.getRank())) {
    if (!type.isDynamicDim(axis))
      continue;
    Value actual = invariants.getSize(next, axis);
    if (!actual)
      actual = sizeOf(builder, loc, next, axis);
    assertSize(builder, loc, actual, invariants.getSize(init, axis),
               "size of a loop's carried value along axis " + Twine(axis));
  }
}

static bool runsOnce(CarryingLoopOpInterface loop) {
  auto counted = dyn_cast<LoopForOp>(*loop);
  return counted && isOneInteger(counted.getTripCount());
}

/// Ties each such tensor to one buffer for the whole loop.
static void reuseStorage(RewriterBase &rewriter, CarryingLoopOpInterface loop) {
  Invariants invariants(rewriter, loop);
  for (unsigned position : llvm::seq(loop.getNumCarried())) {
    Value init = loop.getCarriedInits()[position].get();
    if (!isa<RankedTensorType>(init.getType()) || loop.mayResize(position))
      continue;
    for (Region &region : loop->getRegions()) {
      Value argument = loop.getCarriedArguments(region)[position];
      Value next = loop.getCarriedOutgoing(region)[position].get();
      if (next == argument)
        continue;
      rewriter.setInsertionPoint(region.front().getTerminator());
      assertSameSizes(rewriter, loop.getLoc(), invariants, next, init);
      // Such a loop folds away, and the write would land in its initial value.
      if (runsOnce(loop))
        continue;
      auto write = bufferization::MaterializeInDestinationOp::create(
          rewriter, loop.getLoc(), next, argument);
      setOutgoing(rewriter, loop, region, position, write.getResult());
    }
  }
  for (Region &region : loop->getRegions())
    for (Value argument : loop.getCarriedArguments(region))
      if (Value init = getSameSizedInit(argument))
        readSizesFrom(rewriter, argument, init);
  for (Value result : loop->getResults())
    if (Value init = getSameSizedInit(result))
      readSizesFrom(rewriter, result, init);
}

/// Checks ahead of the loop what every trip would check alike. A loop that
/// cannot fail can be shared among threads.
static void hoistAssertions(RewriterBase &rewriter, LoopForOp loop) {
  Invariants invariants(rewriter, loop);
  for (Operation &op : llvm::make_early_inc_range(loop.getBody().front())) {
    if (!isa<AssertOp, cf::AssertOp>(op))
      continue;
    auto operands = llvm::map_to_vector(op.getOperands(), [&](Value operand) {
      return invariants.getValue(operand);
    });
    if (llvm::is_contained(operands, nullptr))
      continue;
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    b.setInsertionPoint(loop);
    Value makesNoTrip = b.createOrFold<arith::CmpIOp>(
        arith::CmpIPredicate::sle, loop.getTripCount(),
        arith::ConstantIndexOp::create(b, 0));
    operands.front() = b.createOrFold<arith::OrIOp>(
        toScalar(b, op.getLoc(), operands.front()), makesNoTrip);
    rewriter.moveOpBefore(&op, loop);
    rewriter.modifyOpInPlace(&op, [&] { op.setOperands(operands); });
  }
}

//===----------------------------------------------------------------------===//
// One-to-one lowerings
//===----------------------------------------------------------------------===//

/// Moves a region's block, which from now on yields its terminator's operands.
static void moveRegion(RewriterBase &rewriter, Region &from, Region &to) {
  if (!to.empty())
    rewriter.eraseBlock(&to.front());
  rewriter.inlineRegionBefore(from, to, to.end());
  Operation *terminator = to.front().getTerminator();
  rewriter.setInsertionPoint(terminator);
  Location loc = terminator->getLoc();
  if (auto condition = dyn_cast<ConditionOp>(terminator))
    scf::ConditionOp::create(rewriter, loc,
                             toScalar(rewriter, loc, condition.getPredicate()),
                             condition.getForwarded());
  else
    scf::YieldOp::create(rewriter, loc, terminator->getOperands());
  rewriter.eraseOp(terminator);
}

static void replaceWithWhile(RewriterBase &rewriter, WhileOp op) {
  auto loop = scf::WhileOp::create(rewriter, op.getLoc(), op.getResultTypes(),
                                   op.getInits());
  moveRegion(rewriter, op.getTest(), loop.getBefore());
  moveRegion(rewriter, op.getBody(), loop.getAfter());
  rewriter.replaceOp(op, loop);
}

static void replaceWithFor(RewriterBase &rewriter, LoopForOp op) {
  Value zero = arith::ConstantIndexOp::create(rewriter, op.getLoc(), 0);
  Value one = arith::ConstantIndexOp::create(rewriter, op.getLoc(), 1);
  auto loop = scf::ForOp::create(rewriter, op.getLoc(), zero, op.getTripCount(),
                                 one, op.getInits());
  moveRegion(rewriter, op.getBody(), loop.getRegion());
  rewriter.replaceOp(op, loop);
}

/// The new loop also carries the iteration number, first, and the predicate.
static void replaceWithCountingWhile(RewriterBase &rewriter, LoopForOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  auto holds = [&](Value predicate) -> Value {
    return predicate ? toScalar(b, b.getLoc(), predicate)
                     : arith::ConstantIntOp::create(b, 1, 1);
  };
  SmallVector<Value> inits{arith::ConstantIndexOp::create(b, 0),
                           holds(op.getProceed())};
  llvm::append_range(inits, op.getInits());
  TypeRange types{ValueRange(inits)};
  auto loop = scf::WhileOp::create(b, types, inits);

  SmallVector<Location> locations(inits.size(), b.getLoc());
  ValueRange tested =
      b.createBlock(&loop.getBefore(), {}, types, locations)->getArguments();
  Value inRange = arith::CmpIOp::create(b, arith::CmpIPredicate::slt, tested[0],
                                        op.getTripCount());
  scf::ConditionOp::create(b, arith::AndIOp::create(b, inRange, tested[1]),
                           tested);

  ContinueOp next = op.getContinue();
  b.setInsertionPoint(next);
  Value one = arith::ConstantIndexOp::create(b, 1);
  SmallVector<Value> yielded{arith::AddIOp::create(b, op.getIteration(), one),
                             holds(next.getProceed())};
  llvm::append_range(yielded, next.getCarried());
  rewriter.modifyOpInPlace(next, [&] {
    next.getProceedMutable().clear();
    next.getCarriedMutable().assign(yielded);
  });
  op.getBody().insertArgument(1, b.getI1Type(), b.getLoc());
  moveRegion(rewriter, op.getBody(), loop.getAfter());
  rewriter.replaceOp(op, loop.getResults().drop_front(2));
}

/// Upstream gives a value of `scf.for` the static sizes of its initial value,
/// whatever the body yields.
static bool resizesTensor(CarryingLoopOpInterface loop) {
  return llvm::any_of(llvm::seq(loop.getNumCarried()), [&](unsigned position) {
    return loop.mayResize(position) &&
           isa<RankedTensorType>(loop->getResult(position).getType());
  });
}

static LogicalResult lowerLoop(RewriterBase &rewriter,
                               CarryingLoopOpInterface loop) {
  loop = growGeometrically(rewriter, loop);
  reuseStorage(rewriter, loop);
  auto counted = dyn_cast<LoopForOp>(*loop);
  if (counted && !counted.getProceed())
    hoistAssertions(rewriter, counted);
  rewriter.setInsertionPoint(loop);
  if (!counted)
    replaceWithWhile(rewriter, cast<WhileOp>(*loop));
  else if (counted.getProceed() || resizesTensor(loop))
    replaceWithCountingWhile(rewriter, counted);
  else
    replaceWithFor(rewriter, counted);
  return success();
}

static LogicalResult lowerWhile(WhileOp op, PatternRewriter &rewriter) {
  return lowerLoop(rewriter, recognizeCountedLoop(rewriter, op));
}

static LogicalResult lowerLoopFor(LoopForOp op, PatternRewriter &rewriter) {
  return lowerLoop(rewriter, carryConcatenations(rewriter, op));
}

static LogicalResult lowerCond(CondOp op, PatternRewriter &rewriter) {
  auto branch =
      scf::IfOp::create(rewriter, op.getLoc(), op.getResultTypes(),
                        toScalar(rewriter, op.getLoc(), op.getPredicate()),
                        /*addThenBlock=*/false, /*addElseBlock=*/false);
  moveRegion(rewriter, op.getThenRegion(), branch.getThenRegion());
  moveRegion(rewriter, op.getElseRegion(), branch.getElseRegion());
  rewriter.replaceOp(op, branch);
  return success();
}

static LogicalResult scalarizeAssert(AssertOp op, PatternRewriter &rewriter) {
  if (op.getPredicate().getType().isInteger(1))
    return failure();
  Value holds = toScalar(rewriter, op.getLoc(), op.getPredicate());
  rewriter.modifyOpInPlace(op, [&] { op.getPredicateMutable().assign(holds); });
  return success();
}

/// A value that is not a constant shows as "?" in the message.
static LogicalResult lowerAssert(AssertOp op, PatternRewriter &rewriter) {
  SmallVector<std::string> parts = op.getMessageParts();
  std::string message = parts.front();
  for (auto [value, part] :
       llvm::zip_equal(op.getValues(), llvm::drop_begin(parts))) {
    std::optional<int64_t> known = getConstantIntValue(value);
    message += (known ? std::to_string(*known) : "?") + part;
  }
  rewriter.replaceOpWithNewOp<cf::AssertOp>(
      op, toScalar(rewriter, op.getLoc(), op.getPredicate()), message);
  return success();
}

void rnnexport::populateRNNExportToSCFPatterns(RewritePatternSet &patterns,
                                               bool keepAsserts) {
  patterns.add(lowerWhile);
  patterns.add(lowerLoopFor);
  patterns.add(lowerCond);
  patterns.add(keepAsserts ? scalarizeAssert : lowerAssert);
}

namespace {
struct ConvertRNNExportToSCFPass
    : rnnexport::impl::ConvertRNNExportToSCFBase<ConvertRNNExportToSCFPass> {
  using ConvertRNNExportToSCFBase::ConvertRNNExportToSCFBase;

  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    populateRNNExportToSCFPatterns(patterns, keepAsserts);
    GreedyRewriteConfig config;
    config.setUseTopDownTraversal();
    if (failed(
            applyPatternsGreedily(getOperation(), std::move(patterns), config)))
      signalPassFailure();
  }
};
} // namespace
