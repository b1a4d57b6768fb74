#include "Ptx.h"

#include "Codegen/GPU/LLVM/Passes.h"
#include "Dialect/RNNGpu/IR/RNNGpu.h"
#include "LLVMTools.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "rnnexport/Runtime/Embedded.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Target/TargetMachine.h"

namespace mlir::rnnexport {

/// Leaves nothing but the kernels visible. The rest will be inlined, since a
/// call would need a stack.
static llvm::Error linkDeviceMath(llvm::Module &kernels) {
  auto library = llvm::getLazyBitcodeModule(
      {embedded::deviceMath, "device math"}, kernels.getContext());
  if (!library)
    return library.takeError();
  (*library)->setTargetTriple(kernels.getTargetTriple());
  (*library)->setDataLayout(kernels.getDataLayout());
  if (llvm::Linker::linkModules(kernels, std::move(*library),
                                llvm::Linker::LinkOnlyNeeded))
    return llvm::createStringError("cannot link the math functions of kernels");

  for (llvm::Function &function : kernels) {
    if (function.isIntrinsic() ||
        function.getCallingConv() == llvm::CallingConv::PTX_Kernel)
      continue;
    if (function.isDeclaration())
      return llvm::createStringError("a kernel calls " + function.getName() +
                                     ", which a GPU does not have");
    function.setLinkage(llvm::GlobalValue::InternalLinkage);
    function.removeFnAttr("target-cpu");
    function.removeFnAttr("target-features");
    function.removeFnAttr(llvm::Attribute::NoInline);
    function.addFnAttr(llvm::Attribute::AlwaysInline);
  }
  return llvm::Error::success();
}

/// LLVM would sink a chain of multiply-adds into the branch that stores its
/// sum, and keep all the factors in registers until then.
static void pinSums(llvm::Function &kernel) {
  using namespace llvm::PatternMatch;
  auto fma = [](auto addend) {
    return m_Intrinsic<llvm::Intrinsic::fma>(m_Value(), m_Value(), addend);
  };
  for (llvm::BasicBlock &block : kernel) {
    llvm::IRBuilder<> builder(block.getTerminator());
    for (llvm::Instruction &sum : block)
      if (match(&sum, fma(fma(m_Value()))) && sum.isUsedOutsideOfBlock(&block))
        builder.CreateIntrinsic(llvm::Intrinsic::fake_use, &sum);
  }
}

static llvm::Error optimizeKernels(llvm::Module &kernels,
                                   llvm::TargetMachine &machine) {
  // Short loops of a known length are unrolled, which puts the arrays that they
  // index into registers. Others are left to ptxas, which can count registers.
  constexpr const char *kPasses =
      "function(sroa,instcombine<no-verify-fixpoint>,infer-address-spaces,"
      "simplifycfg,loop(loop-rotate),"
      "loop-unroll<O3;no-partial;no-peeling;no-runtime;no-upperbound>),"
      "default<O3>";
  return runLLVMPasses(kernels, kPasses, &machine);
}

static llvm::Expected<std::string> generatePtx(llvm::Module &kernels,
                                               llvm::TargetMachine &machine) {
  kernels.setTargetTriple(machine.getTargetTriple());
  llvm::StripDebugInfo(kernels);
  std::string faults;
  llvm::raw_string_ostream faultStream(faults);
  if (llvm::verifyModule(kernels, &faultStream))
    return llvm::createStringError("the generated kernels are invalid: " +
                                   faults);
  llvm::for_each(kernels, pinSums);
  if (llvm::Error error = linkDeviceMath(kernels))
    return error;
  if (llvm::Error error = optimizeKernels(kernels, machine))
    return error;

  llvm::SmallString<0> ptx;
  llvm::raw_svector_ostream stream(ptx);
  llvm::legacy::PassManager passes;
  if (machine.addPassesToEmitFile(passes, stream, nullptr,
                                  llvm::CodeGenFileType::AssemblyFile))
    return llvm::createStringError("cannot generate PTX");
  passes.run(kernels);
  return std::string(ptx);
}

/// Consumes what `module` holds.
static std::unique_ptr<llvm::Module>
translateKernels(gpu::GPUModuleOp module, const llvm::TargetMachine &machine,
                 llvm::LLVMContext &context) {
  MLIRContext &source = *module.getContext();
  registerBuiltinDialectTranslation(source);
  registerLLVMDialectTranslation(source);
  registerNVVMDialectTranslation(source);
  OwningOpRef<ModuleOp> plain = ModuleOp::create(module.getLoc());
  plain->getBodyRegion().takeBody(module.getBodyRegion());
  // Translation takes the alignment of loads and stores from the data layout.
  (*plain)->setAttr(
      LLVM::LLVMDialect::getDataLayoutAttrName(),
      StringAttr::get(&source,
                      machine.createDataLayout().getStringRepresentation()));
  return translateModuleToLLVMIR(*plain, context, "kernels");
}

static bool isPtxName(StringRef name) {
  return !name.empty() && llvm::isAlpha(name.front()) &&
         llvm::all_of(name,
                      [](char c) { return llvm::isAlnum(c) || c == '_'; });
}

LogicalResult takeKernels(ModuleOp program, rnnabi::CudaAttr chip,
                          DeviceCode &code) {
  auto report = [&](llvm::Error error) -> LogicalResult {
    return emitError(UnknownLoc::get(program.getContext()),
                     llvm::toString(std::move(error)));
  };
  auto machine =
      createMachine("nvptx64-nvidia-cuda", "sm_" + std::to_string(chip.getSm()),
                    "+ptx" + std::to_string(chip.getPtx()), {}, std::nullopt,
                    llvm::CodeGenOptLevel::Aggressive);
  if (!machine)
    return report(machine.takeError());
  auto found = program.lookupSymbol<gpu::GPUModuleOp>(rnngpu::kKernelModule);
  if (!found)
    return success();
  found->remove();
  OwningOpRef<gpu::GPUModuleOp> module = found;

  if (auto messages = found->getAttrOfType<ArrayAttr>(rnngpu::kMessages))
    for (StringRef message : messages.getAsValueRange<StringAttr>())
      code.messages.push_back(message.str());
  for (LLVM::LLVMFuncOp kernel : rnngpu::getLoweredKernels(*module)) {
    if (!isPtxName(kernel.getName()))
      return kernel.emitError("PTX does not allow this name for a kernel");
    code.kernels.push_back(kernel.getName().str());
  }
  if (code.kernels.empty())
    return success();

  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> kernels =
      translateKernels(*module, **machine, context);
  if (!kernels)
    return failure();
  llvm::Expected<std::string> ptx = generatePtx(*kernels, **machine);
  if (!ptx)
    return report(ptx.takeError());
  code.ptx = std::move(*ptx);
  return success();
}

} // namespace mlir::rnnexport
