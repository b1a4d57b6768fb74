// Runs a group of ops on a band of rows at a time, so that what passes between
// them stays in the cache and takes the same memory at any size. Each thread
// takes a share of the rows. No sum is cut, so results do not change.

#include "Analysis/LoopNest.h"
#include "Analysis/Views.h"
#include "Codegen/CPU/Passes.h"
#include "Codegen/CPU/Threads/Task.h"
#include "Codegen/CPU/Vectors/FlatNest.h"
#include "Codegen/Common/RuntimeCalls.h"
#include "Group.h"
#include "Support/Builders.h"
#include "Support/Bytes.h"
#include "Support/Remarks.h"
#include "Support/Walks.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Linalg/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_FUSEBANDS
#include "Codegen/CPU/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;
using arith::CmpIPredicate;

/// What a band hands on should stay in the first-level cache.
static constexpr int64_t kBandBytes = 24 << 10;
/// But a product reads all its weights for each band, so it gets this many
/// rows.
static constexpr int64_t kFewestProductRows = 96, kRowsForLargeWeights = 192;
/// With fewer rows for each, threads do better to share out a product's
/// columns.
static constexpr int64_t kFewestRowsPerThread = 24;
/// Whole tiles of a product, and of a transposition.
static constexpr int64_t kRoundLength = 48;

namespace {
struct Stretch {
  Index first, length;
};
using Band = SmallVector<Stretch, 4>;

class BandBuilder {
public:
  BandBuilder(BandGroup group, rnnabi::TargetAttr target);

  /// Whether it may be large enough to gain from bands or from threads.
  bool mayPay() const;
  void build(SymbolTable &symbols);

private:
  /// In vector operations, for each row and leaving out dynamic loops.
  int64_t staticWork(const Member &member) const;
  Index buildWork();
  Index buildParts(Index work);
  int64_t capacityOf(const Passage &passage) const;
  Index loopSize(const Member &member, unsigned loop);
  Band shareOf(Index part, Index parts);
  void forEachBand(Band share, size_t axis, ArrayRef<Index> steps,
                   function_ref<void(const Band &)> body);
  SmallVector<Index> bandSteps(const Band &share);
  Value scratchView(OpOperand &operand, ArrayRef<Stretch> own, Index part);
  void restrict(const Member &member, const Band &band, Index part);

  BandGroup group;
  rnnabi::TargetAttr target;
  ImplicitLocOpBuilder builder;
  /// The sizes of the axes of rows, and the product of the static ones.
  SmallVector<Index> rowSizes;
  int64_t staticRows = 1;
  /// Zero if there is one op, which needs no bands.
  int64_t rowsPerBand = 0;
  /// How many rows of products one row of the band takes, or zero.
  int64_t productRows = 0;
  SmallVector<Value> scratch;
};
} // namespace

static Location locationOf(const BandGroup &group) {
  auto main = llvm::max_element(group.members, [](const Member &a,
                                                  const Member &b) {
    auto weight = [](const Member &member) {
      return std::pair(isa<rnncpu::ProductOp>(member.op), member.sizes.size());
    };
    return weight(a) < weight(b);
  });
  SmallVector<Location> all = {main->op->getLoc()};
  for (const Member &member : group.members)
    all.push_back(member.op->getLoc());
  return FusedLoc::get(main->op->getContext(), all);
}

static bool isRowLoop(const Member &member, unsigned loop) {
  return llvm::any_of(member.reaches,
                      [&](const Reach &reach) { return reach.loop == loop; });
}

