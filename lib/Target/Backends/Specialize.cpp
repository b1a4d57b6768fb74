#include "Specialize.h"

#include "LLVMTools.h"
#include "Target/Objects/ObjectLayout.h"
#include "llvm-c/Transforms/PassBuilder.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

namespace mlir::rnnexport {

/// With more arguments and results, the loops over them stay. Unrolled, those
/// that compare each pair would take long to compile.
constexpr size_t kMostUnrolledPorts = 12;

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

llvm::Error specializeRuntime(llvm::Module &module,
                              llvm::TargetMachine &machine, size_t ports) {
  constexpr const char *kFold =
      "instcombine<no-verify-fixpoint>,simplifycfg,early-cse";
  constexpr const char *kUnroll = "loop(loop-rotate,indvars,loop-unroll-full),"
                                  "instcombine<no-verify-fixpoint>,simplifycfg";
  constexpr const char *kTidy = "sroa,early-cse<memssa>,instcombine<no-verify-"
                                "fixpoint>,jump-threading,simplifycfg";
  llvm::Function *run = module.getFunction((kNamePlaceholder + "_run").str());
  inlineHotCalls(*run);
  if (llvm::Error error = simplify(*run, kFold, machine))
    return error;
  // The loops over axes show their lengths once those over ports are gone.
  for (int round = 0; round < 2 && ports <= kMostUnrolledPorts; ++round) {
    askToUnroll(*run);
    if (llvm::Error error = simplify(*run, kUnroll, machine))
      return error;
  }
  if (llvm::Error error = simplify(*run, kTidy, machine))
    return error;
  return runLLVMPasses(module, "globaldce", &machine);
}

} // namespace mlir::rnnexport
