#include "EqualSizes.h"

#include "rnnexport/Dialect/RNNExport/IR/Utils.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::rnnexport;

static SmallVector<int64_t> dynamicAxesOf(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return llvm::filter_to_vector(
      llvm::seq(type ? type.getRank() : 0),
      [&](int64_t axis) { return type.isDynamicDim(axis); });
}

EqualSizes::EqualSizes(Block &block) {
  for (Operation &op : block)
    learnFrom(&op);
}

bool EqualSizes::haveSameShape(Value first, Value second) const {
  return llvm::all_of(dynamicAxesOf(first), [&](int64_t axis) {
    return areEqual({first, axis}, {second, axis});
  });
}

EqualSizes::Size EqualSizes::sizeIn(Value index) {
  auto dim = index.getDefiningOp<tensor::DimOp>();
  std::optional<int64_t> axis = dim ? dim.getConstantIndex() : std::nullopt;
  return axis ? Size(dim.getSource(), *axis) : Size(index, -1);
}

void EqualSizes::equateShapes(Value first, Value second) {
  if (isa<RankedTensorType>(second.getType()))
    for (int64_t axis : dynamicAxesOf(first))
      classes.unionSets({first, axis}, {second, axis});
}

void EqualSizes::equateDynamicAxes(Value tensor, ValueRange sizes) {
  for (auto [axis, size] : llvm::zip(dynamicAxesOf(tensor), sizes))
    classes.unionSets({tensor, axis}, sizeIn(size));
}

void EqualSizes::learnFrom(Operation *op) {
  for (OpResult result : op->getResults()) {
    if (auto update = dyn_cast<DestinationStyleOpInterface>(op))
      equateShapes(result, update.getTiedOpOperand(result)->get());
    if (op->hasTrait<OpTrait::Elementwise>() || isa<tensor::CastOp>(op))
      for (Value operand : op->getOperands())
        equateShapes(result, operand);
    if (Value init = getSameSizedInit(result))
      equateShapes(result, init);
  }
  for (Value operand : op->getOperands())
    if (auto empty = operand.getDefiningOp<tensor::EmptyOp>())
      equateDynamicAxes(empty, empty.getDynamicSizes());
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op))
    equateDynamicAxes(slice, slice.getSizes());
  if (auto expand = dyn_cast<tensor::ExpandShapeOp>(op))
    equateDynamicAxes(expand, expand.getOutputShape());

  if (auto nest = dyn_cast<linalg::LinalgOp>(op)) {
    for (unsigned loop : llvm::seq(nest.getNumLoops())) {
      SmallVector<std::pair<Value, unsigned>> axes;
      for (OpOperand &operand : op->getOpOperands())
        if (auto axis = nest.getMatchingIndexingMap(&operand).getResultPosition(
                getAffineDimExpr(loop, op->getContext())))
          axes.emplace_back(operand.get(), *axis);
      for (Size axis : axes)
        classes.unionSets(axis, axes.front());
    }
  }
  if (isa<cf::AssertOp, AssertOp>(op))
    if (auto compare = op->getOperand(0).getDefiningOp<arith::CmpIOp>();
        compare && compare.getPredicate() == arith::CmpIPredicate::eq)
      classes.unionSets(sizeIn(compare.getLhs()), sizeIn(compare.getRhs()));
}
