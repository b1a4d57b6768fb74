#include "FlatNest.h"

#include "Analysis/LoopNest.h"
#include "BodyVectorizer.h"
#include "Dialect/Abi/IR/Abi.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::rnnexport;

bool FlatNest::canDescribe(linalg::LinalgOp op) {
  SmallVector<unsigned> parallel, reduction;
  op.getParallelDims(parallel);
  op.getReductionDims(reduction);
  return hasFixedStrides(op) && ownsOutputs(op, parallel, reduction) &&
         BodyVectorizer::canVectorize(*op.getBlock());
}

static FlatAccess describeAccess(ImplicitLocOpBuilder &builder,
                                 linalg::LinalgOp op, OpOperand &operand) {
  Index zero(builder, 0);
  FlatAccess access{operand.get(), zero,
                    SmallVector<Index>(op.getNumLoops(), zero),
                    op.payloadUsesValueFromOperand(&operand)};
  if (access.isScalar())
    return access;
  FlatBuffer buffer = FlatBuffer::of(builder, operand.get());
  access.elements = buffer.elements;
  access.offset = buffer.offset;
  addLoopStrides<Index>(op.getMatchingIndexingMap(&operand), buffer.strides,
                        access.offset, access.strides);
  return access;
}

/// Whether all operands are dense and are walked alike, or not at all, so that
/// one loop can stand for all.
static bool walksInStep(linalg::LinalgOp op) {
  return op.getNumLoops() > 1 && !op.hasIndexSemantics() &&
         llvm::all_of(op->getOpOperands(), [&](OpOperand &operand) {
           AffineMap map = op.getMatchingIndexingMap(&operand);
           if (map.isConstant())
             return op.isDpsInput(&operand);
           return map.isIdentity() && cast<MemRefType>(operand.get().getType())
                                          .getLayout()
                                          .isIdentity();
         });
}

static void mergeLoops(FlatNest &nest) {
  Index total = nest.sizes.front();
  for (Index size : llvm::drop_begin(nest.sizes))
    total = total * size;
  nest.sizes = {total};
  nest.parallelLoops = {0};
  for (FlatAccess &access : nest.accesses)
    access.strides = {access.strides.back()};
}

/// Keeps the outer loops from counting through the rows of an empty tensor.
static void skipIfEmpty(FlatNest &nest) {
  SmallVector<Index *> dynamic;
  for (Index &size : nest.sizes)
    if (!getConstantIntValue(size.folded()))
      dynamic.push_back(&size);
  if (dynamic.size() < 2)
    return;
  Index runs = dynamic.front()->constant(1);
  for (Index *size : dynamic)
    runs = runs.min(*size);
  runs = runs.max(runs.constant(0));
  for (Index *size : dynamic)
    *size = *size * runs;
}

FlatNest FlatNest::describe(ImplicitLocOpBuilder &builder,
                            linalg::LinalgOp op) {
  FlatNest nest;
  nest.body = op.getBlock();
  nest.combiner = findCombiner(op);
  SmallVector<OpFoldResult> dims =
      op.createFlatListOfOperandDims(builder, op.getLoc());
  for (auto [size, source] : llvm::zip(op.getStaticLoopRanges(),
                                       op.getShapesToLoopsMap().getResults()))
    nest.sizes.push_back(
        ShapedType::isStatic(size)
            ? Index(builder, size)
            : Index(builder, dims[cast<AffineDimExpr>(source).getPosition()]));
  op.getParallelDims(nest.parallelLoops);
  op.getReductionDims(nest.reductionLoops);
  for (OpOperand &operand : op->getOpOperands())
    nest.accesses.push_back(describeAccess(builder, op, operand));
  nest.outputCount = op.getNumDpsInits();

  // Rows that fill whole registers are better left apart: they need no tail.
  constexpr int64_t kWidestRegister = 16;
  if (walksInStep(op) &&
      getConstantIntValue(nest.sizes.back().folded()).value_or(1) %
              kWidestRegister !=
          0)
    mergeLoops(nest);
  skipIfEmpty(nest);
  return nest;
}

static bool isTranscendental(Operation &op) {
  return isa<math::ExpOp, math::TanhOp, math::LogOp, math::Log1pOp,
             math::ErfOp>(op);
}

int64_t rnnexport::bodyCost(Block &body) {
  int64_t cost = 0;
  for (Operation &op : body.without_terminator())
    cost += isTranscendental(op) ? 12 : 1;
  return cost;
}

