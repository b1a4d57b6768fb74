#include "Codegen/CPU/Passes.h"
#include "Codegen/CPU/SubnormalMarks.h"
#include "Dialect/Abi/IR/Abi.h"
#include "Dialect/RNNCpu/IR/RNNCpu.h"
#include "Support/Walks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_JOINSUMS
#include "Codegen/CPU/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// Finds the linalg ops' inputs that are views of `buffer`. Fails if anything
/// else but `product` and a deallocation uses it.
static bool findReads(Value buffer, rnncpu::ProductOp product,
                      SmallVector<OpOperand *> &reads) {
  return llvm::all_of(buffer.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (isa<memref::CastOp, memref::CollapseShapeOp, memref::ExpandShapeOp,
            memref::SubViewOp>(user))
      return findReads(user->getResult(0), product, reads);
    auto reader = dyn_cast<linalg::GenericOp>(user);
    if (!reader)
      return &use == &product.getOutMutable() || isa<memref::DeallocOp>(user);
    reads.push_back(&use);
    return reader.isDpsInput(&use) &&
           reader->getBlock() == product->getBlock() &&
           product->isBeforeInBlock(reader);
  });
}

/// Whether two views lie alike in their buffers.
static bool areSamePart(Value one, Value other) {
  auto layoutOf = [](Value view) {
    auto [strides, offset] =
        cast<MemRefType>(view.getType()).getStridesAndOffset();
    strides.push_back(offset);
    return strides;
  };
  return layoutOf(one) == layoutOf(other) &&
         ShapedType::isStaticShape(layoutOf(one));
}

/// The sum that is all the use of an input, and the input that it is added to.
static std::pair<arith::AddFOp, OpOperand *> findSum(OpOperand *read) {
  auto reader = cast<linalg::GenericOp>(read->getOwner());
  BlockArgument term = reader.getMatchingBlockArgument(read);
  auto sum =
      term.hasOneUse() ? dyn_cast<arith::AddFOp>(*term.user_begin()) : nullptr;
  if (!sum)
    return {};
  auto other = dyn_cast<BlockArgument>(sum.getLhs() == term ? sum.getRhs()
                                                            : sum.getLhs());
  if (!other || other.getOwner() != term.getOwner() || !other.hasOneUse())
    return {};
  OpOperand *partner = reader.getMatchingOpOperand(other);
  if (reader.getMatchingIndexingMap(partner) !=
      reader.getMatchingIndexingMap(read))
    return {};
  return {sum, partner};
}

static void tryToJoin(rnncpu::ProductOp first, rnncpu::ProductOp second) {
  auto kept = first.getOut().getDefiningOp<memref::AllocOp>(),
       dropped = second.getOut().getDefiningOp<memref::AllocOp>();
  SmallVector<OpOperand *> keptReads, droppedReads;
  if (!kept || !dropped || kept == dropped ||
      kept.getType() != dropped.getType() ||
      !llvm::equal(kept.getDynamicSizes(), dropped.getDynamicSizes()) ||
      first->hasAttr(kKeepsSubnormals) != second->hasAttr(kKeepsSubnormals) ||
      !findReads(kept, first, keptReads) ||
      !findReads(dropped, second, droppedReads) ||
      keptReads.size() != droppedReads.size() ||
      !llvm::all_of(droppedReads, [&](OpOperand *read) {
        OpOperand *partner = findSum(read).second;
        return llvm::is_contained(keptReads, partner) &&
               areSamePart(partner->get(), read->get());
      }))
    return;

  for (OpOperand *read : droppedReads) {
    auto [sum, partner] = findSum(read);
    sum.replaceAllUsesWith(cast<linalg::GenericOp>(read->getOwner())
                               .getMatchingBlockArgument(partner));
    sum.erase();
    read->set(partner->get());
  }
  second.getOutMutable().set(kept);
  second.setAccumulates(true);
  SetVector<Operation *> unused;
  unused.insert(dropped);
  for (size_t i = 0; i < unused.size(); ++i)
    unused.insert_range(unused[i]->getUsers());
  for (Operation *op : llvm::reverse(unused))
    op->erase();
}

namespace {
struct JoinSums : rnnexport::impl::JoinSumsBase<JoinSums> {
  void runOnOperation() override {
    rnnabi::TargetAttr target = rnnabi::requireTarget(getOperation());
    if (!target)
      return signalPassFailure();
    // Elsewhere the first product is taken for a block of steps.
    if (!target.getScarceMemory())
      return;
    rnncpu::ProductOp before;
    for (auto product : collectOps<rnncpu::ProductOp>(getOperation())) {
      if (before && before->getBlock() == product->getBlock() &&
          product.getLacksBias() && !product.getWindows() &&
          !product.getSkipsZeros())
        tryToJoin(before, product);
      before = product;
    }
  }
};
} // namespace
