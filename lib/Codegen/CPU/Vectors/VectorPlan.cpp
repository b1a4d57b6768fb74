#include "VectorPlan.h"

#include "BodyVectorizer.h"

using namespace mlir;
using namespace mlir::rnnexport;

/// How many terms each output takes, or `ifUnknown`.
static int64_t termCount(const FlatNest &nest, int64_t ifUnknown) {
  int64_t terms = 1;
  for (unsigned loop : nest.reductionLoops)
    terms *= nest.staticSize(loop).value_or(ifUnknown);
  return std::max<int64_t>(terms, 1);
}

/// A short loop whose outputs fill the gaps between those of `loop`.
static std::optional<unsigned> findInterleaved(const FlatNest &nest,
                                               unsigned loop) {
  if (!nest.reductionLoops.empty())
    return std::nullopt;
  for (unsigned other : nest.parallelLoops) {
    int64_t size = nest.staticSize(other).value_or(0);
    auto fillsGaps = [&](const FlatAccess &output) {
      return isOneInteger(output.strides[other].folded()) &&
             isConstantIntValue(output.strides[loop].folded(), size) &&
             !getElementTypeOrSelf(output.elements).isInteger(1);
    };
    if (isShuffledStride(size) && llvm::all_of(nest.outputs(), fillsGaps))
      return other;
  }
  return std::nullopt;
}

/// The cost per element of running `loop` in `lanes` lanes.
static double vectorCost(const FlatNest &nest, unsigned loop, int64_t lanes) {
  // An unknown size may be a short batch, and its tail is scalar.
  std::optional<int64_t> size = nest.staticSize(loop);
  double used = size ? static_cast<double>(*size) /
                           static_cast<double>(llvm::divideCeil(*size, lanes))
                     : 0.7 * static_cast<double>(lanes);
  auto terms = static_cast<double>(termCount(nest, /*ifUnknown=*/1));
  auto accessCost = [&](const FlatAccess &access, bool isInput) {
    if (access.isDenseAlong(loop))
      return 1.0;
    int64_t stride =
        getConstantIntValue(access.strides[loop].folded()).value_or(0);
    if (isInput && (stride == -1 || isShuffledStride(std::abs(stride))))
      return 1.5 * static_cast<double>(std::abs(stride));
    if (!isInput && findInterleaved(nest, loop))
      return 2.0;
    // An output is touched once, however many terms it takes.
    return isInput ? 1.5 * used : std::max(1.5 * used / terms, 1.0);
  };
  auto cost = static_cast<double>(bodyCost(*nest.body));
  bool anyContiguous = false;
  for (auto [position, access] : llvm::enumerate(nest.accesses)) {
    anyContiguous |= isOneInteger(access.strides[loop].folded());
    cost += accessCost(access, position < nest.inputs().size());
  }
  if (llvm::is_contained(nest.reductionLoops, loop))
    cost += size && *size < 4 * lanes ? used : 1;
  return anyContiguous ? cost / used : std::numeric_limits<double>::infinity();
}

/// The innermost parallel loop along which only `moving` moves.
static std::optional<unsigned>
loopThatMovesOnly(const FlatNest &nest, const FlatAccess &moving,
                  const FlatAccess &still,
                  std::optional<unsigned> besides = std::nullopt) {
  for (unsigned loop : llvm::reverse(nest.parallelLoops))
    if (nest.staticSize(loop) != 1 && loop != besides &&
        !isZeroInteger(moving.strides[loop].folded()) &&
        isZeroInteger(still.strides[loop].folded()))
      return loop;
  return std::nullopt;
}

/// The most positions, up to `most`, that cut a loop into nearly equal tiles.
static int64_t evenTile(const FlatNest &nest, unsigned loop, int64_t most) {
  int64_t size = nest.staticSize(loop).value_or(0);
  return size == 0
             ? most
             : llvm::divideCeilSigned(size, llvm::divideCeilSigned(size, most));
}

