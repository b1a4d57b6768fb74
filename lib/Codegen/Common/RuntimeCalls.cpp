#include "RuntimeCalls.h"

#include "Dialect/Abi/IR/Abi.h"
#include "Dialect/Abi/IR/MemoryPlan.h"
#include "Support/Bytes.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/Support/SHA1.h"

using namespace mlir;
using namespace mlir::rnnexport;
using rnnabi::getEntryParameter;

static Type pointerType(OpBuilder &builder) {
  return LLVM::LLVMPointerType::get(builder.getContext());
}

static Value constant(OpBuilder &builder, Location loc, int64_t value) {
  return LLVM::ConstantOp::create(builder, loc, builder.getI64Type(), value);
}

/// The runtime's numbers have 64 bits, whatever the target's indices have.
static Value widen(OpBuilder &builder, Location loc, Value number) {
  if (number.getType().isInteger(64))
    return number;
  return LLVM::SExtOp::create(builder, loc, builder.getI64Type(), number);
}

static ModuleOp currentModule(OpBuilder &builder) {
  return builder.getInsertionBlock()->getParent()->getParentOfType<ModuleOp>();
}

Value rnnexport::callRuntime(OpBuilder &builder, Location loc, StringRef name,
                             ValueRange arguments, Type result) {
  ModuleOp module = currentModule(builder);
  std::string symbol = ("rnnexport_rt_" + name).str();
  auto callee = module.lookupSymbol<LLVM::LLVMFuncOp>(symbol);
  if (!callee) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(module.getBody());
    callee = LLVM::LLVMFuncOp::create(
        builder, loc, symbol,
        LLVM::LLVMFunctionType::get(
            result ? result : LLVM::LLVMVoidType::get(builder.getContext()),
            llvm::to_vector(arguments.getTypes())));
  }
  return LLVM::CallOp::create(builder, loc, callee, arguments).getResult();
}

Value rnnexport::buildParallelCall(ImplicitLocOpBuilder &builder, Value context,
                                   func::FuncOp task, Value closure,
                                   Value maxParts) {
  Value function = func::ConstantOp::create(builder, task.getFunctionType(),
                                            task.getSymName());
  Value pointer = UnrealizedConversionCastOp::create(
                      builder, pointerType(builder), function)
                      .getResult(0);
  Value parts =
      arith::IndexCastOp::create(builder, builder.getI64Type(), maxParts);
  return callRuntime(builder, builder.getLoc(), "parallel",
                     {context, pointer, closure, parts}, builder.getI32Type());
}

Value rnnexport::buildThreadLimit(ImplicitLocOpBuilder &builder,
                                  Value context) {
  Value threads = callRuntime(builder, builder.getLoc(), "threads", context,
                              builder.getI64Type());
  return arith::IndexCastOp::create(builder, builder.getIndexType(), threads);
}

void rnnexport::failUnless(RewriterBase &rewriter, Location loc, Value holds,
                           function_ref<void()> report) {
  Block *before = rewriter.getInsertionBlock();
  Block *after = rewriter.splitBlock(before, rewriter.getInsertionPoint());
  Block *failed = rewriter.createBlock(before->getParent());
  if (report)
    report();
  SmallVector<Value, 1> status;
  if (cast<FunctionOpInterface>(before->getParentOp()).getNumResults() != 0)
    status = {
        LLVM::ConstantOp::create(rewriter, loc, rewriter.getI32Type(), 1)};
  LLVM::ReturnOp::create(rewriter, loc, status);
  rewriter.setInsertionPointToEnd(before);
  LLVM::CondBrOp::create(rewriter, loc, holds, after, ValueRange(), failed,
                         ValueRange(),
                         std::pair<uint32_t, uint32_t>(1 << 20, 1));
  rewriter.setInsertionPointToStart(after);
}

static model_runtime::abi::Layout layoutAt(OpBuilder &builder) {
  return rnnabi::layoutOf(rnnabi::targetOf(currentModule(builder)));
}

/// The address of a field of `abi::Tensor`: the data, or else one size.
static Value tensorField(OpBuilder &builder, Operation *op,
                         rnnabi::EntryParameter tensors, uint64_t position,
                         std::optional<size_t> axis = std::nullopt) {
  size_t offset =
      (position * model_runtime::abi::kTensorWords + (axis ? 1 + *axis : 0)) *
      layoutAt(builder).wordBytes;
  return LLVM::GEPOp::create(
      builder, op->getLoc(), pointerType(builder), builder.getI8Type(),
      getEntryParameter(op, tensors),
      constant(builder, op->getLoc(), static_cast<int64_t>(offset)));
}

