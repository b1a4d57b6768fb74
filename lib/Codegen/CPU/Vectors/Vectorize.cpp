#include "BodyVectorizer.h"
#include "Codegen/CPU/Passes.h"
#include "Codegen/Common/LongSums.h"
#include "Dialect/Abi/IR/Abi.h"
#include "FlatNest.h"
#include "ScatterLoops.h"
#include "Schedule.h"
#include "Support/Builders.h"
#include "Support/Walks.h"
#include "TransposedTiles.h"
#include "VectorPlan.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Linalg/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_VECTORIZE
#include "Codegen/CPU/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

namespace {
/// Builds the loops of one op: parallel ones outside, reductions inside, and
/// the vector loop as the innermost of its kind.
class NestBuilder {
public:
  NestBuilder(ImplicitLocOpBuilder &builder, FlatNest nest,
              const VectorPlan &plan);

  void build();

private:
  using Values = SmallVector<Value>;
  using Strip = function_ref<Values(int64_t width, ValueRange carried)>;

  bool isVectorLoop(unsigned loop) const {
    return plan.lanes > 1 && loop == plan.loop;
  }
  Values buildLoops(ArrayRef<unsigned> loops, int64_t width, ValueRange carried,
                    Strip inner);
  void planBlocks();
  int64_t mostTripsInLine(unsigned loop) const;
  Values sweep(unsigned loop, Index begin, Index end, int64_t step,
               ValueRange carried, function_ref<Values(ValueRange)> inner);
  Index sweepWithOverlap(unsigned loop, Index begin, int64_t step,
                         function_ref<void()> inner);
  SmallVector<int64_t> stripWidths() const;
  Values splitIntoStrips(ValueRange carried, Strip inner);
  Values reduceInLanes(int64_t width, Index begin, Index end,
                       ValueRange totals);
  void forEachInTile(function_ref<void()> body, unsigned firstLoop = 0);
  void buildOutputs(int64_t width);
  Values buildBody(int64_t width, ValueRange accumulators);
  Values buildTile(int64_t width, ValueRange accumulators);

  Index laneStride(const FlatAccess &access, int64_t width) const;

  ImplicitLocOpBuilder &builder;
  FlatNest nest;
  VectorPlan plan;
  SmallVector<Index> positions;
  /// How many positions of each loop the body takes, apart from vector lanes.
  SmallVector<int64_t> tile;
  /// For each loop of a long sum, how many of its trips make a block.
  llvm::SmallDenseMap<unsigned, int64_t, 2> tripsPerBlock;
};
} // namespace

NestBuilder::NestBuilder(ImplicitLocOpBuilder &builder, FlatNest nest,
                         const VectorPlan &plan)
    : builder(builder), nest(std::move(nest)), plan(plan),
      positions(this->nest.sizes.size(), Index(builder, 0)),
      tile(positions.size(), 1) {
  for (auto *loops : {&this->nest.parallelLoops, &this->nest.reductionLoops})
    if (plan.lanes > 1 && llvm::is_contained(*loops, plan.loop)) {
      llvm::erase(*loops, plan.loop);
      loops->push_back(plan.loop);
    }
  if (auto sum = dyn_cast_or_null<arith::AddFOp>(this->nest.combiner)) {
    planBlocks();
    for (Value term : sum->getOperands())
      if (auto product = term.getDefiningOp<arith::MulFOp>();
          product && product->getBlock() == sum->getBlock())
        product.setFastmath(arith::FastMathFlags::contract);
  }
}

