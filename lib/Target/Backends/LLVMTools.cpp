#include "LLVMTools.h"

#include "llvm-c/Transforms/PassBuilder.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"

#include <mutex>

namespace mlir::rnnexport {

llvm::Expected<std::unique_ptr<llvm::TargetMachine>>
createMachine(llvm::StringRef triple, llvm::StringRef cpu,
              llvm::StringRef features, const llvm::TargetOptions &options,
              std::optional<llvm::Reloc::Model> relocations,
              llvm::CodeGenOptLevel level) {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::InitializeAllTargetInfos();
    llvm::InitializeAllTargets();
    llvm::InitializeAllTargetMCs();
    llvm::InitializeAllAsmPrinters();
    llvm::InitializeAllAsmParsers();
  });
  llvm::Triple parsed(triple);
  std::string error;
  const llvm::Target *found = llvm::TargetRegistry::lookupTarget(parsed, error);
  if (!found)
    return llvm::createStringError(error);
  return std::unique_ptr<llvm::TargetMachine>(found->createTargetMachine(
      parsed, cpu, features, options, relocations, std::nullopt, level));
}

void adoptBitcode(llvm::Module &bitcode, const llvm::Module &model) {
  bitcode.setTargetTriple(model.getTargetTriple());
  bitcode.setDataLayout(model.getDataLayout());
  if (llvm::NamedMDNode *flags = bitcode.getModuleFlagsMetadata())
    flags->eraseFromParent();
}

llvm::Error runLLVMPasses(llvm::Module &module, const char *passes,
                          llvm::TargetMachine *machine) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMPassBuilderOptionsSetLoopVectorization(options, false);
  LLVMPassBuilderOptionsSetLoopInterleaving(options, false);
  LLVMPassBuilderOptionsSetSLPVectorization(options, false);
  LLVMPassBuilderOptionsSetLoopUnrolling(options, false);
  LLVMErrorRef error =
      LLVMRunPasses(llvm::wrap(&module), passes,
                    reinterpret_cast<LLVMTargetMachineRef>(machine), options);
  LLVMDisposePassBuilderOptions(options);
  return llvm::unwrap(error);
}

} // namespace mlir::rnnexport
