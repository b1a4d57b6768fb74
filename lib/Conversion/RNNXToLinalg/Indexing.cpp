// Ops that move elements to positions that depend on data.

#include "Lowering.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::rnnx;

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

void rnnx::populateIndexingLowerings(RewritePatternSet &patterns) {
  addLowering(patterns, lowerGather);
  addLowering(patterns, lowerScatter);
  addLowering(patterns, lowerNonzero);
}
