// A loop may scale, mask or project each step before the product that meets its
// state. None of that waits for the trip before.

#include "Cells.h"
#include "Dialect/Abi/IR/Abi.h"
#include "Support/Remarks.h"
#include "Support/Walks.h"
#include "rnnexport/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_HOISTSTEPS
#include "rnnexport/Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

namespace {
/// Rebuilds static values of a loop's body with a first axis for the steps.
class Hoister {
public:
  explicit Hoister(LoopForOp loop) : loop(loop), b(loop.getLoc(), loop) {
    for (Operation &op : loop.getBody().front())
      classify(&op);
  }

  bool canHoist(Value value) const { return stepwise.contains(value); }
  /// The value as a step of a tensor that is computed before the loop.
  Value takeFromSequence(Value value, Operation *user);

private:
  bool isOutside(Value value) const { return isDefinedOutside(value, loop); }
  void classify(Operation *op);
  bool isStep(tensor::ExtractSliceOp slice);
  Value sequenceOf(Value value);
  Value build(Value value);
  RankedTensorType withSteps(Type step);
  SmallVector<Value> dynamicSteps();

  LoopForOp loop;
  ImplicitLocOpBuilder b;
  Ranges ranges;
  /// The position of the step, which is the same for all sequences.
  OpFoldResult position;
  DenseMap<Operation *, int64_t> timeAxes;
  DenseSet<Value> stepwise, repeated;
  DenseMap<Value, Value> sequences;
};
} // namespace

bool Hoister::isStep(tensor::ExtractSliceOp slice) {
  std::optional<int64_t> axis =
      isOutside(slice.getSource())
          ? axisOfAllSteps(ranges, loop, slice, slice.getSource())
          : std::nullopt;
  if (!axis)
    return false;
  OpFoldResult offset = slice.getMixedOffsets()[*axis];
  if (!position)
    position = offset;
  timeAxes[slice] = *axis;
  return ranges.of(offset) == ranges.of(position);
}

void Hoister::classify(Operation *op) {
  auto isStatic = [](Type type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor && tensor.hasStaticShape();
  };
  if (op->getNumResults() != 1 || !isStatic(op->getResult(0).getType()))
    return;
  Value result = op->getResult(0);
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op);
      slice && isStep(slice)) {
    stepwise.insert(result);
    return;
  }
  auto product = dyn_cast<rnnx::MatmulOp>(op);
  if (product) {
    if (ConstantMatrix::of(product) && canHoist(product.getLhs()))
      stepwise.insert(result);
    return;
  }
  // A division of integers could trap ahead of the check that guards it.
  bool isElementwise =
      isa_and_nonnull<arith::ArithDialect, math::MathDialect>(
          op->getDialect()) &&
      OpTrait::hasElementwiseMappableTraits(op) &&
      !isa<arith::RemSIOp, arith::RemUIOp, arith::FloorDivSIOp, math::IPowIOp>(
          op) &&
      isPure(op);
  if ((!isElementwise && !isa<rnnx::ReshapeOp, rnnx::BroadcastOp>(op)) ||
      !llvm::all_of(op->getOperands(), [&](Value operand) {
        return isStatic(operand.getType()) &&
               (isOutside(operand) || canHoist(operand) ||
                repeated.contains(operand));
      }))
    return;
  bool moves = llvm::any_of(op->getOperands(),
                            [&](Value operand) { return canHoist(operand); });
  (moves ? stepwise : repeated).insert(result);
}

RankedTensorType Hoister::withSteps(Type step) {
  return RankedTensorType::Builder(cast<RankedTensorType>(step))
      .insertDim(getConstantIntValue(loop.getTripCount())
                     .value_or(ShapedType::kDynamic),
                 0);
}

SmallVector<Value> Hoister::dynamicSteps() {
  if (getConstantIntValue(loop.getTripCount()))
    return {};
  return {loop.getTripCount()};
}

