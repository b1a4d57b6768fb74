#include "Invariants.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "rnnexport/Dialect/RNNExport/IR/Utils.h"

using namespace mlir;
using namespace mlir::rnnexport;

static bool isScalarLike(Type type) {
  auto shaped = dyn_cast<ShapedType>(type);
  return !shaped || (shaped.hasRank() && shaped.getRank() == 0);
}

/// Whether an op may run ahead of the assertions that guard it.
static bool canSpeculate(Operation *op) {
  // These count as pure, but trap on a zero divisor.
  if (isa<arith::FloorDivSIOp, arith::RemSIOp, arith::RemUIOp>(op))
    return getConstantIntValue(op->getOperand(1)).value_or(0) > 0;
  return isPure(op) && op->getNumRegions() == 0 &&
         llvm::all_of(op->getOperandTypes(), isScalarLike);
}

bool Invariants::isOutside(Value value) const {
  return !loop->isAncestor(value.getParentRegion()->getParentOp());
}

Value Invariants::getValue(Value value) {
  if (auto known = values.find(value); known != values.end())
    return known->second;
  Value hoisted = computeValue(value);
  return values[value] = hoisted;
}

Value Invariants::getSize(Value tensor, int64_t axis) {
  // The null entry ends the search at an op whose size is its own secret.
  if (auto [known, isNew] = sizes.try_emplace({tensor, axis}); !isNew)
    return known->second;
  Value size = computeSize(tensor, axis);
  return sizes[{tensor, axis}] = size;
}

Value Invariants::computeValue(Value value) {
  if (auto dim = value.getDefiningOp<tensor::DimOp>()) {
    auto type = dyn_cast<RankedTensorType>(dim.getSource().getType());
    int64_t axis = dim.getConstantIndex().value_or(-1);
    if (type && axis >= 0 && axis < type.getRank())
      return getSize(dim.getSource(), axis);
  }
  if (isOutside(value))
    return value;
  Operation *op = value.getDefiningOp();
  if (!op || !canSpeculate(op))
    return {};
  IRMapping mapping;
  for (Value operand : op->getOperands()) {
    Value hoisted = getValue(operand);
    if (!hoisted)
      return {};
    mapping.map(operand, hoisted);
  }
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPoint(loop);
  builder.clone(*op, mapping);
  return mapping.lookup(value);
}

Value Invariants::computeSize(Value tensor, int64_t axis) {
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPoint(loop);
  auto type = dyn_cast<RankedTensorType>(tensor.getType());
  if (!type)
    return {};
  if (!type.isDynamicDim(axis))
    return arith::ConstantIndexOp::create(builder, loop->getLoc(),
                                          type.getDimSize(axis));
  if (isOutside(tensor))
    return sizeOf(builder, loop->getLoc(), tensor, axis);
  if (Value init = getSameSizedInit(tensor))
    return getSize(init, axis);
  auto result = dyn_cast<OpResult>(tensor);
  return result ? computeResultSize(result, axis) : Value();
}

Value Invariants::computeResultSize(OpResult result, int64_t axis) {
  Operation *op = result.getOwner();
  if (op->hasTrait<OpTrait::Elementwise>() || isa<tensor::CastOp>(op)) {
    for (Value operand : op->getOperands())
      if (Value size = getSize(operand, axis))
        return size;
    return {};
  }
  if (auto destinations = dyn_cast<DestinationStyleOpInterface>(op))
    return getSize(destinations.getTiedOpOperand(result)->get(), axis);
  if (isa<CondOp>(op)) {
    auto sizeIn = [&](unsigned branch) {
      Operation &yield = op->getRegion(branch).front().back();
      return getSize(yield.getOperand(result.getResultNumber()), axis);
    };
    Value size = sizeIn(0);
    return size == sizeIn(1) ? size : Value();
  }

  builder.setInsertionPointAfter(op);
  FailureOr<OpFoldResult> size =
      reifyDimOfResult(builder, op, result.getResultNumber(), axis);
  if (failed(size))
    return {};
  return getValue(
      getValueOrCreateConstantIndexOp(builder, op->getLoc(), *size));
}
