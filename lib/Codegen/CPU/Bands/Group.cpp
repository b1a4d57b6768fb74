#include "Group.h"

#include "Analysis/Effects.h"
#include "Analysis/Layout.h"
#include "Analysis/LoopNest.h"
#include "Codegen/CPU/Vectors/FlatNest.h"
#include "Dialect/RNNCpu/IR/RNNCpu.h"

using namespace mlir;
using namespace mlir::rnnexport;

/// Past these, one row alone would fill the cache.
static constexpr int64_t kMostElements = 8192, kMostPositions = 64;
/// Several products in one group take turns, so their weights have to be few.
static constexpr int64_t kMostSharedWeights = 1 << 16;
static constexpr size_t kMostMembers = 24;
/// How many ops a member may move past, which keeps the search linear.
static constexpr int64_t kFarthestMove = 512;

static bool isLinear(AffineMap map) {
  return llvm::all_of(map.getResults(), [&](AffineExpr expr) {
    return linearTerms(expr, map.getNumDims()).has_value();
  });
}

/// Whether each operand's part of a band begins where the band does.
static bool stepsForward(const Member &member) {
  auto isForward = [&](AffineExpr expr) {
    auto terms = linearTerms(expr, member.sizes.size());
    return (terms && *llvm::min_element(*terms) >= 0) ||
           llvm::none_of(member.reaches, [&](const Reach &reach) {
             return expr.isFunctionOfDim(reach.loop);
           });
  };
  return llvm::all_of(member.maps, [&](AffineMap map) {
    return llvm::all_of(map.getResults(), isForward);
  });
}

std::optional<Member> Member::describe(Operation *op) {
  Member member;
  member.op = op;
  auto product = dyn_cast<rnncpu::ProductOp>(op);
  if (product && product.getWindowsAttr()) {
    AffineMap windows = product.getWindowsAttr().getValue();
    llvm::append_range(member.sizes,
                       product.getOut().getType().getShape().drop_back());
    member.isParallel.assign(member.sizes.size(), true);
    AffineMap loops = AffineMap::getMultiDimIdentityMap(windows.getNumDims(),
                                                        op->getContext());
    member.maps.assign(op->getNumOperands(), loops.getSliceMap(0, 0));
    member.maps.front() = windows;
    member.maps.back() = loops.getSliceMap(0, member.sizes.size());
    llvm::append_range(member.sizes, product.getDepthAttr().asArrayRef());
    member.isParallel.resize(member.sizes.size(), false);
  } else if (auto nest = dyn_cast<linalg::LinalgOp>(op);
             nest && FlatNest::canDescribe(nest)) {
    member.maps = nest.getIndexingMapsArray();
    member.sizes = nest.getStaticLoopRanges();
    for (utils::IteratorType kind : nest.getIteratorTypesArray())
      member.isParallel.push_back(kind == utils::IteratorType::parallel);
  } else {
    return std::nullopt;
  }
  if (llvm::is_contained(member.sizes, 0) ||
      !llvm::all_of(member.maps, isLinear))
    return std::nullopt;
  return member;
}

int64_t Member::positionsPerRow() const {
  int64_t positions = 1;
  for (const Reach &reach : reaches)
    positions *= std::max(reach.scale, reach.extent);
  return positions;
}

/// Whether a band of each member writes only what no other band touches.
static bool areBandsApart(const Member &member, const Effects &written) {
  if (member.op->hasAttr(kOutputsApart))
    return true;
  for (OpOperand &operand : member.op->getOpOperands()) {
    if (!isa<MemRefType>(operand.get().getType()) ||
        !written.mayWrite(rootOf(operand.get())))
      continue;
    auto update = cast<DestinationStyleOpInterface>(member.op);
    AffineMap map = member.maps[operand.getOperandNumber()];
    for (OpOperand &output : update.getDpsInitsMutable())
      if (mayAlias(rootOf(output.get()), rootOf(operand.get())) &&
          (output.get() != operand.get() ||
           member.maps[output.getOperandNumber()] != map))
        return false;
  }
  return !member.op
              ->walk([&](memref::LoadOp load) {
                return WalkResult(
                    failure(written.mayWrite(rootOf(load.getMemRef()))));
              })
              .wasInterrupted();
}

