#include "Starts.h"

#include "Analysis/Views.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/OperationSupport.h"

using namespace mlir;
using namespace mlir::rnnexport;

/// Each op of a band works out its own views, so equal ones are not one value.
static bool areComputedAlike(Value a, Value b, int depth = 10) {
  if (a == b)
    return true;
  Operation *one = a.getDefiningOp(), *other = b.getDefiningOp();
  return depth > 0 && one && other && isMemoryEffectFree(one) &&
         one->getNumResults() == 1 && one->getNumRegions() == 0 &&
         OperationEquivalence::isEquivalentTo(
             one, other,
             [&](Value x, Value y) {
               return success(areComputedAlike(x, y, depth - 1));
             },
             nullptr, OperationEquivalence::IgnoreLocations);
}

std::optional<Start> rnnexport::findStart(linalg::LinalgOp reduction) {
  SmallVector<unsigned> reduced;
  reduction.getReductionDims(reduced);
  SmallVector<int64_t> sizes = reduction.getStaticLoopRanges();
  // With no terms the loops are skipped, and would write nothing.
  if (reduced.empty() || reduction.getNumDpsInits() != 1 ||
      llvm::any_of(reduced, [&](unsigned loop) { return sizes[loop] <= 0; }))
    return std::nullopt;
  Operation *before = reduction->getPrevNode();
  while (before && isMemoryEffectFree(before))
    before = before->getPrevNode();
  auto writer = dyn_cast_or_null<linalg::LinalgOp>(before);
  OpOperand *result = reduction.getDpsInitOperand(0);
  if (!writer || !writer.isSingleInputOutput() ||
      writer.getBlock()->getTerminator()->getOperand(0) !=
          writer.getBlock()->getArgument(0) ||
      !areComputedAlike(writer.getDpsInits()[0], result->get()))
    return std::nullopt;
  SmallVector<AffineMap> maps = writer.getIndexingMapsArray();
  Value source = writer.getDpsInputs()[0];
  // Only within one buffer could bufferization have let them overlap.
  auto overlapsResult = [&](Value read) {
    return rootOf(read) == rootOf(result->get());
  };
  bool readsResult = overlapsResult(source) ||
                     llvm::any_of(reduction.getDpsInputs(), overlapsResult) ||
                     !reduction.getBlock()->getOps<memref::LoadOp>().empty();
  if (!maps[1].isIdentity() || !maps[0].isProjectedPermutation() ||
      maps[0].getNumResults() > 1 || readsResult)
    return std::nullopt;
  return Start{writer, source,
               maps[0].compose(reduction.getMatchingIndexingMap(result))};
}
