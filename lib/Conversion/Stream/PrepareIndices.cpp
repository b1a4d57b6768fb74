// Tensors of indices that stand for something plainer. ONNX has no other way to
// assign to a slice.

#include "Prepare.h"

#include "Emit/TensorBuilder.h"
#include "Support/Walks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;

namespace {
/// Each element is `start` plus `stride` times its position along `axis`.
struct Ramp {
  /// Null if the tensor is no ramp.
  Value start;
  /// Never negative. Where it is 0, `axis` has no meaning.
  int64_t stride = 0, axis = 0;
  bool isNeverNegative = false;
};

class Ramps {
public:
  explicit Ramps(TensorBuilder &b) : b(b) {}
  Ramp of(Value indices);

private:
  Ramp ofScalar(Value number);
  Ramp ofElements(DenseIntElementsAttr elements);
  Ramp ofReshape(rnnx::ReshapeOp op);
  Ramp ofSlice(tensor::ExtractSliceOp op);
  Ramp ofWrapped(arith::SelectOp op);

  TensorBuilder &b;
  DenseMap<Value, Ramp> known;
};
} // namespace

Ramp Ramps::ofScalar(Value number) {
  return {b.createOrFold<arith::IndexCastOp>(b.getIndexType(), number), 0, 0,
          getConstantIntValue(number).value_or(-1) >= 0};
}

Ramp Ramps::ofElements(DenseIntElementsAttr elements) {
  auto numbers = elements.getValues<int64_t>();
  ArrayRef<int64_t> shape = elements.getType().getShape();
  if (elements.empty())
    return {};
  int64_t first = numbers[0], inner = elements.size();
  if (elements.isSplat())
    return {b.index(first), 0, 0, first >= 0};
  if (!llvm::all_of(numbers,
                    [](int64_t each) { return llvm::isInt<32>(each); }))
    return {};
  for (auto [axis, size] : llvm::enumerate(shape)) {
    inner /= size;
    int64_t stride = size == 1 ? 0 : numbers[inner] - first;
    if (stride > 0 &&
        llvm::all_of(llvm::seq(elements.size()), [&, size = size](int64_t k) {
          return numbers[k] == first + k / inner % size * stride;
        }))
      return {b.index(first), stride, int64_t(axis), first >= 0};
  }
  return {};
}

static SmallVector<int64_t> longAxes(RankedTensorType type) {
  return llvm::filter_to_vector(llvm::seq(type.getRank()), [&](int64_t axis) {
    return type.getDimSize(axis) != 1;
  });
}

/// Only unit axes may come and go.
Ramp Ramps::ofReshape(rnnx::ReshapeOp op) {
  Ramp ramp = of(op.getInput());
  if (ramp.stride == 0)
    return ramp;
  RankedTensorType from = op.getInput().getType(), to = op.getType();
  SmallVector<int64_t> before = longAxes(from), after = longAxes(to);
  if (!llvm::equal(before, after, [&](int64_t one, int64_t other) {
        return from.getDimSize(one) == to.getDimSize(other) &&
               (!to.isDynamicDim(other) || to.getNumDynamicDims() == 1 ||
                (op.getSameSizeAs() && (*op.getSameSizeAs())[other] == one));
      }))
    return {};
  ramp.axis = after[llvm::find(before, ramp.axis) - before.begin()];
  return ramp;
}

Ramp Ramps::ofSlice(tensor::ExtractSliceOp op) {
  Value source = op.getSource();
  // ONNX stacks the indices for all axes in one tensor.
  if (auto stack = source.getDefiningOp<tensor::ConcatOp>()) {
    uint64_t axis = stack.getDim();
    if (op.isDynamicOffset(axis) || op.getStaticSizes()[axis] != 1 ||
        llvm::any_of(stack.getInputs(), [&](Value each) {
          return typeOf(each).getDimSize(axis) != 1;
        }))
      return {};
    source = stack.getInputs()[op.getStaticOffset(axis)];
  }
  Ramp ramp = of(source);
  if (ramp.stride == 0)
    return ramp;
  int64_t step = op.getStaticStrides()[ramp.axis];
  if (step <= 0)
    return {};
  ramp.start = b.createOrFold<arith::AddIOp>(
      ramp.start,
      b.createOrFold<arith::MulIOp>(b.index(op.getMixedOffsets()[ramp.axis]),
                                    b.index(ramp.stride)));
  ramp.stride *= step;
  llvm::SmallBitVector dropped = op.getDroppedDims();
  if (dropped[ramp.axis])
    ramp.stride = 0;
  dropped.resize(ramp.axis);
  ramp.axis -= int64_t(dropped.count());
  return ramp;
}

/// `select(x < 0, x + size, x)` counts negative indices from the end.
Ramp Ramps::ofWrapped(arith::SelectOp op) {
  auto test = op.getCondition().getDefiningOp<arith::CmpIOp>();
  if (!test || test.getPredicate() != arith::CmpIPredicate::slt ||
      test.getLhs() != op.getFalseValue())
    return {};
  Ramp own = of(test.getLhs()), limit = of(test.getRhs());
  if (!own.start || !limit.start || limit.stride != 0 ||
      !isZeroInteger(limit.start))
    return {};
  if (own.isNeverNegative)
    return own;
  Ramp moved = of(op.getTrueValue());
  if (!moved.start || own.stride != 0 || moved.stride != 0)
    return {};
  return {b.createOrFold<arith::SelectOp>(
      b.createOrFold<arith::CmpIOp>(test.getPredicate(), own.start,
                                    limit.start),
      moved.start, own.start)};
}

