// Sorting, of whole lines or of the first few of each.

#include "Lowering.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::rnnx;
using arith::CmpIPredicate;

namespace {
/// Heapsorts the positions along one line of a tensor. It needs no second
/// buffer, and is stable because equal elements are ordered by position.
class LineSorter {
public:
  LineSorter(SortOp op, Emitter &b, ValueRange line, Value length)
      : op(op), b(b), line(line), length(length) {}

  /// Sorts the first `length` positions, which `order` counts.
  Value sort(Value order);
  /// Finds and sorts the first `length` of the whole line, of which there are
  /// some.
  Value sortFirst(Value order);

private:
  int64_t axis() { return op.getAxisAttr().getInt(); }
  SmallVector<Value> at(Value index);
  Value element(Value position);
  Value less(Value lhs, Value rhs);
  Value precedes(Value lhs, Value rhs);
  Value siftDown(Value order, Value root, Value end, Value held);
  Value heapSteps(Value order, Value first, Value count);

  SortOp op;
  Emitter &b;
  ValueRange line;
  Value length;
};
} // namespace

SmallVector<Value> LineSorter::at(Value index) {
  SmallVector<Value> position(line);
  position.insert(position.begin() + axis(), index);
  return position;
}

Value LineSorter::less(Value lhs, Value rhs) {
  if (op.getDescending())
    std::swap(lhs, rhs);
  if (isa<FloatType>(lhs.getType()))
    return b.emit<arith::AndIOp>(
        b.emit<arith::CmpFOp>(arith::CmpFPredicate::ULT, lhs, rhs),
        b.emit<arith::CmpFOp>(arith::CmpFPredicate::ORD, lhs, lhs));
  bool isUnsigned = op.getIsUnsigned() || lhs.getType().isInteger(1);
  return b.emit<arith::CmpIOp>(
      isUnsigned ? CmpIPredicate::ult : CmpIPredicate::slt, lhs, rhs);
}

Value LineSorter::element(Value position) {
  return b.emit<tensor::ExtractOp>(
      op.getInput(),
      at(b.emit<arith::IndexCastOp>(b.getIndexType(), position)));
}

/// Whether the element at the i64 position `lhs` sorts before that at `rhs`.
Value LineSorter::precedes(Value lhs, Value rhs) {
  Value left = element(lhs);
  Value right = element(rhs);
  Value isLess = less(left, right);
  Value differ = b.emit<arith::OrIOp>(isLess, less(right, left));
  return b.emit<arith::SelectOp>(
      differ, isLess, b.emit<arith::CmpIOp>(CmpIPredicate::slt, lhs, rhs));
}

/// Moves the hole at `root` down the heap before `end`, until `held` fits.
Value LineSorter::siftDown(Value order, Value root, Value end, Value held) {
  Value one = b.index(1);
  Value last = b.emit<arith::SubIOp>(length, one);
  auto inHeap = [&](Value index) {
    return b.emit<arith::CmpIOp>(CmpIPredicate::slt, index, end);
  };
  auto test = [&](OpBuilder &, Location, ValueRange state) {
    // Reads are clamped instead of guarded; their results are then unused.
    auto read = [&](Value index) {
      return b.emit<tensor::ExtractOp>(state[0],
                                       at(b.emit<arith::MinSIOp>(index, last)));
    };
    Value left =
        b.emit<arith::AddIOp>(b.emit<arith::AddIOp>(state[1], state[1]), one);
    Value right = b.emit<arith::AddIOp>(left, one);
    Value leftEntry = read(left);
    Value rightFollows = precedes(leftEntry, read(right));
    Value child = b.emit<arith::SelectOp>(
        b.emit<arith::AndIOp>(inHeap(right), rightFollows), right, left);
    Value childFollows = precedes(held, read(child));
    Value sinks = b.emit<arith::AndIOp>(inHeap(child), childFollows);
    scf::ConditionOp::create(b, sinks, ValueRange{state[0], state[1], child});
  };
  auto sink = [&](OpBuilder &, Location, ValueRange state) {
    Value entry = b.emit<tensor::ExtractOp>(state[0], at(state[2]));
    Value moved = b.emit<tensor::InsertOp>(entry, state[0], at(state[1]));
    scf::YieldOp::create(b, ValueRange{moved, state[2]});
  };
  auto loop = scf::WhileOp::create(
      b, TypeRange{order.getType(), root.getType(), root.getType()},
      ValueRange{order, root}, test, sink);
  return b.emit<tensor::InsertOp>(held, loop.getResult(0),
                                  at(loop.getResult(1)));
}