/// Counts, from the innermost loop out, the terms that a register takes in a
/// row. A loop that has blocks or lanes of its own hands on a few sums only.
void NestBuilder::planBlocks() {
  auto isProduct = llvm::IsaPred<arith::MulFOp>;
  SumBlocks blocks = !plan.unrolled.empty() && isProduct(nest.body->front())
                         ? kProductBlocks
                         : kSumBlocks;
  int64_t terms = 1;
  for (unsigned loop : llvm::reverse(nest.reductionLoops)) {
    std::optional<int64_t> size =
        getConstantIntValue(nest.sizes[loop].folded());
    if (isVectorLoop(loop)) {
      tripsPerBlock[loop] =
          blocks.tripsPerBlock(size ? std::optional(*size / plan.width) : size);
      // One sum for each strip of vectors, and each scalar of the rest.
      terms = 2 + (size.value_or(plan.lanes / 2) % plan.lanes);
      continue;
    }
    tripsPerBlock[loop] = blocks.tripsPerBlock(size, terms);
    terms = size && tripsPerBlock[loop] == 0
                ? terms * std::max<int64_t>(*size, 1)
                : 1;
  }
}

/// The few taps of a window would spend more time on their loop than in it.
int64_t NestBuilder::mostTripsInLine(unsigned loop) const {
  constexpr int64_t kFewTaps = 5, kCheapBody = 6;
  bool isInnermostSum = llvm::is_contained(nest.reductionLoops, loop) &&
                        llvm::all_of(nest.reductionLoops, [&](unsigned other) {
                          return other <= loop || nest.staticSize(other) == 1;
                        });
  // Neighbours in a tile then also share what their windows have in common.
  bool hasRoom = llvm::all_of(nest.inputs(), [&](const FlatAccess &input) {
    return plan.unrolled.empty() ||
           !isZeroInteger(input.strides[plan.loop].folded());
  });
  return isInnermostSum && hasRoom && !isVectorLoop(loop) &&
                 bodyCost(*nest.body) <= kCheapBody
             ? kFewTaps
             : 1;
}

Index NestBuilder::laneStride(const FlatAccess &access, int64_t width) const {
  return width == 1 ? Index(builder, 0) : access.strides[plan.loop];
}

NestBuilder::Values NestBuilder::sweep(unsigned loop, Index begin, Index end,
                                       int64_t step, ValueRange carried,
                                       function_ref<Values(ValueRange)> inner) {
  if (isEqualConstantIntOrValue(begin.folded(), end.folded()))
    return carried;
  Index outside = positions[loop];
  auto trip = [&](Index position, ValueRange values) {
    positions[loop] = position;
    return inner(values);
  };
  if (int64_t span = getConstantIntValue((end - begin).folded()).value_or(0);
      span > 0 && span <= step * mostTripsInLine(loop)) {
    Values results = carried;
    for (int64_t done = 0; done < span; done += step)
      results = trip(begin + done, results);
    positions[loop] = outside;
    return results;
  }
  // The narrower strips of the vector loop make few trips.
  bool isRest = isVectorLoop(loop) && step < plan.width;
  int64_t perBlock = isRest ? 0 : tripsPerBlock.lookup(loop);
  bool mayBeShort = perBlock != 0 && loop == nest.reductionLoops.back() &&
                    !getConstantIntValue(end.folded());
  Values results = mayBeShort
                       ? buildSumLoopOfAnyLength(
                             builder, begin, end, step, perBlock, carried,
                             /*isTile=*/!plan.unrolled.empty(), trip)
                       : buildSumLoop(builder, begin, end, step, perBlock,
                                      carried, carried.size(), trip);
  positions[loop] = outside;
  return results;
}

/// A narrow rest waits for each term of its few sums, and takes nearly as long
/// as a whole step. So the last step moves back to end with the loop, and some
/// outputs are computed twice, which needs `nest.initial`. Returns where it
/// ends, which is `begin` if the loop is shorter than a step.
Index NestBuilder::sweepWithOverlap(unsigned loop, Index begin, int64_t step,
                                    function_ref<void()> inner) {
  Index size = nest.sizes[loop], last = size - step;
  Value fits = builder.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::sge,
                                                   last, size.constant(0));
  Index end(builder, builder.createOrFold<arith::SelectOp>(fits, size, begin));
  sweep(loop, begin, end, step, {}, [&](ValueRange) {
    positions[loop] = positions[loop].min(last);
    inner();
    return Values();
  });
  return end;
}

