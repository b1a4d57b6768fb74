// A loop may scale, mask or project each step before the product that meets its
// state. None of that waits for the trip before.

#include "Cells.h"
#include "Dialect/Abi/IR/Abi.h"
#include "Dialect/RNNX/IR/Reshapes.h"
#include "Support/Remarks.h"
#include "Support/Walks.h"
#include "rnnexport/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_HOISTSTEPS
#include "rnnexport/Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

namespace {
/// Rebuilds values of a loop's body with a first axis for the steps.
///
/// The checks that dynamic sizes agree stay in the loop. So one sequence at
/// most has such sizes in its steps, and all that is built takes them from
/// there.
class Hoister {
public:
  explicit Hoister(LoopForOp loop) : loop(loop), b(loop.getLoc(), loop) {
    for (Operation &op : loop.getBody().front())
      if (op.getNumResults() == 1 &&
          isa<RankedTensorType>(op.getResult(0).getType()) && isStepwise(&op))
        stepwise.insert(op.getResult(0));
  }

  bool canHoist(Value value) const { return stepwise.contains(value); }
  /// The value as a step of a tensor that is computed before the loop.
  Value takeFromSequence(Value value, Operation *user);

private:
  bool isStepwise(Operation *op);
  bool isStep(tensor::ExtractSliceOp slice);
  Value repeatedIn(Value operand) const;
  Value sequenceOf(Value value);
  Value build(Operation *op);
  Value reshape(Value sequence, RankedTensorType step);

  LoopForOp loop;
  ImplicitLocOpBuilder b;
  Ranges ranges;
  /// The position of the step, which is the same for all sequences.
  OpFoldResult position;
  Value dynamicStep;
  DenseMap<Operation *, int64_t> timeAxes;
  DenseSet<Value> stepwise;
  DenseMap<Value, Value> sequences;
};
} // namespace

static RankedTensorType tensorTypeOf(Value tensor) {
  return cast<RankedTensorType>(tensor.getType());
}

bool Hoister::isStep(tensor::ExtractSliceOp slice) {
  std::optional<int64_t> axis =
      isDefinedOutside(slice.getSource(), loop)
          ? axisOfAllSteps(ranges, loop, slice, slice.getSource())
          : std::nullopt;
  if (!axis)
    return false;
  RankedTensorType source = slice.getSourceType();
  if (slice.getType().getNumDynamicDims() + source.isDynamicDim(*axis) !=
          source.getNumDynamicDims() ||
      (!slice.getType().hasStaticShape() && std::exchange(dynamicStep, slice)))
    return false;
  OpFoldResult offset = slice.getMixedOffsets()[*axis];
  if (!position)
    position = offset;
  timeAxes[slice] = *axis;
  return ranges.of(offset) == ranges.of(position);
}

/// The static tensor from before the loop that an operand repeats, or null.
Value Hoister::repeatedIn(Value operand) const {
  auto spread = dyn_cast<RankedTensorType>(operand.getType());
  while (auto broadcast = operand.getDefiningOp<rnnx::BroadcastOp>())
    operand = broadcast.getInput();
  if (!spread || !tensorTypeOf(operand).hasStaticShape() ||
      !isDefinedOutside(operand, loop))
    return nullptr;
  ArrayRef<int64_t> shape = tensorTypeOf(operand).getShape();
  for (auto [size, wanted] :
       llvm::zip(shape, spread.getShape().take_back(shape.size())))
    if (size != 1 && size != wanted)
      return nullptr;
  return operand;
}

bool Hoister::isStepwise(Operation *op) {
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op))
    return isStep(slice);
  if (auto product = dyn_cast<rnnx::MatmulOp>(op))
    return canHoist(product.getLhs()) && ConstantMatrix::of(product) &&
           product.getType().getShape().drop_back() ==
               product.getLhs().getType().getShape().drop_back();
  if (isa<rnnx::ReshapeOp, rnnx::BroadcastOp>(op))
    return canHoist(op->getOperand(0)) &&
           tensorTypeOf(op->getOperand(0)).hasStaticShape() &&
           tensorTypeOf(op->getResult(0)).hasStaticShape();
  // A division of integers could trap ahead of the check that guards it.
  if (!isElementwise(op) || !isPure(op) ||
      isa<arith::RemSIOp, arith::RemUIOp, arith::FloorDivSIOp, math::IPowIOp>(
          op))
    return false;
  auto moves = [&](Value operand) { return canHoist(operand); };
  return llvm::any_of(op->getOperands(), moves) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return moves(operand) || repeatedIn(operand);
         });
}

