#include "ScatterLoops.h"

#include "Analysis/Views.h"
#include "BodyVectorizer.h"
#include "FlatNest.h"
#include "Support/Builders.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::rnnexport;

/// The store that ends the body, if no trip can see another's, and its place
/// comes from no table. Such a table would have to be taken apart again.
static memref::StoreOp findIndependentStore(Block &body) {
  auto store =
      dyn_cast_or_null<memref::StoreOp>(body.getTerminator()->getPrevNode());
  if (!store)
    return nullptr;
  DenseSet<Value> loaded;
  auto isLoaded = [&](Value value) { return loaded.contains(value); };
  for (Operation &op : llvm::make_range(body.begin(), store->getIterator())) {
    auto load = dyn_cast<memref::LoadOp>(op);
    if (!BodyVectorizer::canVectorize(op) ||
        !op.getResult(0).getType().isIntOrIndexOrFloat() ||
        (load && mayAlias(rootOf(load.getMemRef()), rootOf(store.getMemRef()))))
      return nullptr;
    if (load || llvm::any_of(op.getOperands(), isLoaded))
      loaded.insert(op.getResult(0));
  }
  return llvm::any_of(store.getIndices(), isLoaded) ? nullptr : store;
}

void rnnexport::vectorizeScatterLoop(scf::ForOp loop,
                                     rnnabi::TargetAttr target) {
  memref::StoreOp store = findIndependentStore(*loop.getBody());
  if (!store || loop.getNumResults() != 0 || !isOneInteger(loop.getStep()) ||
      !loop.getStep().getType().isIndex() ||
      !isZeroInteger(loop.getLowerBound()))
    return;
  int64_t lanes = target.getVectorBits() / 32;
  if (!suitsVectors(*loop.getBody(), target) ||
      getConstantIntValue(loop.getUpperBound()).value_or(lanes) < lanes)
    return;
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  // A negative count leaves both loops empty.
  Value zero = loop.getLowerBound();
  Index end = Index(builder, loop.getUpperBound()).max(zero) / lanes * lanes;
  buildLoop(builder, zero, end, lanes, [&](Index first) {
    BodyVectorizer(builder, lanes)
        .run(*loop.getBody(), Lanes{first, Lanes::Kind::Counting}, {});
  });
  loop.setLowerBound(end);
}
