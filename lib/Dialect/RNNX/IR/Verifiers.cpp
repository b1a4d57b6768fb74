// A static size and a dynamic one are always compatible here.

#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SmallSet.h"

using namespace mlir;
using namespace mlir::rnnx;

static RankedTensorType typeOf(Value tensor) {
  return cast<RankedTensorType>(tensor.getType());
}

static bool areCompatible(ArrayRef<int64_t> lhs, ArrayRef<int64_t> rhs) {
  return succeeded(verifyCompatibleShape(lhs, rhs));
}

static LogicalResult verifyType(Operation *op, StringRef name, Value value,
                                ArrayRef<int64_t> shape, Type element) {
  RankedTensorType type = typeOf(value);
  if (type.getElementType() == element && areCompatible(type.getShape(), shape))
    return success();
  return op->emitOpError() << "expects " << name << " to be "
                           << RankedTensorType::get(shape, element)
                           << ", but got " << type;
}

/// Requires that no product of one tensor's static sizes overflows.
static LogicalResult verifyCountable(Operation *op) {
  for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults())) {
    auto type = dyn_cast<RankedTensorType>(value.getType());
    int64_t count = 1;
    for (int64_t size : type ? type.getShape() : ArrayRef<int64_t>())
      if (size > 0 && llvm::MulOverflow(count, size, count))
        return op->emitOpError() << "has too many elements in " << type;
  }
  return success();
}

static bool isComplexFloat(Type type) {
  auto complex = dyn_cast<ComplexType>(type);
  return complex && isa<Float32Type, Float64Type>(complex.getElementType());
}

bool rnnx::treatsPartsAlike(Operation *op) {
  if (auto scatter = dyn_cast<ScatterOp>(op))
    return scatter.getCombiner().value_or(Combiner::Add) == Combiner::Add;
  return isa<BroadcastOp, GatherOp, PadOp, ReshapeOp, ReverseOp, TransposeOp>(
      op);
}

/// Checks the first result against the sizes that the operands imply.
template <typename OpTy>
static LogicalResult verifyResult(OpTy op, Type element) {
  if (!element.isSignlessIntOrIndexOrFloat() &&
      !(isComplexFloat(element) && treatsPartsAlike(op)))
    return op.emitOpError() << "expects float or signless integer elements, "
                            << "but got " << element;
  if (failed(verifyCountable(op)))
    return failure();
  SmallVector<int64_t> shape;
  for (OpFoldResult size : op.inferSizes({op, nullptr})) {
    auto known = dyn_cast_if_present<Attribute>(size);
    shape.push_back(known ? cast<IntegerAttr>(known).getInt()
                          : ShapedType::kDynamic);
    if (known && shape.back() < 0)
      return op.emitOpError("has an input that is too small for its window");
  }
  return verifyType(op, "the result", op->getResult(0), shape, element);
}

template <typename OpTy>
static LogicalResult verifyResult(OpTy op) {
  return verifyResult(op, typeOf(op->getOperand(0)).getElementType());
}

static LogicalResult verifyAxes(Operation *op, ArrayRef<int64_t> axes,
                                Value tensor) {
  int64_t rank = typeOf(tensor).getRank();
  llvm::SmallSet<int64_t, 8> seen;
  for (int64_t axis : axes) {
    if (axis < 0 || axis >= rank)
      return op->emitOpError()
             << "has axis " << axis << ", out of range for rank " << rank;
    if (!seen.insert(axis).second)
      return op->emitOpError() << "repeats axis " << axis;
  }
  return success();
}

template <typename OpTy>
static LogicalResult verifyAxis(OpTy op) {
  return verifyAxes(op, op.getAxisAttr().getInt(), op.getInput());
}

template <typename OpTy>
static LogicalResult verifyDynamicSizes(OpTy op) {
  size_t expected = typeOf(op->getResult(0)).getNumDynamicDims();
  if (op.getSizes().size() == expected)
    return success();
  return op.emitOpError() << "expects " << expected
                          << " sizes, one per dynamic axis, but got "
                          << op.getSizes().size();
}

