#include "Interpreter.h"

#include "Nests.h"
#include "Strips.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

#include <array>

using namespace mlir;
using namespace mlir::rnnexport::constants;

namespace {
/// Each `run` takes the op's operands in `values`, and leaves its results
/// there.
class Interpreter {
public:
  explicit Interpreter(Budget &work) : work(work) {}

  LogicalResult runBlock(Block &block, Arrays &values);

private:
  Arrays takeOperands(Operation *op);
  SmallVector<int64_t> integersOf(ArrayRef<OpFoldResult> mixed);
  LogicalResult reshape(Arrays &values, ArrayRef<int64_t> shape);
  LogicalResult copySlice(OffsetSizeAndStrideOpInterface op, Array &whole,
                          Array &piece, bool inserts);

  LogicalResult dispatch(Operation *op, Arrays &values);
  LogicalResult runScalar(Operation *op, Arrays &values);
  LogicalResult runAffine(Operation *op, Arrays &values);
  LogicalResult run(arith::ConstantOp op, Arrays &values);
  LogicalResult run(linalg::LinalgOp op, Arrays &values);
  LogicalResult run(scf::ForOp op, Arrays &values);
  LogicalResult run(scf::IfOp op, Arrays &values);
  LogicalResult run(scf::WhileOp op, Arrays &values);
  LogicalResult run(tensor::CastOp op, Arrays &values);
  LogicalResult run(tensor::CollapseShapeOp op, Arrays &values);
  LogicalResult run(tensor::DimOp op, Arrays &values);
  LogicalResult run(tensor::EmptyOp op, Arrays &values);
  LogicalResult run(tensor::ExpandShapeOp op, Arrays &values);
  LogicalResult run(tensor::ExtractOp op, Arrays &values);
  LogicalResult run(tensor::ExtractSliceOp op, Arrays &values);
  LogicalResult run(tensor::FromElementsOp op, Arrays &values);
  LogicalResult run(tensor::InsertOp op, Arrays &values);
  LogicalResult run(tensor::InsertSliceOp op, Arrays &values);

  Budget &work;
  Bindings bindings;
};
} // namespace

static bool isLastUse(OpOperand &use) {
  Operation *op = use.getOwner();
  Block *block = op->getBlock();
  return use.get().getParentBlock() == block &&
         llvm::all_of(use.get().getUses(), [&](OpOperand &other) {
           return &other == &use ||
                  block->findAncestorOpInBlock(*other.getOwner())
                      ->isBeforeInBlock(op);
         });
}

/// Lets go of a tensor at its last use, which can then update it in place.
Arrays Interpreter::takeOperands(Operation *op) {
  Arrays values;
  for (OpOperand &use : op->getOpOperands()) {
    values.push_back(bindings.at(use.get()));
    if (isa<TensorType>(use.get().getType()) && isLastUse(use))
      bindings.erase(use.get());
  }
  return values;
}

LogicalResult Interpreter::runBlock(Block &block, Arrays &values) {
  auto bind = [&](ValueRange names) {
    for (auto [name, value] : llvm::zip_equal(names, values))
      bindings[name] = std::move(value);
  };
  bind(block.getArguments());
  for (Operation &op : block) {
    values = takeOperands(&op);
    if (failed(work.spend(4 * kWorkPerOp)))
      return failure();
    if (&op == &block.back())
      break;
    if (failed(dispatch(&op, values)))
      return failure();
    bind(op.getResults());
  }
  return success();
}

LogicalResult Interpreter::dispatch(Operation *op, Arrays &values) {
  for (Type type : op->getResultTypes())
    if (!isNumberType(type) && !(isa<RankedTensorType>(type) &&
                                 isNumberType(getElementTypeOrSelf(type))))
      return failure();
  using namespace tensor;
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case<arith::ConstantOp, scf::ForOp, scf::IfOp, scf::WhileOp, CastOp,
            CollapseShapeOp, DimOp, EmptyOp, ExpandShapeOp, ExtractOp,
            ExtractSliceOp, FromElementsOp, InsertOp, InsertSliceOp,
            linalg::LinalgOp>([&](auto known) { return run(known, values); })
      .Case<affine::AffineApplyOp, affine::AffineMinOp, affine::AffineMaxOp>(
          [&](Operation *) { return runAffine(op, values); })
      .Default([&](Operation *) { return runScalar(op, values); });
}

static Array indexArray(Operation *op, int64_t index) {
  Number number;
  number.integer = index;
  return {IndexType::get(op->getContext()), number};
}

