// Verifiers and interfaces of the control-flow ops.

#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

using namespace mlir;
using namespace mlir::rnnexport;

static LogicalResult verifyTypes(Operation *op, const Twine &what,
                                 ValueRange values, TypeRange expected) {
  TypeRange actual(values);
  if (actual == expected)
    return success();
  return op->emitOpError() << what << " must have the types (" << expected
                           << "), got (" << actual << ")";
}

template <typename Terminator>
static LogicalResult verifyTerminator(Region &region) {
  Block &block = region.front();
  if (!block.empty() && isa<Terminator>(block.back()))
    // Its accessors are safe to use only once this has passed.
    return block.back().getName().verifyInvariants(&block.back());
  return region.getParentOp()->emitOpError()
         << "region " << region.getRegionNumber() << " must end in "
         << Terminator::getOperationName();
}

//===----------------------------------------------------------------------===//
// Carried values
//===----------------------------------------------------------------------===//

bool CarryingLoopOpInterface::mayResize(unsigned position) {
  DenseI64ArrayAttr resizes = getResizesAttr();
  auto type = dyn_cast<ShapedType>(getCarriedInits()[position].get().getType());
  return resizes && type && !type.hasStaticShape() &&
         llvm::is_contained(resizes.asArrayRef(), position);
}

/// `leading` are the regions' arguments before the carried ones.
static LogicalResult verifyCarried(CarryingLoopOpInterface loop,
                                   TypeRange leading, size_t otherResults) {
  TypeRange types(loop.getCarriedInits().getAsOperandRange());
  if (loop->getNumResults() != types.size() + otherResults)
    return loop.emitOpError() << "must have " << types.size() + otherResults
                              << " results, got " << loop->getNumResults();
  if (failed(verifyTypes(loop, "carried results",
                         loop->getResults().take_front(types.size()), types)))
    return failure();

  SmallVector<Type> arguments(leading);
  llvm::append_range(arguments, types);
  for (Region &region : loop->getRegions())
    if (failed(verifyTypes(loop, "region arguments", region.getArguments(),
                           arguments)) ||
        failed(verifyTypes(loop, "values passed on",
                           loop.getCarriedOutgoing(region).getAsOperandRange(),
                           types)))
      return failure();

  if (!loop.getResizesAttr())
    return success();
  int64_t previous = -1;
  for (int64_t position : loop.getResizesAttr().asArrayRef()) {
    if (position <= previous || position >= loop.getNumCarried() ||
        !isa<RankedTensorType>(types[position]))
      return loop.emitOpError("resizes must list positions of carried "
                              "tensors, in increasing order");
    previous = position;
  }
  return success();
}

//===----------------------------------------------------------------------===//
// WhileOp
//===----------------------------------------------------------------------===//

LogicalResult WhileOp::verify() {
  if (failed(verifyTerminator<ConditionOp>(getTest())) ||
      failed(verifyTerminator<YieldOp>(getBody())))
    return failure();
  return verifyCarried(*this, {}, 0);
}

ConditionOp WhileOp::getCondition() {
  return cast<ConditionOp>(getTest().front().back());
}

MutableOperandRange WhileOp::getCarriedOutgoing(Region &region) {
  if (&region == &getTest())
    return getCondition().getForwardedMutable();
  return cast<YieldOp>(region.front().back()).getValuesMutable();
}

OperandRange WhileOp::getEntrySuccessorOperands(RegionSuccessor) {
  return getInits();
}

void WhileOp::getSuccessorRegions(RegionBranchPoint point,
                                  SmallVectorImpl<RegionSuccessor> &regions) {
  if (!isa_and_present<ConditionOp>(point.getTerminatorPredecessorOrNull())) {
    regions.emplace_back(&getTest(), getTest().getArguments());
    return;
  }
  regions.emplace_back(&getBody(), getBody().getArguments());
  regions.emplace_back(getOperation(), getResults());
}

SmallVector<Region *> WhileOp::getLoopRegions() {
  return {&getTest(), &getBody()};
}

Block::BlockArgListType WhileOp::getRegionIterArgs() {
  return getTest().getArguments();
}

std::optional<MutableArrayRef<OpOperand>> WhileOp::getYieldedValuesMutable() {
  return MutableArrayRef<OpOperand>(getCarriedOutgoing(getBody()));
}

std::optional<ResultRange> WhileOp::getLoopResults() { return getResults(); }

MutableOperandRange ConditionOp::getMutableSuccessorOperands(RegionSuccessor) {
  return getForwardedMutable();
}

//===----------------------------------------------------------------------===//
// CondOp
//===----------------------------------------------------------------------===//