/// Whether the loop runs over the filters of a convolution. A band with one of
/// them could not share its windows among several.
static bool countsFilters(const Member &member, unsigned loop) {
  auto nest = dyn_cast<linalg::LinalgOp>(member.op);
  return nest && nest.getNumReductionLoops() != 0 &&
         llvm::any_of(member.maps, [&](AffineMap map) {
           return !map.isProjectedPermutation(/*allowZeroInResults=*/true) &&
                  !map.isFunctionOfDim(loop);
         });
}

static bool cutsFilters(const Member &member) {
  return llvm::any_of(member.reaches, [&](const Reach &reach) {
    return countsFilters(member, reach.loop);
  });
}

/// The outputs' axes but the last, which is better left whole for vectors.
static SmallVector<Reach> ownRows(const Member &member) {
  SmallVector<Reach> reaches;
  for (AffineExpr expr : member.maps.back().getResults())
    if (auto loop = dyn_cast<AffineDimExpr>(expr);
        loop && member.sizes[loop.getPosition()] != 1)
      reaches.push_back({loop.getPosition()});
  if (reaches.size() > 1 &&
      ShapedType::isStatic(member.sizes[reaches.back().loop]))
    reaches.pop_back();
  if (reaches.size() > 1)
    llvm::erase_if(reaches, [&](const Reach &reach) {
      return countsFilters(member, reach.loop);
    });
  return reaches;
}

static SmallVector<unsigned> longAxesOf(Value buffer) {
  SmallVector<unsigned> axes;
  if (auto type = dyn_cast<MemRefType>(buffer.getType()))
    for (auto [axis, size] : llvm::enumerate(type.getShape()))
      if (size != 1)
        axes.push_back(axis);
  return axes;
}

/// The loops along which `reader` takes some axes of an operand.
static SmallVector<Reach> rowsAlong(const Member &reader, AffineMap map,
                                    ArrayRef<unsigned> axes) {
  SmallVector<Reach> reaches;
  for (unsigned axis : axes)
    for (unsigned loop : llvm::seq(map.getNumDims()))
      if (reader.isParallel[loop] &&
          map.getResult(axis).isFunctionOfDim(loop) &&
          llvm::none_of(reaches, [&](Reach each) { return each.loop == loop; }))
        reaches.push_back({loop});
  return reaches.size() == axes.size() ? reaches : SmallVector<Reach>();
}

/// What `reader` needs along each axis of rows of an operand. Empty if two
/// bands would need the same elements, which would then be computed twice.
static SmallVector<Reach> reachesInto(const Member &reader, AffineMap map,
                                      ArrayRef<unsigned> axes) {
  SmallVector<Reach> reaches;
  for (auto [axis, own] : llvm::zip_equal(axes, reader.reaches)) {
    SmallVector<int64_t> terms =
        linearTerms(map.getResult(axis), map.getNumDims())
            .value_or(SmallVector<int64_t>(map.getNumDims() + 1));
    int64_t step = std::exchange(terms[own.loop], 0);
    Reach reach{axis, step * own.scale, step * (own.extent - 1) + 1};
    for (auto [loop, size] : llvm::enumerate(reader.sizes)) {
      if (terms[loop] != 0 &&
          (reader.isParallel[loop] || ShapedType::isDynamic(size)))
        return {};
      reach.extent += terms[loop] == 0 ? 0 : terms[loop] * (size - 1);
    }
    if (step == 0 || terms.back() != 0 || reach.extent > reach.scale ||
        map.dropResult(axis).isFunctionOfDim(own.loop))
      return {};
    reaches.push_back(reach);
  }
  return reaches;
}