static LogicalResult verifyPositive(Operation *op, StringRef name,
                                    ArrayRef<int64_t> values, size_t count) {
  if (values.size() == count &&
      llvm::all_of(values, [](int64_t value) { return value > 0; }))
    return success();
  return op->emitOpError() << "expects " << count << " positive " << name;
}

template <typename OpTy>
static LogicalResult verifyWindow(OpTy op, ArrayRef<int64_t> window) {
  size_t rank = window.size();
  if (failed(verifyPositive(op, "window sizes", window, rank)) ||
      failed(verifyPositive(op, "strides", op.getStrides(), rank)) ||
      failed(verifyPositive(op, "dilations", op.getDilations(), rank)))
    return failure();
  constexpr int64_t kMaxReach = int64_t{1} << 30;
  for (auto [taps, stride, dilation] :
       llvm::zip(window, op.getStrides(), op.getDilations()))
    if (std::max({taps, stride, dilation}) > kMaxReach ||
        (taps - 1) * dilation >= kMaxReach)
      return op.emitOpError() << "expects a window whose span, stride and "
                              << "dilation are at most " << kMaxReach;
  return success();
}

LogicalResult ReshapeOp::verify() {
  if (failed(verifyDynamicSizes(*this)) || failed(verifyCountable(*this)))
    return failure();
  RankedTensorType input = getInput().getType();
  if (input.hasStaticShape() && getType().hasStaticShape() &&
      input.getNumElements() != getType().getNumElements())
    return emitOpError() << "cannot turn " << input.getNumElements()
                         << " elements into " << getType().getNumElements();
  if (std::optional<ArrayRef<int64_t>> axes = getSameSizeAs())
    if (static_cast<int64_t>(axes->size()) != getType().getRank() ||
        llvm::any_of(*axes, [&](int64_t axis) {
          return axis < -1 || axis >= input.getRank();
        }))
      return emitOpError("expects same_size_as to hold an input axis or -1 for "
                         "each axis of the result");
  return verifyResult(*this);
}

LogicalResult BroadcastOp::verify() {
  if (failed(verifyDynamicSizes(*this)))
    return failure();
  RankedTensorType input = getInput().getType();
  bool fits = input.getRank() <= getType().getRank();
  for (auto [from, to] : llvm::zip(llvm::reverse(input.getShape()),
                                   llvm::reverse(getType().getShape())))
    fits &= from == 1 || areCompatible(from, to);
  if (!fits)
    return emitOpError() << "cannot broadcast " << input << " to " << getType();
  return verifyResult(*this);
}

LogicalResult TransposeOp::verify() {
  int64_t rank = getInput().getType().getRank();
  if (static_cast<int64_t>(getPermutation().size()) != rank)
    return emitOpError() << "expects a permutation of " << rank << " axes";
  return success(succeeded(verifyAxes(*this, getPermutation(), getInput())) &&
                 succeeded(verifyResult(*this)));
}

LogicalResult ReverseOp::verify() {
  return success(succeeded(verifyAxes(*this, getAxes(), getInput())) &&
                 succeeded(verifyResult(*this)));
}

LogicalResult PadOp::verify() {
  RankedTensorType input = getInput().getType();
  size_t rank = input.getRank();
  if (getLow().size() != rank || getHigh().size() != rank)
    return emitOpError() << "expects " << rank << " low and high amounts";
  if ((getMode() == PadMode::Constant) != static_cast<bool>(getValue()))
    return emitOpError("expects a value in the constant mode, and only there");
  if (getValue() && getValue().getType() != input.getElementType())
    return emitOpError() << "expects a value of type "
                         << input.getElementType();
  return verifyResult(*this);
}

LogicalResult IotaOp::verify() {
  return success(
      succeeded(verifyDynamicSizes(*this)) &&
      succeeded(verifyAxes(*this, getAxisAttr().getInt(), getResult())) &&
      succeeded(verifyResult(*this, IntegerType::get(getContext(), 64))));
}

