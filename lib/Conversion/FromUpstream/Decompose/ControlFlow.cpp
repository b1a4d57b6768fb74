// Parallel loops become plain ones: the back ends find their own parallelism.

#include "Decompositions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::upstream;

SmallVector<Value> upstream::copyBlock(OpBuilder &builder, Block &block,
                                       ValueRange arguments,
                                       ValueRange position) {
  IRMapping mapping;
  mapping.map(block.getArguments(), arguments);
  for (Operation &op : block.without_terminator()) {
    if (auto index = dyn_cast<linalg::IndexOp>(op); index && !position.empty())
      mapping.map(index.getResult(), position[index.getDim()]);
    else
      builder.clone(op, mapping);
  }
  return llvm::map_to_vector(block.back().getOperands(), [&](Value value) {
    return mapping.lookupOrDefault(value);
  });
}

static Value counterAsIndex(ImplicitLocOpBuilder &b, Value value,
                            bool isUnsigned) {
  if (value.getType().isIndex())
    return value;
  return isUnsigned
             ? b.createOrFold<arith::IndexCastUIOp>(b.getIndexType(), value)
             : b.createOrFold<arith::IndexCastOp>(b.getIndexType(), value);
}

static Value countTrips(ImplicitLocOpBuilder &b, scf::ForOp loop) {
  bool isUnsigned = loop.getUnsignedCmp();
  Value lower = counterAsIndex(b, loop.getLowerBound(), isUnsigned),
        upper = counterAsIndex(b, loop.getUpperBound(), isUnsigned),
        step = counterAsIndex(b, loop.getStep(), isUnsigned);
  if (!isUnsigned && isZeroInteger(lower) && isOneInteger(step))
    return upper;
  Value end = isUnsigned ? b.createOrFold<arith::MaxUIOp>(upper, lower)
                         : b.createOrFold<arith::MaxSIOp>(upper, lower);
  return b.createOrFold<arith::CeilDivUIOp>(
      b.createOrFold<arith::SubIOp>(end, lower), step);
}

static Value counterOnTrip(ImplicitLocOpBuilder &b, scf::ForOp loop,
                           Value trip) {
  if (Type type = loop.getStep().getType(); !type.isIndex())
    trip = arith::IndexCastOp::create(b, type, trip);
  return b.createOrFold<arith::AddIOp>(
      b.createOrFold<arith::MulIOp>(trip, loop.getStep()),
      loop.getLowerBound());
}

/// Later passes read bounds as signed, and a narrow counter could wrap around
/// on its last step.
static bool countFromZero(RewriterBase &rewriter, scf::ForOp loop) {
  Type type = loop.getStep().getType();
  if (!loop.getUnsignedCmp() &&
      (type.isIndex() || type.getIntOrFloatBitWidth() >= 32))
    return false;
  ImplicitLocOpBuilder b(loop.getLoc(), rewriter);
  Value trips = countTrips(b, loop);
  Value zero = arith::ConstantIndexOp::create(b, 0),
        one = arith::ConstantIndexOp::create(b, 1);
  Value trip = loop.getInductionVar();
  auto uses = llvm::to_vector(llvm::make_pointer_range(trip.getUses()));
  trip.setType(b.getIndexType());
  b.setInsertionPointToStart(loop.getBody());
  Value counter = counterOnTrip(b, loop, trip);
  for (OpOperand *use : uses)
    use->set(counter);
  loop.setLowerBound(zero);
  loop.setUpperBound(trips);
  loop.setStep(one);
  loop.setUnsignedCmp(false);
  return true;
}

/// Moves the body of a parallel loop into nested ones. `finish` gives what they
/// carry on, from the old terminator.
static void
runInOrder(RewriterBase &rewriter, Operation *op, ValueRange lower,
           ValueRange upper, ValueRange steps, ValueRange inits,
           function_ref<scf::ValueVector(OpBuilder &, ValueRange)> finish) {
  Block &body = op->getRegion(0).front();
  Operation *terminator = &body.back();
  scf::LoopNest nest = scf::buildLoopNest(
      rewriter, op->getLoc(), lower, upper, steps, inits,
      [&](OpBuilder &b, Location, ValueRange position, ValueRange carried) {
        for (auto [argument, value] :
             llvm::zip(body.getArguments(),
                       llvm::to_vector(llvm::concat<Value>(position, carried))))
          argument.replaceAllUsesWith(value);
        b.getInsertionBlock()->getOperations().splice(
            b.getInsertionPoint(), body.getOperations(), body.begin(),
            terminator->getIterator());
        return finish(b, carried);
      });
  rewriter.replaceOp(op, nest.results);
}