LogicalResult Interpreter::runScalar(Operation *op, Arrays &values) {
  if (!llvm::all_of(op->getOperandTypes(), isNumberType))
    return failure();
  auto numbers =
      llvm::map_to_vector(values, [](Array &value) { return value.at(); });
  auto operands = llvm::map_to_vector(
      numbers, [](const Number &number) { return &number; });
  Number result;
  if (failed(computeStrip(op, operands, result)))
    return failure();
  fitToType(op->getResult(0).getType(), result);
  values = {Array(op->getResult(0).getType(), result)};
  return success();
}

LogicalResult Interpreter::runAffine(Operation *op, Arrays &values) {
  auto operands = llvm::map_to_vector(values, [](Array &value) -> Attribute {
    return value.toAttribute(value.element);
  });
  SmallVector<int64_t> results;
  AffineMap map = op->getAttrOfType<AffineMapAttr>("map").getValue();
  (void)map.partialConstantFold(operands, &results);
  if (results.empty())
    return failure();
  values = {indexArray(op, isa<affine::AffineMinOp>(op)
                               ? *llvm::min_element(results)
                               : *llvm::max_element(results))};
  return success();
}

LogicalResult Interpreter::run(arith::ConstantOp op, Arrays &values) {
  if (!isa<DenseElementsAttr, FloatAttr, IntegerAttr>(op.getValue()))
    return failure();
  values = {Array(op.getValue())};
  return success();
}

LogicalResult Interpreter::run(linalg::LinalgOp op, Arrays &values) {
  if (failed(runNest(op, values, bindings, work)))
    return failure();
  values.erase(values.begin(), values.end() - op->getNumResults());
  return success();
}

LogicalResult Interpreter::run(scf::ForOp op, Arrays &values) {
  Type type = values[0].element;
  Number counter = values[0].at();
  int64_t end = values[1].at().integer, step = values[2].at().integer;
  if (step <= 0 || op.getUnsignedCmp())
    return failure();
  values.erase(values.begin(), values.begin() + op.getNumControlOperands());
  while (counter.integer < end) {
    values.insert(values.begin(), Array(type, counter));
    if (failed(runBlock(*op.getBody(), values)) ||
        llvm::AddOverflow(counter.integer, step, counter.integer))
      return failure();
  }
  return success();
}

LogicalResult Interpreter::run(scf::IfOp op, Arrays &values) {
  Region &taken = op->getRegion(values.pop_back_val().at().integer ? 0 : 1);
  return taken.empty() ? success() : runBlock(taken.front(), values);
}

LogicalResult Interpreter::run(scf::WhileOp op, Arrays &values) {
  while (succeeded(runBlock(*op.getBeforeBody(), values))) {
    bool goesOn = values.front().at().integer != 0;
    values.erase(values.begin());
    if (!goesOn)
      return success();
    if (failed(runBlock(*op.getAfterBody(), values)))
      break;
  }
  return failure();
}

SmallVector<int64_t> Interpreter::integersOf(ArrayRef<OpFoldResult> mixed) {
  return llvm::map_to_vector(mixed, [&](OpFoldResult each) {
    if (auto value = dyn_cast<Value>(each))
      return bindings.at(value).at().integer;
    return cast<IntegerAttr>(cast<Attribute>(each)).getInt();
  });
}

/// The number of elements, as a double that cannot overflow. It is infinite if
/// a size is negative.
static double countOf(ArrayRef<int64_t> shape) {
  double count = 1;
  for (int64_t size : shape) {
    if (size < 0)
      return INFINITY;
    count *= static_cast<double>(size);
  }
  return count;
}

LogicalResult Interpreter::reshape(Arrays &values, ArrayRef<int64_t> shape) {
  values.truncate(1);
  if (countOf(shape) != countOf(values[0].shape))
    return failure();
  values[0].shape.assign(shape.begin(), shape.end());
  return success();
}

LogicalResult Interpreter::run(tensor::CastOp op, Arrays &values) {
  return verifyCompatibleShape(values[0].shape, op.getType().getShape());
}

LogicalResult Interpreter::run(tensor::CollapseShapeOp op, Arrays &values) {
  SmallVector<int64_t> shape;
  for (ArrayRef<int64_t> group : op.getReassociationIndices())
    shape.push_back(ShapedType::getNumElements(
        ArrayRef(values[0].shape).slice(group.front(), group.size())));
  return reshape(values, shape);
}

LogicalResult Interpreter::run(tensor::ExpandShapeOp op, Arrays &values) {
  return reshape(values, integersOf(op.getMixedOutputShape()));
}

LogicalResult Interpreter::run(tensor::DimOp op, Arrays &values) {
  uint64_t axis = values[1].at().integer;
  if (axis >= values[0].shape.size())
    return failure();
  values = {indexArray(op, values[0].shape[axis])};
  return success();
}

