#include "LoopCache.h"

#include "Support/Bytes.h"
#include "Support/Index.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnngpu;

LoopCache::LoopCache(Kernel &kernel, Operation *loop, int64_t registerWords,
                     bool looksAhead)
    : effects(effectsOnMemory(loop)), kernel(kernel),
      counted(looksAhead ? dyn_cast<scf::ForOp>(loop) : nullptr),
      marker(arith::ConstantIndexOp::create(kernel.builder, 0)),
      freeRegisterWords(registerWords) {}

void LoopCache::beforeLoop(function_ref<void()> build) {
  OpBuilder::InsertionGuard guard(kernel.builder);
  kernel.builder.setInsertionPoint(marker);
  build();
}

SmallVector<Value> LoopCache::keep(function_ref<SmallVector<Value>()> compute) {
  SmallVector<Value> run;
  beforeLoop([&] { run = compute(); });
  Type element = run.front().getType();
  auto count = static_cast<int64_t>(run.size());
  if (freeRegisterWords > 0) {
    freeRegisterWords -=
        count * llvm::divideCeilSigned(elementBytes(element), 4);
    return run;
  }

  // Each thread reads back only what it wrote, so none has to wait.
  Value shared = kernel.allocateShared(element, kThreads * count);
  beforeLoop([&] {
    for (int64_t term : llvm::seq(count))
      memref::StoreOp::create(kernel.builder, run[term], shared,
                              Value(kernel.thread() * count + term));
  });
  return loadRun(kernel.builder, shared, kernel.thread() * count, count,
                 /*aligned=*/true);
}

bool LoopCache::followsCounter(Value value) const {
  scf::ForOp loop = counted;
  if (value == loop.getInductionVar() || loop.isDefinedOutsideOfLoop(value))
    return true;
  Operation *op = value.getDefiningOp();
  return op && isa<arith::ArithDialect>(op->getDialect()) &&
         op->getNumResults() == 1 &&
         llvm::all_of(op->getOperands(),
                      [&](Value operand) { return followsCounter(operand); });
}

bool LoopCache::canLookAhead(const Stage &stage, const Cell &cell) const {
  scf::ForOp loop = counted;
  if (!loop || stage.op->getParentOp() != loop ||
      !loop.getInductionVar().getType().isIndex() ||
      effects.mayWrite(cell.access.root))
    return false;
  auto isOutside = [&](const Polynomial &stride) {
    return stride.isDefinedOutside(loop);
  };
  return llvm::all_of(cell.access.strides, isOutside) &&
         llvm::all_of(cell.access.offset.symbols(),
                      [&](Value symbol) { return followsCounter(symbol); });
}

Value LoopCache::onTrip(Value value, Value counter) {
  if (value == counted.getInductionVar())
    return counter;
  if (counted.isDefinedOutsideOfLoop(value))
    return kernel.scalar(value);
  IRMapping operands;
  for (Value operand : value.getDefiningOp()->getOperands())
    operands.map(operand, onTrip(operand, counter));
  return kernel.builder.clone(*value.getDefiningOp(), operands)->getResult(0);
}

SmallVector<Value> LoopCache::lookAhead(ArrayRef<const Cell *> cells,
                                        ValueRange point, Value condition) {
  ImplicitLocOpBuilder &builder = kernel.builder;
  auto variables = llvm::map_to_vector(cells, [&](const Cell *cell) {
    return kernel.allocatePrivate(getElementTypeOrSelf(cell->access.root));
  });
  auto load = [&](Value counter) {
    for (auto [cell, variable] : llvm::zip(cells, variables)) {
      const Access &access = cell->access;
      Value at = kernel.address({access.root, 0, access.strides}, point) +
                 access.offset.build(builder, [&](Value symbol) {
                   return onTrip(symbol, counter);
                 });
      Value element =
          memref::LoadOp::create(builder, kernel.buffer(access.root), at);
      memref::StoreOp::create(builder, element, variable);
    }
  };
  auto loadIfReached = [&](Value counter) {
    Value reached =
        kernel.less(counter, kernel.scalar(counted.getUpperBound()));
    kernel.when(arith::AndIOp::create(builder, condition, reached),
                [&] { load(counter); });
  };
  beforeLoop([&] { loadIfReached(kernel.scalar(counted.getLowerBound())); });
  auto current = llvm::map_to_vector(variables, [&](Value variable) -> Value {
    return memref::LoadOp::create(builder, variable);
  });
  loadIfReached(Index(builder, kernel.scalar(counted.getInductionVar())) +
                kernel.scalar(counted.getStep()));
  return current;
}