static bool decomposeForall(RewriterBase &rewriter, scf::ForallOp op) {
  scf::InParallelOp terminator = op.getTerminator();
  if (!llvm::all_of(terminator.getYieldingOps(),
                    llvm::IsaPred<tensor::ParallelInsertSliceOp>))
    return false;
  auto inserts =
      llvm::map_to_vector(terminator.getYieldingOps(), [&](Operation &each) {
        auto insert = cast<tensor::ParallelInsertSliceOp>(each);
        return std::pair(insert,
                         cast<BlockArgument>(insert.getDest()).getArgNumber() -
                             op.getRank());
      });
  runInOrder(rewriter, op, op.getLowerBound(rewriter),
             op.getUpperBound(rewriter), op.getStep(rewriter), op.getOutputs(),
             [&](OpBuilder &b, ValueRange carried) {
               scf::ValueVector next(carried);
               for (auto [insert, output] : inserts)
                 next[output] = tensor::InsertSliceOp::create(
                     b, insert.getLoc(), insert.getSource(), next[output],
                     insert.getMixedOffsets(), insert.getMixedSizes(),
                     insert.getMixedStrides());
               return next;
             });
  return true;
}

static bool decomposeParallel(RewriterBase &rewriter, scf::ParallelOp op) {
  auto reduce = cast<scf::ReduceOp>(op.getBody()->back());
  runInOrder(rewriter, op, op.getLowerBound(), op.getUpperBound(), op.getStep(),
             op.getInitVals(), [&](OpBuilder &b, ValueRange carried) {
               scf::ValueVector next;
               for (auto [region, total, term] : llvm::zip(
                        reduce.getReductions(), carried, reduce.getOperands()))
                 next.push_back(copyBlock(b, region.front(), {total, term})[0]);
               return next;
             });
  return true;
}

static bool inlineRegion(RewriterBase &rewriter, Operation *op,
                         Region &region) {
  if (!region.hasOneBlock() || !isa<scf::YieldOp>(region.front().back()))
    return false;
  Operation *yield = &region.front().back();
  rewriter.inlineBlockBefore(&region.front(), op);
  rewriter.replaceOp(op, yield->getOperands());
  rewriter.eraseOp(yield);
  return true;
}

static bool decomposeSwitch(RewriterBase &rewriter, scf::IndexSwitchOp op) {
  if (op.getNumCases() == 0)
    return inlineRegion(rewriter, op, op.getDefaultRegion());
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  scf::IfOp first, last;
  for (auto [value, region] : llvm::zip(op.getCases(), op.getCaseRegions())) {
    if (last)
      b.createBlock(&last.getElseRegion());
    Value matches =
        arith::CmpIOp::create(b, arith::CmpIPredicate::eq, op.getArg(),
                              arith::ConstantIndexOp::create(b, value));
    last = scf::IfOp::create(b, op.getResultTypes(), matches,
                             /*addThenBlock=*/false, /*addElseBlock=*/false);
    last.getThenRegion().takeBody(region);
    if (first)
      scf::YieldOp::create(b, last.getResults());
    else
      first = last;
  }
  last.getElseRegion().takeBody(op.getDefaultRegion());
  rewriter.replaceOp(op, first);
  return true;
}

bool upstream::decomposeControlFlow(RewriterBase &rewriter, Operation *op) {
  return llvm::TypeSwitch<Operation *, bool>(op)
      .Case([&](scf::ForOp op) { return countFromZero(rewriter, op); })
      .Case([&](scf::ForallOp op) { return decomposeForall(rewriter, op); })
      .Case([&](scf::ParallelOp op) { return decomposeParallel(rewriter, op); })
      .Case(
          [&](scf::IndexSwitchOp op) { return decomposeSwitch(rewriter, op); })
      .Case([&](scf::ExecuteRegionOp op) {
        return inlineRegion(rewriter, op, op.getRegion());
      })
      .Default(false);
}
