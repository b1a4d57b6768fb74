#include "Dialect/Abi/IR/Abi.h"
#include "Support/Index.h"
#include "Support/Remarks.h"
#include "Support/Walks.h"
#include "Transforms/Passes.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_CHUNKSTACKS
#include "Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;
using Stack = SmallVector<RecurrentOpInterface>;

/// Enough rows that bringing each layer's weights back into the cache for every
/// chunk costs little.
static constexpr int64_t kRowsPerChunk = 768;

/// Passes take about the square of the number of values that a loop carries.
static constexpr size_t kTallestStack = 32;

static bool runsForward(RecurrentOpInterface op) {
  return op && op.isLayer() && !op.getReverse() && !op.getLengths();
}

/// The forward layers that lead to `last`, each read only by the next.
static Stack stackEndingAt(RecurrentOpInterface last) {
  auto isNeededEarlier = [&](Operation *user) {
    return !last->isBeforeInBlock(
        last->getBlock()->findAncestorOpInBlock(*user));
  };
  Stack stack = {last};
  for (;;) {
    Value input = stack.front().getInput();
    auto below = input.getDefiningOp<RecurrentOpInterface>();
    if (stack.size() == kTallestStack || !runsForward(below) ||
        !input.hasOneUse() || below->getBlock() != last->getBlock() ||
        llvm::any_of(below->getResults().drop_front().getUsers(),
                     isNeededEarlier))
      return stack;
    stack.insert(stack.begin(), below);
  }
}

/// The op, if it turns batch-first into time-major or back.
static rnnx::TransposeOp asLayoutSwap(Operation *op) {
  auto swap = dyn_cast_or_null<rnnx::TransposeOp>(op);
  return swap && swap.getPermutation() == ArrayRef<int64_t>{1, 0, 2} ? swap
                                                                     : nullptr;
}

static rnnx::TransposeOp swapBefore(const Stack &stack) {
  return asLayoutSwap(stack.front()->getOperand(0).getDefiningOp());
}

static rnnx::TransposeOp swapAfter(const Stack &stack) {
  Value output = stack.back()->getResult(0);
  return output.hasOneUse() ? asLayoutSwap(*output.user_begin()) : nullptr;
}

/// The dense layers that take a sequence next, each read only by the one after.
static SmallVector<rnnx::MatmulOp> headsOn(Value sequence, Operation *last) {
  SmallVector<rnnx::MatmulOp> heads;
  auto isReady = [&](Value operand) {
    Operation *source = operand.getDefiningOp();
    return !source || source->getBlock() != last->getBlock() ||
           source->isBeforeInBlock(last);
  };
  while (sequence.hasOneUse()) {
    auto head = dyn_cast<rnnx::MatmulOp>(*sequence.user_begin());
    if (!head || head->getBlock() != last->getBlock() ||
        head.getLhs() != sequence ||
        !llvm::all_of(head->getOperands().drop_front(), [&](Value operand) {
          auto type = cast<ShapedType>(operand.getType());
          return isReady(operand) && type.hasStaticShape() &&
                 type.getRank() == (operand == head.getRhs() ? 2 : 1);
        }))
      break;
    heads.push_back(head);
    sequence = head.getResult();
  }
  return heads;
}

static Value applySwap(OpBuilder &builder, rnnx::TransposeOp swap,
                       Value chunk) {
  if (!swap)
    return chunk;
  Operation *copy = builder.clone(*swap);
  copy->setOperand(0, chunk);
  return copy->getResult(0);
}

/// Runs all layers on one chunk. Returns the last one's output, then the
/// states.
static SmallVector<Value> runLayers(OpBuilder &builder, const Stack &stack,
                                    Value chunk, ValueRange states) {
  SmallVector<Value> results = {chunk};
  for (RecurrentOpInterface layer : stack) {
    Operation *copy = builder.clone(*layer);
    size_t count = layer.getStates().size();
    copy->setOperand(0, results.front());
    copy->setOperands(1, count, states.take_front(count));
    states = states.drop_front(count);
    results.front() = copy->getResult(0);
    llvm::append_range(results, copy->getResults().drop_front());
  }
  return results;
}

