// Ops that move elements to positions that depend on data.

#include "Lowering.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::rnnx;
using arith::CmpIPredicate;

static Value lowerGather(GatherOp op, Emitter &b) {
  int64_t axis = op.getAxisAttr().getInt();
  int64_t indexRank = typeOf(op.getIndices().front()).getRank();
  auto indices = llvm::map_to_vector(op.getIndices(), [&](Value tensor) {
    return Indexed{tensor, b.dims(indexRank, axis)};
  });
  return b.map(indices, b.emptyResult(), [&](ValueRange elements) {
    SmallVector<Value> at = b.iteration(op.getType().getRank());
    SmallVector<Value> position(ArrayRef(at).take_front(axis));
    for (Value index : elements.drop_back())
      position.push_back(b.emit<arith::IndexCastOp>(b.getIndexType(), index));
    llvm::append_range(position, llvm::drop_begin(at, axis + indexRank));
    return b.emit<tensor::ExtractOp>(op.getInput(), position);
  });
}

static Value lowerScatter(ScatterOp op, Emitter &b) {
  int64_t axis = op.getAxisAttr().getInt();
  int64_t rowAxis = axis + typeOf(op.getIndices().front()).getRank();
  SmallVector<Value> sizes = b.sizes(op.getUpdates());
  auto updateRow = [&](ValueRange row, Value before) {
    SmallVector<Value> targetRow(row.take_front(axis));
    for (Value indices : op.getIndices())
      targetRow.push_back(b.extractIndex(indices, row.drop_front(axis)));
    auto updateElement = [&](ValueRange column, Value result) {
      SmallVector<Value> source(row);
      SmallVector<Value> target(targetRow);
      llvm::append_range(source, column);
      llvm::append_range(target, column);
      Value update = b.emit<tensor::ExtractOp>(op.getUpdates(), source);
      if (std::optional<Combiner> combiner = op.getCombiner())
        update = b.combine({*combiner, op.getIsUnsigned()},
                           b.emit<tensor::ExtractOp>(result, target), update);
      return b.emit<tensor::InsertOp>(update, result, target);
    };
    return b.loop(ArrayRef(sizes).drop_front(rowAxis), before, updateElement);
  };
  return b.loop(ArrayRef(sizes).take_front(rowAxis), op.getInput(), updateRow);
}

static Value lowerNonzero(NonzeroOp op, Emitter &b) {
  Value length = b.size(op.getMask(), 0);
  Value found = b.empty(b.mixedSizes(op.getMask()), b.getI64Type());
  // Each position is written, and kept only if the count then moves past it.
  auto loop = scf::ForOp::create(
      b, b.index(0), length, b.index(1), ValueRange{found, b.index(0)},
      [&](OpBuilder &, Location, Value at, ValueRange carried) {
        Value written = b.emit<tensor::InsertOp>(
            b.emit<arith::IndexCastOp>(b.getI64Type(), at), carried[0],
            carried[1]);
        Value step = b.emit<arith::IndexCastUIOp>(
            b.getIndexType(), b.emit<tensor::ExtractOp>(op.getMask(), at));
        Value count = b.emit<arith::AddIOp>(carried[1], step);
        scf::YieldOp::create(b, ValueRange{written, count});
      });
  return b.sliceAxis(loop.getResult(0), 0, b.getIndexAttr(0),
                     loop.getResult(1));
}

namespace {
/// Heapsorts the positions along one line of a tensor. It needs no second
/// buffer, and is stable because equal elements are ordered by position.
class LineSorter {
public:
  LineSorter(SortOp op, Emitter &b, ValueRange line)
      : op(op), b(b), line(line), length(b.size(op.getInput(), axis())) {}

  Value sort(Value order);

private:
  int64_t axis() { return op.getAxisAttr().getInt(); }
  SmallVector<Value> at(Value index);
  Value less(Value lhs, Value rhs);
  Value precedes(Value lhs, Value rhs);
  Value siftDown(Value order, Value root, Value end, Value held);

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

/// Whether the element at the i64 position `lhs` sorts before that at `rhs`.
Value LineSorter::precedes(Value lhs, Value rhs) {
  auto element = [&](Value position) {
    return b.emit<tensor::ExtractOp>(
        op.getInput(),
        at(b.emit<arith::IndexCastOp>(b.getIndexType(), position)));
  };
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
Value LineSorter::sort(Value order) {
  Value steps =
      b.emit<arith::AddIOp>(length, b.emit<arith::DivUIOp>(length, b.index(2)));
  Value lastStep = b.emit<arith::SubIOp>(steps, b.index(1));
  return b.loop(steps, order, [&](ValueRange done, Value heap) {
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

static LogicalResult lowerSort(SortOp op, PatternRewriter &rewriter) {
  Emitter b(op, rewriter);
  int64_t axis = op.getAxisAttr().getInt();
  RankedTensorType type = op.getPositions().getType();
  if (llvm::is_contained(type.getShape(), 0)) {
    rewriter.replaceOp(op, {b.emptyResult(0), b.emptyResult(1)});
    return success();
  }
  SmallVector<Value> lines = b.sizes(op.getInput());
  lines.erase(lines.begin() + axis);
  Value unsorted = IotaOp::create(
      b, type, decomposeMixedValues(b.resultSizes()).second, axis);
  Value positions = b.loop(lines, unsorted, [&](ValueRange line, Value order) {
    return LineSorter(op, b, line).sort(order);
  });
  Value values = b.map({{positions, b.dims(type.getRank())}}, b.emptyResult(),
                       [&](ValueRange elements) {
                         SmallVector<Value> at = b.iteration(type.getRank());
                         at[axis] = b.emit<arith::IndexCastOp>(b.getIndexType(),
                                                               elements[0]);
                         return b.emit<tensor::ExtractOp>(op.getInput(), at);
                       });
  rewriter.replaceOp(op, {values, positions});
  return success();
}

void rnnx::populateIndexingLowerings(RewritePatternSet &patterns) {
  addLowering(patterns, lowerGather);
  addLowering(patterns, lowerScatter);
  addLowering(patterns, lowerNonzero);
  patterns.add(lowerSort);
}