LogicalResult CondOp::verify() {
  for (Region &region : getOperation()->getRegions())
    if (failed(verifyTerminator<YieldOp>(region)) ||
        failed(verifyTypes(*this, "yielded values",
                           region.front().back().getOperands(),
                           getResultTypes())))
      return failure();
  return success();
}

void CondOp::getSuccessorRegions(RegionBranchPoint point,
                                 SmallVectorImpl<RegionSuccessor> &regions) {
  if (!point.isParent()) {
    regions.emplace_back(getOperation(), getResults());
    return;
  }
  regions.emplace_back(&getThenRegion());
  regions.emplace_back(&getElseRegion());
}

//===----------------------------------------------------------------------===//
// LoopForOp
//===----------------------------------------------------------------------===//

static bool canConcatenate(Type partType, RankedTensorType whole,
                           int64_t axis) {
  auto part = cast<RankedTensorType>(partType);
  if (part.getElementType() != whole.getElementType() ||
      part.getRank() != whole.getRank())
    return false;
  return llvm::all_of(llvm::seq(whole.getRank()), [&](int64_t other) {
    return other == axis || part.isDynamicDim(other) ||
           whole.isDynamicDim(other) ||
           part.getDimSize(other) == whole.getDimSize(other);
  });
}

LogicalResult LoopForOp::verify() {
  size_t count = getPrefixes().size();
  if (failed(verifyTerminator<ContinueOp>(getBody())) ||
      failed(verifyCarried(*this, getTripCount().getType(), count)))
    return failure();
  ContinueOp next = getContinue();
  if (!getProceed() != !next.getProceed())
    return emitOpError("and its terminator must both have a predicate, or "
                       "neither");
  if (getAxes().size() != count || next.getPieces().size() != count)
    return emitOpError("must have one axis and one piece per prefix");

  for (auto [prefix, piece, result, axis] : llvm::zip_equal(
           getPrefixes(), next.getPieces(), getConcatenated(), getAxes())) {
    auto type = dyn_cast<RankedTensorType>(result.getType());
    if (!type || axis < 0 || axis >= type.getRank())
      return emitOpError() << "result " << result.getType() << " has no axis "
                           << axis;
    for (Type part : {prefix.getType(), piece.getType()})
      if (!canConcatenate(part, type, axis))
        return emitOpError() << "cannot concatenate " << part << " into "
                             << type << " along axis " << axis;
  }
  return success();
}

ContinueOp LoopForOp::getContinue() {
  return cast<ContinueOp>(getBody().front().back());
}

MutableOperandRange LoopForOp::getCarriedOutgoing(Region &) {
  return getContinue().getCarriedMutable();
}

OperandRange LoopForOp::getEntrySuccessorOperands(RegionSuccessor) {
  return getInits();
}

void LoopForOp::getSuccessorRegions(RegionBranchPoint,
                                    SmallVectorImpl<RegionSuccessor> &regions) {
  regions.emplace_back(&getBody(), getRegionIterArgs());
  regions.emplace_back(getOperation(), *getLoopResults());
}

SmallVector<Region *> LoopForOp::getLoopRegions() { return {&getBody()}; }

std::optional<SmallVector<Value>> LoopForOp::getLoopInductionVars() {
  return SmallVector<Value>{getIteration()};
}

Block::BlockArgListType LoopForOp::getRegionIterArgs() {
  return getBody().getArguments().drop_front();
}

std::optional<MutableArrayRef<OpOperand>> LoopForOp::getYieldedValuesMutable() {
  return MutableArrayRef<OpOperand>(getCarriedOutgoing(getBody()));
}

std::optional<ResultRange> LoopForOp::getLoopResults() {
  return getResults().take_front(getInits().size());
}

MutableOperandRange ContinueOp::getMutableSuccessorOperands(RegionSuccessor) {
  return getCarriedMutable();
}

//===----------------------------------------------------------------------===//
// AssertOp
//===----------------------------------------------------------------------===//

static FailureOr<SmallVector<std::string>> splitMessage(StringRef message) {
  SmallVector<std::string> parts(1);
  while (!message.empty()) {
    if (message.consume_front("{}")) {
      parts.emplace_back();
      continue;
    }
    char next = message.front();
    message = message.drop_front();
    if ((next == '{' || next == '}') &&
        !message.consume_front(StringRef(&next, 1)))
      return failure();
    parts.back().push_back(next);
  }
  return parts;
}

SmallVector<std::string> AssertOp::getMessageParts() {
  return *splitMessage(getMessage());
}

LogicalResult AssertOp::verify() {
  FailureOr<SmallVector<std::string>> parts = splitMessage(getMessage());
  if (failed(parts))
    return emitOpError("message has a lone brace; double it");
  if (parts->size() != getValues().size() + 1)
    return emitOpError() << "message has " << parts->size() - 1
                         << " placeholders for " << getValues().size()
                         << " values";
  return success();
}
