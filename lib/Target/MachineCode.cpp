#include "MachineCode.h"

#include "ObjectLayout.h"
#include "rnnexport/Runtime/Embedded.h"
#include "llvm-c/Transforms/PassBuilder.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"

#include <mutex>

namespace mlir::rnnexport {

using llvm::createStringError;
using llvm::StringRef;

static void initializeTargets() {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeX86AsmParser();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    LLVMInitializeAArch64AsmParser();
  });
}

llvm::Expected<Backend> Backend::create(const CpuTarget &target) {
  initializeTargets();
  llvm::Triple triple(target.triple);
  std::string error;
  const llvm::Target *found = llvm::TargetRegistry::lookupTarget(triple, error);
  if (!found)
    return createStringError(error);
  llvm::TargetOptions options;
  options.FunctionSections = true;
  options.UseInitArray = true;
  Backend backend;
  backend.target = target;
  // The machine is the baseline one. Generated functions ask for more.
  backend.machine.reset(found->createTargetMachine(
      triple, /*CPU=*/"", /*Features=*/"", options, llvm::Reloc::PIC_));
  return backend;
}

static void makeInternal(llvm::GlobalObject &global) {
  global.setLinkage(llvm::GlobalValue::InternalLinkage);
  global.setComdat(nullptr);
}

llvm::Error Backend::optimize(llvm::Module &model) const {
  model.setTargetTriple(machine->getTargetTriple());
  model.setDataLayout(dataLayout());
  std::string faults;
  llvm::raw_string_ostream faultStream(faults);
  if (llvm::verifyModule(model, &faultStream))
    return createStringError("the generated code is invalid: " + faults);

  // A user's symbol named `expf` must not capture the calls that LLVM adds.
  for (llvm::GlobalObject &global : model.global_objects()) {
    StringRef name = global.getName();
    if (global.isDeclaration() || name == "rnnexport_model_run" ||
        name == "rnnexport_model_shapes" || name == kWeightsSymbol)
      continue;
    makeInternal(global);
    global.setName("model." + name.str());
  }
  std::string width = std::to_string(target.vectorBits);
  for (llvm::Function &function : model) {
    if (function.isIntrinsic())
      continue;
    function.setDoesNotThrow();
    if (function.isDeclaration())
      continue;
    function.addFnAttr("target-cpu", target.cpu);
    if (!target.dotFeature.empty())
      function.addFnAttr("target-features", "+" + target.dotFeature);
    if (!target.tuneCpu.empty())
      function.addFnAttr("tune-cpu", target.tuneCpu);
    function.addFnAttr("min-legal-vector-width", width);
    function.addFnAttr("prefer-vector-width", width);
    function.setUWTableKind(llvm::UWTableKind::Async);
  }

  // The code arrives tiled, unrolled and vectorized.
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMPassBuilderOptionsSetLoopVectorization(options, false);
  LLVMPassBuilderOptionsSetLoopInterleaving(options, false);
  LLVMPassBuilderOptionsSetSLPVectorization(options, false);
  LLVMPassBuilderOptionsSetLoopUnrolling(options, false);
  LLVMErrorRef error = LLVMRunPasses(
      llvm::wrap(&model), "default<O2>",
      reinterpret_cast<LLVMTargetMachineRef>(machine.get()), options);
  LLVMDisposePassBuilderOptions(options);
  return llvm::unwrap(error);
}

llvm::Error Backend::linkRuntime(llvm::Module &model, bool withCuda) const {
  StringRef bitcode =
      embedded::runtime(target.triple, withCuda ? "cuda" : "cpu");
  if (bitcode.empty())
    return createStringError("there is no runtime for " + target.triple);
  auto runtime =
      llvm::parseBitcodeFile({bitcode, "runtime"}, model.getContext());
  if (!runtime)
    return runtime.takeError();
  (*runtime)->setTargetTriple(model.getTargetTriple());
  if (llvm::Linker::linkModules(model, std::move(*runtime)))
    return createStringError("cannot link the runtime");
  for (llvm::GlobalObject &global : model.global_objects())
    if (!global.isDeclaration() && !global.hasAppendingLinkage() &&
        !global.hasLocalLinkage() &&
        !global.getName().starts_with(kNamePlaceholder))
      makeInternal(global);
  return llvm::Error::success();
}

llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
Backend::emit(llvm::Module &module, llvm::CodeGenFileType type) const {
  llvm::SmallVector<char, 0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  llvm::legacy::PassManager passes;
  if (machine->addPassesToEmitFile(passes, stream, nullptr, type))
    return createStringError("cannot generate code for " + target.triple);
  passes.run(module);
  return std::make_unique<llvm::SmallVectorMemoryBuffer>(
      std::move(bytes), /*RequiresNullTerminator=*/false);
}

} // namespace mlir::rnnexport
