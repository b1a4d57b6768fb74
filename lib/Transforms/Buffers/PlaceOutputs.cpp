// On tensors, one op cannot write several pieces of the same whole, so each of
// its outputs gets a buffer and a copy. On buffers it can.

#include "Analysis/Effects.h"
#include "Analysis/Views.h"
#include "Support/Remarks.h"
#include "Support/Walks.h"
#include "Transforms/Passes.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_PLACEOUTPUTS
#include "Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;
using linalg::GenericOp;

/// The copy that is all that becomes of an output, or null.
static memref::CopyOp onlyCopyOf(GenericOp op, OpOperand &output) {
  Value buffer = output.get();
  if (!buffer.getDefiningOp<memref::AllocOp>() || !buffer.hasNUses(2) ||
      op.payloadUsesValueFromOperand(&output))
    return nullptr;
  for (Operation *user : buffer.getUsers())
    if (auto copy = dyn_cast<memref::CopyOp>(user);
        copy && copy.getSource() == buffer &&
        copy->getBlock() == op->getBlock() && op->isBeforeInBlock(copy) &&
        copy.getSource().getType().getShape() ==
            copy.getTarget().getType().getShape())
      return copy;
  return nullptr;
}

/// Whether the view lies in a buffer that this trip has allocated, and the
/// other in one that was there before, though perhaps from an earlier trip.
static bool isNewerThan(Value view, Value other) {
  auto buffer = rootOf(view).getDefiningOp<memref::AllocOp>();
  auto carried = dyn_cast<BlockArgument>(rootOf(other));
  return buffer && carried && carried.getOwner() == buffer->getBlock();
}

static bool isApartFrom(Value view, Value other) {
  return isNewerThan(view, other) || areApart(view, other);
}

static bool mayRead(GenericOp op, Value place) {
  auto overlaps = [&](Value input) {
    return isa<MemRefType>(input.getType()) && !isApartFrom(place, input);
  };
  return containsOp(op, [&](Operation *inner) {
    return llvm::any_of(inner == op ? op.getInputs() : inner->getOperands(),
                        overlaps);
  });
}

static bool areOutputsApart(GenericOp op) {
  return llvm::all_of(llvm::enumerate(op.getOutputs()), [&](auto output) {
    return !mayRead(op, output.value()) &&
           llvm::all_of(
               op.getOutputs().take_front(output.index()),
               [&](Value other) { return isApartFrom(output.value(), other); });
  });
}

static void placeOutputs(GenericOp op) {
  if (op.getNumDpsInits() < 2 || op.getNumReductionLoops() != 0 ||
      !op.hasPureBufferSemantics())
    return;
  llvm::SmallDenseMap<Operation *, unsigned> pending;
  for (auto [number, output] : llvm::enumerate(op.getDpsInitsMutable()))
    if (memref::CopyOp copy = onlyCopyOf(op, output);
        copy && op.getMatchingIndexingMap(&output).isPermutation())
      pending[copy] = number;

  // The op can wait for these copies, since nothing else happens in between.
  auto places = llvm::to_vector(op.getOutputs());
  SmallVector<memref::CopyOp> copies;
  for (Operation *next = op->getNextNode(); copies.size() < pending.size();
       next = next->getNextNode()) {
    if (isa<memref::AllocOp>(next) || isMemoryEffectFree(next))
      continue;
    if (!pending.contains(next))
      break;
    Value target = cast<memref::CopyOp>(next).getTarget();
    auto isApart = [&](Value place) { return isApartFrom(target, place); };
    if (!llvm::all_of(places, isApart) || mayRead(op, target))
      break;
    places[pending.at(next)] = target;
    copies.push_back(cast<memref::CopyOp>(next));
  }
  if (copies.empty())
    return;
  op->moveAfter(copies.back());
  op.getOutputsMutable().assign(places);
  for (memref::CopyOp copy : copies) {
    Operation *buffer = copy.getSource().getDefiningOp();
    copy.erase();
    buffer->erase();
  }
  if (areOutputsApart(op))
    op->setAttr(kOutputsApart, UnitAttr::get(op.getContext()));
  remarkTaken(Choice::Fuse, op.getLoc(),
              "the op writes straight into the tensors that it is pieces of");
}

namespace {
struct PlaceOutputs : rnnexport::impl::PlaceOutputsBase<PlaceOutputs> {
  void runOnOperation() override {
    for (GenericOp op : collectOps<GenericOp>(getOperation()))
      placeOutputs(op);
  }
};
} // namespace
