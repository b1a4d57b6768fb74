#include "../../Support.h"
#include "../Analysis/Layout.h"
#include "rnnexport/Codegen/GPU/Passes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::rnngpu {
#define GEN_PASS_DEF_HOISTALLOCATIONS
#include "rnnexport/Codegen/GPU/Passes.h.inc"
} // namespace mlir::rnngpu

using namespace mlir;
using namespace mlir::rnngpu;

static void hoist(memref::DeallocOp free) {
  auto alloc = free.getMemref().getDefiningOp<memref::AllocOp>();
  if (!alloc || alloc->getBlock() != free->getBlock())
    return;
  auto sizes = llvm::map_to_vector(alloc.getDynamicSizes(), [](Value size) {
    return Layouts().number(size);
  });
  Operation *loop = nullptr;
  for (Operation *outer = alloc->getParentOp();
       isa<scf::SCFDialect>(outer->getDialect()) &&
       llvm::all_of(sizes,
                    [&](const Polynomial &size) {
                      return isDefinedOutside(size, outer);
                    });
       outer = outer->getParentOp())
    if (isa<LoopLikeOpInterface>(outer))
      loop = outer;
  if (!loop)
    return;
  ImplicitLocOpBuilder builder(alloc.getLoc(), loop);
  for (auto [operand, size] : llvm::zip(alloc->getOpOperands(), sizes))
    operand.set(size.build(builder));
  alloc->moveBefore(loop);
  free->moveAfter(loop);
}

namespace {
struct HoistAllocations : rnngpu::impl::HoistAllocationsBase<HoistAllocations> {
  void runOnOperation() override {
    for (auto free : rnnexport::collectOps<memref::DeallocOp>(getOperation()))
      hoist(free);
  }
};
} // namespace