BandBuilder::BandBuilder(BandGroup found, rnnabi::TargetAttr target)
    : group(std::move(found)), target(target),
      builder(locationOf(group), group.last().op) {
  const Member &last = group.last();
  int64_t bytes = 4;
  bool isStatic = true;
  for (auto [loop, size] : llvm::enumerate(last.sizes)) {
    bool isRow = isRowLoop(last, loop);
    isStatic &= !isRow || ShapedType::isStatic(size);
    if (last.isParallel[loop] && ShapedType::isStatic(size))
      (isRow ? staticRows : bytes) *= size;
  }
  if (group.members.size() == 1)
    return;

  for (Passage passage : group.passages)
    bytes += passage.elements * passage.positions *
             elementBytes(passage.buffer.getType().getElementType());
  rowsPerBand = std::max<int64_t>(kBandBytes / bytes, 1);
  // Register tiles are four or six rows high.
  if (constexpr int64_t kWholeTiles = 12; rowsPerBand > kWholeTiles)
    rowsPerBand =
        llvm::divideCeilSigned(rowsPerBand, kWholeTiles) * kWholeTiles;
  for (const Member &member : group.members) {
    auto product = dyn_cast<rnncpu::ProductOp>(member.op);
    if (!product)
      continue;
    ShapedType panels = product.getPanels().getType();
    bool isLarge =
        panels.getNumElements() * elementBytes(panels.getElementType()) >
        target.getCacheBytes() / 2;
    productRows = member.positionsPerRow();
    for (auto [loop, size] : llvm::enumerate(member.sizes))
      if (member.isParallel[loop] && !isRowLoop(member, loop))
        productRows *= size;
    rowsPerBand = std::max(rowsPerBand,
                           llvm::divideCeilSigned(isLarge ? kRowsForLargeWeights
                                                          : kFewestProductRows,
                                                  productRows));
  }
  if (isStatic)
    rowsPerBand = std::min(rowsPerBand, staticRows);
}

int64_t BandBuilder::staticWork(const Member &member) const {
  int64_t positions = member.positionsPerRow();
  auto product = dyn_cast<rnncpu::ProductOp>(member.op);
  for (auto [loop, size] : llvm::enumerate(member.sizes))
    if (!isRowLoop(member, loop) && ShapedType::isStatic(size))
      positions *= size;
  int64_t each = product
                     ? product.getOut().getType().getShape().back()
                     : bodyCost(*cast<linalg::LinalgOp>(member.op).getBlock()) +
                           member.op->getNumOperands();
  return positions * each;
}

bool BandBuilder::mayPay() const {
  int64_t work = 0;
  bool isDynamic = false;
  for (const Member &member : group.members) {
    work += staticWork(member);
    isDynamic |= ShapedType::isDynamicShape(member.sizes);
  }
  // In a loop, a dynamic size is most likely a small batch.
  isDynamic &= !group.last().op->getParentOfType<LoopLikeOpInterface>();
  double vectors = static_cast<double>(work) * static_cast<double>(staticRows) /
                   (static_cast<double>(target.getVectorBits()) / 32);
  if (!group.passages.empty() && (isDynamic || staticRows > 2 * rowsPerBand))
    return true;
  return target.getHasThreads() && !isa<linalg::FillOp>(group.last().op) &&
         (isDynamic || vectors >= 2 * kLeastWorkPerTask);
}

Index BandBuilder::loopSize(const Member &member, unsigned loop) {
  if (ShapedType::isStatic(member.sizes[loop]))
    return {builder, member.sizes[loop]};
  AffineExpr wanted = builder.getAffineDimExpr(loop);
  // Outputs first: a passage, which is about to go, is dynamic only in its
  // rows.
  for (unsigned position :
       llvm::reverse(llvm::seq(member.op->getNumOperands())))
    if (auto axis = member.maps[position].getResultPosition(wanted))
      return {builder, builder.createOrFold<memref::DimOp>(
                           member.op->getOperand(position), *axis)};
  llvm_unreachable("some operand gives each loop its size");
}

Index BandBuilder::buildWork() {
  Index work(builder, 0);
  for (const Member &member : group.members) {
    Index own(builder, staticWork(member));
    for (auto [loop, size] : llvm::enumerate(member.sizes))
      if (ShapedType::isDynamic(size) && !isRowLoop(member, loop))
        own = own * loopSize(member, loop);
    work = work + own;
  }
  for (Index size : rowSizes)
    work = work * size;
  return work / (target.getVectorBits() / 32);
}

Index BandBuilder::buildParts(Index work) {
  Index one(builder, 1), longest = one, rows(builder, productRows);
  for (Index size : rowSizes) {
    longest = longest.max(size);
    rows = rows * size;
  }
  Index parts = (work / kLeastWorkPerTask).min(longest);
  if (productRows != 0)
    parts = parts.min(rows / kFewestRowsPerThread);
  parts = parts.max(one);
  if (!target.getHasThreads() || isOneInteger(parts.folded()))
    return one;
  return parts.min(buildThreadLimit(
      builder, rnnabi::getEntryParameter(group.last().op, rnnabi::kContext)));
}