LogicalResult MatmulOp::verify() {
  RankedTensorType lhs = getLhs().getType();
  RankedTensorType rhs = getRhs().getType();
  if (lhs.getRank() < 2 ||
      (rhs.getRank() != 2 && rhs.getRank() != lhs.getRank()))
    return emitOpError("expects lhs to have rank 2 or more, and rhs rank 2 or "
                       "the rank of lhs");
  int64_t depth = lhs.getShape().back();
  int64_t width = rhs.getShape().take_back(2)[getTransposeRhs() ? 0 : 1];
  SmallVector<int64_t> expected(lhs.getShape().take_front(rhs.getRank() - 2));
  expected.append({depth, width});
  if (getTransposeRhs())
    std::reverse(expected.end() - 2, expected.end());
  Type element = lhs.getElementType();
  if (failed(verifyType(*this, "rhs", getRhs(), expected, element)) ||
      (getBias() &&
       failed(verifyType(*this, "the bias", getBias(), width, element))))
    return failure();
  return verifyResult(*this);
}

template <typename OpTy>
static LogicalResult verifyConv(OpTy op, bool transposed) {
  RankedTensorType weights = op.getWeights().getType();
  if (!weights.hasStaticShape() || weights.getRank() < 3 ||
      weights.getRank() > 5)
    return op.emitOpError("expects weights of a static shape and rank 3 to 5");
  int64_t groups = op.getGroupsAttr().getInt();
  if (groups < 1 || weights.getDimSize(0) % groups != 0)
    return op.emitOpError() << "cannot split " << weights.getDimSize(0)
                            << " channels into " << groups << " groups";
  int64_t channels = 0;
  if (llvm::MulOverflow(weights.getDimSize(1), groups, channels))
    return op.emitOpError()
           << "has too many channels in " << groups << " groups";
  int64_t filters = weights.getDimSize(0);
  if (transposed)
    std::swap(channels, filters);
  SmallVector<int64_t> input(weights.getRank(), ShapedType::kDynamic);
  input[1] = channels;
  Type element = weights.getElementType();
  if (failed(verifyWindow(op, weights.getShape().drop_front(2))) ||
      failed(verifyType(op, "the input", op.getInput(), input, element)) ||
      (op.getBias() &&
       failed(verifyType(op, "the bias", op.getBias(), filters, element))))
    return failure();
  return verifyResult(op);
}

LogicalResult ConvOp::verify() { return verifyConv(*this, false); }

LogicalResult ConvTransposeOp::verify() { return verifyConv(*this, true); }

LogicalResult PoolOp::verify() {
  if (static_cast<int64_t>(getWindow().size()) > getInput().getType().getRank())
    return emitOpError("has a window with more axes than its input");
  return success(succeeded(verifyWindow(*this, getWindow())) &&
                 succeeded(verifyResult(*this)));
}

template <typename OpTy>
static LogicalResult verifyAlongAxis(OpTy op) {
  return success(succeeded(verifyAxis(op)) && succeeded(verifyResult(op)));
}

LogicalResult AdaptivePoolOp::verify() { return verifyAlongAxis(*this); }

LogicalResult CumulateOp::verify() {
  if (getLog() && (getCombiner() != Combiner::Add ||
                   !isa<FloatType>(getType().getElementType())))
    return emitOpError("expects the add combiner and floats with log");
  return verifyAlongAxis(*this);
}

LogicalResult ReduceOp::verify() {
  return success(succeeded(verifyAxes(*this, getAxes(), getInput())) &&
                 succeeded(verifyResult(*this)));
}

LogicalResult ArgReduceOp::verify() {
  if (getCombiner() != Combiner::Max && getCombiner() != Combiner::Min)
    return emitOpError("expects the max or min combiner");
  if (!getInput().getType().getElementType().isSignlessIntOrFloat())
    return emitOpError("expects float or signless integer elements");
  return success(
      succeeded(verifyAxis(*this)) &&
      succeeded(verifyResult(*this, IntegerType::get(getContext(), 64))));
}

LogicalResult SortOp::verify() {
  if (getValues().getType().getShape() != getPositions().getType().getShape())
    return emitOpError("expects values and positions of one shape");
  return verifyAlongAxis(*this);
}

