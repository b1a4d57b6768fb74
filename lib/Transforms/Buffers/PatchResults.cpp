#include "Analysis/Views.h"
#include "Support/Index.h"
#include "Support/Remarks.h"
#include "Support/Walks.h"
#include "Transforms/Passes.h"
#include "Updates.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_PATCHRESULTS
#include "Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// The copy from the argument with which the result's life starts, or null. It
/// may be in a branch, whose other arm then starts the cache anew.
static memref::CopyOp findFirstCopy(rnnabi::ResultBufferOp result,
                                    Value argument) {
  Operation *next = result->getNextNode();
  for (Operation *user : result->getUsers())
    if (auto copy = dyn_cast<memref::CopyOp>(user);
        copy && copy.getTarget() == result &&
        wholeBuffer(copy.getSource()) == argument &&
        (copy == next ||
         (isa<scf::IfOp>(next) && copy->getParentOp() == next &&
          llvm::count_if(result->getUsers(), [&](Operation *other) {
            return copy->getBlock()->findAncestorOpInBlock(*other);
          }) == 1)))
      return copy;
  return nullptr;
}

/// Whether the op says how it uses its buffers, and hands none of them on.
static bool isPlainAccess(Operation *op) {
  return isa<MemoryEffectOpInterface>(op) && !isMemoryEffectFree(op) &&
         llvm::none_of(op->getResultTypes(), llvm::IsaPred<MemRefType>);
}

static bool coversMuch(Value part, MemRefType whole) {
  auto type = cast<MemRefType>(part.getType());
  return wholeBuffer(part) == rootOf(part) ||
         (type.hasStaticShape() && whole.hasStaticShape() &&
          type.getNumElements() > whole.getNumElements() / 2);
}

static OrDeclined<SmallVector<OpOperand *>>
findWrites(rnnabi::ResultBufferOp result, memref::CopyOp first) {
  SmallVector<OpOperand *> writes;
  for (OpOperand *use : usesThroughViews(result)) {
    Operation *user = use->getOwner();
    if (user == first || isa<memref::DimOp>(user))
      continue;
    if (!isPlainAccess(user))
      return Declined{"a branch or a loop chooses between it and another"};
    if (!hasEffect<MemoryEffects::Write>(user, use->get()))
      continue;
    bool restarts = user->getParentOp() == first->getParentOp() &&
                    user->getBlock() != first->getBlock();
    if (!isa<memref::StoreOp>(user) && !restarts &&
        coversMuch(use->get(), result.getType()))
      return Declined{"most of it changes"};
    if (!isa<func::FuncOp, scf::ForOp, scf::IfOp, scf::WhileOp>(
            user->getParentOp()))
      return Declined{"it is written from within another op"};
    writes.push_back(use);
  }
  return writes;
}

/// Whether the old contents are of no more use when the first write comes.
static bool isReadOnlyBefore(Value argument, memref::CopyOp first,
                             ArrayRef<OpOperand *> writes) {
  Block *body = first->getBlock();
  Operation *earliest = body->getTerminator();
  for (OpOperand *write : writes)
    if (Operation *place = body->findAncestorOpInBlock(*write->getOwner());
        place->isBeforeInBlock(earliest))
      earliest = place;
  return llvm::all_of(usesThroughViews(argument), [&](OpOperand *use) {
    Operation *user = use->getOwner();
    return isa<memref::DimOp>(user) ||
           (isPlainAccess(user) &&
            body->findAncestorOpInBlock(*user)->isBeforeInBlock(earliest));
  });
}

/// An input is written in place. Later passes must see that it is one buffer
/// with the result, or they could move a read past a write.
static rnnabi::ResultBufferOp mergeWithInput(rnnabi::ResultBufferOp result,
                                             rnnabi::ArgumentOp input,
                                             Value contents) {
  ImplicitLocOpBuilder builder(result.getLoc(), input->getNextNode());
  auto uses = llvm::to_vector(llvm::make_pointer_range(input->getUses()));
  SmallVector<Value> sizes =
      decomposeMixedValues(
          memref::getMixedSizes(builder, builder.getLoc(), input))
          .second;
  auto merged = rnnabi::ResultBufferOp::create(builder, input.getType(),
                                               result.getPosition(), sizes);
  result.replaceAllUsesWith(contents == input ? merged : contents);
  result.erase();
  for (OpOperand *use : uses)
    use->set(merged);
  return merged;
}