/// A product that is not packed would load two vectors for each multiply-add. A
/// tile of sums uses each load several times.
static LogicalResult planProductTile(const FlatNest &nest,
                                     rnnabi::TargetAttr target,
                                     VectorPlan &plan) {
  constexpr int64_t kShortestSum = 6, kTallest = 8, kWidest = 4;
  if (nest.reductionLoops.empty() || nest.inputs().size() != 2 ||
      !nest.combiner || termCount(nest, kShortestSum) < kShortestSum)
    return failure();
  const FlatAccess &left = nest.inputs()[0], &right = nest.inputs()[1];
  std::optional<unsigned> row = loopThatMovesOnly(nest, left, right);
  std::optional<unsigned> column = loopThatMovesOnly(nest, right, left);
  int64_t across = target.getVectorRegisters() > 16 ? kWidest : kWidest / 2;
  if (llvm::is_contained(nest.reductionLoops, plan.loop)) {
    if (row)
      plan.unrolled[*row] = evenTile(nest, *row, kWidest);
    if (column)
      plan.unrolled[*column] = evenTile(nest, *column, row ? across : kWidest);
    return success(row || column);
  }
  // Where both factors move along the lanes, as in a depthwise convolution,
  // some positions can still share the weights.
  bool isOuter = plan.loop == row || plan.loop == column;
  std::optional<unsigned> shared = row && plan.loop != row ? row : column;
  // A single filter can still take several lines of positions at once.
  if (!column)
    shared = loopThatMovesOnly(nest, left, right, plan.loop);
  if (!shared || plan.loop == shared)
    return failure();

  // The sums take up to three quarters of the registers.
  unsigned other = *shared;
  int64_t sums = target.getVectorRegisters() * (isOuter ? 3 : 2) / 4;
  int64_t height = nest.staticSize(other).value_or(sums);
  int64_t vectors = std::min(
      height * kWidest <= sums ? kWidest : across,
      std::max<int64_t>(
          nest.staticSize(plan.loop).value_or(INT32_MAX) / plan.lanes, 1));
  vectors = static_cast<int64_t>(llvm::bit_floor<uint64_t>(vectors));
  plan.width = plan.lanes * vectors;
  plan.unrolled[other] =
      evenTile(nest, other, std::min(sums / vectors, kTallest));
  return success();
}

VectorPlan rnnexport::planVectors(const FlatNest &nest,
                                  rnnabi::TargetAttr target) {
  int64_t lanes = nest.lanes(target);
  auto candidates = llvm::to_vector(llvm::reverse(nest.parallelLoops));
  if (nest.combiner)
    llvm::append_range(candidates, nest.reductionLoops);

  VectorPlan plan;
  double best =
      static_cast<double>(bodyCost(*nest.body) + nest.accesses.size());
  for (unsigned loop : candidates) {
    if (nest.staticSize(loop).value_or(2) < 2)
      continue;
    if (double cost = vectorCost(nest, loop, lanes); cost < best) {
      best = cost;
      plan.loop = loop;
      plan.lanes = plan.width = lanes;
    }
  }
  if (plan.lanes == 1)
    return plan;

  plan.interleaved = findInterleaved(nest, plan.loop);
  if (plan.interleaved) {
    plan.unrolled[*plan.interleaved] =
        nest.staticSize(*plan.interleaved).value_or(1);
    return plan;
  }

  // Lane-by-lane accesses leave nothing to overlap, and multiply the code.
  bool isDense = llvm::all_of(
      nest.reductionLoops.empty() ? ArrayRef(nest.accesses) : nest.inputs(),
      [&](const FlatAccess &access) {
        return access.isDenseAlong(plan.loop) ||
               isConstantIntValue(access.strides[plan.loop].folded(), -1);
      });
  // A window with a stride is picked from whole vectors, once for all filters.
  bool loadsVectors =
      llvm::all_of(nest.inputs(), [&](const FlatAccess &access) {
        return access.isDenseAlong(plan.loop) ||
               isShuffledStride(
                   getConstantIntValue(access.strides[plan.loop].folded())
                       .value_or(0));
      });
  if ((loadsVectors && succeeded(planProductTile(nest, target, plan))) ||
      !isDense)
    return plan;
  if (nest.hasManyOutputs() || target.getScarceMemory())
    return plan;
  // Sums and chains of activations wait on earlier results the longest.
  bool isChain = llvm::count_if(*nest.body, isTranscendental) > 1 &&
                 nest.staticSize(plan.loop);
  bool waits = (isChain && target.getVectorRegisters() >= 16) ||
               !nest.reductionLoops.empty();
  plan.width *= waits ? 4 : 2;
  return plan;
}
