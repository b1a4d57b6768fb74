// Running sums, products and extremes along an axis.

#include "Lowering.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::rnnx;

namespace {
/// The running value of a scan. As in PyTorch, a sum or a product of floats is
/// an f64.
struct Scan {
  Type type() const {
    bool rounds =
        llvm::is_contained({Combiner::Add, Combiner::Mul}, op.getCombiner());
    return isa<FloatType>(element()) && rounds && !op.getLog() ? b.getF64Type()
                                                               : element();
  }
  Value start() const {
    return b.neutral(op.getLog() ? Combination{Combiner::Max} : combination(),
                     type());
  }
  Value advance(Value running, Value next) const {
    return op.getLog()
               ? addLogarithms(running, next)
               : b.combine(combination(), running, convert(next, type()));
  }
  Value toElement(Value running) const { return convert(running, element()); }

  /// Builds the loop along the axis, which carries the result and the running
  /// value. `step` updates both.
  Value loop(Value result, Value running,
             function_ref<void(Value at, Value &, Value &)> step) const;

  CumulateOp &op;
  Emitter &b;

private:
  Value addLogarithms(Value lhs, Value rhs) const;
  Type element() const { return op.getType().getElementType(); }
  Combination combination() const {
    return {op.getCombiner(), op.getIsUnsigned()};
  }
  Value convert(Value value, Type to) const {
    return convertScalarToDtype(b, b.getLoc(), value, to, false);
  }
};
} // namespace

Value Scan::addLogarithms(Value lhs, Value rhs) const {
  // Equal infinities have no difference.
  Value gap = b.emit<arith::SelectOp>(
      b.emit<arith::CmpFOp>(arith::CmpFPredicate::OEQ, lhs, rhs),
      b.neutral({Combiner::Add}, type()),
      b.emit<math::AbsFOp>(b.emit<arith::SubFOp>(lhs, rhs)));
  return b.emit<arith::AddFOp>(
      b.emit<arith::MaximumFOp>(lhs, rhs),
      b.emit<math::Log1pOp>(b.emit<math::ExpOp>(b.emit<arith::NegFOp>(gap))));
}

Value Scan::loop(Value result, Value running,
                 function_ref<void(Value, Value &, Value &)> step) const {
  Value length = b.size(op.getInput(), op.getAxisAttr().getInt());
  Value zero = b.index(0), one = b.index(1);
  auto body = [&](OpBuilder &, Location, Value at, ValueRange before) {
    SmallVector<Value> after = before;
    step(at, after[0], after[1]);
    scf::YieldOp::create(b, after);
  };
  return scf::ForOp::create(b, zero, length, one, ValueRange{result, running},
                            body)
      .getResult(0);
}

/// Each line along the axis is a scalar loop, and on a GPU a thread.
static Value scanByLines(CumulateOp op, Emitter &b) {
  int64_t axis = op.getAxisAttr().getInt();
  Scan scan{op, b};
  SmallVector<Value> lines = b.sizes(op.getInput());
  lines.erase(lines.begin() + axis);
  return b.loop(lines, b.emptyResult(), [&](ValueRange line, Value before) {
    auto step = [&](Value at, Value &result, Value &running) {
      SmallVector<Value> position = line;
      position.insert(position.begin() + axis, at);
      running = scan.advance(
          running, b.emit<tensor::ExtractOp>(op.getInput(), position));
      result =
          b.emit<tensor::InsertOp>(scan.toElement(running), result, position);
    };
    return scan.loop(before, scan.start(), step);
  });
}

/// Updates both in place, and returns them in the same order.
static ValueRange advanceRow(const Scan &scan, Value running, Value row) {
  Emitter &b = scan.b;
  int64_t rank = typeOf(row).getRank();
  SmallVector<Value> outputs = {running, row};
  SmallVector<AffineMap> maps(2, b.getMultiDimIdentityMap(rank));
  SmallVector<utils::IteratorType> loops(rank, utils::IteratorType::parallel);
  auto body = [&](OpBuilder &, Location, ValueRange elements) {
    Value next = scan.advance(elements[0], elements[1]);
    linalg::YieldOp::create(b, ValueRange{next, scan.toElement(next)});
  };
  return linalg::GenericOp::create(b, ValueRange(outputs).getTypes(),
                                   ValueRange(), outputs, maps, loops, body)
      .getResults();
}

/// Each step takes a row: all that lies along the later axes.
static Value scanByRows(CumulateOp op, Emitter &b) {
  constexpr int64_t kShortestRow = 4;
  int64_t axis = op.getAxisAttr().getInt();
  Value input = op.getInput();
  RankedTensorType rowType =
      typeOf(input).clone(typeOf(input).getShape().drop_front(axis + 1));
  if (rowType.hasStaticShape() && rowType.getNumElements() < kShortestRow)
    return scanByLines(op, b);

  Scan scan{op, b};
  SmallVector<OpFoldResult> sizes = b.mixedSizes(input);
  std::fill_n(sizes.begin(), axis + 1, b.getIndexAttr(1));
  ArrayRef<OpFoldResult> rowSizes = ArrayRef(sizes).drop_front(axis + 1);
  SmallVector<OpFoldResult> strides(sizes.size(), b.getIndexAttr(1));
  SmallVector<Value> outer = b.sizes(input);
  outer.truncate(axis);
  return b.loop(outer, input, [&](ValueRange place, Value before) {
    auto step = [&](Value at, Value &result, Value &running) {
      SmallVector<OpFoldResult> offsets(place.begin(), place.end());
      offsets.push_back(at);
      offsets.resize(sizes.size(), b.getIndexAttr(0));
      Value row = tensor::ExtractSliceOp::create(b, rowType, result, offsets,
                                                 sizes, strides);
      ValueRange next = advanceRow(scan, running, row);
      running = next[0];
      result = b.emit<tensor::InsertSliceOp>(next[1], result, offsets, sizes,
                                             strides);
    };
    Value start = scan.start();
    return scan.loop(before, b.fill(start, b.empty(rowSizes, scan.type())),
                     step);
  });
}

void rnnx::populateScanLowerings(RewritePatternSet &patterns, bool byRows) {
  addLowering(patterns, byRows ? scanByRows : scanByLines);
}
