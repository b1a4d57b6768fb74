#include "rnnexport/Target/Compile.h"

#include "Dialect/Abi/IR/MemoryPlan.h"
#include "Dialect/Abi/Transforms/KnownTargets.h"
#include "Pipelines/Stages.h"
#include "Target/Backends/Backend.h"
#include "Target/Backends/Descriptor.h"
#include "Target/Backends/MachineCode.h"
#include "Target/Backends/Signature.h"
#include "Target/Backends/Variants.h"
#include "Target/Objects/Sanitizers.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "rnnexport/Dialect/RNNExport/IR/EntryAttributes.h"
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h"
#include "rnnexport/Pipelines/Pipelines.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace mlir::rnnexport {

void registerCompilerDialects(DialectRegistry &registry) {
  registerDialects(registry);
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
}

static LogicalResult runPasses(ModuleOp program, const CompileOptions &options,
                               function_ref<void(OpPassManager &)> build) {
  PassManager passes(program->getName());
  if (options.instrument)
    options.instrument(passes);
  build(passes);
  return passes.run(program);
}

/// Prints a copy, since generating code consumes a module. The copy has no
/// weights, which would drown the code.
static llvm::Error dump(const llvm::Module &model, const HostMachine &host,
                        const CompileOptions &options) {
  constexpr uint64_t kLargestShownConstant = 1024;
  llvm::ValueToValueMapTy unused;
  std::unique_ptr<llvm::Module> copy =
      llvm::CloneModule(model, unused, [&](const llvm::GlobalValue *global) {
        return isa<llvm::Function>(global) ||
               model.getDataLayout().getTypeAllocSize(global->getValueType()) <=
                   kLargestShownConstant;
      });
  if (options.llvmDump)
    *options.llvmDump << *copy;
  if (!options.assemblyDump)
    return llvm::Error::success();
  auto assembly = host.emit(*copy, llvm::CodeGenFileType::AssemblyFile);
  if (assembly)
    *options.assemblyDump << (*assembly)->getBuffer();
  return assembly.takeError();
}

llvm::Error checkTargetName(StringRef name) {
  return rnnabi::checkKnownTarget(name);
}

static LogicalResult report(ModuleOp program, llvm::Error error) {
  if (!error)
    return success();
  return emitError(UnknownLoc::get(program.getContext()),
                   llvm::toString(std::move(error)));
}

/// Leaves functions that hold their weights, in a module with the first of the
/// target's `variants`.
static FailureOr<Signature>
liftForTarget(ModuleOp program, const CompileOptions &options,
              SmallVector<rnnabi::TargetAttr> &variants) {
  if (failed(report(program, rnnabi::getKnownVariants(program.getContext(),
                                                      options.target,
                                                      options.threads != 1)
                                 .moveInto(variants))))
    return failure();
  rnnabi::TargetAttr target = variants.front();
  if (options.profile && target.getDevice())
    return report(program, llvm::createStringError(
                               "only a model for a CPU can be profiled"));
  if (options.profile && variants.size() > 1)
    return report(program, llvm::createStringError(
                               "a profile is of the code for one processor, so "
                               "name cpu or a level such as x86-64-v3"));
  program->setAttr(rnnabi::kTarget, target);
  if (kSanitizeModels)
    program->setAttr(rnnabi::kSeparateBuffers,
                     UnitAttr::get(program.getContext()));
  if (failed(runPasses(program, options, [&](OpPassManager &passes) {
        buildContractPipeline(passes);
        passes.addPass(
            createLoadWeights({options.weightsFolder, options.weightsFile}));
        passes.addPass(createHideFolders());
        addTargetStage(passes, target.getKind());
      })))
    return failure();
  return Signature::read(program);
}

FailureOr<std::string> describeCalls(ModuleOp program) {
  if (failed(runPasses(program, {}, [](OpPassManager &passes) {
        buildContractPipeline(passes);
        passes.addPass(createUnlift());
      })))
    return failure();
  FailureOr<Signature> signature = Signature::read(program);
  if (failed(signature))
    return failure();
  return signature->toJson(/*target=*/"");
}

/// Such an entry has nothing to refuse that its stream's own has not.
static void dropOneFrameEntries(ModuleOp program) {
  SmallVector<func::FuncOp> dropped;
  for (auto entry : program.getOps<func::FuncOp>()) {
    auto info = StreamInfo::read(entry->getAttr(attr::kStream));
    if (!info || !info->oneFrame)
      continue;
    auto found = program.lookupSymbol<func::FuncOp>(info->oneFrame);
    if (!found || found == entry || llvm::is_contained(dropped, found))
      continue;
    dropped.push_back(found);
    info->oneFrame = {};
    entry->setAttr(attr::kStream, info->toAttribute(program.getContext()));
  }
  for (func::FuncOp entry : dropped)
    entry.erase();
}

