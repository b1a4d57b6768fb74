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
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_LOWERPRODUCTS
#include "rnnexport/Codegen/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// A kernel cannot be stopped, so it gets about this many vector multiply-adds
/// at a time: a tenth of a second.
static constexpr int64_t kMostWorkPerCall = 1 << 28;
/// Fewer rows would not pay for reading the weights again.
static constexpr int64_t kFewestRowsPerCall = 192;
/// With less work for each row, memory runs out before a product takes long.
static constexpr int64_t kLeastWorkToDivide = 4096;

static Value addressOfRow(ImplicitLocOpBuilder &builder, Value buffer,
                          Index row) {
  auto layout = memref::ExtractStridedMetadataOp::create(builder, buffer);
  Index base(builder,
             memref::ExtractAlignedPointerAsIndexOp::create(builder, buffer)
                 .getResult());
  int64_t bytes = getElementTypeOrSelf(buffer).getIntOrFloatBitWidth() / 8;
  Value address = arith::IndexCastOp::create(
      builder, builder.getI64Type(),
      base + (row * layout.getStrides()[0] + layout.getOffset()) * bytes);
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
  auto panels = cast<ShapedType>(op.getPanels().getType());
  func::FuncOp kernel =
      getProductKernel(module, format, panels, op.getSkipsZeros());
  int64_t work = panels.getDimSize(0) * panels.getDimSize(1) * kVectorsPerPanel;
  Value scales = op.getRowScales(), backward = isOddTrip(builder, op);
  Index zero(builder, 0);
  auto buildCall = [&](Index first, Index count) {
    ProductOperands operands{
        addressOfRow(builder, op.getRows(), first),
        rowStrideOf(builder, op.getRows()) / format.elementsPerStep(),
        count,
        addressOfRow(builder, op.getPanels(), zero),
        addressOfRow(builder, op.getOut(), first),
        rowStrideOf(builder, op.getOut()),
        backward,
        scales ? addressOfRow(builder, scales, first)
               : LLVM::ZeroOp::create(
                     builder, LLVM::LLVMPointerType::get(op.getContext())),
        scales ? rowStrideOf(builder, scales) : zero};
    SmallVector<Value> arguments = operands.list();
    arguments.insert(arguments.begin(),
                     rnncpu::getEntryParameter(op, rnncpu::kContext));
    rnncpu::WorkOp::create(builder, count * work);
    func::CallOp::create(builder, kernel, arguments);
  };

  Index rows(builder, builder.createOrFold<memref::DimOp>(op.getRows(), 0));
  int64_t most = std::max(kMostWorkPerCall / std::max<int64_t>(work, 1),
                          kFewestRowsPerCall);
  if (work < kLeastWorkToDivide ||
      getConstantIntValue(rows.folded()).value_or(most + 1) <= most)
    buildCall(zero, rows);
  else
    buildLoop(builder, zero, rows, most, [&](Index first) {
      buildCall(first, (rows - first).min(zero + most));
    });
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