/// The elements of a buffer at one position of its first `count` long axes, if
/// that is a small constant.
static std::optional<int64_t> elementsPerPosition(memref::AllocOp buffer,
                                                  size_t count) {
  SmallVector<unsigned> axes = longAxesOf(buffer);
  if (axes.size() < count)
    return std::nullopt;
  int64_t elements = 1;
  for (unsigned axis : llvm::drop_begin(axes, count)) {
    int64_t size = buffer.getType().getDimSize(axis);
    if (size <= 0 || size > kMostElements / elements)
      return std::nullopt;
    elements *= size;
  }
  return elements;
}

static std::optional<RowView> asRowView(Value view, size_t count,
                                        int64_t elements) {
  Layout layout = Layouts().of(view), whole = Layouts().of(layout.root);
  std::optional<int64_t> offset = layout.offset.constant();
  RowView found;
  found.rowAxes = longAxesOf(view);
  if (!offset || found.rowAxes.size() < count)
    return std::nullopt;
  found.rowAxes.truncate(count);
  for (auto [own, axis] : llvm::zip(found.rowAxes, longAxesOf(layout.root))) {
    if (layout.strides[own] != whole.strides[axis])
      return std::nullopt;
    found.isWhole &= layout.sizes[own] == whole.sizes[axis];
  }
  int64_t last = found.offset = *offset;
  for (unsigned axis : llvm::seq<unsigned>(layout.sizes.size())) {
    if (llvm::is_contained(found.rowAxes, axis))
      continue;
    std::optional<int64_t> size = layout.sizes[axis].constant();
    std::optional<int64_t> stride =
        size == 1 ? 1 : layout.strides[axis].constant();
    if (!size || !stride || *stride < 0)
      return std::nullopt;
    found.sizes.push_back(*size);
    found.strides.push_back(*stride);
    last += (*size - 1) * *stride;
  }
  return last < elements ? std::optional(found) : std::nullopt;
}

static void collectUses(Value buffer, SmallVectorImpl<OpOperand *> &uses) {
  for (OpOperand &use : buffer.getUses()) {
    if (isView(use.getOwner()))
      collectUses(use.getOwner()->getResult(0), uses);
    else if (!isa<memref::DeallocOp>(use.getOwner()))
      uses.push_back(&use);
  }
}

/// The op that fills all of `use`, with `axes` as its reaches into that.
static std::optional<Member> writerThrough(OpOperand &use,
                                           ArrayRef<Reach> axes) {
  std::optional<Member> writer = Member::describe(use.getOwner());
  if (!writer)
    return std::nullopt;
  auto update = cast<DestinationStyleOpInterface>(writer->op);
  if (!update.isDpsInit(&use))
    return std::nullopt;
  AffineMap map = writer->maps[use.getOperandNumber()];
  for (Reach reach : axes) {
    auto loop = reach.loop < map.getNumResults()
                    ? dyn_cast<AffineDimExpr>(map.getResult(reach.loop))
                    : nullptr;
    if (!loop)
      return std::nullopt;
    writer->reaches.push_back({loop.getPosition(), reach.scale, reach.extent});
  }
  return stepsForward(*writer) ? writer : std::nullopt;
}

/// Whether the op can wait for the last one, and reads nothing that it writes.
bool BandGroup::canJoin(Operation *op) const {
  Operation *end = last().op;
  Effects effects = Effects::of(op), ofLast = Effects::of(end);
  if (op->getBlock() != end->getBlock() ||
      llvm::any_of(effects.reads, [&](Value root) {
        return !effects.writes.contains(root) && ofLast.mayWrite(root);
      }))
    return false;
  Operation *next = op->getNextNode();
  for (int64_t left = kFarthestMove; next && next != end && left > 0;
       next = next->getNextNode(), --left)
    if (!find(next) && !isa<memref::DeallocOp>(next) &&
        Effects::of(next).conflictsWith(effects))
      return false;
  return next == end;
}