LogicalResult checkProgram(ModuleOp program, const CompileOptions &options,
                           Thoroughness thoroughness) {
  if (thoroughness == Thoroughness::Checks)
    dropOneFrameEntries(program);
  SmallVector<rnnabi::TargetAttr> variants;
  if (failed(liftForTarget(program, options, variants)))
    return failure();
  std::unique_ptr<Backend> backend = Backend::create(rnnabi::targetOf(program));
  return runPasses(program, options, [&](OpPassManager &passes) {
    backend->addRefusingPasses(passes, options);
    if (thoroughness == Thoroughness::Passes)
      backend->addRemainingPasses(passes, options);
  });
}

/// Lowers `program` in place, for the target that it has.
static FailureOr<Variant> generate(ModuleOp program, Backend &backend,
                                   const HostMachine &host,
                                   llvm::LLVMContext &context,
                                   const CompileOptions &options) {
  rnnabi::TargetAttr target = rnnabi::targetOf(program);
  if (failed(runPasses(program, options,
                       [&](OpPassManager &passes) {
                         backend.addRefusingPasses(passes, options);
                         backend.addRemainingPasses(passes, options);
                       })) ||
      failed(backend.takeDeviceCode(program, options.ptxDump)))
    return failure();
  // Translation takes the alignment of loads and stores from the data layout.
  program->setAttr(
      LLVM::LLVMDialect::getDataLayoutAttrName(),
      StringAttr::get(program.getContext(),
                      host.dataLayout().getStringRepresentation()));
  std::unique_ptr<llvm::Module> code =
      translateModuleToLLVMIR(program, context, "model");
  if (!code)
    return failure();
  llvm::StripDebugInfo(*code);
  SmallVector<StringRef> features = rnnabi::usedFeatures(program);
  if (failed(report(program, host.optimize(*code, target, features))))
    return failure();
  bool needsDot =
      llvm::is_contained(features, target.getDots().getBytesFeature());
  return Variant{std::move(code),
                 rnnabi::MemoryPlan::of(program),
                 {target.getLevel(), needsDot}};
}

static llvm::Expected<std::unique_ptr<llvm::Module>>
addRuntime(std::vector<Variant> variants, Signature &signature,
           const Backend &backend, const HostMachine &host,
           rnnabi::TargetAttr target, const CompileOptions &options) {
  llvm::Expected<JoinedVariants> joined = joinVariants(std::move(variants));
  if (!joined)
    return joined.takeError();
  llvm::Module &model = *joined->code;
  if (llvm::Error error = signature.planStream(joined->plan, target))
    return error;
  if (options.llvmDump || options.assemblyDump)
    if (llvm::Error error = dump(model, host, options))
      return error;
  if (llvm::Error error = addDescriptor(model, signature, target,
                                        joined->demands, options.threads))
    return error;
  backend.describeDeviceCode(model);
  // The runtime is already optimised, and none of it may inline generated code.
  if (llvm::Error error = host.linkRuntime(model, signature))
    return error;
  return std::move(joined->code);
}

/// Whether the first of the remaining variants differs from a neighbour only in
/// how it multiplies bytes.
static bool isOnlyForIntegers(ArrayRef<rnnabi::TargetAttr> remaining,
                              Demands before) {
  return remaining[0].getLevel() == before.level ||
         (remaining.size() > 1 &&
          remaining[0].getVectorBits() == remaining[1].getVectorBits());
}

ObjectEmitter prepareObject(ModuleOp program, const CompileOptions &options) {
  SmallVector<rnnabi::TargetAttr> targets;
  FailureOr<Signature> signature = liftForTarget(program, options, targets);
  HostMachine host;
  if (failed(signature) ||
      failed(
          report(program, HostMachine::create(targets.back()).moveInto(host))))
    return nullptr;
  std::unique_ptr<Backend> backend = Backend::create(targets.back());
  auto context = std::make_unique<llvm::LLVMContext>();
  std::vector<Variant> variants;
  for (auto [number, target] : llvm::enumerate(targets)) {
    if (!variants.empty() && !variants.front().demands.needsDot &&
        isOnlyForIntegers(ArrayRef(targets).drop_front(number),
                          variants.back().demands))
      continue;
    OwningOpRef<ModuleOp> copy =
        target == targets.back() ? nullptr : program.clone();
    ModuleOp lowered = copy ? *copy : program;
    lowered->setAttr(rnnabi::kTarget, target);
    FailureOr<Variant> variant =
        generate(lowered, *backend, host, *context, options);
    if (failed(variant))
      return nullptr;
    variants.push_back(std::move(*variant));
  }
  std::unique_ptr<llvm::Module> model;
  if (failed(report(program, addRuntime(std::move(variants), *signature,
                                        *backend, host, targets.back(), options)
                                 .moveInto(model))))
    return nullptr;
  // The context owns the module from here on.
  return [host = std::move(host), context = std::move(context),
          model = model.release()] { return host.emitObject(*model); };
}

std::unique_ptr<llvm::MemoryBuffer>
compileToObject(ModuleOp program, const CompileOptions &options) {
  std::unique_ptr<llvm::MemoryBuffer> object;
  if (ObjectEmitter emit = prepareObject(program, options))
    std::ignore = report(program, emit().moveInto(object));
  return object;
}

} // namespace mlir::rnnexport