/// The size of a buffer, or -1 if it is over the limits. A negative size counts
/// as zero: an allocation may have been hoisted over the assertion that refuses
/// it.
static Value byteSize(OpBuilder &builder, Location loc, MemRefType type,
                      ValueRange dynamicSizes, unsigned indexBits) {
  model_runtime::abi::Layout layout = layoutAt(builder);
  auto number = [&](int64_t value) { return constant(builder, loc, value); };
  auto select = [&](Value condition, Value first, Value second) -> Value {
    return LLVM::SelectOp::create(builder, loc, condition, first, second);
  };
  int64_t fixed = 1;
  for (int64_t size : type.getShape())
    if (size > 0 && llvm::MulOverflow(fixed, size, fixed))
      return number(-1);

  Value count = number(fixed);
  Value least = number(llvm::is_contained(type.getShape(), 0) ? 0 : 1);
  auto checked = LLVM::LLVMStructType::getLiteral(
      builder.getContext(), {builder.getI64Type(), builder.getI1Type()});
  for (Value size : dynamicSizes) {
    size = widen(builder, loc, size);
    least = LLVM::SMinOp::create(builder, loc, least, size);
    size = LLVM::SMaxOp::create(builder, loc, size, number(1));
    // Two numbers of 32 bits need no test, which would be a call there.
    if (indexBits == 32) {
      count = LLVM::MulOp::create(
          builder, loc, size,
          LLVM::SMinOp::create(builder, loc, count, number(INT32_MAX)));
      continue;
    }
    Value product =
        LLVM::SMulWithOverflowOp::create(builder, loc, checked, count, size);
    count = select(LLVM::ExtractValueOp::create(builder, loc, product, 1),
                   number(INT64_MAX),
                   LLVM::ExtractValueOp::create(builder, loc, product, 0));
  }
  int64_t width = elementBytes(type.getElementType(), indexBits);
  int64_t most = std::min(layout.maxElements, layout.maxBytes / width);
  Value isEmpty = LLVM::ICmpOp::create(builder, loc, LLVM::ICmpPredicate::sle,
                                       least, number(0));
  Value fits = LLVM::ICmpOp::create(
      builder, loc, LLVM::ICmpPredicate::sle, count,
      select(isEmpty, number(layout.maxIfEmpty), number(most)));
  Value bytes = LLVM::MulOp::create(builder, loc, count, number(width));
  return select(fits, select(isEmpty, number(0), bytes), number(-1));
}

static Value addressInArena(OpBuilder &builder, memref::AllocOp op,
                            int64_t offset) {
  Location loc = op.getLoc();
  Value context = getEntryParameter(op, rnnabi::kContext);
  auto advance = [&](Value base, Value bytes) {
    return LLVM::GEPOp::create(builder, loc, base.getType(),
                               builder.getI8Type(), base, bytes);
  };
  if (!op->hasAttr(rnnabi::kPerThread))
    return advance(context, constant(builder, loc,
                                     layoutAt(builder).contextBytes + offset));
  Value arena =
      callRuntime(builder, loc, "thread_arena", context, context.getType());
  Value threads =
      callRuntime(builder, loc, "threads", context, builder.getI64Type());
  return advance(arena, LLVM::MulOp::create(builder, loc, threads,
                                            constant(builder, loc, offset)));
}

/// Stores the numbers in an array on the stack, and gives its address.
static Value buildNumberArray(OpBuilder &builder, Operation *op,
                              ValueRange numbers) {
  Location loc = op->getLoc();
  Value array;
  {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(
        getEntryParameter(op, rnnabi::kContext).getParentBlock());
    array = LLVM::AllocaOp::create(
        builder, loc, pointerType(builder), builder.getI64Type(),
        constant(builder, loc, static_cast<int64_t>(numbers.size())));
  }
  for (auto [position, number] : llvm::enumerate(numbers))
    LLVM::StoreOp::create(
        builder, loc, widen(builder, loc, number),
        LLVM::GEPOp::create(builder, loc, array.getType(), builder.getI64Type(),
                            array,
                            LLVM::GEPArg(static_cast<int32_t>(position))));
  return array;
}