LogicalResult SoftmaxOp::verify() {
  if (!isa<FloatType>(getInput().getType().getElementType()))
    return emitOpError("expects float elements");
  return verifyAlongAxis(*this);
}

template <typename OpTy>
static LogicalResult verifyIndices(OpTy op) {
  int64_t count = op.getIndices().size();
  int64_t axis = op.getAxisAttr().getInt();
  int64_t rank = op.getInput().getType().getRank();
  if (count == 0)
    return op.emitOpError("expects at least one index tensor");
  if (axis < 0 || axis > rank - count)
    return op.emitOpError() << "cannot address " << count << " axes from axis "
                            << axis << " on in rank " << rank;
  if (failed(verifyCompatibleShapes(op.getIndices().getTypes())))
    return op.emitOpError("expects index tensors of one shape");
  return success();
}

LogicalResult GatherOp::verify() {
  return success(succeeded(verifyIndices(*this)) &&
                 succeeded(verifyResult(*this)));
}

LogicalResult ScatterOp::verify() {
  if (failed(verifyIndices(*this)))
    return failure();
  RankedTensorType input = getInput().getType();
  SmallVector<int64_t> updates(input.getShape().take_front(getAxis()));
  llvm::append_range(updates, typeOf(getIndices().front()).getShape());
  llvm::append_range(
      updates, input.getShape().drop_front(getAxis() + getIndices().size()));
  return success(succeeded(verifyType(*this, "the updates", getUpdates(),
                                      updates, input.getElementType())) &&
                 succeeded(verifyResult(*this)));
}

LogicalResult NonzeroOp::verify() {
  return verifyType(*this, "the result", getResult(), ShapedType::kDynamic,
                    IntegerType::get(getContext(), 64));
}

static LogicalResult verifyParts(Operation *op, Type whole, TypeRange parts) {
  if (!isComplexFloat(getElementTypeOrSelf(whole)) ||
      !isa<ComplexType, RankedTensorType>(whole))
    return op->emitOpError()
           << "expects complex<f32> or complex<f64>, alone or "
           << "in a ranked tensor, but got " << whole;
  if (llvm::count(parts, partType(whole)) != 2)
    return op->emitOpError() << "expects parts of type " << partType(whole);
  return success();
}

Type rnnx::partType(Type type) {
  auto complex = dyn_cast<ComplexType>(getElementTypeOrSelf(type));
  if (!complex)
    return nullptr;
  auto shaped = dyn_cast<ShapedType>(type);
  return shaped ? shaped.clone(complex.getElementType())
                : complex.getElementType();
}

LogicalResult ComplexOp::verify() {
  return verifyParts(*this, getType(), getOperandTypes());
}

LogicalResult PartsOp::verify() {
  return verifyParts(*this, getInput().getType(), getResultTypes());
}

LogicalResult FftOp::verify() {
  size_t inputs = getInputs().size(), outputs = getOutputs().size();
  if (std::max(inputs, outputs) != 2 || std::min(inputs, outputs) == 0)
    return emitOpError("expects two tensors on one side, and one or two on the "
                       "other");
  RankedTensorType input = typeOf(getInputs().front());
  if (input.getRank() == 0 || input.getShape().back() == 0)
    return emitOpError("expects a last axis that is not empty");
  if (failed(verifyType(*this, "the imaginary parts", getInputs().back(),
                        input.getShape(), input.getElementType())) ||
      failed(verifyResult(*this)))
    return failure();
  if (!llvm::all_equal(getResultTypes()))
    return emitOpError("expects results of one type");
  int64_t length = typeOf(getResult(0)).getShape().back();
  if (outputs == 1 && ShapedType::isStatic(length) &&
      (length == 0 || !areCompatible(input.getShape().back(), length / 2 + 1)))
    return emitOpError() << "cannot make " << length << " numbers from "
                         << input;
  return success();
}

LogicalResult RandomBitsOp::verify() {
  if (getFirst().getType() != getSecond().getType())
    return emitOpError("expects results of one type");
  return verifyDynamicSizes(*this);
}
