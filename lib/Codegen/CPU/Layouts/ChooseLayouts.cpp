// A product runs fastest with its columns in vector lanes, so a convolution
// wants its channels last. Each one gets that, and the ops after it keep the
// order until one needs another. Between two convolutions nothing is copied.

#include "Analysis/LoopNest.h"
#include "Codegen/CPU/Packing/Choice.h"
#include "Codegen/CPU/Passes.h"
#include "Reordering.h"
#include "Support/ShapeCleanup.h"
#include "Support/Simplify.h"
#include "Support/Sorting.h"
#include "Support/Walks.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_CHOOSELAYOUTS
#include "Codegen/CPU/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;
using linalg::GenericOp;

namespace {
/// The loops of a product with windows, by what moves along them.
struct Convolution {
  explicit Convolution(GenericOp op, unsigned dataPosition);

  GenericOp op;
  unsigned data, weights;
  /// Parallel loops: along the data, along both, and along the weights.
  AxisOrder positions, groups, filters;
  /// Reductions: within a window, and along a whole axis of the data.
  AxisOrder taps, channels;
};

class LayoutChooser {
public:
  LayoutChooser(MLIRContext *context, rnnabi::TargetAttr target)
      : layouts(context), target(target) {}

  void run(ModuleOp module);

private:
  void placeProduct(GenericOp op);
  void placeMatrices(GenericOp op);
  bool wantsChannelsLast(Convolution &convolution);
  void followInput(GenericOp op);

  Reordering layouts;
  rnnabi::TargetAttr target;
  bool hasChosen = false;
};
} // namespace

Convolution::Convolution(GenericOp op, unsigned dataPosition)
    : op(op), data(dataPosition), weights(1 - dataPosition) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  for (auto [loop, kind] : llvm::enumerate(op.getIteratorTypesArray())) {
    AxisOrder *role = &taps;
    if (kind == utils::IteratorType::parallel)
      role = !maps[weights].isFunctionOfDim(loop) ? &positions
             : maps[data].isFunctionOfDim(loop)   ? &groups
                                                  : &filters;
    else if (llvm::is_contained(maps[data].getResults(),
                                getAffineDimExpr(loop, op.getContext())))
      role = &channels;
    role->push_back(static_cast<int64_t>(loop));
  }
}

static AxisOrder joined(std::initializer_list<AxisOrder> parts) {
  AxisOrder all;
  for (const AxisOrder &part : parts)
    all.append(part);
  return all;
}

/// The share of the lanes that a loop fills.
static double laneShare(int64_t size, int64_t lanes) {
  if (ShapedType::isDynamic(size))
    return 1;
  return static_cast<double>(size) /
         static_cast<double>(llvm::alignTo(std::max<int64_t>(size, 1), lanes));
}

/// For a convolution that is not packed. Its lanes can also run along its last
/// axis of positions, which needs no copy if the data lies that way.
bool LayoutChooser::wantsChannelsLast(Convolution &convolution) {
  GenericOp op = convolution.op;
  SmallVector<int64_t> sizes = op.getStaticLoopRanges();
  int64_t lanes = target.getVectorBits() / 32;
  double share = 0;
  for (int64_t loop : joined({convolution.groups, convolution.filters}))
    share = laneShare(sizes[loop], lanes);
  OpOperand *data = op.getDpsInputOperand(convolution.data);
  if (layouts.find(data->get(), op))
    return share >= 0.5 ||
           llvm::any_of(convolution.channels,
                        [&](int64_t loop) { return sizes[loop] >= lanes; });

  AffineMap map = op.getMatchingIndexingMap(data);
  double alongPositions = 0;
  for (int64_t loop : convolution.positions) {
    int64_t axis = axisAlong(map, loop);
    if (sizes[loop] == 1 || axis < 0)
      continue;
    auto terms = linearTerms(map.getResult(axis), map.getNumDims());
    int64_t stride = terms ? std::max<int64_t>((*terms)[loop], 1) : lanes;
    bool isBatch = axis == 0 && convolution.positions.size() > 1;
    alongPositions = isBatch ? 0
                             : laneShare(sizes[loop], lanes) /
                                   static_cast<double>(std::min(stride, lanes));
  }
  constexpr double kGainWorthACopy = 1.5;
  return share > kGainWorthACopy * alongPositions;
}

