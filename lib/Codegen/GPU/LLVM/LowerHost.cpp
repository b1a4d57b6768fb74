#include "Codegen/Common/LowerToModelAbi.h"
#include "Codegen/Common/RuntimeCalls.h"
#include "Codegen/GPU/LLVM/Passes.h"
#include "Dialect/Abi/IR/Abi.h"
#include "Dialect/RNNGpu/IR/RNNGpu.h"
#include "Support/Bytes.h"

#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

namespace mlir::rnnexport::rnngpu {
#define GEN_PASS_DEF_LOWERHOSTTOLLVM
#include "Codegen/GPU/LLVM/Passes.h.inc"
} // namespace mlir::rnnexport::rnngpu

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnngpu;

namespace {
/// A function's stack space for talking to the device. The runtime is done with
/// it when a call returns, so all launches and reads share it.
struct Scratch {
  /// Eight bytes for each parameter.
  Value slots;
  /// The address of each slot.
  Value addresses;
};

/// What the patterns cannot see from their own op.
struct HostFacts {
  DenseMap<StringAttr, int64_t> kernelNumbers;
  DenseMap<Operation *, Scratch> scratch;
};
} // namespace

static Value int64(OpBuilder &b, Location loc, int64_t value) {
  return LLVM::ConstantOp::create(b, loc, b.getI64Type(), value);
}

static Value contextOf(Operation *op) {
  return rnnabi::getEntryParameter(op, rnnabi::kContext);
}

static Value slotAt(OpBuilder &b, Location loc, Value array, size_t position) {
  return LLVM::GEPOp::create(b, loc, array.getType(), b.getI64Type(), array,
                             LLVM::GEPArg(static_cast<int32_t>(position)));
}

/// Calls a function of the runtime that gives 0 for success.
static void callOrFail(RewriterBase &rewriter, Location loc, StringRef name,
                       ValueRange arguments) {
  Type status = rewriter.getI32Type();
  Value result = callRuntime(rewriter, loc, name, arguments, status);
  Value zero = LLVM::ConstantOp::create(rewriter, loc, status, 0);
  failUnless(rewriter, loc,
             LLVM::ICmpOp::create(rewriter, loc, LLVM::ICmpPredicate::eq,
                                  result, zero));
}

namespace {
template <typename OpT>
struct HostPattern : ConvertOpToLLVMPattern<OpT> {
  HostPattern(const LLVMTypeConverter &converter, const HostFacts &facts)
      : ConvertOpToLLVMPattern<OpT>(converter), facts(facts) {}

  Value kernelNumber(OpT op, OpBuilder &b) const {
    return int64(b, op.getLoc(),
                 facts.kernelNumbers.at(op.getKernel().getLeafReference()));
  }

  const HostFacts &facts;
};

struct LowerLaunch : HostPattern<gpu::LaunchFuncOp> {
  using HostPattern::HostPattern;

  LogicalResult
  matchAndRewrite(gpu::LaunchFuncOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Location loc = op.getLoc();
    Scratch scratch = facts.scratch.at(op);
    for (auto [position, operand] :
         llvm::enumerate(adaptor.getKernelOperands())) {
      Value value = operand;
      if (isa<LLVM::LLVMStructType>(value.getType()))
        value = MemRefDescriptor(value).alignedPtr(rewriter, loc);
      else if (value.getType().isInteger(1))
        value =
            LLVM::ZExtOp::create(rewriter, loc, rewriter.getI8Type(), value);
      LLVM::StoreOp::create(rewriter, loc, value,
                            slotAt(rewriter, loc, scratch.slots, position));
    }
    auto widen = [&](Value size) -> Value {
      if (!size)
        return int64(rewriter, loc, 0);
      if (size.getType().isInteger(64))
        return size;
      return LLVM::ZExtOp::create(rewriter, loc, rewriter.getI64Type(), size);
    };
    callOrFail(rewriter, loc, "launch",
               {contextOf(op), kernelNumber(op, rewriter),
                widen(adaptor.getGridSizeX()), widen(adaptor.getBlockSizeX()),
                widen(adaptor.getDynamicSharedMemorySize()),
                int64(rewriter, loc, op->hasAttr(kTogether)),
                scratch.addresses});
    rewriter.eraseOp(op);
    return success();
  }
};

struct LowerResidentBlocks : HostPattern<ResidentBlocksOp> {
  using HostPattern::HostPattern;

  LogicalResult
  matchAndRewrite(ResidentBlocksOp op, OpAdaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Location loc = op.getLoc();
    rewriter.replaceOp(
        op,
        callRuntime(rewriter, loc, "resident_blocks",
                    {contextOf(op), kernelNumber(op, rewriter),
                     int64(rewriter, loc, op.getThreadsAttr().getInt()),
                     int64(rewriter, loc, op.getSharedBytesAttr().getInt())},
                    rewriter.getI64Type()));
    return success();
  }
};

struct LowerRead : HostPattern<ReadOp> {
  using HostPattern::HostPattern;

