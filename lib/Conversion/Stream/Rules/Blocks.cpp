// Some models feed a long recording to a layer block by block, and pass its
// state on. One block gives the same, and no step then waits for its block.

#include "Rules.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;

namespace {
/// `perTrip * trip + rest(left)`, where `left` steps remain from the start of
/// the trip's block on.
struct BlockInteger {
  int64_t perTrip = 0;
  Count rest;
};

class BlockLoop : TimeRule {
public:
  BlockLoop(Planner &planner, LoopForOp loop, const Count &trips)
      : planner(planner), loop(loop), trips(trips) {}

  bool isLikeOneBlock();
  void inlineBody();

private:
  std::optional<int64_t> timeAxis(Value operand) override {
    auto found = axes.find(operand);
    return found == axes.end() ? std::nullopt : std::optional(found->second);
  }
  void follow(Value result, int64_t axis) override { axes[result] = axis; }
  void window(int64_t span, int64_t stride) override {
    isLocal &= span == 1 && stride == 1;
  }
  void carry(OpOperand &initial, Value result) override;
  void refuse(const Twine &) override { isLocal = false; }

  bool findBlocks();
  BlockInteger evaluate(OpFoldResult number) const;
  bool isBlockSize(OpFoldResult size) const;
  bool takesBlock(tensor::ExtractSliceOp slice);
  bool followShape(Operation *op);
  bool visit(Operation *op);

  Planner &planner;
  LoopForOp loop;
  Count trips, length;
  int64_t blockSize = 0;
  DenseMap<Value, int64_t> axes;
  /// Integers that differ from trip to trip, and the states of layers.
  DenseSet<Value> positions, states;
  DenseSet<OpOperand *> stateUses;
  SmallVector<tensor::ExtractSliceOp> blocks;
  bool isLocal = true;
};
} // namespace

BlockInteger BlockLoop::evaluate(OpFoldResult number) const {
  Count count = planner.countOf(number);
  if (count && count.constant())
    return {0, count};
  if (count && count == length)
    return {blockSize, Count::identity()};
  auto value = cast<Value>(number);
  if (value == LoopForOp(loop).getIteration())
    return {1, 0};
  Operation *op = value.getDefiningOp();
  if (isa_and_nonnull<arith::IndexCastOp>(op))
    return evaluate(op->getOperand(0));
  if (!isa_and_nonnull<arith::AddIOp, arith::SubIOp, arith::MulIOp,
                       arith::MinSIOp, arith::MaxSIOp>(op))
    return {};
  BlockInteger a = evaluate(op->getOperand(0)), b = evaluate(op->getOperand(1));
  if (isa<arith::AddIOp>(op))
    return {a.perTrip + b.perTrip, a.rest + b.rest};
  if (isa<arith::SubIOp>(op))
    return {a.perTrip - b.perTrip, a.rest - b.rest};
  if (isa<arith::MulIOp>(op)) {
    std::optional<int64_t> factor = getConstantIntValue(op->getOperand(1));
    if (!factor || llvm::MulOverflow(a.perTrip, *factor, a.perTrip))
      return {};
    return {a.perTrip, a.rest * *factor};
  }
  if (a.perTrip != b.perTrip)
    return {};
  return {a.perTrip,
          isa<arith::MinSIOp>(op) ? a.rest.min(b.rest) : a.rest.max(b.rest)};
}

bool BlockLoop::isBlockSize(OpFoldResult size) const {
  auto value = dyn_cast<Value>(size);
  if (auto dim = value ? value.getDefiningOp<tensor::DimOp>() : nullptr)
    return dim.getConstantIndex() == axes.lookup_or(dim.getSource(), -1);
  BlockInteger own = evaluate(size);
  return own.rest && own.perTrip == 0 &&
         own.rest == Count::identity().min(blockSize);
}

