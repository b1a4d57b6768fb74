#include "Nvvm.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::rnnexport;

void rnngpu::registerNvvm(DialectRegistry &registry) {
  registry.insert<LLVM::LLVMDialect, NVVM::NVVMDialect>();
}

void rnngpu::buildExit(ImplicitLocOpBuilder &builder) {
  NVVM::Exit::create(builder);
}

/// Assembly that may read and write any memory.
static Operation *buildAssembly(ImplicitLocOpBuilder &builder,
                                TypeRange results, StringRef text,
                                Value operand, StringRef constraints) {
  return LLVM::InlineAsmOp::create(
      builder, results, operand, text, (constraints + ",~{memory}").str(),
      /*has_side_effects=*/true, /*is_align_stack=*/false,
      LLVM::TailCallKind::None, /*asm_dialect=*/nullptr,
      /*operand_attrs=*/nullptr);
}

static Value asInt64(ImplicitLocOpBuilder &builder, Value index) {
  return arith::IndexCastOp::create(builder, builder.getI64Type(), index);
}

Value rnngpu::buildOpaque(ImplicitLocOpBuilder &builder, Value index) {
  Operation *copy =
      buildAssembly(builder, builder.getI64Type(), "mov.b64 $0, $1;",
                    asInt64(builder, index), "=l,l");
  return arith::IndexCastOp::create(builder, index.getType(),
                                    copy->getResult(0));
}

static Value counterAddress(ImplicitLocOpBuilder &builder, Value counters,
                            Value index) {
  MLIRContext *context = builder.getContext();
  Value generic = LLVM::IntToPtrOp::create(
      builder, LLVM::LLVMPointerType::get(context),
      asInt64(builder, memref::ExtractAlignedPointerAsIndexOp::create(
                           builder, counters)));
  Type global = LLVM::LLVMPointerType::get(
      context, static_cast<unsigned>(NVVM::NVVMMemorySpace::Global));
  return LLVM::GEPOp::create(
      builder, global, builder.getI32Type(),
      LLVM::AddrSpaceCastOp::create(builder, global, generic),
      ValueRange(asInt64(builder, index)));
}

// LLVM drops the ordering of an `atomicrmw` for this target, and has no `red`.
void rnngpu::buildReleasingIncrement(ImplicitLocOpBuilder &builder,
                                     Value counters, Value index) {
  buildAssembly(builder, {}, "red.release.gpu.global.add.u32 [$0], 1;",
                counterAddress(builder, counters, index), "l");
}

Value rnngpu::buildAcquiringLoad(ImplicitLocOpBuilder &builder, Value counters,
                                 Value index) {
  auto load = LLVM::LoadOp::create(builder, builder.getI32Type(),
                                   counterAddress(builder, counters, index),
                                   /*alignment=*/4);
  load.setOrdering(LLVM::AtomicOrdering::acquire);
  load.setSyncscope("device");
  return load;
}