/// The part that a store covers over all the trips of the loops that sweep an
/// axis with it. Leaves the builder before the outermost of those.
static Value buildSweptPart(ImplicitLocOpBuilder &builder,
                            memref::StoreOp store) {
  SmallVector<Value> starts(store.getIndices()), ends(starts.size());
  while (auto loop =
             dyn_cast<scf::ForOp>(builder.getInsertionBlock()->getParentOp())) {
    auto varies = [&](Value value) {
      return value && !loop.isDefinedOutsideOfLoop(value);
    };
    size_t axis = llvm::find(starts, loop.getInductionVar()) - starts.begin();
    if (axis == starts.size() || ends[axis] || !isOneInteger(loop.getStep()) ||
        llvm::count_if(starts, varies) != 1 || llvm::any_of(ends, varies) ||
        varies(store.getMemref()))
      break;
    starts[axis] = loop.getLowerBound();
    ends[axis] = loop.getUpperBound();
    builder.setInsertionPoint(loop);
  }
  SmallVector<OpFoldResult> ones(starts.size(), builder.getIndexAttr(1));
  SmallVector<OpFoldResult> sizes = ones;
  for (auto [size, start, end] : llvm::zip(sizes, starts, ends))
    if (end)
      size = Value((Index(builder, end) - start).max(Index(builder, 0)));
  return memref::SubViewOp::create(builder, store.getMemref(),
                                   llvm::to_vector_of<OpFoldResult>(starts),
                                   sizes, ones);
}

static void patch(rnnabi::ResultBufferOp result, rnnabi::ArgumentOp argument,
                  bool isInput) {
  memref::CopyOp first = findFirstCopy(result, argument);
  if (!first || !isWorthPatching(result.getType()))
    return;
  OrDeclined<SmallVector<OpOperand *>> writes = findWrites(result, first);
  if (writes && isInput &&
      (first->getBlock() != result->getBlock() ||
       first.getSource().getType() != result.getType() ||
       !isReadOnlyBefore(argument, first, *writes)))
    writes = Declined{"its old value is used after the write"};
  if (!writes)
    return remarkDeclined(Choice::KeepOnChip, first.getLoc(),
                          "a cache is copied whole on each call",
                          writes.reason);

  for (OpOperand *write : *writes) {
    Operation *writer = write->getOwner();
    remarkTaken(Choice::KeepOnChip, writer->getLoc(),
                "a cache is updated in place");
    ImplicitLocOpBuilder builder(writer->getLoc(), writer);
    auto store = dyn_cast<memref::StoreOp>(writer);
    Value part = store ? buildSweptPart(builder, store) : write->get();
    rnnabi::WillWriteOp::create(builder, result.getPosition(), part);
  }
  Value contents = first.getSource();
  first.erase();
  if (isInput)
    result = mergeWithInput(result, argument, contents);
  result->setAttr(rnnabi::kPatched, UnitAttr::get(result.getContext()));
}

static void patchResults(func::FuncOp function) {
  DenseMap<int64_t, SmallVector<rnnabi::ArgumentOp, 1>> arguments;
  for (auto argument : collectOps<rnnabi::ArgumentOp>(function))
    arguments[argument.getPositionAttr().getInt()].push_back(argument);
  auto states = function->getAttrOfType<IntegerAttr>(rnnabi::kStateCount);
  for (auto result :
       llvm::to_vector(function.getOps<rnnabi::ResultBufferOp>())) {
    int64_t position = updatedArgument(function, result.getPosition());
    if (states && position >= 0 && arguments[position].size() == 1)
      patch(result, arguments[position].front(), position >= states.getInt());
  }
}

namespace {
struct PatchResults : rnnexport::impl::PatchResultsBase<PatchResults> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      patchResults(function);
  }
};
} // namespace