  LogicalResult
  matchAndRewrite(ReadOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Location loc = op.getLoc();
    Type type = getTypeConverter()->convertType(op.getType());
    Value slot = facts.scratch.at(op).slots;
    Value element =
        getStridedElementPtr(rewriter, loc, op.getSource().getType(),
                             adaptor.getSource(), adaptor.getIndices());
    int64_t bytes = elementBytes(type);
    callOrFail(rewriter, loc, "read",
               {contextOf(op), slot, element, int64(rewriter, loc, bytes)});
    rewriter.replaceOpWithNewOp<LLVM::LoadOp>(op, type, slot);
    return success();
  }
};

/// The runtime has a function of the same name as each of these ops.
template <typename OpT>
struct LowerRuntimeBuffer : ConvertOpToLLVMPattern<OpT> {
  using ConvertOpToLLVMPattern<OpT>::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(OpT op, typename OpT::Adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    MemRefType type = op.getType();
    if (!type.hasStaticShape())
      return op.emitOpError("must have a static size");
    Value data =
        callRuntime(rewriter, op.getLoc(), op->getName().stripDialect(),
                    contextOf(op), this->getPtrType());
    rewriter.replaceOp(
        op, {MemRefDescriptor::fromStaticShape(
                rewriter, op.getLoc(), *this->getTypeConverter(), type, data)});
    return success();
  }
};
} // namespace

static bool fitsSlot(Type type) {
  return type.isIndex() ||
         (type.isIntOrFloat() && type.getIntOrFloatBitWidth() <= 64);
}

static LogicalResult checkKernelName(Operation *user, SymbolRefAttr kernel,
                                     const HostFacts &facts) {
  if (kernel.getRootReference() != kKernelModule ||
      !facts.kernelNumbers.contains(kernel.getLeafReference()))
    return user->emitOpError("needs a converted kernel in @")
           << kKernelModule << ", which " << kernel << " is not";
  return success();
}

static LogicalResult checkLaunch(gpu::LaunchFuncOp launch) {
  if (launch.getAsyncToken() || launch.getAsyncObject() ||
      !launch.getAsyncDependencies().empty() || launch.hasClusterSize())
    return launch.emitOpError("cannot be asynchronous or have clusters");
  for (Value size : {launch.getGridSizeY(), launch.getGridSizeZ(),
                     launch.getBlockSizeY(), launch.getBlockSizeZ()})
    if (!matchPattern(size, m_One()))
      return launch.emitOpError("must have one dimension");
  for (Type type : launch.getKernelOperands().getTypes())
    if (auto buffer = dyn_cast<MemRefType>(type);
        buffer ? !buffer.getLayout().isIdentity() : !fitsSlot(type))
      return launch.emitOpError("cannot pass ") << type;
  return success();
}

static LogicalResult checkHostOp(Operation *op, const HostFacts &facts) {
  if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op))
    return success(succeeded(checkLaunch(launch)) &&
                   succeeded(checkKernelName(op, launch.getKernel(), facts)));
  if (auto blocks = dyn_cast<ResidentBlocksOp>(op))
    return checkKernelName(op, blocks.getKernel(), facts);
  if (auto read = dyn_cast<ReadOp>(op); read && !fitsSlot(read.getType()))
    return read.emitOpError("cannot fetch ") << read.getType();
  return success();
}

static void addScratch(func::FuncOp function, HostFacts &facts) {
  SmallVector<Operation *> users;
  unsigned count = 1;
  function.walk([&](Operation *op) {
    if (isa<gpu::LaunchFuncOp, ReadOp>(op))
      users.push_back(op);
    if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op))
      count = std::max(count, launch.getNumKernelOperands());
  });
  if (users.empty())
    return;

  Location loc = function.getLoc();
  auto b = OpBuilder::atBlockBegin(&function.front());
  Type pointer = LLVM::LLVMPointerType::get(b.getContext());
  Value size = int64(b, loc, count);
  Scratch scratch{LLVM::AllocaOp::create(b, loc, pointer, b.getI64Type(), size),
                  LLVM::AllocaOp::create(b, loc, pointer, pointer, size)};
  for (unsigned position = 0; position < count; ++position) {
    Value slot = slotAt(b, loc, scratch.slots, position);
    LLVM::StoreOp::create(b, loc, slot,
                          slotAt(b, loc, scratch.addresses, position));
  }
  for (Operation *user : users)
    facts.scratch[user] = scratch;
}

static LogicalResult lowerHost(ModuleOp program) {
  HostFacts facts;
  if (auto module = program.lookupSymbol<gpu::GPUModuleOp>(kKernelModule))
    for (auto [number, kernel] : llvm::enumerate(getLoweredKernels(module)))
      facts.kernelNumbers[kernel.getNameAttr()] = static_cast<int64_t>(number);
  for (func::FuncOp function : program.getOps<func::FuncOp>()) {
    auto check = [&](Operation *op) -> WalkResult {
      return checkHostOp(op, facts);
    };
    if (function.walk(check).wasInterrupted())
      return failure();
    addScratch(function, facts);
  }

  auto extend = [&](const LLVMTypeConverter &converter,
                    RewritePatternSet &patterns, ConversionTarget &target) {
    patterns.add<LowerLaunch, LowerRead, LowerResidentBlocks>(converter, facts);
    patterns.add<LowerRuntimeBuffer<StatusOp>, LowerRuntimeBuffer<WeightsOp>>(
        converter);
    target.addLegalOp<gpu::GPUModuleOp>();
    target.markOpRecursivelyLegal<gpu::GPUModuleOp>();
  };
  if (failed(lowerToModelAbi(program, extend)))
    return failure();
  // Only the runtime refers to it.
  if (auto weights = program.lookupSymbol<LLVM::GlobalOp>(kWeights))
    weights.setLinkage(LLVM::Linkage::External);
  return success();
}

namespace {
struct LowerHostToLLVM : rnngpu::impl::LowerHostToLLVMBase<LowerHostToLLVM> {
  void runOnOperation() override {
    if (failed(lowerHost(getOperation())))
      signalPassFailure();
  }
};
} // namespace