const Member *BandGroup::find(Operation *op) const {
  const Member *found = llvm::find_if(
      members, [&](const Member &member) { return member.op == op; });
  return found == members.end() ? nullptr : found;
}

static bool isRead(OpOperand *use) {
  auto update = dyn_cast<DestinationStyleOpInterface>(use->getOwner());
  return update && update.isDpsInput(use);
}

static bool isOwnRow(const Reach &reach) {
  return reach.scale == 1 && reach.extent == 1;
}

/// Makes a passage of a buffer that only members read, and adds its writers to
/// `writers` unless they are there.
bool BandGroup::addPassage(Value root, SmallVectorImpl<Member> &writers) {
  auto buffer = root.getDefiningOp<memref::AllocOp>();
  size_t count = last().reaches.size();
  if (!buffer || count == 0 || buffer->getBlock() != last().op->getBlock())
    return false;
  std::optional<int64_t> elements = elementsPerPosition(buffer, count);
  if (!elements)
    return false;
  Passage passage{buffer, *elements, 1, {}};
  SmallVector<OpOperand *> uses, reads;
  collectUses(buffer, uses);
  llvm::copy_if(uses, std::back_inserter(reads), isRead);
  SmallVector<Reach> axes;
  for (OpOperand *use : uses) {
    std::optional<RowView> view = asRowView(use->get(), count, *elements);
    if (!view)
      return false;
    passage.uses.emplace_back(use, *view);
    if (!isRead(use))
      continue;
    const Member *reader = find(use->getOwner());
    if (!reader)
      return false;
    axes = reachesInto(*reader, reader->maps[use->getOperandNumber()],
                       view->rowAxes);
    // Several readers share a band only if each takes the same rows.
    if (axes.empty() ||
        (reads.size() > 1 && !(view->isWhole && llvm::all_of(axes, isOwnRow))))
      return false;
  }
  if (reads.empty() || reads.size() == uses.size())
    return false;

  for (const auto &[use, view] : passage.uses) {
    if (isRead(use))
      continue;
    for (auto [reach, axis] : llvm::zip(axes, view.rowAxes))
      reach.loop = axis;
    std::optional<Member> writer = writerThrough(*use, axes);
    auto comesBefore = [&](OpOperand *read) {
      return writer->op->isBeforeInBlock(read->getOwner());
    };
    if (!writer || !view.isWhole || cutsFilters(*writer) || find(writer->op) ||
        writer->op->getBlock() != buffer->getBlock() ||
        !llvm::all_of(reads, comesBefore) ||
        writer->positionsPerRow() > kMostPositions)
      return false;
    passage.positions = writer->positionsPerRow();
    const Member *known = llvm::find_if(
        writers, [&](const Member &other) { return other.op == writer->op; });
    auto isAlike = [](const Reach &a, const Reach &b) {
      return a.loop == b.loop && a.scale == b.scale && a.extent == b.extent;
    };
    if (known == writers.end())
      writers.push_back(std::move(*writer));
    else if (!llvm::equal(known->reaches, writer->reaches, isAlike))
      return false;
  }
  passages.push_back(std::move(passage));
  return true;
}

bool BandGroup::isPassage(Value root) const {
  return llvm::any_of(passages, [&](const Passage &passage) {
    return passage.buffer == root.getDefiningOp();
  });
}

bool BandGroup::isTooLarge() const {
  int64_t weights = 0, products = 0;
  for (const Member &member : members)
    if (auto product = dyn_cast<rnncpu::ProductOp>(member.op)) {
      weights += product.getPanels().getType().getNumElements();
      ++products;
    }
  return members.size() > kMostMembers ||
         (products > 1 && weights > kMostSharedWeights);
}

