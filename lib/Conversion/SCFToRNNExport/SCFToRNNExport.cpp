// Our loops say which carried tensors keep their size. That is what lets a
// state stay in one buffer, and a size be known before the loop.

#include "CarriedSizes.h"
#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_CONVERTSCFTORNNEXPORT
#include "rnnexport/Conversion/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

static bool canCarry(TypeRange types) {
  return llvm::all_of(types, [](Type type) {
    return isa<RankedTensorType, FloatType>(type) ||
           type.isSignlessIntOrIndex();
  });
}

static void endWithOurYield(RewriterBase &rewriter, Region &region) {
  Operation *yield = region.front().getTerminator();
  rewriter.setInsertionPoint(yield);
  rewriter.replaceOpWithNewOp<YieldOp>(yield, yield->getOperands());
}

static void raiseFor(RewriterBase &rewriter, scf::ForOp op) {
  Type counterType = op.getInductionVar().getType();
  bool isNarrow =
      !counterType.isIndex() && counterType.getIntOrFloatBitWidth() < 64;
  if (!canCarry(op.getResultTypes()) || (op.getUnsignedCmp() && !isNarrow))
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  auto toIndex = [&](Value value) -> Value {
    if (counterType.isIndex())
      return value;
    return op.getUnsignedCmp()
               ? b.createOrFold<arith::IndexCastUIOp>(b.getIndexType(), value)
               : b.createOrFold<arith::IndexCastOp>(b.getIndexType(), value);
  };
  Value start = toIndex(op.getLowerBound()), step = toIndex(op.getStep());
  Value trips = toIndex(op.getUpperBound());
  if (!isZeroInteger(start) || !isOneInteger(step)) {
    Value span = b.createOrFold<arith::SubIOp>(
        b.createOrFold<arith::MaxSIOp>(trips, start), start);
    trips = b.createOrFold<arith::CeilDivUIOp>(
        span, b.createOrFold<arith::MaxSIOp>(
                  step, arith::ConstantIndexOp::create(b, 1)));
  }
  auto loop =
      LoopForOp::create(b, op.getResultTypes(), trips,
                        /*proceed=*/Value(), op.getInits(),
                        /*prefixes=*/ValueRange(), b.getDenseI64ArrayAttr({}),
                        /*resizes=*/nullptr);
  Region &body = loop.getBody();
  body.takeBody(op.getRegion());
  Value trip = body.insertArgument(0U, b.getIndexType(), op.getLoc());
  b.setInsertionPointToStart(&body.front());
  Value counter = b.createOrFold<arith::AddIOp>(
      b.createOrFold<arith::MulIOp>(trip, step), start);
  if (!counterType.isIndex())
    counter = arith::IndexCastOp::create(b, counterType, counter);
  rewriter.replaceAllUsesWith(body.getArgument(1), counter);
  body.eraseArgument(1);

  Operation *yield = body.front().getTerminator();
  rewriter.setInsertionPoint(yield);
  rewriter.replaceOpWithNewOp<ContinueOp>(yield, Value(), yield->getOperands(),
                                          ValueRange());
  rewriter.replaceOp(op, loop);
  markResized(loop);
  unifyCarriedSizes(loop);
}

/// Where each result of the loop lies among the values that it starts from.
/// Upstream's canonical form forwards only those that are used.
static std::optional<SmallVector<unsigned>> placesOfResults(scf::WhileOp op) {
  SmallVector<unsigned> places;
  for (Value forwarded : op.getConditionOp().getArgs())
    if (auto tested = dyn_cast<BlockArgument>(forwarded);
        tested && tested.getOwner() == op.getBeforeBody())
      places.push_back(tested.getArgNumber());
  if (places.size() == op.getNumResults())
    return places;
  return std::nullopt;
}

static void raiseWhile(RewriterBase &rewriter, scf::WhileOp op) {
  TypeRange types = op.getInits().getTypes();
  std::optional<SmallVector<unsigned>> places = placesOfResults(op);
  if (!canCarry(types) || (!places && op.getResultTypes() != types))
    return;
  rewriter.setInsertionPoint(op);
  auto loop = WhileOp::create(rewriter, op.getLoc(), types, op.getInits(),
                              /*resizes=*/nullptr);
  scf::ConditionOp condition = op.getConditionOp();
  loop.getTest().takeBody(op.getBefore());
  rewriter.setInsertionPoint(condition);
  rewriter.replaceOpWithNewOp<ConditionOp>(
      condition, condition.getCondition(),
      places ? ValueRange(loop.getTest().getArguments())
             : ValueRange(condition.getArgs()));

  auto pick = [&](ValueRange all) {
    return places ? llvm::map_to_vector(
                        *places, [&](unsigned place) { return all[place]; })
                  : SmallVector<Value>(all);
  };
  Block *body =
      rewriter.createBlock(&loop.getBody(), {}, types,
                           SmallVector<Location>(types.size(), op.getLoc()));
  rewriter.mergeBlocks(op.getAfterBody(), body, pick(body->getArguments()));
  endWithOurYield(rewriter, loop.getBody());
  rewriter.replaceOp(op, pick(loop.getResults()));
  markResized(loop);
}

static void raiseIf(RewriterBase &rewriter, scf::IfOp op) {
  if (!canCarry(op.getResultTypes()))
    return;
  rewriter.setInsertionPoint(op);
  auto branch = CondOp::create(rewriter, op.getLoc(), op.getResultTypes(),
                               op.getCondition());
  for (auto [region, source] :
       llvm::zip(branch->getRegions(), op->getRegions())) {
    if (source.empty())
      scf::IfOp::ensureTerminator(source, rewriter, op.getLoc());
    region.takeBody(source);
    endWithOurYield(rewriter, region);
  }
  rewriter.replaceOp(op, branch);
}

/// The body of a linalg op, for one, has no place for our ops.
static bool isAmongControlFlow(Operation *op) {
  do
    op = op->getParentOp();
  while (isa_and_nonnull<scf::ForOp, scf::WhileOp, scf::IfOp, LoopForOp,
                         WhileOp, CondOp>(op));
  return isa_and_nonnull<FunctionOpInterface>(op);
}

namespace {
struct ConvertSCFToRNNExport
    : rnnexport::impl::ConvertSCFToRNNExportBase<ConvertSCFToRNNExport> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation()->walk([&](Operation *op) {
      if (!isa<scf::ForOp, scf::WhileOp, scf::IfOp>(op) ||
          !isAmongControlFlow(op))
        return;
      if (auto counted = dyn_cast<scf::ForOp>(op))
        raiseFor(rewriter, counted);
      else if (auto loop = dyn_cast<scf::WhileOp>(op))
        raiseWhile(rewriter, loop);
      else
        raiseIf(rewriter, cast<scf::IfOp>(op));
    });
  }
};
} // namespace
