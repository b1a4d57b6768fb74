#include "LoopCost.h"

#include "Codegen/CPU/Products/ProductKernels.h"
#include "Codegen/CPU/Vectors/FlatNest.h"
#include "Dialect/RNNCpu/IR/RNNCpu.h"
#include "Support/Walks.h"
#include "Task.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::rnnexport;
using arith::CmpIPredicate;

/// The waits when cores hand each other work, and a cache line.
static constexpr int64_t kHandOver = kLeastWorkPerThread / 2;
static constexpr int64_t kCollision = kHandOver / 2;

/// How many rows take as long to compute as their weights take to arrive from
/// the second-level cache, and how many more pay for weights from beyond it.
static constexpr int64_t kRowsPerRead = 3, kRowsPerFarRead = 2;

static int64_t elementwiseWork(linalg::LinalgOp op, OpFoldResult batch,
                               rnnabi::TargetAttr target) {
  int64_t elements = 1;
  for (int64_t size : op.getStaticLoopRanges())
    elements *= ShapedType::isStatic(size) ? size : 1;
  elements /= std::max<int64_t>(getConstantIntValue(batch).value_or(1), 1);
  return llvm::divideCeilSigned(elements, target.getVectorBits() / 32) *
         (bodyCost(*op.getBlock()) + op->getNumOperands());
}

LoopCost::LoopCost(scf::ForOp loop, OpFoldResult batch,
                   rnnabi::TargetAttr target)
    : loop(loop), batch(batch) {
  for (auto op : loop.getOps<linalg::LinalgOp>())
    elementwise += elementwiseWork(op, batch, target);
  for (auto op : collectOps<rnncpu::ProductOp>(loop)) {
    ShapedType panels = op.getPanels().getType();
    int64_t work =
        panels.getDimSize(0) * panels.getDimSize(1) * kVectorsPerPanel;
    int64_t bytes =
        panels.getNumElements() * panels.getElementTypeBitWidth() / 8;
    if (op->getParentOp() == loop) {
      products.push_back(work);
      weightBytes += bytes;
    } else {
      blockProducts += work;
      blockBytes += bytes;
    }
  }
}

/// The work of a row on a trip, if its weights are at hand.
static int64_t workPerRow(const LoopCost &cost) {
  return llvm::sum_of(cost.products) + cost.blockProducts + cost.elementwise;
}

bool rnnexport::mayPayForThreads(ArrayRef<LoopCost> loops) {
  double work = 0;
  for (LoopCost cost : loops) {
    std::optional<int64_t> rows = getConstantIntValue(cost.batch);
    std::optional<APInt> trips = cost.loop.getStaticTripCount();
    if (!rows || !trips)
      return true;
    work += trips->roundToDouble() * static_cast<double>(*rows) *
            static_cast<double>(workPerRow(cost));
  }
  return work >= 2 * kLeastWorkPerTask;
}

namespace {
/// Builds estimates of the time that one loop takes.
struct Estimate {
  Index constant(int64_t value) const { return {builder, value}; }
  Index batch() const { return {builder, cost.batch}; }
  Index ifAbove(Index a, int64_t b, int64_t then, int64_t otherwise) const {
    return {builder, builder.createOrFold<arith::SelectOp>(
                         builder.createOrFold<arith::CmpIOp>(CmpIPredicate::sgt,
                                                             a, constant(b)),
                         constant(then), constant(otherwise))};
  }

  Index trips() const {
    scf::ForOp loop = cost.loop;
    Index span = Index(builder, loop.getUpperBound()) - loop.getLowerBound();
    return span.max(constant(0)) / loop.getStep();
  }

  /// The extra rows that a core pays for if it reads this much over and over.
  Index farRows(Index bytes) const {
    return ifAbove(bytes, target.getCacheBytes() * 7 / 8, kRowsPerFarRead, 0);
  }

  Index withSlicedProducts(Index threads) const {
    Index step =
        batch() * cost.elementwise + batch() * cost.blockProducts / threads;
    for (int64_t work : cost.products) {
      Index slices =
          buildUsefulThreads(batch(), work).min(threads).max(constant(1));
      Index rows = batch().max(constant(kRowsPerRead)) +
                   farRows(constant(cost.weightBytes) / slices);
      step = step + rows * work / slices + ifAbove(slices, 1, kHandOver, 0);
    }
    return trips() * step;
  }

  Index withOneShare(Index shares) const {
    Index rows = batch().ceilDiv(shares);
    // A share has shorter tiles, in the blocks too, so that even weights in the
    // cache hold it up unless they are small.
    Index isShare = ifAbove(shares, 1, 1, 0);
    bool isSmall =
        cost.weightBytes + cost.blockBytes <= target.getCacheBytes() / 4;
    Index extra = isShare * (isSmall ? 0 : kRowsPerFarRead);
    Index paid = rows.max(constant(kRowsPerRead)) +
                 extra.max(farRows(constant(cost.weightBytes)));
    Index step = paid * llvm::sum_of(cost.products) +
                 (rows + extra) * cost.blockProducts + rows * cost.elementwise +
                 isShare * (cost.rowsCollide ? kCollision : 0);
    return trips() * step;
  }

  ImplicitLocOpBuilder &builder;
  const LoopCost &cost;
  rnnabi::TargetAttr target;
};
} // namespace

/// `tasks` threads, if whole loops and rows on that many beat sliced products.
static Value buildFasterChoice(ImplicitLocOpBuilder &builder,
                               ArrayRef<Estimate> loops, Index threads,
                               Index tasks, Index mostShares) {
  Index zero(builder, 0), one(builder, 1);
  auto count = static_cast<int64_t>(loops.size());
  Index shares = (tasks / count).min(mostShares).max(one);
  tasks = tasks.min(shares * count);
  Index sliced = zero, longest = zero;
  for (const Estimate &loop : loops) {
    sliced = sliced + loop.withSlicedProducts(threads);
    longest = longest.max(loop.withOneShare(shares));
  }
  Index whole = longest * (shares * count).ceilDiv(tasks);
  return arith::SelectOp::create(
      builder,
      arith::CmpIOp::create(builder, CmpIPredicate::slt, whole, sliced), tasks,
      one);
}

Index rnnexport::buildThreadChoice(ImplicitLocOpBuilder &builder,
                                   ArrayRef<LoopCost> loops, Index threads,
                                   Index mostShares,
                                   rnnabi::TargetAttr target) {
  SmallVector<Estimate> estimates;
  Index work(builder, 0), one(builder, 1);
  for (const LoopCost &cost : loops) {
    estimates.push_back({builder, cost, target});
    work = work + estimates.back().trips() * estimates.back().batch() *
                      workPerRow(cost);
  }
  Index tasks = (work / kLeastWorkPerTask).min(threads);
  auto choice = scf::IfOp::create(
      builder, builder.getIndexType(),
      arith::CmpIOp::create(builder, CmpIPredicate::sgt, tasks, one),
      /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(choice.thenBlock());
  scf::YieldOp::create(builder, buildFasterChoice(builder, estimates, threads,
                                                  tasks, mostShares));
  builder.setInsertionPointToStart(choice.elseBlock());
  scf::YieldOp::create(builder, Value(one));
  return {builder, choice.getResult(0)};
}
