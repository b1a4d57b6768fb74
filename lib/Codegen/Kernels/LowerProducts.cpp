#include "../Counters.h"
#include "../Support.h"
#include "ProductKernels.h"
#include "rnnexport/Codegen/Passes.h"
#include "rnnexport/Codegen/RNNCpu.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_LOWERPRODUCTS
#include "rnnexport/Codegen/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

static Value firstElement(ImplicitLocOpBuilder &builder, Value buffer) {
  auto layout = memref::ExtractStridedMetadataOp::create(builder, buffer);
  Index base(builder,
             memref::ExtractAlignedPointerAsIndexOp::create(builder, buffer)
                 .getResult());
  int64_t bytes = getElementTypeOrSelf(buffer).getIntOrFloatBitWidth() / 8;
  Value address = arith::IndexCastOp::create(
      builder, builder.getI64Type(),
      base + Index(builder, layout.getOffset()) * bytes);
  return LLVM::IntToPtrOp::create(
      builder, LLVM::LLVMPointerType::get(builder.getContext()), address);
}

static Index rowStrideOf(ImplicitLocOpBuilder &builder, Value buffer) {
  auto layout = memref::ExtractStridedMetadataOp::create(builder, buffer);
  return {builder, layout.getStrides()[0]};
}

/// Every other trip of a loop reads the weights backward, and so starts with
/// those that the trip before left in the cache.
static Value isOddTrip(ImplicitLocOpBuilder &builder, Operation *op) {
  for (Value counter : countersOf(op->getBlock()))
    if (counter.getType().isIndex())
      return arith::IndexCastOp::create(builder, builder.getI1Type(), counter);
  return arith::ConstantIntOp::create(builder, 0, 1);
}

static void lowerProduct(ModuleOp module, const CpuTarget &target,
                         rnncpu::ProductOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  PanelFormat format{target, op.getEncoding(),
                     getElementTypeOrSelf(op.getOut())};
  Value scales = op.getRowScales();
  ProductOperands operands{
      firstElement(builder, op.getRows()),
      rowStrideOf(builder, op.getRows()) / format.elementsPerStep(),
      memref::DimOp::create(builder, op.getRows(), 0),
      firstElement(builder, op.getPanels()),
      firstElement(builder, op.getOut()),
      rowStrideOf(builder, op.getOut()),
      isOddTrip(builder, op),
      scales ? firstElement(builder, scales)
             : LLVM::ZeroOp::create(
                   builder, LLVM::LLVMPointerType::get(op.getContext())),
      scales ? rowStrideOf(builder, scales) : Index(builder, 0)};
  SmallVector<Value> arguments = operands.list();
  arguments.insert(arguments.begin(),
                   rnncpu::getEntryParameter(op, rnncpu::kContext));
  auto panels = cast<ShapedType>(op.getPanels().getType());
  func::CallOp::create(
      builder, getProductKernel(module, format, panels, op.getSkipsZeros()),
      arguments);
  op.erase();
}

namespace {
struct LowerProducts : rnnexport::impl::LowerProductsBase<LowerProducts> {
  using Base::Base;

  void runOnOperation() override {
    CpuTarget cpu;
    if (failed(resolveTarget(getOperation(), target, cpu)))
      return signalPassFailure();
    for (auto op : collectOps<rnncpu::ProductOp>(getOperation()))
      lowerProduct(getOperation(), cpu, op);
  }
};
} // namespace