/// The first tensor of which the body takes a slice tells what a block is.
bool BlockLoop::findBlocks() {
  for (auto slice : loop.getBody().getOps<tensor::ExtractSliceOp>()) {
    Flow *flow = planner.flowOf(slice.getSource());
    if (!flow)
      continue;
    length = flow->length;
    Rate steps = length.rate(), own = trips.rate();
    blockSize = steps.gain * own.steps / (steps.steps * own.gain);
    return blockSize > 1 && planner.agree(trips, length.ceilDiv(blockSize));
  }
  return false;
}

bool BlockLoop::takesBlock(tensor::ExtractSliceOp slice) {
  Flow *flow = planner.flowOf(slice.getSource());
  int64_t axis = flow->axis;
  BlockInteger start = evaluate(slice.getMixedOffsets()[axis]);
  if (!flow->fold.isPlain() || !planner.agree(flow->length, length) ||
      slice.getDroppedDims().any() || !slice.hasUnitStride() ||
      start.perTrip != blockSize || !start.rest || !(start.rest == 0) ||
      !isBlockSize(slice.getMixedSizes()[axis]) ||
      llvm::count_if(slice->getOperands(), [&](Value operand) {
        return positions.contains(operand);
      }) != 2)
    return false;
  blocks.push_back(slice);
  axes[slice] = axis;
  return true;
}

