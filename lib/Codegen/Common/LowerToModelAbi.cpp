#include "LowerToModelAbi.h"

#include "Codegen/Common/Passes.h"
#include "Dialect/Abi/IR/Abi.h"
#include "Dialect/Abi/IR/MemoryPlan.h"
#include "HalvesAsIntegers.h"
#include "HostTypes.h"
#include "RuntimeCalls.h"
#include "Support/Bytes.h"
#include "Support/Walks.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/IndexToLLVM/IndexToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/AsmState.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_LOWERTOMODELABI
#include "Codegen/Common/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// A large constant is not copied, since the context never frees the original.
static std::pair<Attribute, int64_t> asBytes(DenseElementsAttr elements,
                                             StringRef name) {
  constexpr int64_t kLargestCopied = 4096;
  MLIRContext *context = elements.getContext();
  auto size = static_cast<int64_t>(elements.getRawData().size());
  if (size <= kLargestCopied || elements.getElementType().isInteger(1)) {
    std::string bytes = rawBytes(elements);
    return {StringAttr::get(context, bytes), bytes.size()};
  }
  return {DenseResourceElementsAttr::get(
              RankedTensorType::get(size, IntegerType::get(context, 8)), name,
              UnmanagedAsmResourceBlob::allocateWithAlign(elements.getRawData(),
                                                          /*align=*/1)),
          size};
}

namespace {
/// LLVM writes an array of bytes at once, but numbers one by one.
struct LowerConstantToBytes : ConvertOpToLLVMPattern<memref::GlobalOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(memref::GlobalOp op, OpAdaptor,
                  ConversionPatternRewriter &rewriter) const override {
    auto elements =
        dyn_cast_or_null<DenseElementsAttr>(op.getConstantInitValue());
    // An attribute holds each index in 64 bits.
    if (!elements || (elements.getElementType().isIndex() &&
                      getTypeConverter()->getIndexTypeBitwidth() != 64))
      return failure();
    auto [bytes, size] = asBytes(elements, op.getSymName());
    rewriter.replaceOpWithNewOp<LLVM::GlobalOp>(
        op, LLVM::LLVMArrayType::get(rewriter.getI8Type(), size),
        /*isConstant=*/true, LLVM::Linkage::Private, op.getSymName(), bytes,
        rnnabi::layoutOf(rnnabi::targetOf(op)).alignment);
    return success();
  }
};
} // namespace

/// Calls libm for the functions that LLVM lacks, or would compute by a formula
/// that cancels near zero.
static LogicalResult callLibm(ModuleOp module) {
  ConversionTarget target(*module.getContext());
  target.addDynamicallyLegalDialect<math::MathDialect>([](Operation *op) {
    return !isa<math::AcoshOp, math::AsinhOp, math::AtanhOp, math::CbrtOp,
                math::ErfOp, math::ErfcOp, math::ExpM1Op, math::Log1pOp>(op);
  });
  target.addLegalDialect<arith::ArithDialect, func::FuncDialect,
                         vector::VectorDialect>();
  RewritePatternSet patterns(module.getContext());
  populateMathToLibmConversionPatterns(patterns);
  return applyPartialConversion(module, target, std::move(patterns));
}

void rnnexport::populateUpstreamToLLVMPatterns(
    const LLVMTypeConverter &converter, RewritePatternSet &patterns) {
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  index::populateIndexToLLVMConversionPatterns(converter, patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
  populateMathToLLVMConversionPatterns(converter, patterns);
  populateVectorToLLVMConversionPatterns(converter, patterns);
}

static LogicalResult convertToLLVM(ModuleOp module,
                                   const LLVMTypeConverter &converter,
                                   ExtendConversion extend) {
  RewritePatternSet patterns(module.getContext());
  patterns.add<LowerConstantToBytes>(converter, /*benefit=*/2);
  populateRuntimeCallPatterns(converter, patterns);
  populateUpstreamToLLVMPatterns(converter, patterns);
  // Otherwise each call would search the module for its callee.
  SymbolTableCollection symbols;
  populateFuncToLLVMConversionPatterns(converter, patterns, &symbols);

  LLVMConversionTarget target(*module.getContext());
  target.addLegalOp<ModuleOp>();
  if (extend)
    extend(converter, patterns, target);
  // Without rollback each rewrite is applied at once, which is much faster.
  ConversionConfig config;
  config.allowPatternRollback = false;
  // Upstream's conversion drops this attribute.
  DenseSet<StringAttr> neverInlined;
  for (auto function : module.getOps<func::FuncOp>())
    if (function.getNoInline())
      neverInlined.insert(function.getSymNameAttr());
  if (failed(applyFullConversion(module, target, std::move(patterns), config)))
    return failure();
  for (auto function : module.getOps<LLVM::LLVMFuncOp>())
    if (neverInlined.contains(function.getSymNameAttr()))
      function.setNoInline(true);
  return success();
}

void rnnexport::accessBoolsAsBytes(Operation *root) {
  Type byte = IntegerType::get(root->getContext(), 8);
  root->walk([&](LLVM::StoreOp store) {
    ImplicitLocOpBuilder builder(store.getLoc(), store);
    if (store.getValue().getType().isInteger(1))
      store.getValueMutable().set(
          LLVM::ZExtOp::create(builder, byte, store.getValue()));
  });
  for (auto load : collectOps<LLVM::LoadOp>(root)) {
    if (!load.getType().isInteger(1))
      continue;
    ImplicitLocOpBuilder builder(load.getLoc(), load->getNextNode());
    load.getResult().setType(byte);
    auto isSet =
        LLVM::ICmpOp::create(builder, LLVM::ICmpPredicate::ne, load,
                             LLVM::ConstantOp::create(builder, byte, 0));
    load.getResult().replaceAllUsesExcept(isSet, isSet);
  }
}

/// Puts each buffer on the stack at a fixed place, with no gap before it. A
/// frame then needs no pointer, and its size is known.
static void shrinkFrames(ModuleOp module, uint64_t alignment) {
  for (auto buffer : collectOps<LLVM::AllocaOp>(module)) {
    if (buffer.getAlignment() > alignment)
      buffer.setAlignment(alignment);
    Block &entry = buffer->getParentRegion()->front();
    if (auto size = buffer.getArraySize().getDefiningOp<LLVM::ConstantOp>()) {
      buffer->moveBefore(&entry, entry.begin());
      size->moveBefore(buffer);
    }
  }
}

LogicalResult rnnexport::lowerToModelAbi(ModuleOp module,
                                         ExtendConversion extend) {
  rnnabi::TargetAttr target = rnnabi::requireTarget(module);
  if (!target || failed(callLibm(module)) ||
      failed(convertToLLVM(module, hostTypeConverter(target), extend)))
    return failure();
  accessBoolsAsBytes(module);
  if (target.getObjectFormat() == "wasm")
    holdHalvesAsIntegers(module);
  if (target.getScarceMemory())
    shrinkFrames(module, rnnabi::layoutOf(target).alignment);
  // Upstream's tools can then read the module.
  module->removeAttr(rnnabi::kTarget);
  module->setAttr(LLVM::LLVMDialect::getTargetTripleAttrName(),
                  StringAttr::get(module.getContext(), target.getTriple()));
  return success();
}

namespace {
struct LowerToModelAbi : rnnexport::impl::LowerToModelAbiBase<LowerToModelAbi> {
  void runOnOperation() override {
    if (failed(lowerToModelAbi(getOperation())))
      signalPassFailure();
  }
};
} // namespace
