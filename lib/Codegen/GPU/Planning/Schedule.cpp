#include "Schedule.h"

#include "Support/Bytes.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnngpu;

int64_t rnngpu::chooseLanes(const Stage &stage, const Crew &crew) {
  // With fewer terms each, the lanes would spend their time on shuffles.
  constexpr int64_t kLeastTerms = 16, kThreadsInFlight = 32768;
  int64_t points = estimate(stage.points(crew.rowAxes));
  int64_t lanes = 1;
  bool gainsFromLanes = false;
  for (const Nest *nest : stage.reductions()) {
    int64_t terms = estimate(nest->depth());
    if (!nest->depth().constant() && points <= kThreads)
      terms = kWarp * kLeastTerms;
    lanes = std::max(lanes, terms / kLeastTerms);
    gainsFromLanes |= !nest->factors().empty() ||
                      nest->runsAlongDepth(nest->slice(nest->term()));
  }
  lanes = llvm::bit_floor<uint64_t>(std::min(lanes, kWarp));
  if (!crew.threads && gainsFromLanes)
    return lanes;
  while (lanes > 1 && points * lanes > crew.threads.value_or(kThreadsInFlight))
    lanes /= 2;
  return lanes;
}

std::optional<RowGroup> RowGroup::choose(const Stage &stage) {
  // Fewer stay in the first-level cache, and cost less than the launch.
  constexpr int64_t kLeastWeights = 16384;
  SmallVector<const Nest *> reductions = stage.reductions();
  std::optional<Product> product;
  if (!reductions.empty())
    product = Product::match(*reductions.front());
  if (!product || (stage.gates > 1 && product->roles.back() != Role::Column))
    return std::nullopt;

  RowGroup group;
  for (auto [axis, role] : llvm::enumerate(product->roles))
    if (role == Role::Row)
      group.axes.push_back(axis);
  // Each row's own values are loaded too, and serve only the point's gates.
  group.size = stage.gates > 1 ? 8 : 4;
  Polynomial depth;
  int64_t words = 1;
  for (const Nest *nest : reductions) {
    depth = depth + nest->depth();
    words = std::max(
        words, llvm::divideCeilSigned(elementBytes(nest->term().getType()), 4));
  }
  // A long sum takes three times its own registers.
  constexpr int64_t kMostSumWords = 32;
  int64_t rows = stage.rows(group.axes).constant().value_or(INT64_MAX);
  while (group.size > 1 && (group.size / 2 >= rows ||
                            group.size * stage.gates * words > kMostSumWords))
    group.size /= 2;
  if (group.size == 1 ||
      estimate(stage.points(group.axes) * depth * stage.gates) < kLeastWeights)
    return std::nullopt;
  group.lanes = std::max(chooseLanes(stage, {}), group.size);
  return group;
}

int64_t rnngpu::runLength(const Nest &nest) {
  return nest.sizes[nest.reduction.back()].isMultipleOf(4) ? 4 : 1;
}

static bool isInvariant(const Nest &nest, const Slice &slice,
                        const Effects &loop) {
  auto isFixed = [](const Polynomial &p) { return p.constant().has_value(); };
  // The whole operand is read ahead of the loop, and of any check in it.
  auto staysPut = [&](unsigned operand) {
    const Access &access = nest.accesses[operand];
    return access.root && !loop.mayWrite(access.root) &&
           cast<MemRefType>(access.root.getType()).hasStaticShape() &&
           isFixed(access.offset) && llvm::all_of(access.strides, isFixed);
  };
  auto isLocal = [&](Value value) {
    return value.getParentBlock() == &nest.body() ||
           matchPattern(value, m_Constant());
  };
  return !slice.operands.empty() && llvm::all_of(slice.operands, staysPut) &&
         llvm::all_of(slice.ops, [&](Operation *op) {
           return op->getNumRegions() == 0 &&
                  llvm::all_of(op->getOperands(), isLocal);
         });
}

std::optional<unsigned> rnngpu::residentFactor(const Stage &stage,
                                               const Nest &nest,
                                               const Crew &crew,
                                               const Effects &loop) {
  if (!nest.depth().constant() || !stage.points(crew.rowAxes).constant())
    return std::nullopt;
  SmallVector<Slice, 2> factors = nest.factors();
  for (unsigned side : llvm::reverse(llvm::seq<unsigned>(factors.size())))
    if (isInvariant(nest, factors[side], loop) &&
        llvm::none_of(crew.rowAxes, [&](unsigned axis) {
          return factors[side].loops.test(nest.parallel[axis]);
        }))
      return side;
  return std::nullopt;
}

int64_t rnngpu::residentWords(const Stage &stage, const Crew &crew,
                              const Effects &loop) {
  int64_t lanes = chooseLanes(stage, crew);
  int64_t rounds =
      llvm::divideCeil(estimate(stage.points(crew.rowAxes)) * lanes,
                       crew.threads.value_or(kThreads));
  int64_t words = 0;
  for (const Nest *nest : stage.reductions()) {
    if (!residentFactor(stage, *nest, crew, loop))
      continue;
    int64_t terms =
        llvm::alignTo(estimate(nest->depth()), lanes * runLength(*nest)) /
        lanes;
    words += terms * llvm::divideCeil(elementBytes(nest->term().getType()), 4);
  }
  return std::min<int64_t>(words * stage.gates, INT32_MAX) * rounds;
}

bool rnngpu::suitsOneBlock(const Stage &stage) {
  constexpr int64_t kMostWork = 16384;
  int64_t points = stage.points().constant().value_or(INT64_MAX);
  return points <= kThreads / chooseLanes(stage, {}) ||
         stage.work().constant().value_or(INT64_MAX) <= kMostWork;
}