static Value beforeReshapes(Value value) {
  while (
      isa_and_nonnull<rnnx::ReshapeOp, tensor::CastOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

/// The next trip must start from this result. A stack of layers may keep its
/// states in the rows of one tensor.
void BlockLoop::carry(OpOperand &initial, Value result) {
  Value stored = beforeReshapes(initial.get());
  auto row = stored.getDefiningOp<tensor::ExtractSliceOp>();
  auto carried = loop.getRegionIterArgs();
  size_t position =
      llvm::find(carried, row ? row.getSource() : stored) - carried.begin();
  if (position == carried.size())
    return refuse("");
  Value next = loop.getContinue().getCarried()[position];
  if (row) {
    auto rows = next.getDefiningOp<tensor::ConcatOp>();
    int64_t number = row.getStaticOffsets().front();
    if (!rows || rows.getDim() != 0 || row.getStaticSizes().front() != 1 ||
        number < 0 || number >= int64_t(rows.getInputs().size()) ||
        llvm::any_of(
            rows.getInputs(),
            [](Value each) { return typeOf(each).getDimSize(0) != 1; }))
      return refuse("");
    next = rows.getInputs()[number];
  }
  isLocal &= beforeReshapes(next) == result;
  stateUses.insert(&initial);
  states.insert(result);
}

/// For an op whose last operands are the dynamic sizes of its result.
bool BlockLoop::followShape(Operation *op) {
  RankedTensorType type = typeOf(op->getResult(0));
  Sizes sizes = getMixedValues(
      type.getShape(), op->getOperands().take_back(type.getNumDynamicDims()),
      op->getContext());
  auto isTime = [&](OpFoldResult size) { return isBlockSize(size); };
  if (llvm::count_if(sizes, isTime) != 1 ||
      llvm::count_if(op->getOperands(), [&](Value operand) {
        return positions.contains(operand);
      }) != 1)
    return false;
  int64_t axis = axes[op->getResult(0)] =
      llvm::find_if(sizes, isTime) - sizes.begin();
  if (!isa<rnnx::ReshapeOp>(op))
    return true;
  // Steps stay whole if as many elements come before them.
  auto outer = [](RankedTensorType each, int64_t time) {
    return llvm::filter_to_vector(each.getShape().take_front(time),
                                  [](int64_t size) { return size != 1; });
  };
  std::optional<int64_t> before = timeAxis(op->getOperand(0));
  return before &&
         outer(typeOf(op->getOperand(0)), *before) == outer(type, axis);
}

bool BlockLoop::visit(Operation *op) {
  auto uses = [&](auto &&values) {
    return llvm::any_of(op->getOperands(),
                        [&](Value each) { return values.contains(each); });
  };
  if (op->getNumRegions() != 0)
    return false;
  if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    if (isBlockSize(dim.getResult()))
      positions.insert(dim);
    return dim.getConstantIndex().has_value();
  }
  if (uses(planner.plan.flowOf))
    return isa<tensor::ExtractSliceOp>(op) &&
           takesBlock(cast<tensor::ExtractSliceOp>(op));
  if (uses(positions)) {
    if (isa<rnnx::ReshapeOp, rnnx::BroadcastOp, tensor::SplatOp>(op))
      return !uses(states) && !positions.contains(op->getOperand(0)) &&
             followShape(op);
    positions.insert_range(op->getResults());
    return isa<arith::ArithDialect>(op->getDialect()) && !uses(axes);
  }
  if (!uses(axes)) {
    if (!uses(states))
      return isMemoryEffectFree(op) || isa<AssertOp>(op);
    states.insert_range(op->getResults());
    return isa<rnnx::ReshapeOp, tensor::CastOp, tensor::ExtractSliceOp,
               tensor::ConcatOp>(op);
  }
  if (op->hasTrait<OpTrait::Elementwise>())
    describeElementwise(op, *this);
  else if (isa<RecurrentOpInterface, rnnx::MatmulOp, rnnx::TransposeOp,
               rnnx::ConvOp, rnnx::SoftmaxOp, tensor::ConcatOp>(op))
    cast<StreamableOpInterface>(op).describeTime(*this);
  else
    return false;
  return isLocal && llvm::all_of(op->getOpOperands(), [&](OpOperand &use) {
           return !states.contains(use.get()) || stateUses.contains(&use);
         });
}

bool BlockLoop::isLikeOneBlock() {
  if (loop.getProceed() || !planner.flowsIn(loop.getInits()).empty() ||
      !findBlocks())
    return false;
  positions.insert(loop.getIteration());
  states.insert_range(loop.getRegionIterArgs());
  for (Operation &op : loop.getBody().front().without_terminator())
    if (!visit(&op))
      return false;
  for (auto [prefix, piece, axis] : llvm::zip(
           loop.getPrefixes(), loop.getContinue().getPieces(), loop.getAxes()))
    if (fixedSize(prefix, axis) != 0 || timeAxis(piece) != axis)
      return false;
  // What is carried consists of the final states and nothing else.
  size_t rows = 0;
  for (Value next : loop.getContinue().getCarried()) {
    auto stack = next.getDefiningOp<tensor::ConcatOp>();
    rows += stack ? stack.getInputs().size() : 1;
  }
  return rows == stateUses.size();
}

void BlockLoop::inlineBody() {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  Value whole = blocks.front().getSource();
  Value steps =
      tensor::DimOp::create(builder, whole, planner.flowOf(whole)->axis);
  Value zero = arith::ConstantIndexOp::create(builder, 0);
  IRMapping copies;
  copies.map(loop.getRegionIterArgs(), loop.getInits());
  for (Value position : positions)
    copies.map(position, isBlockSize(position) ? steps : zero);
  for (Operation &op : loop.getBody().front().without_terminator())
    if (op.getNumResults() == 0 || !positions.contains(op.getResult(0)))
      builder.clone(op, copies);
  for (auto [result, last] :
       llvm::zip(loop.getResults(), loop.getContinue()->getOperands()))
    result.replaceAllUsesWith(builder.createOrFold<tensor::CastOp>(
        result.getType(), copies.lookupOrDefault(last)));
  Block::iterator end = std::next(loop->getIterator());
  loop.erase();
  for (Operation &op :
       llvm::make_range(steps.getDefiningOp()->getIterator(), end))
    planner.planOp(&op);
}

bool stream::planWithoutBlocks(Planner &planner, LoopForOp loop,
                               const Count &trips) {
  BlockLoop own(planner, loop, trips);
  if (!own.isLikeOneBlock())
    return false;
  own.inlineBody();
  return true;
}