/// Threads divide the longest axis. Of the static ones only that can be it, so
/// the others stay static.
Band BandBuilder::shareOf(Index part, Index parts) {
  Index zero(builder, 0), longest = zero, chosen = zero;
  SmallVector<int64_t> sizes =
      llvm::map_to_vector(group.last().reaches, [&](const Reach &reach) {
        return group.last().sizes[reach.loop];
      });
  size_t longestStatic = llvm::max_element(sizes) - sizes.begin();
  auto canBeChosen = [&](size_t axis) {
    return ShapedType::isDynamic(sizes[axis]) ||
           (axis == longestStatic && sizes[axis] > 1);
  };
  auto pick = [&](CmpIPredicate test, Index a, Index b, Index then,
                  Index otherwise) {
    return Index(builder, builder.createOrFold<arith::SelectOp>(
                              builder.createOrFold<arith::CmpIOp>(test, a, b),
                              then, otherwise));
  };
  for (auto [axis, size] : llvm::enumerate(rowSizes)) {
    if (!canBeChosen(axis))
      continue;
    // An outer axis that is long enough keeps each share in one piece.
    Index bid = size.min(parts * 16);
    chosen = pick(CmpIPredicate::sgt, bid, longest.min(parts * 16),
                  zero + static_cast<int64_t>(axis), chosen);
    longest =
        pick(CmpIPredicate::sgt, bid, longest.min(parts * 16), size, longest);
  }
  Index first = longest * part / parts;
  Index length = longest * (part + 1) / parts - first;
  Band share;
  for (auto [axis, size] : llvm::enumerate(rowSizes)) {
    Index own = zero + static_cast<int64_t>(axis);
    if (canBeChosen(axis))
      share.push_back({pick(CmpIPredicate::eq, chosen, own, first, zero),
                       pick(CmpIPredicate::eq, chosen, own, length, size)});
    else
      share.push_back({zero, size});
  }
  return share;
}

/// How many positions a band takes along each axis. It fills the inner axes
/// first, and cuts one into nearly equal lengths.
SmallVector<Index> BandBuilder::bandSteps(const Band &share) {
  Index one(builder, 1), room(builder, rowsPerBand);
  SmallVector<Index> steps(share.size(), one);
  for (size_t axis : llvm::reverse(llvm::seq(share.size()))) {
    Index length = share[axis].length.max(one);
    Index step = length.ceilDiv(length.ceilDiv(room));
    if (axis + 1 == share.size())
      step = (step.ceilDiv(one * kRoundLength) * kRoundLength).min(room);
    steps[axis] = step.min(length);
    room = (room / length).max(one);
  }
  return steps;
}

void BandBuilder::forEachBand(Band share, size_t axis, ArrayRef<Index> steps,
                              function_ref<void(const Band &)> body) {
  if (axis == share.size())
    return body(share);
  Stretch whole = share[axis];
  Index step = steps[axis], count = whole.length.ceilDiv(step);
  if (isOneInteger(count.folded()))
    return forEachBand(share, axis + 1, steps, body);
  bool isEven = isOneInteger(step.folded()) ||
                isZeroInteger((whole.length % step).folded());
  buildLoop(builder, Index(builder, 0), count, 1, [&](Index turn) {
    share[axis] = {whole.first + turn * step,
                   isEven ? step : step.min(whole.length - turn * step)};
    forEachBand(share, axis + 1, steps, body);
  });
}

int64_t BandBuilder::capacityOf(const Passage &passage) const {
  // Threads share no cache line.
  constexpr int64_t kAlignment = 64;
  return static_cast<int64_t>(llvm::alignTo(
      rowsPerBand * passage.positions * passage.elements, kAlignment));
}

/// Null unless the operand is a passage. `own` is the band along its axes.
Value BandBuilder::scratchView(OpOperand &operand, ArrayRef<Stretch> own,
                               Index part) {
  for (auto [passage, memory] : llvm::zip(group.passages, scratch)) {
    for (const auto &[use, view] : passage.uses) {
      if (use != &operand)
        continue;
      auto sizes = getAsIndexOpFoldResult(builder.getContext(), view.sizes);
      auto strides = getAsIndexOpFoldResult(builder.getContext(), view.strides);
      for (auto [position, axis] : llvm::enumerate(view.rowAxes)) {
        Index stride(builder, passage.elements);
        for (const Stretch &inner : own.drop_front(position + 1))
          stride = stride * inner.length;
        sizes.insert(sizes.begin() + axis, own[position].length.folded());
        strides.insert(strides.begin() + axis, stride.folded());
      }
      return memref::ReinterpretCastOp::create(
          builder, memory, (part * capacityOf(passage) + view.offset).folded(),
          sizes, strides);
    }
  }
  return nullptr;
}