/// Each lane reduces its own share, and then the lanes join the total.
NestBuilder::Values NestBuilder::reduceInLanes(int64_t width, Index begin,
                                               Index end, ValueRange totals) {
  if (isEqualConstantIntOrValue(begin.folded(), end.folded()))
    return totals;
  Operation *combiner = nest.combiner;
  Value neutral = arith::ConstantOp::create(
      builder, arith::getNeutralElement(combiner).value_or(TypedAttr()));
  Values starts(totals.size(),
                BodyVectorizer(builder, width).expand({neutral}));
  Values results =
      sweep(plan.loop, begin, end, width, starts,
            [&](ValueRange sums) { return buildTile(width, sums); });
  vector::CombiningKind kind =
      linalg::getCombinerOpKind(combiner).value_or(vector::CombiningKind());
  for (auto [result, total] : llvm::zip(results, totals))
    result = vector::ReductionOp::create(builder, kind, result, total,
                                         arith::FastMathFlags::reassoc);
  return results;
}

/// The widths that cover the vector loop, widest first. Masked accesses are
/// slow, so a rest takes narrower vectors, or scalars if its size is unknown.
SmallVector<int64_t> NestBuilder::stripWidths() const {
  SmallVector<int64_t> widths = {plan.width};
  std::optional<int64_t> size =
      getConstantIntValue(nest.sizes[plan.loop].folded());
  if (!size || llvm::is_contained(nest.reductionLoops, plan.loop)) {
    widths.push_back(plan.lanes);
    if (size && plan.lanes >= 8)
      widths.push_back(plan.lanes / 2);
    widths.push_back(1);
  } else if (nest.reductionLoops.empty()) {
    widths.push_back(std::max<int64_t>(*size % plan.width, 1));
  } else {
    // LLVM keeps a vector in registers across a loop only at a power of two.
    while (widths.back() > 1)
      widths.push_back(widths.back() / 2);
  }
  widths.erase(llvm::unique(widths), widths.end());
  return widths;
}

NestBuilder::Values NestBuilder::splitIntoStrips(ValueRange carried,
                                                 Strip inner) {
  bool reduces = llvm::is_contained(nest.reductionLoops, plan.loop);
  Index size = nest.sizes[plan.loop], done(builder, 0);
  Values values = carried;
  for (int64_t width : stripWidths()) {
    std::optional<int64_t> rest = getConstantIntValue((size - done).folded());
    // What is left fits this width, but no narrower one.
    if (!reduces && nest.initial && width > 1 &&
        (rest ? *rest % width > width / 2 && nest.staticSize(plan.loop) >= width
              : width == plan.lanes)) {
      done =
          sweepWithOverlap(plan.loop, done, width, [&] { inner(width, {}); });
      continue;
    }
    Index end = done + (size - done) / width * width;
    values = reduces && width > 1
                 ? reduceInLanes(width, done, end, values)
                 : sweep(plan.loop, done, end, width, values,
                         [&](ValueRange next) { return inner(width, next); });
    done = end;
  }
  return values;
}

NestBuilder::Values NestBuilder::buildLoops(ArrayRef<unsigned> loops,
                                            int64_t width, ValueRange carried,
                                            Strip inner) {
  if (loops.empty())
    return inner(width, carried);
  unsigned loop = loops.front();
  if (isVectorLoop(loop))
    return splitIntoStrips(carried, inner);
  Index size = nest.sizes[loop], done(builder, 0);
  auto sweepTo = [&](Index end, int64_t step) {
    tile[loop] = step;
    return sweep(loop, std::exchange(done, end), end, step, carried,
                 [&](ValueRange values) {
                   return buildLoops(loops.drop_front(), width, values, inner);
                 });
  };
  // Only parallel loops are unrolled, and those carry nothing.
  int64_t count = plan.unrolled.lookup(loop), rest = 1;
  if (count > 1 && nest.initial && !nest.staticSize(loop)) {
    tile[loop] = count;
    done = sweepWithOverlap(loop, done, count, [&] {
      buildLoops(loops.drop_front(), width, {}, inner);
    });
  } else if (count > 1) {
    sweepTo(size / count * count, count);
    rest = std::max<int64_t>(nest.staticSize(loop).value_or(1) % count, 1);
  }
  return sweepTo(size, rest);
}

