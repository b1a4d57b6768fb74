#include "rnnexport/Dialect/RNNExport/IR/Utils.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "rnnexport/Dialect/RNNExport/IR/EntryAttributes.h"

using namespace mlir;
using namespace mlir::rnnexport;

bool rnnexport::fits(Type value, Type declared) {
  return tensor::preservesStaticInformation(declared, value) &&
         succeeded(verifyCompatibleShape(declared, value));
}

StringRef rnnexport::methodNameOf(Operation *entry) {
  auto name = entry->getAttrOfType<StringAttr>(attr::kName);
  return name ? name : SymbolTable::getSymbolName(entry);
}

Value rnnexport::toScalar(OpBuilder &builder, Location loc, Value value) {
  if (!isa<RankedTensorType>(value.getType()))
    return value;
  return builder.createOrFold<tensor::ExtractOp>(loc, value, ValueRange());
}

Value rnnexport::sizeOf(OpBuilder &builder, Location loc, Value tensor,
                        int64_t axis) {
  return builder.createOrFold<tensor::DimOp>(loc, tensor, axis);
}

void rnnexport::assertSize(OpBuilder &builder, Location loc, Value actual,
                           Value expected, const Twine &what, Value excuse) {
  if (isEqualConstantIntOrValue(actual, expected))
    return;
  Value holds = arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::eq,
                                      actual, expected);
  if (excuse)
    holds = builder.createOrFold<arith::OrIOp>(loc, holds, excuse);
  AssertOp::create(builder, loc, holds, (what + ": expected {}, got {}").str(),
                   ValueRange{expected, actual});
}

Value rnnexport::castChecked(OpBuilder &builder, Location loc, Value tensor,
                             Type type, const Twine &what) {
  if (tensor.getType() == type)
    return tensor;
  for (auto [axis, size] : llvm::enumerate(cast<ShapedType>(type).getShape()))
    if (ShapedType::isStatic(size))
      assertSize(builder, loc, sizeOf(builder, loc, tensor, axis),
                 arith::ConstantIndexOp::create(builder, loc, size),
                 "size of " + what + " along axis " + Twine(axis));
  return tensor::CastOp::create(builder, loc, type, tensor);
}

Value rnnexport::getSameSizedInit(Value carried) {
  auto argument = dyn_cast<BlockArgument>(carried);
  auto loop = dyn_cast_if_present<CarryingLoopOpInterface>(
      argument ? argument.getOwner()->getParentOp() : carried.getDefiningOp());
  if (!loop)
    return {};
  int64_t count = loop.getNumCarried();
  int64_t position = argument ? argument.getArgNumber() + count -
                                    argument.getOwner()->getNumArguments()
                              : cast<OpResult>(carried).getResultNumber();
  if (position < 0 || position >= count || loop.mayResize(position))
    return {};
  return loop.getCarriedInits()[position].get();
}

/// Creates an op like `op` with other result types, and moves the regions.
static Operation *rebuild(RewriterBase &rewriter, Operation *op,
                          TypeRange types) {
  OpBuilder::InsertionGuard guard(rewriter);
  rewriter.setInsertionPoint(op);
  Operation *copy = rewriter.insert(Operation::create(
      op->getLoc(), op->getName(), types, op->getOperands(),
      op->getDiscardableAttrDictionary(), op->getPropertiesStorage(),
      BlockRange(), op->getNumRegions()));
  for (auto [from, to] : llvm::zip_equal(op->getRegions(), copy->getRegions()))
    rewriter.inlineRegionBefore(from, to, to.end());
  return copy;
}

Operation *rnnexport::insertResult(RewriterBase &rewriter, Operation *op,
                                   unsigned position, Type type) {
  SmallVector<Type> types(op->getResultTypes());
  types.insert(types.begin() + position, type);
  Operation *copy = rebuild(rewriter, op, types);
  SmallVector<Value> results(copy->getResults());
  results.erase(results.begin() + position);
  rewriter.replaceOp(op, results);
  return copy;
}

Operation *rnnexport::eraseResult(RewriterBase &rewriter, Operation *op,
                                  unsigned position) {
  SmallVector<Type> types(op->getResultTypes());
  types.erase(types.begin() + position);
  Operation *copy = rebuild(rewriter, op, types);
  for (auto [index, result] : llvm::enumerate(copy->getResults()))
    rewriter.replaceAllUsesWith(
        op->getResult(index < position ? index : index + 1), result);
  rewriter.eraseOp(op);
  return copy;
}

static ArrayRef<int64_t> getResizes(CarryingLoopOpInterface loop) {
  DenseI64ArrayAttr resizes = loop.getResizesAttr();
  return resizes ? resizes.asArrayRef() : ArrayRef<int64_t>();
}

static void setResizes(CarryingLoopOpInterface loop,
                       ArrayRef<int64_t> positions) {
  loop.setResizesAttr(
      positions.empty() ? nullptr
                        : DenseI64ArrayAttr::get(loop.getContext(), positions));
}

CarryingLoopOpInterface rnnexport::appendCarried(RewriterBase &rewriter,
                                                 CarryingLoopOpInterface loop,
                                                 Value init, bool resizes) {
  unsigned position = loop.getNumCarried();
  rewriter.modifyOpInPlace(loop, [&] {
    loop.getCarriedInits().append(init);
    for (Region &region : loop->getRegions())
      loop.getCarriedOutgoing(region).append(
          region.addArgument(init.getType(), loop.getLoc()));
    SmallVector<int64_t> positions(getResizes(loop));
    if (resizes)
      positions.push_back(position);
    setResizes(loop, positions);
  });
  return cast<CarryingLoopOpInterface>(
      insertResult(rewriter, loop, position, init.getType()));
}

CarryingLoopOpInterface rnnexport::eraseCarried(RewriterBase &rewriter,
                                                CarryingLoopOpInterface loop,
                                                unsigned position) {
  rewriter.modifyOpInPlace(loop, [&] {
    for (Region &region : loop->getRegions()) {
      loop.getCarriedOutgoing(region).erase(position);
      region.eraseArgument(
          loop.getCarriedArguments(region)[position].getArgNumber());
    }
    loop.getCarriedInits().erase(position);
    SmallVector<int64_t> positions;
    for (int64_t other : getResizes(loop))
      if (other != position)
        positions.push_back(other < position ? other : other - 1);
    setResizes(loop, positions);
  });
  return cast<CarryingLoopOpInterface>(eraseResult(rewriter, loop, position));
}

void rnnexport::setOutgoing(RewriterBase &rewriter,
                            CarryingLoopOpInterface loop, Region &region,
                            unsigned position, Value value) {
  OpOperand &operand = loop.getCarriedOutgoing(region)[position];
  rewriter.modifyOpInPlace(operand.getOwner(), [&] { operand.set(value); });
}

LoopForOp rnnexport::eraseConcatenated(RewriterBase &rewriter, LoopForOp loop,
                                       unsigned position) {
  rewriter.modifyOpInPlace(loop, [&] {
    SmallVector<int64_t> axes(loop.getAxes());
    axes.erase(axes.begin() + position);
    loop.setAxes(axes);
    loop.getPrefixesMutable().erase(position);
    loop.getContinue().getPiecesMutable().erase(position);
  });
  return cast<LoopForOp>(
      eraseResult(rewriter, loop, loop.getInits().size() + position));
}
