#include "Variants.h"

#include "Dialect/Abi/IR/EntryPoints.h"
#include "LLVMTools.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Linker/Linker.h"

namespace mlir::rnnexport {

static std::string nameInVariant(StringRef entryPoint, size_t variant) {
  return ("model.variant" + Twine(variant) + "." + entryPoint).str();
}

static void addDispatcher(llvm::Module &module, StringRef name, size_t count) {
  llvm::LLVMContext &context = module.getContext();
  SmallVector<llvm::Constant *> functions;
  for (size_t variant : llvm::seq(count))
    functions.push_back(module.getFunction(nameInVariant(name, variant)));
  llvm::FunctionType *type =
      cast<llvm::Function>(functions.front())->getFunctionType();
  auto *dispatcher = llvm::Function::Create(
      type, llvm::GlobalValue::ExternalLinkage, name, module);
  dispatcher->setDoesNotThrow();
  dispatcher->setUWTableKind(llvm::UWTableKind::Async);

  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(context, "", dispatcher));
  auto *tableType = llvm::ArrayType::get(builder.getPtrTy(), count);
  auto *table = new llvm::GlobalVariable(
      module, tableType, /*isConstant=*/true, llvm::GlobalValue::PrivateLinkage,
      llvm::ConstantArray::get(tableType, functions));
  llvm::LoadInst *picked = builder.CreateLoad(
      builder.getInt32Ty(),
      module.getOrInsertGlobal("rnnexport_rt_variant", builder.getInt32Ty()));
  picked->setAtomic(llvm::AtomicOrdering::Monotonic);
  llvm::Value *function = builder.CreateLoad(
      builder.getPtrTy(), builder.CreateGEP(builder.getPtrTy(), table, picked));
  llvm::CallInst *call = builder.CreateCall(
      type, function,
      SmallVector<llvm::Value *>(llvm::make_pointer_range(dispatcher->args())));
  call->setTailCall();
  builder.CreateRet(call);
}

llvm::Expected<JoinedVariants> joinVariants(std::vector<Variant> variants) {
  JoinedVariants joined{nullptr, variants.back().plan, {}};
  rnnabi::MemoryPlan &plan = joined.plan;
  // The runtime has one way to treat each result.
  llvm::erase_if(variants, [&](const Variant &variant) {
    return variant.plan.resultBytes != plan.resultBytes ||
           variant.plan.patched != plan.patched;
  });
  for (const Variant &variant : variants) {
    plan.arenaBytes = std::max(plan.arenaBytes, variant.plan.arenaBytes);
    plan.threadBytes = std::max(plan.threadBytes, variant.plan.threadBytes);
    plan.needsHeap |= variant.plan.needsHeap;
    joined.demands.push_back(variant.demands);
  }
  if (variants.size() == 1) {
    joined.code = std::move(variants.front().code);
    return joined;
  }

  SmallVector<std::string> entryPoints;
  for (llvm::Function &function : *variants.front().code)
    if (rnnabi::isEntryPointName(function.getName()))
      entryPoints.push_back(function.getName().str());
  for (auto [number, variant] : llvm::enumerate(variants)) {
    for (const std::string &name : entryPoints)
      variant.code->getFunction(name)->setName(nameInVariant(name, number));
    for (llvm::GlobalVariable &global : variant.code->globals())
      if (global.isConstant())
        global.setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::Global);
    if (!joined.code)
      joined.code = std::move(variant.code);
    else if (llvm::Linker::linkModules(*joined.code, std::move(variant.code)))
      return llvm::createStringError("cannot join the variants of the code");
  }
  for (const std::string &name : entryPoints)
    addDispatcher(*joined.code, name, variants.size());
  if (llvm::Error error = runLLVMPasses(*joined.code, "constmerge", nullptr))
    return error;
  return joined;
}

} // namespace mlir::rnnexport
