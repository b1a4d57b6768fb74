#include "Codegen/Common/LowerToModelAbi.h"
#include "Codegen/GPU/LLVM/Passes.h"

#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/DialectConversion.h"

namespace mlir::rnnexport::rnngpu {
#define GEN_PASS_DEF_LOWERKERNELSTONVVM
#include "Codegen/GPU/LLVM/Passes.h.inc"
} // namespace mlir::rnnexport::rnngpu

using namespace mlir;
using namespace mlir::rnnexport;

SmallVector<LLVM::LLVMFuncOp>
rnngpu::getLoweredKernels(gpu::GPUModuleOp module) {
  return llvm::filter_to_vector(
      module.getOps<LLVM::LLVMFuncOp>(), [](LLVM::LLVMFuncOp function) {
        return function->hasAttr(NVVM::NVVMDialect::getKernelFuncAttrName());
      });
}

/// A flat buffer that starts at `pointer`, and whose size is unknown.
static Value bufferAt(ImplicitLocOpBuilder &b, Value pointer, MemRefType type,
                      const LLVMTypeConverter &converter) {
  Location loc = b.getLoc();
  auto buffer = MemRefDescriptor::poison(b, loc, converter.convertType(type));
  // LLVM sees through this cast, and still accesses global memory as such.
  Value data =
      LLVM::AddrSpaceCastOp::create(b, buffer.getElementPtrType(), pointer);
  buffer.setAllocatedPtr(b, loc, data);
  buffer.setAlignedPtr(b, loc, data);
  buffer.setConstantOffset(b, loc, 0);
  buffer.setConstantStride(b, loc, 0, 1);
  return UnrealizedConversionCastOp::create(b, type, Value(buffer))
      .getResult(0);
}

static LogicalResult checkParameter(BlockArgument parameter) {
  auto buffer = dyn_cast<MemRefType>(parameter.getType());
  if (buffer ? buffer.getRank() != 1 || !buffer.getLayout().isIdentity() ||
                   buffer.getMemorySpace()
             : !parameter.getType().isIntOrIndexOrFloat())
    return emitError(parameter.getLoc(),
                     "a kernel takes only scalars and flat buffers, not ")
           << parameter.getType();
  for (Operation *user : parameter.getUsers())
    if (isa<memref::DimOp, memref::ExtractStridedMetadataOp>(user))
      return user->emitOpError("asks for a size that a kernel is not given");
  return success();
}

/// Gives the parameters the types in which the host passes them.
static LogicalResult lowerParameters(gpu::GPUFuncOp kernel,
                                     const LLVMTypeConverter &converter) {
  // Each takes at most 8 of the 4096 bytes that a launch can pass.
  constexpr unsigned kMostParameters = 512;
  if (kernel.getNumArguments() > kMostParameters)
    return kernel.emitError("a kernel cannot take more than ")
           << kMostParameters << " parameters";

  auto b = ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(),
                                              &kernel.getBody().front());
  SmallVector<Type> types;
  for (BlockArgument parameter :
       kernel.getArguments().take_front(kernel.getNumArguments())) {
    if (failed(checkParameter(parameter)))
      return failure();
    SmallVector<OpOperand *> uses(
        llvm::make_pointer_range(parameter.getUses()));
    Value restored = parameter;
    if (auto buffer = dyn_cast<MemRefType>(parameter.getType())) {
      parameter.setType(LLVM::LLVMPointerType::get(
          b.getContext(),
          static_cast<unsigned>(NVVM::NVVMMemorySpace::Global)));
      restored = bufferAt(b, parameter, buffer, converter);
    } else if (parameter.getType().isInteger(1)) {
      parameter.setType(b.getI8Type());
      restored = arith::TruncIOp::create(b, b.getI1Type(), parameter);
    }
    for (OpOperand *use : uses)
      use->set(restored);
    types.push_back(parameter.getType());
  }
  kernel.setFunctionType(b.getFunctionType(types, {}));
  return success();
}

static LogicalResult convertKernels(gpu::GPUModuleOp module,
                                    const LLVMTypeConverter &converter) {
  RewritePatternSet patterns(module.getContext());
  // These also offer libdevice's functions for math, so they rank lowest.
  populateGpuToNVVMConversionPatterns(converter, patterns, /*benefit=*/0);
  // A shuffle of 64 bits becomes two.
  populateGpuShufflePatterns(patterns);
  populateUpstreamToLLVMPatterns(converter, patterns);

  ConversionTarget target(*module.getContext());
  target.addLegalDialect<LLVM::LLVMDialect, NVVM::NVVMDialect>();
  target.addLegalOp<gpu::GPUModuleOp, UnrealizedConversionCastOp>();
  target.addDynamicallyLegalOp<LLVM::CallOp>([](LLVM::CallOp call) {
    return !call.getCallee().value_or("").starts_with("__nv_");
  });
  // LLVM aborts on these, which `rnngpu-call-device-math` should have replaced.
  target.addIllegalOp<LLVM::ACosOp, LLVM::ASinOp, LLVM::ATan2Op, LLVM::ATanOp,
                      LLVM::CosOp, LLVM::CoshOp, LLVM::Exp2Op, LLVM::ExpOp,
                      LLVM::FRemOp, LLVM::Log10Op, LLVM::Log2Op, LLVM::LogOp,
                      LLVM::PowIOp, LLVM::PowOp, LLVM::SinOp, LLVM::SincosOp,
                      LLVM::SinhOp, LLVM::TanOp, LLVM::TanhOp>();
  return applyFullConversion(module, target, std::move(patterns));
}

static void tuneKernel(LLVM::LLVMFuncOp kernel) {
  Builder b(kernel.getContext());
  // Otherwise ptxas may spill, to fit several blocks on a multiprocessor.
  if (kernel->hasAttr(NVVM::NVVMDialect::getMaxntidAttrName()))
    kernel->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                    b.getI32IntegerAttr(1));
}

/// Upstream defines the dynamic shared memory as an empty array, for which PTX
/// would reserve one byte. Only a declaration gets the size given at launch.
static void declareSharedMemory(gpu::GPUModuleOp module) {
  for (LLVM::GlobalOp global : module.getOps<LLVM::GlobalOp>())
    if (auto array = dyn_cast<LLVM::LLVMArrayType>(global.getType());
        array && array.getNumElements() == 0 &&
        global.getAddrSpace() == NVVM::NVVMMemorySpace::Shared)
      global.setLinkage(LLVM::Linkage::External);
}

namespace {
struct LowerKernelsToNVVM
    : rnngpu::impl::LowerKernelsToNVVMBase<LowerKernelsToNVVM> {
  void runOnOperation() override {
    gpu::GPUModuleOp module = getOperation();
    LLVMTypeConverter converter(&getContext());
    configureGpuToNVVMTypeConverter(converter);
    for (gpu::GPUFuncOp function : module.getOps<gpu::GPUFuncOp>())
      if (function.isKernel() && failed(lowerParameters(function, converter)))
        return signalPassFailure();
    if (failed(convertKernels(module, converter)))
      return signalPassFailure();
    accessBoolsAsBytes(module);
    declareSharedMemory(module);
    llvm::for_each(rnngpu::getLoweredKernels(module), tuneKernel);
  }
};
} // namespace