/// With the sums in the lanes, each result ends in a sum across them. Where
/// sums are short and rows many, as in attention, a copy of the right side
/// costs less.
void LayoutChooser::placeMatrices(GenericOp op) {
  constexpr uint64_t kFewestRows = 32, kFewestColumns = 16, kLongestSum = 256;
  Convolution each(op, /*dataPosition=*/0);
  if (each.positions.empty() || each.filters.size() != 1 ||
      each.channels.size() != 1 || !each.taps.empty() ||
      op->getParentOfType<LoopLikeOpInterface>())
    return;
  // As unsigned, a dynamic size is large.
  auto sizes = llvm::to_vector_of<uint64_t>(op.getStaticLoopRanges());
  AxisOrder order =
      orderAlong(op.getIndexingMapsArray()[each.weights],
                 joined({each.groups, each.channels, each.filters}));
  if (sizes[each.positions.back()] < kFewestRows ||
      sizes[each.filters.front()] < kFewestColumns ||
      sizes[each.channels.front()] > kLongestSum ||
      isIdentityPermutation(order))
    return;
  hasChosen = true;
  layouts.reorder(op, llvm::to_vector(llvm::seq<int64_t>(op.getNumLoops())),
                  {{each.weights, order}});
}

void LayoutChooser::placeProduct(GenericOp op) {
  OrDeclined<Contraction> packed = matchPackedProduct(op, target);
  if (packed && packed->hasPlainRows())
    return;
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  if (!packed &&
      maps[0].isProjectedPermutation() == maps[1].isProjectedPermutation())
    return placeMatrices(op);
  Convolution each(op, packed ? packed->data->getOperandNumber()
                              : maps[0].isProjectedPermutation());
  if (!packed && !wantsChannelsLast(each))
    return;

  remarkTaken(Choice::Pack, op.getLoc(), "the channels lie last");
  hasChosen = true;
  WantedOrders wanted;
  wanted[each.data] = orderAlong(
      maps[each.data], joined({each.positions, each.groups, each.channels}));
  if (!packed) {
    // Weights lie along the lanes: the filters, or if those are few the sums.
    SmallVector<int64_t> sizes = op.getStaticLoopRanges();
    bool sumsInLanes = llvm::any_of(each.filters, [&](int64_t loop) {
      return sizes[loop] < target.getVectorBits() / 64;
    });
    wanted[each.weights] = orderAlong(
        maps[each.weights],
        sumsInLanes
            ? joined({each.groups, each.filters, each.taps, each.channels})
        : each.filters.empty()
            ? joined({each.taps, each.channels, each.groups})
            : joined({each.groups, each.taps, each.channels, each.filters}));
  }
  layouts.reorder(op,
                  joined({each.positions, each.groups, each.filters, each.taps,
                          each.channels}),
                  wanted);
}

/// The parallel loops take the order of the first input that has them all.
void LayoutChooser::followInput(GenericOp op) {
  SmallVector<int64_t> sizes = op.getStaticLoopRanges();
  auto loops = llvm::to_vector(llvm::seq<int64_t>(op.getNumLoops()));
  AxisOrder parallel, reductions;
  for (auto [loop, kind] : llvm::zip(loops, op.getIteratorTypesArray()))
    (kind == utils::IteratorType::parallel ? parallel : reductions)
        .push_back(loop);

  auto follow = [&](Value input, AffineMap map) {
    std::optional<Placed> placed = layouts.find(input, op);
    if (!placed || llvm::any_of(parallel, [&](int64_t loop) {
          return sizes[loop] != 1 && !map.isFunctionOfDim(loop);
        }))
      return false;
    map = map.getSubMap(llvm::to_vector_of<unsigned>(placed->order));
    sortByKey(parallel, [&](int64_t loop) { return axisAlong(map, loop); });
    layouts.reorder(op, joined({parallel, reductions}));
    return true;
  };
  for (OpOperand *input : op.getDpsInputOperands())
    if (follow(input->get(), op.getMatchingIndexingMap(input)))
      return;
  // A gather that keeps the rank, as padding does, mostly keeps the axes too.
  for (auto read : op.getBody()->getOps<tensor::ExtractOp>())
    if (read.getIndices().size() == loops.size() &&
        follow(read.getTensor(), AffineMap::getMultiDimIdentityMap(
                                     loops.size(), op.getContext())))
      return;
}

void LayoutChooser::run(ModuleOp module) {
  for (Operation *op : collectOps<Operation *>(module)) {
    auto generic = dyn_cast<GenericOp>(op);
    if (succeeded(layouts.follow(op)) || !generic ||
        !generic.hasPureTensorSemantics())
      continue;
    if (isProduct(generic))
      placeProduct(generic);
    else
      followInput(generic);
  }
  if (!hasChosen)
    return;
  RewritePatternSet patterns(module.getContext());
  populateShapeCleanupPatterns(patterns);
  simplifyGreedily(module, std::move(patterns));
}

namespace {
struct ChooseLayouts : rnnexport::impl::ChooseLayoutsBase<ChooseLayouts> {
  void runOnOperation() override {
    rnnabi::TargetAttr target = rnnabi::requireTarget(getOperation());
    if (!target)
      return signalPassFailure();
    LayoutChooser(&getContext(), target).run(getOperation());
  }
};
} // namespace