bool BandGroup::addProducer(OpOperand &operand) {
  Value root = rootOf(operand.get());
  if (isPassage(root))
    return true;
  size_t oldPassages = passages.size();
  SmallVector<Member, 2> writers;
  bool fits = addPassage(root, writers);
  // A writer joins with all of its outputs.
  for (size_t next = 0; fits && next < writers.size(); ++next)
    for (Value output :
         cast<DestinationStyleOpInterface>(writers[next].op).getDpsInits())
      fits = fits &&
             (isPassage(rootOf(output)) || addPassage(rootOf(output), writers));
  members.insert(members.begin(), writers.begin(), writers.end());
  if (!fits || isTooLarge() ||
      !llvm::all_of(writers,
                    [&](const Member &writer) { return canJoin(writer.op); })) {
    members.erase(members.begin(), members.begin() + writers.size());
    passages.truncate(oldPassages);
    return false;
  }
  for (const Member &writer : writers)
    for (OpOperand *input :
         cast<DestinationStyleOpInterface>(writer.op).getDpsInputOperands())
      addProducer(*input);
  return true;
}

/// Takes in the op that gives the last one's sums their first values.
void BandGroup::addInitializer() {
  auto nest = cast<linalg::LinalgOp>(last().op);
  if (nest.getNumReductionLoops() == 0 || nest.getNumDpsInits() != 1)
    return;
  SmallVector<Reach> axes;
  for (const Reach &reach : last().reaches)
    axes.push_back(
        {static_cast<unsigned>(axisAlong(last().maps.back(), reach.loop))});
  for (OpOperand &use : nest.getDpsInits()[0].getUses())
    if (std::optional<Member> writer = writerThrough(use, axes);
        writer && !find(writer->op) &&
        cast<DestinationStyleOpInterface>(writer->op).getNumDpsInits() == 1 &&
        !llvm::is_contained(writer->isParallel, false) && canJoin(writer->op) &&
        areBandsApart(*writer, Effects::of(nest))) {
      members.insert(members.begin(), std::move(*writer));
      return;
    }
}

std::optional<BandGroup> BandGroup::endingIn(linalg::LinalgOp last) {
  std::optional<Member> member = Member::describe(last);
  if (!member || !areBandsApart(*member, Effects::of(last)))
    return std::nullopt;
  member->reaches = ownRows(*member);
  BandGroup group;
  group.members.push_back(*member);
  // Of the ways to count some loops as rows, the one that takes in most wins.
  for (OpOperand *input : last.getDpsInputOperands()) {
    SmallVector<unsigned> axes = longAxesOf(input->get());
    if (axes.size() > 1 &&
        !cast<MemRefType>(input->get().getType()).isDynamicDim(axes.back()))
      axes.pop_back();
    for (; !axes.empty(); axes.pop_back()) {
      member->reaches =
          rowsAlong(*member, member->maps[input->getOperandNumber()], axes);
      BandGroup other;
      other.members.push_back(*member);
      if (cutsFilters(*member) || !stepsForward(*member) ||
          !other.addProducer(*input))
        continue;
      for (OpOperand *each : last.getDpsInputOperands())
        if (each != input)
          other.addProducer(*each);
      if (other.passages.size() > group.passages.size())
        group = std::move(other);
    }
    if (!group.passages.empty())
      break;
  }
  if (group.last().reaches.empty() || !stepsForward(group.last()))
    return std::nullopt;
  group.addInitializer();
  llvm::sort(group.members, [](const Member &a, const Member &b) {
    return a.op->isBeforeInBlock(b.op);
  });
  return group;
}

SmallVector<Operation *> BandGroup::earlyFrees() const {
  Effects needed;
  SmallVector<Operation *> frees;
  for (Operation *op = members.front().op; op != last().op;
       op = op->getNextNode()) {
    if (find(op))
      needed.add(Effects::of(op));
    else if (isa<memref::DeallocOp>(op) &&
             Effects::of(op).conflictsWith(needed))
      frees.push_back(op);
  }
  return frees;
}