/// Moves the op here, and makes it compute only its part of the band.
void BandBuilder::restrict(const Member &member, const Band &band, Index part) {
  DenseMap<unsigned, Stretch> loops;
  for (auto [reach, rows] : llvm::zip(member.reaches, band))
    loops.try_emplace(reach.loop, Stretch{rows.first * reach.scale,
                                          rows.length * reach.scale +
                                              (reach.extent - reach.scale)});
  auto stretchOf = [&](AffineExpr expr) -> std::optional<Stretch> {
    if (llvm::none_of(loops.keys(), [&](unsigned loop) {
          return expr.isFunctionOfDim(loop);
        }))
      return std::nullopt;
    auto terms = linearTerms(expr, member.sizes.size())
                     .value_or(SmallVector<int64_t>{0});
    Stretch stretch{Index(builder, 0),
                    Index(builder, terms.pop_back_val() + 1)};
    for (auto [loop, step] : llvm::enumerate(terms)) {
      if (step == 0)
        continue;
      auto cut = loops.find(loop);
      Index length =
          cut == loops.end() ? loopSize(member, loop) : cut->second.length;
      if (cut != loops.end())
        stretch.first = stretch.first + cut->second.first * step;
      stretch.length = stretch.length + (length - 1) * step;
    }
    if (auto loop = dyn_cast<AffineDimExpr>(expr))
      stretch.length = loops.at(loop.getPosition()).length;
    return stretch;
  };

  SmallVector<Value> operands;
  for (auto [operand, map] :
       llvm::zip(member.op->getOpOperands(), member.maps)) {
    auto stretches = llvm::map_to_vector(map.getResults(), stretchOf);
    SmallVector<Stretch> cut;
    for (const std::optional<Stretch> &stretch : stretches)
      if (stretch)
        cut.push_back(*stretch);
    Value view = cut.empty() ? nullptr : scratchView(operand, cut, part);
    Value whole =
        !view && isOneOfManySlices(operand)
            ? builder.clone(*operand.get().getDefiningOp())->getResult(0)
            : operand.get();
    if (!view && !cut.empty()) {
      auto sizes = memref::getMixedSizes(builder, builder.getLoc(), whole);
      SmallVector<OpFoldResult> offsets(sizes.size(), builder.getIndexAttr(0));
      for (auto [stretch, offset, size] : llvm::zip(stretches, offsets, sizes))
        if (stretch)
          std::tie(offset, size) =
              std::pair(stretch->first.folded(), stretch->length.folded());
      view = memref::SubViewOp::create(
          builder, whole, offsets, sizes,
          SmallVector<OpFoldResult>(sizes.size(), builder.getIndexAttr(1)));
    }
    operands.push_back(view ? view : whole);
  }
  member.op->setOperands(operands);
  member.op->remove();
  builder.insert(member.op);

  for (auto index : collectOps<linalg::IndexOp>(member.op)) {
    auto cut = loops.find(index.getDim());
    if (cut == loops.end())
      continue;
    ImplicitLocOpBuilder inner(index.getLoc(), index->getNextNode());
    auto moved = arith::AddIOp::create(inner, index, cut->second.first);
    index.getResult().replaceAllUsesExcept(moved, moved);
  }
}

/// Erases a buffer that only views and its release still use.
static void eraseWithViews(Operation *op) {
  while (!op->use_empty())
    eraseWithViews(*op->user_begin());
  op->erase();
}