static void runInChunks(const Stack &stack, ArrayRef<rnnx::MatmulOp> heads,
                        int64_t rowsPerChunk) {
  RecurrentOpInterface first = stack.front(), last = stack.back();
  ImplicitLocOpBuilder builder(last.getLoc(), last);
  Location loc = builder.getLoc();
  Value input = first.getInput();
  Index zero(builder, 0), one(builder, 1);
  Index steps(builder, tensor::getMixedSize(builder, loc, input, 0));
  Index batch(builder, tensor::getMixedSize(builder, loc, input, 1));
  Index chunkSteps = rowsPerChunk == 1
                         ? one
                         : Index(builder, rowsPerChunk).ceilDiv(batch.max(one));

  // Batch-first sequences change their layout a chunk at a time too.
  rnnx::TransposeOp before = swapBefore(stack), after = swapAfter(stack);
  Value output = after ? after->getResult(0) : last->getResult(0);
  if (!heads.empty())
    output = heads.back()->getResult(0);
  int64_t inputTime = before ? 1 : 0, outputTime = after ? 1 : 0;
  if (before)
    input = before.getInput();

  auto outputType = cast<RankedTensorType>(output.getType());
  SmallVector<Value> dynamicSizes;
  for (int64_t axis : {0, 1})
    if (outputType.isDynamicDim(axis))
      dynamicSizes.push_back(axis == outputTime ? steps : batch);
  SmallVector<Value> inits = {
      zero, tensor::EmptyOp::create(builder, outputType, dynamicSizes)};
  for (RecurrentOpInterface layer : stack)
    llvm::append_range(inits, layer.getStates());
  auto loop = WhileOp::create(builder, ValueRange(inits).getTypes(), inits,
                              /*resizes=*/DenseI64ArrayAttr());
  auto enter = [&](Region &region) -> ValueRange {
    return builder
        .createBlock(&region, {}, loop.getResultTypes(),
                     SmallVector<Location>(inits.size(), loc))
        ->getArguments();
  };

  builder.setInsertionPoint(loop);
  Index chunks = steps.ceilDiv(chunkSteps);
  ValueRange tested = enter(loop.getTest());
  ConditionOp::create(builder,
                      arith::CmpIOp::create(builder, arith::CmpIPredicate::slt,
                                            tested[0], chunks),
                      tested);

  ValueRange carried = enter(loop.getBody());
  Index number(builder, carried[0]), start = number * chunkSteps;
  Value count = rowsPerChunk == 1 ? one : (steps - start).min(chunkSteps);
  auto chunkOf = [&](Value sequence, int64_t timeAxis) {
    SmallVector<Range> ranges;
    for (OpFoldResult size : tensor::getMixedSizes(builder, loc, sequence))
      ranges.push_back({zero.folded(), size, one.folded()});
    ranges[timeAxis] = {Value(start), count, one.folded()};
    return ranges;
  };
  Value chunk =
      tensor::ExtractSliceOp::create(builder, input, chunkOf(input, inputTime));
  SmallVector<Value> next = runLayers(
      builder, stack, applySwap(builder, before, chunk), carried.drop_front(2));
  chunk = applySwap(builder, after, next.front());
  for (rnnx::MatmulOp head : heads) {
    Operation *copy = builder.clone(*head);
    copy->setOperand(0, chunk);
    chunk = copy->getResult(0);
  }
  next.front() = tensor::InsertSliceOp::create(builder, chunk, carried[1],
                                               chunkOf(inits[1], outputTime));
  next.insert(next.begin(), number + 1);
  YieldOp::create(builder, next);

  output.replaceAllUsesWith(loop.getResult(1));
  for (rnnx::MatmulOp head : llvm::reverse(heads))
    head.erase();
  if (after)
    after.erase();
  ValueRange states = loop.getResults().drop_front(2);
  for (RecurrentOpInterface layer : llvm::reverse(stack)) {
    size_t count = layer.getStates().size();
    layer->getResults().drop_front().replaceAllUsesWith(
        states.take_back(count));
    states = states.drop_back(count);
    layer->erase();
  }
}

static bool hasDynamicLength(RecurrentOpInterface layer) {
  return cast<ShapedType>(layer.getInput().getType()).isDynamicDim(0) &&
         cast<ShapedType>(layer->getResult(0).getType()).isDynamicDim(0);
}

static void remarkWhole(Operation *layer, StringRef reason) {
  remarkDeclined(Choice::KeepOnChip, layer->getLoc(),
                 "layers hand on whole sequences", reason);
}

namespace {
struct ChunkStacks : rnnexport::impl::ChunkStacksBase<ChunkStacks> {
  void runOnOperation() override {
    auto layers = collectOps<RecurrentOpInterface>(getOperation());
    DenseSet<Operation *> taken;
    rnnabi::TargetAttr target = rnnabi::targetOf(getOperation());
    bool isScarce = target && target.getScarceMemory();
    int64_t rows = isScarce ? 1 : kRowsPerChunk;
    for (RecurrentOpInterface last : llvm::reverse(layers)) {
      if (taken.contains(last))
        continue;
      if (!runsForward(last)) {
        if (last.isLayer() &&
            last.getInput().getDefiningOp<RecurrentOpInterface>())
          remarkWhole(last, "this one runs backward, or has lengths");
        continue;
      }
      Stack stack = stackEndingAt(last);
      taken.insert_range(stack);
      rnnx::TransposeOp swap = swapAfter(stack);
      SmallVector<rnnx::MatmulOp> heads;
      if (isScarce)
        heads = headsOn(swap ? swap->getResult(0) : last->getResult(0), last);
      if (stack.size() == 1 && !swap && heads.empty())
        continue;
      if (!llvm::all_of(stack, hasDynamicLength)) {
        remarkWhole(last, "the length is fixed");
        continue;
      }
      remarkTaken(Choice::KeepOnChip, last.getLoc(),
                  "layers run on about " + Twine(rows) +
                      " rows at a time, which stay in the cache");
      runInChunks(stack, heads, rows);
    }
  }
};
} // namespace