Value Hoister::sequenceOf(Value value) {
  if (Value known = sequences.lookup(value))
    return known;
  Value built = build(value);
  return sequences[value] = built;
}

Value Hoister::build(Value value) {
  RankedTensorType type = withSteps(value.getType());
  Location loc = value.getLoc();
  if (isOutside(value))
    return rnnx::BroadcastOp::create(b, loc, type, value, dynamicSteps());
  auto reshape = [&](Value tensor, RankedTensorType wanted) -> Value {
    SmallVector<int64_t> sameSizeAs(wanted.getRank(), -1);
    sameSizeAs.front() = 0;
    return rnnx::ReshapeOp::create(b, loc, wanted, tensor, dynamicSteps(),
                                   b.getDenseI64ArrayAttr(sameSizeAs));
  };
  Operation *op = value.getDefiningOp();
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op)) {
    RankedTensorType source = slice.getSourceType();
    auto order = llvm::to_vector(llvm::seq(source.getRank()));
    auto *time = order.begin() + timeAxes.at(op);
    std::rotate(order.begin(), time, time + 1);
    return reshape(b.createOrFold<rnnx::TransposeOp>(
                       source.clone(applyPermutation(source.getShape(), order)),
                       slice.getSource(), order),
                   type);
  }
  Value first = sequenceOf(op->getOperand(0));
  if (isa<rnnx::ReshapeOp>(op))
    return reshape(first, type);
  if (isa<rnnx::BroadcastOp>(op)) {
    RankedTensorType::Builder aligned(cast<RankedTensorType>(first.getType()));
    while (RankedTensorType(aligned).getRank() < type.getRank())
      aligned.insertDim(1, 1);
    return rnnx::BroadcastOp::create(b, loc, type, reshape(first, aligned),
                                     dynamicSteps());
  }
  if (auto product = dyn_cast<rnnx::MatmulOp>(op))
    if (std::optional<ConstantMatrix> matrix = ConstantMatrix::of(product))
      return matrix->multiply(b, first, matrix->values, matrix->bias);
  auto operands = llvm::map_to_vector(
      op->getOperands(), [&](Value operand) { return sequenceOf(operand); });
  return mlir::clone(b, op, type, operands)->getResult(0);
}

Value Hoister::takeFromSequence(Value value, Operation *user) {
  auto type = cast<RankedTensorType>(value.getType());
  SmallVector<OpFoldResult> sizes{b.getIndexAttr(1)};
  llvm::append_range(sizes,
                     getAsIndexOpFoldResult(b.getContext(), type.getShape()));
  SmallVector<OpFoldResult> offsets(sizes.size(), b.getIndexAttr(0));
  SmallVector<OpFoldResult> strides(sizes.size(), b.getIndexAttr(1));
  offsets.front() = position;
  OpBuilder inside(user);
  return tensor::ExtractSliceOp::create(
      inside, user->getLoc(), type, sequenceOf(value), offsets, sizes, strides);
}

static void hoistSteps(LoopForOp loop) {
  Hoister hoister(loop);
  for (auto product : loop.getBody().getOps<rnnx::MatmulOp>()) {
    Value rows = product.getLhs();
    if (!hoister.canHoist(product) ||
        rows.getDefiningOp<tensor::ExtractSliceOp>())
      continue;
    remarkTaken(
        Choice::Hoist, product.getLoc(),
        "the product's input is prepared for all steps before the loop");
    product.getLhsMutable().assign(hoister.takeFromSequence(rows, product));
  }
}

namespace {
struct HoistSteps : rnnexport::impl::HoistStepsBase<HoistSteps> {
  void runOnOperation() override {
    for (LoopForOp loop : collectOps<LoopForOp>(getOperation())) {
      auto module = loop->getParentOfType<ModuleOp>();
      rnnabi::TargetAttr target = module ? rnnabi::targetOf(module) : nullptr;
      if (!target || !target.getScarceMemory())
        hoistSteps(loop);
    }
  }
};
} // namespace