void BandBuilder::build(SymbolTable &symbols) {
  const Member &last = group.last();
  for (Operation *free : group.earlyFrees())
    free->moveAfter(last.op);
  for (const Reach &reach : last.reaches)
    rowSizes.push_back(loopSize(last, reach.loop));
  Index work = buildWork(), parts = buildParts(work);
  bool isAlone = isOneInteger(parts.folded());
  for (Passage passage : group.passages) {
    auto memory = memref::AllocOp::create(
        builder,
        ArrayRef<OpFoldResult>{parts.folded(),
                               builder.getIndexAttr(capacityOf(passage))},
        passage.buffer.getType().getElementType());
    if (!isAlone)
      memory->setAttr(rnnabi::kPerThread, builder.getUnitAttr());
    scratch.push_back(memory);
  }
  for (const Member &member : group.members) {
    // Copies and fills are mostly our own, and have no line in the model.
    if (auto nest = dyn_cast<linalg::LinalgOp>(member.op);
        nest && bodyCost(*nest.getBlock()) == 0)
      continue;
    if (&member != &last)
      remarkTaken(Choice::Fuse, member.op->getLoc(),
                  "the op runs with the next on " + Twine(rowsPerBand) +
                      " rows at a time");
    if (!isAlone)
      remarkTaken(Choice::UseThreads, member.op->getLoc(),
                  "threads can divide the op's rows");
  }

  auto buildShare = [&](Index part, Index count) {
    Band share;
    if (isAlone)
      for (Index size : rowSizes)
        share.push_back({Index(builder, 0), Index(builder, size.folded())});
    else
      share = shareOf(part, count);
    auto buildBand = [&](const Band &band) {
      for (const Member &member : group.members)
        restrict(member, band, part);
    };
    if (rowsPerBand == 0)
      buildBand(share);
    else
      forEachBand(share, 0, bandSteps(share), buildBand);
  };
  builder.setInsertionPointAfter(last.op);
  if (isAlone) {
    buildShare(Index(builder, 0), parts);
  } else {
    Task task(builder, symbols, "bands", buildShare);
    Value isShort = builder.createOrFold<arith::CmpIOp>(
        CmpIPredicate::slt, work, Index(builder, 2 * kLeastWorkPerTask));
    buildIf(
        builder, isShort, [&] { task.runWhole(); },
        [&] { task.runInParts(parts); });
  }
  for (Value memory : scratch)
    memref::DeallocOp::create(builder, memory);
  for (const Passage &passage : group.passages)
    eraseWithViews(passage.buffer);
}

/// An op that walks dense operands alike is one run, whatever their shape.
static linalg::LinalgOp flatten(RewriterBase &rewriter, linalg::LinalgOp op) {
  auto isDense = [&](OpOperand &operand) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    return map.getNumResults() == 0 ||
           (map.isIdentity() &&
            cast<MemRefType>(operand.get().getType()).getLayout().isIdentity());
  };
  if (op.getNumLoops() < 2 || op.getNumReductionLoops() != 0 ||
      op.hasIndexSemantics() || !llvm::all_of(op->getOpOperands(), isDense) ||
      ShapedType::isStatic(op.getStaticLoopRanges().back()))
    return op;
  rewriter.setInsertionPoint(op);
  std::optional<linalg::CollapseResult> flat = linalg::collapseOpIterationDims(
      op, {llvm::to_vector<2>(llvm::seq<int64_t>(op.getNumLoops()))}, rewriter);
  if (!flat)
    return op;
  rewriter.eraseOp(op);
  return flat->collapsedOp;
}

namespace {
struct FuseBands : rnnexport::impl::FuseBandsBase<FuseBands> {
  void runOnOperation() override {
    rnnabi::TargetAttr target = rnnabi::requireTarget(getOperation());
    if (!target)
      return signalPassFailure();
    SymbolTable symbols(getOperation());
    for (auto function : collectOps<func::FuncOp>(getOperation()))
      if (function.isPublic())
        fuseIn(function, symbols, target);
  }

  void fuseIn(func::FuncOp function, SymbolTable &symbols,
              rnnabi::TargetAttr target) {
    IRRewriter rewriter(&getContext());
    for (auto copy : collectOps<memref::CopyOp>(function)) {
      rewriter.setInsertionPoint(copy);
      rewriter.replaceOp(copy, linalg::makeMemRefCopyOp(rewriter, copy.getLoc(),
                                                        copy.getSource(),
                                                        copy.getTarget()));
    }
    DenseSet<Operation *> taken;
    SmallVector<linalg::LinalgOp> ops = collectOps<linalg::LinalgOp>(function);
    for (linalg::LinalgOp op : llvm::reverse(ops)) {
      if (taken.contains(op))
        continue;
      std::optional<BandGroup> group = BandGroup::endingIn(op);
      if (!group || !BandBuilder(*group, target).mayPay())
        continue;
      if (group->members.size() == 1)
        group = BandGroup::endingIn(flatten(rewriter, op));
      if (!group)
        continue;
      for (const Member &member : group->members)
        taken.insert(member.op);
      BandBuilder(*group, target).build(symbols);
    }
  }
};
} // namespace