/// Calls `body` with `positions` at each point of the tile.
void NestBuilder::forEachInTile(function_ref<void()> body, unsigned firstLoop) {
  if (firstLoop == tile.size())
    return body();
  Index corner = positions[firstLoop];
  forEachInTile(body, firstLoop + 1);
  for (int64_t offset : llvm::seq<int64_t>(1, tile[firstLoop])) {
    positions[firstLoop] = corner + offset;
    forEachInTile(body, firstLoop + 1);
  }
  positions[firstLoop] = corner;
}

NestBuilder::Values NestBuilder::buildBody(int64_t width,
                                           ValueRange accumulators) {
  BodyVectorizer vectorizer(builder, width);
  SmallVector<Lanes> arguments, indices;
  for (const FlatAccess &input : nest.inputs())
    arguments.push_back(input.isScalar() || !input.isRead
                            ? Lanes{input.elements}
                            : vectorizer.load(input.elements,
                                              input.offsetAt(positions),
                                              laneStride(input, width)));
  for (Value accumulator : accumulators)
    arguments.push_back({accumulator, width == 1 ? Lanes::Kind::Uniform
                                                 : Lanes::Kind::Varying});
  for (auto [start, position] : llvm::zip(nest.starts, positions))
    indices.push_back({start + position});
  if (width > 1)
    indices[plan.loop].kind = Lanes::Kind::Counting;
  return vectorizer.run(*nest.body, arguments, indices);
}

/// The accumulators are ordered by point of the tile, then by output.
NestBuilder::Values NestBuilder::buildTile(int64_t width,
                                           ValueRange accumulators) {
  Values next;
  forEachInTile([&] {
    next.append(
        buildBody(width, accumulators.slice(next.size(), nest.outputCount)));
  });
  return next;
}

/// Keeps the outputs in registers across all the reduction loops.
void NestBuilder::buildOutputs(int64_t width) {
  BodyVectorizer memory(builder, width);
  Values values;
  forEachInTile([&] {
    for (const FlatAccess &start :
         nest.initial ? ArrayRef(*nest.initial) : nest.outputs())
      values.push_back(memory.expand(
          start.isScalar()
              ? Lanes{start.elements}
              : memory.load(start.elements, start.offsetAt(positions),
                            laneStride(start, width))));
  });
  values = buildLoops(nest.reductionLoops, width, values,
                      [&](int64_t strip, ValueRange accumulators) {
                        return buildTile(strip, accumulators);
                      });
  if (plan.interleaved && width > 1) {
    for (auto [number, output] : llvm::enumerate(nest.outputs())) {
      Values own;
      for (size_t at = number; at < values.size(); at += nest.outputCount)
        own.push_back(values[at]);
      memory.storeInterleaved(own, output.elements, output.offsetAt(positions));
    }
    return;
  }
  const Value *value = values.begin();
  forEachInTile([&] {
    for (const FlatAccess &output : nest.outputs())
      memory.store(*value++, output.elements, output.offsetAt(positions),
                   laneStride(output, width));
  });
}

void NestBuilder::build() {
  buildLoops(nest.parallelLoops, 1, {}, [&](int64_t width, ValueRange) {
    Operation *before = Value(Index(builder, 0)).getDefiningOp();
    buildOutputs(width);
    if (nest.areOutputsApart && nest.hasManyOutputs())
      shortenLives(std::next(before->getIterator()),
                   builder.getInsertionPoint());
    return Values();
  });
}

