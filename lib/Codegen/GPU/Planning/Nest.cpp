#include "Nest.h"

#include "Analysis/Effects.h"
#include "Analysis/LoopNest.h"
#include "Support/Walks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnngpu;

bool Nest::canDescribe(linalg::LinalgOp op) {
  auto writesOrFails = [](Operation *nested) {
    return isa<memref::StoreOp>(nested) || isAssert(nested);
  };
  if (!hasFixedStrides(op) || containsOp(op, writesOrFails))
    return false;
  Nest nest(op, Layouts());
  return ownsOutputs(op, nest.parallel, nest.reduction) &&
         (!nest.isReduction() || findCombiner(op));
}

Nest::Nest(linalg::LinalgOp op, const Layouts &layouts)
    : op(op), inputCount(op.getNumDpsInputs()) {
  unsigned loopCount = op.getNumLoops();
  SmallVector<std::optional<Polynomial>> found(loopCount);
  for (OpOperand &operand : op->getOpOperands()) {
    Access &access = accesses.emplace_back();
    access.strides.resize(loopCount);
    if (!isa<MemRefType>(operand.get().getType()))
      continue;
    Layout layout = layouts.of(operand.get());
    AffineMap map = op.getMatchingIndexingMap(&operand);
    access.root = layout.root;
    access.offset = layout.offset;
    addLoopStrides<Polynomial>(map, layout.strides, access.offset,
                               access.strides);
    // Outputs come last and prevail, since the next op is likely to read them.
    for (auto [result, size] : llvm::zip(map.getResults(), layout.sizes)) {
      auto loop = dyn_cast<AffineDimExpr>(result);
      if (!loop)
        continue;
      std::optional<Polynomial> &known = found[loop.getPosition()];
      if (!known || !known->constant())
        known = size;
    }
  }
  for (auto [loop, kind] : llvm::enumerate(op.getIteratorTypesArray())) {
    sizes.push_back(found[loop].value_or(1));
    if (sizes.back() != 1)
      (kind == utils::IteratorType::parallel ? parallel : reduction)
          .push_back(loop);
  }
}

bool Nest::isRead(unsigned operand) const {
  return !body().getArgument(operand).use_empty();
}

SmallVector<Polynomial> Nest::sizesOf(ArrayRef<unsigned> loops) const {
  return llvm::map_to_vector(loops, [&](unsigned loop) { return sizes[loop]; });
}

Access Nest::pointAccess(unsigned operand) const {
  const Access &access = accesses[operand];
  return {access.root, access.offset,
          llvm::map_to_vector(
              parallel, [&](unsigned loop) { return access.strides[loop]; })};
}

Slice Nest::slice(Value value) const {
  Slice slice{value, {}, {}, llvm::SmallBitVector(sizes.size())};
  DenseSet<Value> needed = {value};
  auto isNeeded = [&](Value other) { return needed.contains(other); };
  for (Operation &step : llvm::reverse(body())) {
    if (llvm::none_of(step.getResults(), isNeeded))
      continue;
    slice.ops.push_back(&step);
    step.walk([&](Operation *nested) {
      needed.insert_range(nested->getOperands());
      if (auto index = dyn_cast<linalg::IndexOp>(nested))
        slice.loops.set(index.getDim());
    });
  }
  std::reverse(slice.ops.begin(), slice.ops.end());
  SmallVector<AffineMap> maps =
      cast<linalg::LinalgOp>(op).getIndexingMapsArray();
  for (BlockArgument element : body().getArguments()) {
    if (!isNeeded(element))
      continue;
    slice.operands.push_back(element.getArgNumber());
    slice.loops |= ~getUnusedDimsBitVector(maps[element.getArgNumber()]);
  }
  return slice;
}

Operation *Nest::combiner() const {
  return findCombiner(cast<linalg::LinalgOp>(op));
}

Value Nest::term() const {
  Operation *fold = combiner();
  return fold->getOperand(fold->getOperand(0) == body().getArguments().back());
}

SmallVector<Slice, 2> Nest::factors() const {
  if (!isReduction() || !isa<arith::AddFOp, arith::AddIOp>(combiner()))
    return {};
  Operation *multiply = term().getDefiningOp();
  if (!isa_and_nonnull<arith::MulFOp, arith::MulIOp>(multiply) ||
      multiply->getBlock() != &body() || term().getType().isInteger(1))
    return {};
  return {slice(multiply->getOperand(0)), slice(multiply->getOperand(1))};
}

bool Nest::runsAlongDepth(const Slice &slice) const {
  return llvm::all_of(slice.operands, [&](unsigned operand) {
    const Polynomial &stride = accesses[operand].strides[reduction.back()];
    return stride == 0 || stride == 1;
  });
}

std::optional<Product> Product::match(const Nest &nest) {
  SmallVector<Slice, 2> factors = nest.factors();
  if (factors.empty())
    return std::nullopt;
  Product product{factors[0], factors[1], {}};
  for (unsigned loop : nest.parallel)
    if (product.rows.loops[loop] && !product.columns.loops[loop])
      std::swap(product.rows, product.columns);
  for (unsigned loop : nest.parallel) {
    if (!product.columns.loops[loop])
      product.roles.push_back(Role::Row);
    else
      product.roles.push_back(product.rows.loops[loop] ? Role::Batch
                                                       : Role::Column);
  }
  return product;
}
