#include "Specialize.h"

#include "LLVMTools.h"
#include "Target/Objects/ObjectLayout.h"
#include "llvm-c/Transforms/PassBuilder.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

namespace mlir::rnnexport {

/// With more arguments and results, the loops over them stay. Unrolled, those
/// that compare each pair would take long to compile.
constexpr int64_t kMostUnrolledPorts = 12;

static void inlineHotCalls(llvm::Function &function) {
  llvm::SmallVector<llvm::CallBase *> calls;
  for (llvm::Instruction &instruction : llvm::instructions(function))
    if (auto *call = dyn_cast<llvm::CallBase>(&instruction))
      calls.push_back(call);
  while (!calls.empty()) {
    llvm::CallBase *call = calls.pop_back_val();
    llvm::Function *callee = call->getCalledFunction();
    llvm::InlineFunctionInfo inlined;
    if (callee && callee->hasFnAttribute(llvm::Attribute::Hot) &&
        llvm::InlineFunction(*call, inlined).isSuccess())
      llvm::append_range(calls, inlined.InlinedCallSites);
  }
}

static void askToUnroll(llvm::Function &function) {
  llvm::LLVMContext &context = function.getContext();
  llvm::MDNode *full = llvm::MDNode::get(
      context, llvm::MDString::get(context, "llvm.loop.unroll.full"));
  llvm::LoopInfo loops{llvm::DominatorTree(function)};
  for (llvm::Loop *loop : loops.getLoopsInPreorder())
    loop->setLoopID(llvm::makePostTransformationMetadata(
        context, loop->getLoopID(), {"llvm.loop.unroll."}, {full}));
}

static llvm::Error simplify(llvm::Function &function, const char *passes,
                            llvm::TargetMachine &machine) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPassesOnFunction(
      llvm::wrap(&function), passes,
      reinterpret_cast<LLVMTargetMachineRef>(&machine), options);
  LLVMDisposePassBuilderOptions(options);
  return llvm::unwrap(error);
}

static llvm::Error specializeRun(llvm::Function *run,
                                 llvm::TargetMachine &machine, int64_t ports) {
  constexpr const char *kFold =
      "instcombine<no-verify-fixpoint>,simplifycfg,early-cse";
  constexpr const char *kUnroll = "loop(loop-rotate,indvars,loop-unroll-full),"
                                  "instcombine<no-verify-fixpoint>,simplifycfg";
  constexpr const char *kTidy = "sroa,early-cse<memssa>,instcombine<no-verify-"
                                "fixpoint>,jump-threading,simplifycfg";
  inlineHotCalls(*run);
  if (llvm::Error error = simplify(*run, kFold, machine))
    return error;
  // The loops over axes show their lengths once those over ports are gone.
  for (int round = 0; round < 2 && ports <= kMostUnrolledPorts; ++round) {
    askToUnroll(*run);
    if (llvm::Error error = simplify(*run, kUnroll, machine))
      return error;
  }
  return simplify(*run, kTidy, machine);
}

/// Exports the runtime's `rnnexport_method_ACTION` for one method, and returns
/// that. The first method has a function already. Null if there is no such
/// action on this device.
static llvm::Function *exportAction(llvm::Module &module,
                                    const Signature &signature, size_t method,
                                    StringRef action) {
  llvm::Function *first =
      module.getFunction((kNamePlaceholder + "_" + action).str());
  if (!first || !signature.namesMethods())
    return first;
  std::string name =
      (kNamePlaceholder + "_" + signature.methods[method].symbol + "_" + action)
          .str();
  if (method == 0) {
    llvm::GlobalAlias::create(name, first);
    return first;
  }
  auto *function = llvm::Function::Create(first->getFunctionType(),
                                          first->getLinkage(), name, module);
  function->copyAttributesFrom(first);
  llvm::IRBuilder<> builder(
      llvm::BasicBlock::Create(module.getContext(), "", function));
  SmallVector<llvm::Value *> arguments(
      llvm::make_pointer_range(function->args()));
  arguments.push_back(builder.getInt64(method));
  builder.CreateRet(builder.CreateCall(
      module.getFunction(("rnnexport_method_" + action).str()), arguments));
  return function;
}

llvm::Error specializeRuntime(llvm::Module &module,
                              llvm::TargetMachine &machine,
                              const Signature &signature) {
  for (auto [number, method] : llvm::enumerate(signature.methods)) {
    for (StringRef action : {"output_shapes", "reserve", "run_async"})
      exportAction(module, signature, number, action);
    int64_t ports = signature.stateCount + method.inputEnd - method.firstInput +
                    method.outputEnd - method.firstUpdate;
    if (llvm::Error error = specializeRun(
            exportAction(module, signature, number, "run"), machine, ports))
      return error;
  }
  return runLLVMPasses(module, "globaldce", &machine);
}

} // namespace mlir::rnnexport
