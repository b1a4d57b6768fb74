// Upstream hoists only the allocations that every trip makes at one size. The
// scratch space for a block of steps is made on some trips, and is smaller on
// the last.

#include "../Support.h"
#include "rnnexport/Codegen/Passes.h"
#include "rnnexport/Codegen/RNNCpu.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_HOISTBOUNDEDALLOCATIONS
#include "rnnexport/Codegen/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// A value from outside the loop that `size` never exceeds, or null.
static Value outerLimit(Value size, scf::ForOp loop) {
  if (loop.isDefinedOutsideOfLoop(size))
    return size;
  if (auto smaller = size.getDefiningOp<arith::MinSIOp>())
    for (Value operand : smaller->getOperands())
      if (loop.isDefinedOutsideOfLoop(operand))
        return operand;
  return nullptr;
}

/// Values from outside the loop whose product the buffer's first size never
/// exceeds.
static FailureOr<SmallVector<Value>> limitFactors(memref::AllocOp alloc,
                                                  scf::ForOp loop) {
  SmallVector<Value> factors = alloc.getDynamicSizes();
  if (factors.empty())
    return factors;
  if (factors.size() > 1 || !alloc.getType().isDynamicDim(0))
    return failure();
  if (auto product = factors.front().getDefiningOp<arith::MulIOp>())
    factors = {product.getLhs(), product.getRhs()};
  for (Value &factor : factors)
    factor = outerLimit(factor, loop);
  if (llvm::is_contained(factors, Value()))
    return failure();
  return factors;
}

static void hoistAllocation(memref::DeallocOp dealloc) {
  auto alloc = dealloc.getMemref().getDefiningOp<memref::AllocOp>();
  if (!alloc || alloc->getBlock() != dealloc->getBlock() ||
      !isa<scf::IfOp>(alloc->getParentOp()))
    return;
  auto loop = dyn_cast<scf::ForOp>(alloc->getParentOp()->getParentOp());
  if (!loop)
    return;
  if (alloc->getBlock()->getOps<rnncpu::ProductOp>().empty())
    return;
  FailureOr<SmallVector<Value>> factors = limitFactors(alloc, loop);
  if (failed(factors))
    return;
  dealloc->moveAfter(loop);
  if (factors->empty())
    return alloc->moveBefore(loop);

  ImplicitLocOpBuilder builder(alloc.getLoc(), loop);
  Index limit(builder, 1);
  for (Value factor : *factors)
    limit = limit * factor;
  Operation *largest = builder.clone(*alloc);
  largest->setOperand(0, limit);
  dealloc.getMemrefMutable().set(largest->getResult(0));

  builder.setInsertionPoint(alloc);
  int64_t rank = alloc.getType().getRank();
  Value view = memref::SubViewOp::create(
      builder, largest->getResult(0),
      SmallVector<OpFoldResult>(rank, builder.getIndexAttr(0)),
      alloc.getMixedSizes(),
      SmallVector<OpFoldResult>(rank, builder.getIndexAttr(1)));
  alloc.replaceAllUsesWith(
      builder.createOrFold<memref::CastOp>(alloc.getType(), view));
  alloc.erase();
}

namespace {
struct HoistBoundedAllocations
    : rnnexport::impl::HoistBoundedAllocationsBase<HoistBoundedAllocations> {
  void runOnOperation() override {
    for (auto dealloc : collectOps<memref::DeallocOp>(getOperation()))
      hoistAllocation(dealloc);
  }
};
} // namespace