LogicalResult Interpreter::run(tensor::EmptyOp op, Arrays &values) {
  SmallVector<int64_t> shape = integersOf(op.getMixedSizes());
  values = {Array(op.getType().getElementType(), shape)};
  return work.spend(countOf(shape));
}

LogicalResult Interpreter::run(tensor::FromElementsOp op, Arrays &values) {
  Array result(op.getType().getElementType(), op.getType().getShape());
  result.unshare();
  for (auto [position, value] : llvm::enumerate(values))
    result.store(static_cast<int64_t>(position), 0, value.at());
  values = {result};
  return success();
}

/// `operands` are a tensor and its indices.
static std::optional<int64_t> positionIn(ArrayRef<Array> operands) {
  int64_t position = 0;
  for (auto [size, operand] :
       llvm::zip(operands.front().shape, operands.drop_front())) {
    int64_t index = operand.at().integer;
    if (index < 0 || index >= size)
      return std::nullopt;
    position = position * size + index;
  }
  return position;
}

LogicalResult Interpreter::run(tensor::ExtractOp op, Arrays &values) {
  std::optional<int64_t> position = positionIn(values);
  if (position)
    values = {Array(op.getType(), values[0].at(*position))};
  return success(position.has_value());
}

LogicalResult Interpreter::run(tensor::InsertOp, Arrays &values) {
  Number number = values.front().at();
  values.erase(values.begin());
  std::optional<int64_t> position = positionIn(values);
  values.truncate(1);
  if (!position || failed(work.spend(static_cast<double>(values[0].unshare()))))
    return failure();
  values[0].store(*position, 0, number);
  return success();
}

LogicalResult Interpreter::copySlice(OffsetSizeAndStrideOpInterface op,
                                     Array &whole, Array &piece, bool inserts) {
  SmallVector<int64_t> offsets = integersOf(op.getMixedOffsets());
  SmallVector<int64_t> sizes = integersOf(op.getMixedSizes());
  SmallVector<int64_t> strides = integersOf(op.getMixedStrides());
  if (countOf(sizes) != countOf(piece.shape) ||
      failed(work.spend(countOf(sizes))))
    return failure();
  if (piece.size() == 0)
    return success();
  int64_t start = 0;
  for (auto [offset, size, stride, extent, step] :
       llvm::zip(offsets, sizes, strides, whole.shape,
                 computeSuffixProduct(whole.shape))) {
    int64_t last = 0;
    if (llvm::MulOverflow(size - 1, stride, last) ||
        llvm::AddOverflow(offset, last, last) || std::min(offset, last) < 0 ||
        std::max(offset, last) >= extent)
      return failure();
    start += offset * step;
    stride = size == 1 ? 0 : stride * step;
  }
  if (failed(
          work.spend(static_cast<double>((inserts ? whole : piece).unshare()))))
    return failure();

  int64_t run = 1, stride = 1;
  while (!sizes.empty() && (run == 1 || strides.back() == run * stride)) {
    stride = run == 1 ? strides.back() : stride;
    run *= sizes.pop_back_val();
    strides.pop_back();
  }
  std::array<Number, kStrip> numbers;
  for (int64_t done = 0, end = piece.size(); done < end;) {
    int64_t first = start + done % run * stride;
    for (int64_t axis = static_cast<int64_t>(sizes.size()), rest = done / run;
         axis-- > 0; rest /= sizes[axis])
      first += rest % sizes[axis] * strides[axis];
    MutableArrayRef<Number> strip(numbers.data(),
                                  std::min(kStrip, run - done % run));
    if (inserts) {
      piece.load(done, 1, strip);
      whole.store(first, stride, strip);
    } else {
      whole.load(first, stride, strip);
      piece.store(done, 1, strip);
    }
    done += static_cast<int64_t>(strip.size());
  }
  return success();
}

LogicalResult Interpreter::run(tensor::ExtractSliceOp op, Arrays &values) {
  SmallVector<int64_t> shape;
  llvm::SmallBitVector dropped = op.getDroppedDims();
  for (auto [axis, size] : llvm::enumerate(integersOf(op.getMixedSizes())))
    if (!dropped[axis])
      shape.push_back(size);
  Array whole = std::move(values[0]);
  values = {Array(whole.element, shape)};
  return copySlice(op, whole, values[0], /*inserts=*/false);
}

LogicalResult Interpreter::run(tensor::InsertSliceOp op, Arrays &values) {
  Array piece = std::move(values[0]);
  values.erase(values.begin());
  values.truncate(1);
  return copySlice(op, values[0], piece, /*inserts=*/true);
}

FailureOr<Arrays>
rnnexport::constants::interpret(Block &block, Arrays arguments, Budget &work) {
  if (failed(Interpreter(work).runBlock(block, arguments)))
    return failure();
  return arguments;
}