/// The cost per element of running `loop` in `lanes` lanes.
static double vectorCost(const FlatNest &nest, unsigned loop, int64_t lanes) {
  // An unknown size may be a short batch, and its tail is scalar.
  std::optional<int64_t> size = getConstantIntValue(nest.sizes[loop].folded());
  double used = size ? static_cast<double>(*size) /
                           static_cast<double>(llvm::divideCeil(*size, lanes))
                     : 0.7 * static_cast<double>(lanes);
  auto cost = static_cast<double>(bodyCost(*nest.body));
  bool anyContiguous = false;
  for (const FlatAccess &access : nest.accesses) {
    OpFoldResult stride = access.strides[loop].folded();
    anyContiguous |= isOneInteger(stride);
    cost += isZeroInteger(stride) || isOneInteger(stride) ? 1 : 1.5 * used;
  }
  if (llvm::is_contained(nest.reductionLoops, loop))
    cost += size && *size < 4 * lanes ? used : 1;
  return anyContiguous ? cost / used : std::numeric_limits<double>::infinity();
}

/// The width in bits of the numbers that the op computes with.
static int64_t arithmeticBits(const FlatNest &nest) {
  int64_t bits = 32;
  for (Type type : nest.body->getArgumentTypes())
    if (type.isF64() || type.isInteger(64))
      bits = 64;
  return bits;
}

/// The innermost parallel loop along which only `moving` moves.
static std::optional<unsigned> loopThatMovesOnly(const FlatNest &nest,
                                                 const FlatAccess &moving,
                                                 const FlatAccess &still) {
  for (unsigned loop : llvm::reverse(nest.parallelLoops))
    if (!isOneInteger(nest.sizes[loop].folded()) &&
        !isZeroInteger(moving.strides[loop].folded()) &&
        isZeroInteger(still.strides[loop].folded()))
      return loop;
  return std::nullopt;
}

/// A product of two matrices that could not be packed would load two vectors
/// for each multiply-add. A tile of sums uses each load several times.
static LogicalResult planProductTile(const FlatNest &nest,
                                     rnnabi::TargetAttr target,
                                     VectorPlan &plan) {
  constexpr int64_t kShortestSum = 8, kTileWidth = 4;
  if (nest.reductionLoops.size() != 1 || nest.inputs().size() != 2 ||
      !nest.combiner ||
      getConstantIntValue(nest.sizes[nest.reductionLoops.front()].folded())
              .value_or(kShortestSum) < kShortestSum)
    return failure();
  const FlatAccess &left = nest.inputs()[0], &right = nest.inputs()[1];
  std::optional<unsigned> row = loopThatMovesOnly(nest, left, right);
  std::optional<unsigned> column = loopThatMovesOnly(nest, right, left);
  if (!row || !column)
    return failure();

  // The sums take half of the registers.
  int64_t across =
      target.getVectorRegisters() > 16 ? kTileWidth : kTileWidth / 2;
  if (plan.loop == *row || plan.loop == *column) {
    plan.width = plan.lanes * across;
    plan.unrolled[plan.loop == *row ? *column : *row] = kTileWidth;
  } else {
    plan.unrolled[*row] = kTileWidth;
    plan.unrolled[*column] = across;
  }
  return success();
}

VectorPlan rnnexport::planVectors(const FlatNest &nest,
                                  rnnabi::TargetAttr target) {
  int64_t lanes = target.getVectorBits() / arithmeticBits(nest);
  auto candidates = llvm::to_vector(llvm::reverse(nest.parallelLoops));
  if (nest.combiner)
    llvm::append_range(candidates, nest.reductionLoops);

  VectorPlan plan;
  double best =
      static_cast<double>(bodyCost(*nest.body) + nest.accesses.size());
  for (unsigned loop : candidates) {
    if (getConstantIntValue(nest.sizes[loop].folded()).value_or(2) < 2)
      continue;
    if (double cost = vectorCost(nest, loop, lanes); cost < best) {
      best = cost;
      plan.loop = loop;
      plan.lanes = plan.width = lanes;
    }
  }

  // Lane-by-lane accesses leave nothing to overlap, and multiply the code.
  bool isDense = llvm::all_of(nest.accesses, [&](const FlatAccess &access) {
    if (plan.lanes == 1)
      return false;
    OpFoldResult stride = access.strides[plan.loop].folded();
    return isZeroInteger(stride) || isOneInteger(stride);
  });
  if (!isDense || succeeded(planProductTile(nest, target, plan)))
    return plan;
  // Sums and chains of activations wait on earlier results the longest.
  bool isChain = llvm::count_if(*nest.body, isTranscendental) > 1 &&
                 getConstantIntValue(nest.sizes[plan.loop].folded());
  plan.width *= isChain || !nest.reductionLoops.empty() ? 4 : 2;
  return plan;
}
