#include "Specialize.h"

#include "LLVMTools.h"
#include "Target/Objects/ObjectLayout.h"
#include "llvm-c/Transforms/PassBuilder.h"
#include "llvm/Analysis/ConstantFolding.h"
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

/// Gives `function` a body that passes its arguments, and then the method's
/// number, to the runtime's `target`.
static void forwardTo(llvm::Function *function, const Twine &target,
                      size_t method, bool takesInputs) {
  llvm::IRBuilder<> builder(
      llvm::BasicBlock::Create(function->getContext(), "", function));
  SmallVector<llvm::Value *> arguments(
      llvm::make_pointer_range(function->args()));
  if (!takesInputs)
    arguments.insert(arguments.begin() + 1,
                     llvm::ConstantPointerNull::get(builder.getPtrTy()));
  arguments.push_back(llvm::ConstantInt::get(
      builder.getIntPtrTy(function->getDataLayout()), method));
  builder.CreateRet(builder.CreateCall(
      function->getParent()->getFunction(target.str()), arguments));
}

/// The library's own function for the action. Null if there is no such action
/// on this device.
static llvm::Function *plainFunction(llvm::Module &module, StringRef action) {
  return module.getFunction((kNamePlaceholder + "_" + action).str());
}

static llvm::Function *declareLike(llvm::Function *plain, const Twine &name,
                                   bool takesInputs) {
  SmallVector<llvm::Type *> parameters(plain->getFunctionType()->params());
  if (!takesInputs)
    parameters.erase(parameters.begin() + 1);
  auto *function = llvm::Function::Create(
      llvm::FunctionType::get(plain->getReturnType(), parameters,
                              /*isVarArg=*/false),
      plain->getLinkage(), kNamePlaceholder + "_" + name, plain->getParent());
  function->copyAttributesFrom(plain);
  if (!takesInputs)
    function->setAttributes(llvm::AttributeList::get(
        plain->getContext(), plain->getAttributes().getFnAttrs(), {}, {}));
  return function;
}

/// Not every object format can export one function under two names.
static void addSecondName(llvm::Function *plain, const Twine &name) {
  llvm::Function *function = declareLike(plain, name, /*takesInputs=*/true);
  llvm::IRBuilder<> builder(
      llvm::BasicBlock::Create(function->getContext(), "", function));
  llvm::CallInst *call = builder.CreateCall(
      plain,
      SmallVector<llvm::Value *>(llvm::make_pointer_range(function->args())));
  call->setTailCall();
  builder.CreateRet(call);
}

/// Exports the runtime's `rnnexport_method_ACTION` for one method, and returns
/// that, or null. The first method has a function already.
static llvm::Function *exportAction(llvm::Module &module,
                                    const Signature &signature, size_t number,
                                    StringRef action) {
  llvm::Function *function = plainFunction(module, action);
  if (!function)
    return nullptr;
  const Method &method = signature.methods[number];
  bool chooses = method.chunks && method.chunks->oneFrame != abi::kNone &&
                 action != "reserve";
  std::string name = (method.symbol + "_" + action).str();
  if (number != 0)
    function = declareLike(function, name, /*takesInputs=*/true);
  else if (signature.namesMethods())
    addSecondName(function, name);
  if (number != 0 || chooses) {
    function->deleteBody();
    forwardTo(function,
              (chooses ? "rnnexport_chunk_" : "rnnexport_method_") + action,
              number, /*takesInputs=*/true);
  }
  return function;
}

static void exportFlush(llvm::Module &module, const Signature &signature,
                        size_t number) {
  for (auto [action, suffix] : {std::pair<StringRef, StringRef>("run", ""),
                                {"output_shapes", "_shapes"},
                                {"run_async", "_async"}})
    if (llvm::Function *plain = plainFunction(module, action))
      forwardTo(declareLike(plain, signature.methods[number].symbol + suffix,
                            /*takesInputs=*/false),
                "rnnexport_method_" + action, number, /*takesInputs=*/false);
}

/// Takes the descriptor's flags for the constants that they are, which leaves
/// unused what the model has no need of, such as threads.
static llvm::Error foldDescriptor(llvm::Module &module,
                                  llvm::TargetMachine &machine) {
  llvm::GlobalVariable *descriptor =
      module.getNamedGlobal("rnnexport_model_descriptor");
  for (llvm::Function &function : module) {
    bool hasFolded = false;
    for (llvm::Instruction &instruction : llvm::instructions(function)) {
      auto *load = dyn_cast<llvm::LoadInst>(&instruction);
      if (!load || load->getPointerOperand()->stripInBoundsConstantOffsets() !=
                       descriptor)
        continue;
      if (llvm::Constant *value =
              llvm::ConstantFoldInstruction(load, module.getDataLayout())) {
        load->replaceAllUsesWith(value);
        hasFolded = true;
      }
    }
    if (!hasFolded)
      continue;
    if (llvm::Error error =
            simplify(function, "sccp,instsimplify,simplifycfg,adce", machine))
      return error;
  }
  return llvm::Error::success();
}

llvm::Error specializeRuntime(llvm::Module &module,
                              llvm::TargetMachine &machine,
                              const Signature &signature) {
  for (auto [number, method] : llvm::enumerate(signature.methods)) {
    if (method.isAttendant)
      continue;
    for (StringRef action : {"reserve", "run_async"})
      exportAction(module, signature, number, action);
    llvm::Function *shapes =
        exportAction(module, signature, number, "output_shapes");
    int64_t ports = signature.stateCount + method.inputEnd - method.firstInput +
                    method.outputEnd - method.firstUpdate;
    if (llvm::Error error = specializeRun(
            exportAction(module, signature, number, "run"), machine, ports))
      return error;
    if (!method.chunks)
      continue;
    exportFlush(module, signature, method.chunks->flush);
    // A caller who makes its outputs to measure asks this before each chunk.
    if (llvm::Error error = specializeRun(shapes, machine, ports))
      return error;
  }
  if (llvm::Error error = runLLVMPasses(module, "globaldce", &machine))
    return error;
  if (llvm::Error error = foldDescriptor(module, machine))
    return error;
  return runLLVMPasses(module, "globaldce", &machine);
}

} // namespace mlir::rnnexport