namespace {
/// For ops that yield a dense buffer. They outrank upstream's `malloc` calls.
template <typename OpT>
struct BufferPattern : ConvertOpToLLVMPattern<OpT> {
  explicit BufferPattern(const LLVMTypeConverter &converter)
      : ConvertOpToLLVMPattern<OpT>(converter, /*benefit=*/2) {}

  LogicalResult replaceByBuffer(OpT op, Value data, ValueRange dynamicSizes,
                                ConversionPatternRewriter &rewriter) const {
    SmallVector<Value> sizes, strides;
    Value count;
    this->getMemRefDescriptorSizes(op.getLoc(), op.getType(), dynamicSizes,
                                   rewriter, sizes, strides, count,
                                   /*sizeInBytes=*/false);
    rewriter.replaceOp(
        op, {this->createMemRefDescriptor(op.getLoc(), op.getType(), data, data,
                                          sizes, strides, rewriter)});
    return success();
  }

  /// Asks the runtime function `name` for the memory.
  LogicalResult allocate(OpT op, StringRef name, SmallVector<Value> arguments,
                         ValueRange dynamicSizes,
                         ConversionPatternRewriter &rewriter) const {
    if (!op.getType().getLayout().isIdentity())
      return op.emitOpError("cannot allocate a buffer that is not dense");
    Location loc = op.getLoc();
    arguments.insert(arguments.begin(),
                     getEntryParameter(op, rnnabi::kContext));
    arguments.push_back(
        byteSize(rewriter, loc, op.getType(), dynamicSizes,
                 this->getTypeConverter()->getIndexTypeBitwidth()));
    Value data =
        callRuntime(rewriter, loc, name, arguments, pointerType(rewriter));
    Value null = LLVM::ZeroOp::create(rewriter, loc, data.getType());
    failUnless(rewriter, loc,
               LLVM::ICmpOp::create(rewriter, loc, LLVM::ICmpPredicate::ne,
                                    data, null));
    return replaceByBuffer(op, data, dynamicSizes, rewriter);
  }
};

struct LowerAlloc : BufferPattern<memref::AllocOp> {
  using BufferPattern::BufferPattern;

  LogicalResult
  matchAndRewrite(memref::AllocOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    auto offset = op->getAttrOfType<IntegerAttr>(rnnabi::kOffset);
    if (!offset)
      return allocate(op, "alloc", {}, adaptor.getDynamicSizes(), rewriter);
    if (rnnabi::targetOf(op).getDevice())
      return allocate(op, "alloc_at",
                      {constant(rewriter, op.getLoc(), offset.getInt())},
                      adaptor.getDynamicSizes(), rewriter);
    return replaceByBuffer(op, addressInArena(rewriter, op, offset.getInt()),
                           adaptor.getDynamicSizes(), rewriter);
  }
};

struct LowerResultBuffer : BufferPattern<rnnabi::ResultBufferOp> {
  using BufferPattern::BufferPattern;

  LogicalResult
  matchAndRewrite(rnnabi::ResultBufferOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    if (op->hasAttr(rnnabi::kFixed)) {
      Value data = LLVM::LoadOp::create(
          rewriter, op.getLoc(), pointerType(rewriter),
          tensorField(rewriter, op, rnnabi::kResults, op.getPosition()));
      return replaceByBuffer(op, data, {}, rewriter);
    }
    Value position =
        constant(rewriter, op.getLoc(), op.getPositionAttr().getInt());
    return allocate(op, "result", {position}, adaptor.getDynamicSizes(),
                    rewriter);
  }
};

struct LowerArgument : BufferPattern<rnnabi::ArgumentOp> {
  using BufferPattern::BufferPattern;

  LogicalResult
  matchAndRewrite(rnnabi::ArgumentOp op, OpAdaptor,
                  ConversionPatternRewriter &rewriter) const override {
    auto load = [&](Type type, std::optional<size_t> axis) -> Value {
      return LLVM::LoadOp::create(rewriter, op.getLoc(), type,
                                  tensorField(rewriter, op, rnnabi::kArguments,
                                              op.getPosition(), axis));
    };
    SmallVector<Value> dynamicSizes;
    for (auto [axis, size] : llvm::enumerate(op.getType().getShape()))
      if (ShapedType::isDynamic(size))
        dynamicSizes.push_back(load(getIndexType(), axis));
    return replaceByBuffer(op, load(pointerType(rewriter), std::nullopt),
                           dynamicSizes, rewriter);
  }
};

struct LowerDealloc : BufferPattern<memref::DeallocOp> {
  using BufferPattern::BufferPattern;