/// The type of all the steps, which are as many as those of `sequence`.
static RankedTensorType withStepsOf(Value sequence, RankedTensorType step) {
  return RankedTensorType::Builder(step).insertDim(
      tensorTypeOf(sequence).getDimSize(0), 0);
}

/// Dynamic axes stay as they are, and in their order.
Value Hoister::reshape(Value sequence, RankedTensorType step) {
  return rnnx::reshapeAround(b, sequence,
                             withStepsOf(sequence, step).getShape());
}

Value Hoister::sequenceOf(Value value) {
  if (Value known = sequences.lookup(value))
    return known;
  Value built = build(value.getDefiningOp());
  return sequences[value] = built;
}

Value Hoister::build(Operation *op) {
  RankedTensorType step = tensorTypeOf(op->getResult(0));
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op)) {
    RankedTensorType source = slice.getSourceType();
    auto order = llvm::to_vector(llvm::seq(source.getRank()));
    auto *time = order.begin() + timeAxes.at(op);
    std::rotate(order.begin(), time, time + 1);
    b.setLoc(op->getLoc());
    return reshape(b.createOrFold<rnnx::TransposeOp>(
                       source.clone(applyPermutation(source.getShape(), order)),
                       slice.getSource(), order),
                   step);
  }
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return canHoist(operand) ? sequenceOf(operand) : Value();
  });
  Value moving = *llvm::find_if(operands, [](Value each) { return each; });
  b.setLoc(op->getLoc());
  auto broadcast = [&](Value tensor) -> Value {
    return rnnx::BroadcastOp::create(
        b, withStepsOf(moving, step).clone(getElementTypeOrSelf(tensor)),
        tensor, tensor::createDynamicDimValues(b, b.getLoc(), moving));
  };
  if (isa<rnnx::ReshapeOp>(op))
    return reshape(moving, step);
  if (isa<rnnx::BroadcastOp>(op)) {
    auto shape = llvm::to_vector(tensorTypeOf(op->getOperand(0)).getShape());
    shape.insert(shape.begin(), step.getRank() - shape.size(), 1);
    return broadcast(reshape(moving, step.clone(shape)));
  }
  if (auto product = dyn_cast<rnnx::MatmulOp>(op))
    if (std::optional<ConstantMatrix> matrix = ConstantMatrix::of(product))
      return matrix->multiply(b, moving, matrix->values, matrix->bias);
  for (auto [built, operand] : llvm::zip(operands, op->getOperands()))
    built = built ? b.createOrFold<tensor::CastOp>(
                        tensorTypeOf(moving).clone(getElementTypeOrSelf(built)),
                        built)
                  : broadcast(repeatedIn(operand));
  return mlir::clone(b, op, withStepsOf(moving, step), operands)->getResult(0);
}

Value Hoister::takeFromSequence(Value value, Operation *user) {
  Value sequence = sequenceOf(value);
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(b, user->getLoc(), sequence);
  SmallVector<OpFoldResult> offsets(sizes.size(), b.getIndexAttr(0));
  SmallVector<OpFoldResult> strides(sizes.size(), b.getIndexAttr(1));
  offsets.front() = position;
  sizes.front() = b.getIndexAttr(1);
  OpBuilder inside(user);
  return tensor::ExtractSliceOp::create(inside, user->getLoc(),
                                        tensorTypeOf(value), sequence, offsets,
                                        sizes, strides);
}

static void hoistSteps(LoopForOp loop) {
  Hoister hoister(loop);
  auto products = llvm::to_vector(loop.getBody().getOps<rnnx::MatmulOp>());
  // Backward, since the rows of one may be built from those before.
  for (rnnx::MatmulOp product : llvm::reverse(products)) {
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