Ramp Ramps::of(Value indices) {
  if (auto found = known.find(indices); found != known.end())
    return found->second;
  DenseIntElementsAttr elements;
  Operation *op = indices.getDefiningOp();
  if (!op || !typeOf(indices).getElementType().isInteger(64))
    return {};
  if (matchPattern(op, m_Constant(&elements)))
    return known[indices] = ofElements(elements);
  Ramp ramp =
      TypeSwitch<Operation *, Ramp>(op)
          .Case([&](rnnx::IotaOp iota) {
            return Ramp{b.index(0), 1, iota.getAxisAttr().getInt(), true};
          })
          .Case<tensor::SplatOp>(
              [&](auto) { return ofScalar(op->getOperand(0)); })
          .Case([&](tensor::FromElementsOp) {
            return op->getNumOperands() == 1 ? ofScalar(op->getOperand(0))
                                             : Ramp();
          })
          .Case([&](rnnx::BroadcastOp wide) {
            Ramp own = of(wide.getInput());
            own.axis +=
                wide.getType().getRank() - wide.getInput().getType().getRank();
            return own;
          })
          .Case([&](arith::AddIOp sum) {
            Ramp own = of(sum.getLhs()), shift = of(sum.getRhs());
            if (!own.start || !shift.start || shift.stride != 0)
              return Ramp();
            own.start = b.createOrFold<arith::AddIOp>(own.start, shift.start);
            own.isNeverNegative &= shift.isNeverNegative;
            return own;
          })
          .Case([&](rnnx::ReshapeOp each) { return ofReshape(each); })
          .Case([&](tensor::ExtractSliceOp each) { return ofSlice(each); })
          .Case([&](arith::SelectOp each) { return ofWrapped(each); })
          .Default(Ramp());
  if (ramp.stride != 0 && typeOf(indices).getDimSize(ramp.axis) == 1)
    ramp.stride = 0;
  return known[indices] = ramp;
}

static void writeAsSlice(rnnx::ScatterOp op) {
  if (op.getCombiner())
    return;
  TensorBuilder b(op.getLoc(), op);
  int64_t first = op.getAxisAttr().getInt();
  RankedTensorType grid = typeOf(op.getIndices().front());
  SmallVector<Range> ranges = b.fromStart(b.sizesOf(op.getInput()));
  SmallVector<int64_t> axes;
  Sizes sizes;
  Ramps ramps(b);
  for (auto [position, indices] : llvm::enumerate(op.getIndices())) {
    Ramp ramp = ramps.of(indices);
    if (!ramp.start)
      return;
    if (ramp.stride != 0)
      axes.push_back(ramp.axis);
    sizes.push_back(ramp.stride == 0
                        ? b.getIndexAttr(1)
                        : b.sizeOf(op.getUpdates(), first + ramp.axis));
    ranges[first + position] = {
        getAsOpFoldResult(ramp.start), sizes.back(),
        b.getIndexAttr(std::max<int64_t>(ramp.stride, 1))};
  }
  if (axes != longAxes(grid))
    return;
  op.replaceAllUsesWith(
      b.insert(b.reshape(op.getUpdates(), first, grid.getRank(), sizes),
               op.getInput(), ranges));
  op.erase();
}

/// The matrix with a dynamic size of which the indices are the elements.
static Value beforeFlattening(ValueRange indices) {
  auto flat = indices.front().getDefiningOp<rnnx::ReshapeOp>();
  if (indices.size() != 1 || !flat || flat.getType().getRank() != 1)
    return nullptr;
  RankedTensorType table = flat.getInput().getType();
  return table.getRank() == 2 && table.isDynamicDim(0) && !table.isDynamicDim(1)
             ? flat.getInput()
             : Value();
}

void stream::prepareIndices(func::FuncOp entry) {
  for (auto scatter : collectOps<rnnx::ScatterOp>(entry))
    writeAsSlice(scatter);
  for (auto scatter : collectOps<rnnx::ScatterOp>(entry))
    if (Value table = beforeFlattening(scatter.getIndices())) {
      TensorBuilder b(scatter.getLoc(), scatter);
      scatter.getUpdatesMutable().assign(
          b.reshape(scatter.getUpdates(), scatter.getAxisAttr().getInt(), 1,
                    b.sizesOf(table)));
      scatter.getIndicesMutable().assign(table);
    }
  for (auto gather : collectOps<rnnx::GatherOp>(entry))
    if (Value table = beforeFlattening(gather.getIndices())) {
      TensorBuilder b(gather.getLoc(), gather);
      int64_t axis = gather.getAxisAttr().getInt();
      RankedTensorType rows =
          RankedTensorType::Builder(gather.getType())
              .insertDim(typeOf(table).getDimSize(1), axis + 1);
      gather.replaceAllUsesWith(b.reshape(
          rnnx::GatherOp::create(b, rows, gather.getInput(), table, axis), axis,
          2, b.sizeOf(gather.getIndices().front(), 0)));
      gather.erase();
    }
}