/// One loop counts down through both phases: the steps from `length` up build
/// the heap, and each lower one moves the heap's top to its end.
Value LineSorter::heapSteps(Value order, Value first, Value count) {
  Value lastStep =
      b.emit<arith::SubIOp>(b.emit<arith::AddIOp>(first, count), b.index(1));
  return b.loop(count, order, [&](ValueRange done, Value heap) {
    Value step = b.emit<arith::SubIOp>(lastStep, done.front());
    Value root =
        b.emit<arith::MaxSIOp>(b.emit<arith::SubIOp>(step, length), b.index(0));
    Value end = b.emit<arith::MinSIOp>(step, length);
    Value vacated = b.emit<arith::RemUIOp>(step, length);
    Value held = b.emit<tensor::ExtractOp>(heap, at(vacated));
    Value top = b.emit<tensor::ExtractOp>(heap, at(root));
    return siftDown(b.emit<tensor::InsertOp>(top, heap, at(vacated)), root, end,
                    held);
  });
}

Value LineSorter::sort(Value order) {
  return heapSteps(order, b.index(0),
                   b.emit<arith::AddIOp>(
                       length, b.emit<arith::DivUIOp>(length, b.index(2))));
}

/// The heap's top is the last of those found so far, and most elements lose to
/// it at once.
Value LineSorter::sortFirst(Value order) {
  order = heapSteps(order, length, b.emit<arith::DivUIOp>(length, b.index(2)));
  Value others = b.emit<arith::SubIOp>(b.size(op.getInput(), axis()), length);
  order = b.loop(others, order, [&](ValueRange done, Value heap) -> Value {
    Value next = b.emit<arith::IndexCastOp>(
        b.getI64Type(), b.emit<arith::AddIOp>(length, done.front()));
    Value top = b.emit<tensor::ExtractOp>(heap, at(b.index(0)));
    // It lies after the top, and so loses a tie.
    auto choice =
        scf::IfOp::create(b, heap.getType(), less(element(next), element(top)),
                          /*withElseRegion=*/true);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(choice.thenBlock());
    scf::YieldOp::create(b, siftDown(heap, b.index(0), length, next));
    b.setInsertionPointToStart(choice.elseBlock());
    scf::YieldOp::create(b, heap);
    return choice.getResult(0);
  });
  return heapSteps(order, b.index(0), length);
}

/// How many elements of each line are read, if that is a constant, as for a
/// `topk`. Otherwise zero.
static int64_t countRead(SortOp op, int64_t axis) {
  int64_t count = 0;
  for (Operation *user : op->getUsers()) {
    auto slice = dyn_cast<tensor::ExtractSliceOp>(user);
    if (!slice || slice.getStaticOffsets()[axis] != 0 ||
        slice.getStaticStrides()[axis] != 1 ||
        slice.getStaticSizes()[axis] <= 0)
      return 0;
    count = std::max(count, slice.getStaticSizes()[axis]);
  }
  return count;
}

static LogicalResult lowerSort(SortOp op, PatternRewriter &rewriter) {
  Emitter b(op, rewriter);
  int64_t axis = op.getAxisAttr().getInt();
  RankedTensorType type = op.getPositions().getType();
  if (llvm::is_contained(type.getShape(), 0)) {
    rewriter.replaceOp(op, {b.emptyResult(0), b.emptyResult(1)});
    return success();
  }
  SmallVector<OpFoldResult> sizes = b.resultSizes();
  Value length = b.size(op.getInput(), axis);
  int64_t count = countRead(op, axis);
  SmallVector<Value> lines = b.sizes(op.getInput());
  lines.erase(lines.begin() + axis);
  if (count != 0) {
    // A line may be too short, where a later check or branch keeps it unread.
    length = b.emit<arith::MinSIOp>(length, b.index(count));
    sizes[axis] = getAsOpFoldResult(length);
  }
  auto [shape, dynamicSizes] = decomposeMixedValues(sizes);
  Value unsorted = IotaOp::create(b, type.clone(shape), dynamicSizes, axis);
  Value positions = b.loop(lines, unsorted, [&](ValueRange line, Value order) {
    LineSorter sorter(op, b, line, length);
    return count == 0 ? sorter.sort(order) : sorter.sortFirst(order);
  });
  Value values =
      b.map({{positions, b.dims(type.getRank())}},
            b.empty(sizes, op.getValues().getType().getElementType()),
            [&](ValueRange elements) {
              SmallVector<Value> at = b.iteration(type.getRank());
              at[axis] =
                  b.emit<arith::IndexCastOp>(b.getIndexType(), elements[0]);
              return b.emit<tensor::ExtractOp>(op.getInput(), at);
            });
  // Slices take a source of any size.
  for (auto [old, sorted] :
       llvm::zip(op.getResults(), std::array{values, positions}))
    rewriter.replaceAllUsesWith(
        old, count == 0 ? b.castTo(old.getType(), sorted) : sorted);
  rewriter.eraseOp(op);
  return success();
}

void rnnx::populateSortLowerings(RewritePatternSet &patterns) {
  patterns.add(lowerSort);
}