  LogicalResult
  matchAndRewrite(memref::DeallocOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Value data = MemRefDescriptor(adaptor.getMemref())
                     .allocatedPtr(rewriter, op.getLoc());
    callRuntime(rewriter, op.getLoc(), "free",
                {getEntryParameter(op, rnnabi::kContext), data});
    rewriter.eraseOp(op);
    return success();
  }
};

struct LowerWillWrite : ConvertOpToLLVMPattern<rnnabi::WillWriteOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(rnnabi::WillWriteOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Location loc = op.getLoc();
    MemRefType type = op.getPart().getType();
    MemRefDescriptor part(adaptor.getPart());
    SmallVector<Value> axes;
    for (int64_t axis : llvm::seq(type.getRank()))
      axes.append(
          {part.size(rewriter, loc, axis), part.stride(rewriter, loc, axis)});
    callRuntime(rewriter, loc, "will_write",
                {getEntryParameter(op, rnnabi::kContext),
                 constant(rewriter, loc, op.getPositionAttr().getInt()),
                 part.bufferPtr(rewriter, loc, *getTypeConverter(), type),
                 constant(rewriter, loc, type.getRank()),
                 buildNumberArray(rewriter, op, axes)});
    rewriter.eraseOp(op);
    return success();
  }
};

struct LowerResultShape : ConvertOpToLLVMPattern<rnnabi::ResultShapeOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(rnnabi::ResultShapeOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    for (auto [axis, size] : llvm::enumerate(adaptor.getSizes()))
      LLVM::StoreOp::create(
          rewriter, op.getLoc(), size,
          tensorField(rewriter, op, rnnabi::kResults, op.getPosition(), axis));
    rewriter.eraseOp(op);
    return success();
  }
};
} // namespace

/// The address of a C string. Equal strings share one global.
static Value internString(OpBuilder &builder, Location loc, StringRef text) {
  ModuleOp module = currentModule(builder);
  std::string name =
      "message_" +
      llvm::toHex(llvm::SHA1::hash(llvm::arrayRefFromStringRef(text)));
  if (!module.lookupSymbol(name)) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(module.getBody());
    LLVM::GlobalOp::create(
        builder, loc,
        LLVM::LLVMArrayType::get(builder.getI8Type(), text.size() + 1),
        /*isConstant=*/true, LLVM::Linkage::Private, name,
        builder.getStringAttr(text.str() + '\0'));
  }
  return LLVM::AddressOfOp::create(builder, loc, pointerType(builder), name);
}

static void replaceByCheck(RewriterBase &rewriter, Operation *op, Value holds,
                           StringRef message, ValueRange values) {
  Location loc = op->getLoc();
  Value context = getEntryParameter(op, rnnabi::kContext);
  failUnless(rewriter, loc, holds, [&] {
    Value array = buildNumberArray(rewriter, op, values);
    callRuntime(rewriter, loc, "fail",
                {context, internString(rewriter, loc, message), array});
  });
  rewriter.eraseOp(op);
}

namespace {
struct LowerAssert : ConvertOpToLLVMPattern<AssertOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(AssertOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    replaceByCheck(rewriter, op, adaptor.getPredicate(), op.getMessage(),
                   adaptor.getValues());
    return success();
  }
};

struct LowerStopIf : ConvertOpToLLVMPattern<rnnabi::StopIfOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(rnnabi::StopIfOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Location loc = op.getLoc();
    Value zero =
        LLVM::ConstantOp::create(rewriter, loc, rewriter.getI32Type(), 0);
    failUnless(rewriter, loc,
               LLVM::ICmpOp::create(rewriter, loc, LLVM::ICmpPredicate::eq,
                                    adaptor.getAnswer(), zero));
    rewriter.eraseOp(op);
    return success();
  }
};

struct LowerPlainAssert : ConvertOpToLLVMPattern<cf::AssertOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(cf::AssertOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    std::string escaped;
    for (char letter : op.getMsg())
      escaped.append(letter == '{' || letter == '}' ? 2 : 1, letter);
    replaceByCheck(rewriter, op, adaptor.getArg(), escaped, {});
    return success();
  }
};
} // namespace

void rnnexport::populateRuntimeCallPatterns(const LLVMTypeConverter &converter,
                                            RewritePatternSet &patterns) {
  patterns.add<LowerAlloc, LowerArgument, LowerAssert, LowerDealloc,
               LowerPlainAssert, LowerResultBuffer, LowerResultShape,
               LowerStopIf, LowerWillWrite>(converter);
}