/// A buffer that a branch or a loop hands on may have lost its strides, though
/// its last one is almost always 1. Returns a nest that takes it for 1, and the
/// condition for that, which is null if no stride is in doubt.
static std::pair<FlatNest, Value>
assumeDenseRows(ImplicitLocOpBuilder &builder, linalg::LinalgOp op,
                const std::optional<Start> &start) {
  auto values = llvm::to_vector(op->getOperands());
  Value areDense;
  for (OpOperand &operand : op->getOpOperands()) {
    auto type = dyn_cast<MemRefType>(operand.get().getType());
    if (!type || type.getRank() == 0 || type.getShape().back() == 1)
      continue;
    auto [strides, offset] = type.getStridesAndOffset();
    if (ShapedType::isStatic(std::exchange(strides.back(), 1)))
      continue;
    Value isDense = arith::CmpIOp::create(
        builder, arith::CmpIPredicate::eq,
        memref::ExtractStridedMetadataOp::create(builder, operand.get())
            .getStrides()
            .back(),
        Index(builder, 1));
    areDense =
        areDense ? arith::AndIOp::create(builder, areDense, isDense) : isDense;
    MemRefType dense = MemRefType::Builder(type).setLayout(
        StridedLayoutAttr::get(type.getContext(), offset, strides));
    operand.set(memref::CastOp::create(builder, dense, operand.get()));
  }
  FlatNest nest = FlatNest::describe(builder, op, start);
  op->setOperands(values);
  return {std::move(nest), areDense};
}

static void buildVectorLoops(ImplicitLocOpBuilder &builder, linalg::LinalgOp op,
                             const std::optional<Start> &start,
                             rnnabi::TargetAttr target) {
  auto build = [&](const FlatNest &whole) {
    for (const FlatNest &nest : buildTransposedTiles(builder, whole, target))
      NestBuilder(builder, nest, planVectors(nest, target)).build();
  };
  std::pair<FlatNest, Value> dense = assumeDenseRows(builder, op, start);
  if (!dense.second)
    return build(dense.first);
  buildIf(
      builder, dense.second, [&] { build(dense.first); },
      [&] { build(FlatNest::describe(builder, op, start)); });
}

static LogicalResult lowerToLoops(RewriterBase &rewriter, linalg::LinalgOp op,
                                  const std::optional<Start> &start,
                                  rnnabi::TargetAttr target) {
  rewriter.setInsertionPoint(op);
  if (FlatNest::canDescribe(op)) {
    ImplicitLocOpBuilder builder(op.getLoc(), op);
    buildVectorLoops(builder, op, start, target);
  } else if (failed(linalg::linalgOpToLoops(rewriter, op))) {
    return op.emitOpError("cannot be turned into loops");
  }
  rewriter.eraseOp(op);
  return success();
}

namespace {
struct Vectorize : rnnexport::impl::VectorizeBase<Vectorize> {
  void runOnOperation() override {
    rnnabi::TargetAttr target = rnnabi::requireTarget(getOperation());
    if (!target)
      return signalPassFailure();
    for (auto loop : collectOps<scf::ForOp>(getOperation()))
      vectorizeScatterLoop(loop, target);
    IRRewriter rewriter(&getContext());
    for (auto copy : collectOps<memref::CopyOp>(getOperation())) {
      rewriter.setInsertionPoint(copy);
      rewriter.replaceOp(copy, linalg::makeMemRefCopyOp(rewriter, copy.getLoc(),
                                                        copy.getSource(),
                                                        copy.getTarget()));
    }
    // From the end, so that a reduction still finds the op before it.
    auto ops = collectOps<linalg::LinalgOp>(getOperation());
    while (!ops.empty()) {
      linalg::LinalgOp op = ops.pop_back_val();
      std::optional<Start> start =
          FlatNest::canDescribe(op) ? findStart(op) : std::nullopt;
      if (failed(lowerToLoops(rewriter, op, start, target)))
        return signalPassFailure();
      if (start) {
        assert(ops.back() == start->writer && "only pure ops lie between");
        rewriter.eraseOp(ops.pop_back_val());
      }
    }
  }
};
} // namespace
