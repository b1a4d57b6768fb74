#include "rnnexport/Target/Compile.h"

#include "Descriptor.h"
#include "MachineCode.h"
#include "Sanitizers.h"
#include "Signature.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h"
#include "rnnexport/Pipelines/Pipelines.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace mlir::rnnexport {

void registerCompilerDialects(DialectRegistry &registry) {
  registerDialects(registry);
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
}

OwningOpRef<ModuleOp> parseProgram(std::unique_ptr<llvm::MemoryBuffer> source,
                                   MLIRContext &context) {
  if (StringRef text = source->getBuffer(); text.consume_front("\xef\xbb\xbf"))
    source = llvm::MemoryBuffer::getMemBufferCopy(
        text, source->getBufferIdentifier());
  auto sources = std::make_shared<llvm::SourceMgr>();
  sources->AddNewSourceBuffer(std::move(source), llvm::SMLoc());
  return parseSourceFile<ModuleOp>(sources, &context);
}

static LogicalResult runPasses(ModuleOp program, const CompileOptions &options,
                               function_ref<void(OpPassManager &)> build) {
  PassManager passes(program->getName());
  if (options.instrument)
    options.instrument(passes);
  build(passes);
  return passes.run(program);
}

/// Leaves the host's code in `program`. A CPU has no other.
static FailureOr<DeviceCode> lowerToLLVM(ModuleOp program, const Target &target,
                                         const CompileOptions &options) {
  if (failed(runPasses(program, options, [&](OpPassManager &passes) {
        if (!target.isCuda())
          return buildLinalgToLLVMPipeline(passes, options.target);
        buildLinalgToGPUPipeline(passes);
        buildGPUToLLVMPipeline(passes);
      })))
    return failure();
  if (!target.isCuda())
    return DeviceCode();
  FailureOr<DeviceCode> code = takeDeviceCode(program, target.sm);
  if (succeeded(code) && options.ptxDump)
    *options.ptxDump << code->ptx;
  return code;
}

static bool usesDotInstructions(ModuleOp program) {
  auto isDot = [](LLVM::CallIntrinsicOp call) {
    StringRef name = call.getIntrin();
    return name.contains(".vpdpbusd") || name.contains(".sdot")
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return program.walk(isDot).wasInterrupted();
}

/// Prints a copy, since generating code consumes a module. The copy has no
/// weights, which would drown the code.
static llvm::Error dump(const llvm::Module &model, const Backend &backend,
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
  auto assembly = backend.emit(*copy, llvm::CodeGenFileType::AssemblyFile);
  if (assembly)
    *options.assemblyDump << (*assembly)->getBuffer();
  return assembly.takeError();
}

static llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
generateObject(llvm::Module &model, const Backend &backend,
               const Signature &signature, const Target &target,
               const DeviceCode &deviceCode, const CompileOptions &options) {
  llvm::StripDebugInfo(model);
  if (llvm::Error error = backend.optimize(model))
    return error;
  if (options.llvmDump || options.assemblyDump)
    if (llvm::Error error = dump(model, backend, options))
      return error;
  addDescriptor(model, signature, target, options.threads);
  if (target.isCuda())
    addDeviceDescriptor(model, deviceCode, target.sm);
  // The runtime is already optimised, and none of it may inline generated code.
  if (llvm::Error error = backend.linkRuntime(model, target.isCuda()))
    return error;
  if (kSanitizeModels)
    if (llvm::Error error = sanitizeAddresses(model))
      return error;
  return backend.emit(model, llvm::CodeGenFileType::ObjectFile);
}

std::unique_ptr<llvm::MemoryBuffer>
compileToObject(ModuleOp program, const CompileOptions &options) {
  auto report = [&](llvm::Error error) {
    emitError(UnknownLoc::get(program.getContext()),
              llvm::toString(std::move(error)));
    return nullptr;
  };
  llvm::Expected<Target> target = Target::fromName(options.target);
  if (!target)
    return report(target.takeError());

  if (failed(runPasses(program, options, [&](OpPassManager &passes) {
        passes.addPass(createLoadWeights({options.weightsFolder}));
        passes.addPass(createHideFolders());
        buildLowerToLinalgPipeline(
            passes, target->isCuda() ? NextStage::Gpu : NextStage::Cpu,
            options.quantize);
      })))
    return nullptr;
  FailureOr<Signature> signature = Signature::read(program);
  if (failed(signature))
    return nullptr;
  FailureOr<DeviceCode> deviceCode = lowerToLLVM(program, *target, options);
  if (failed(deviceCode))
    return nullptr;

  // A model that has no use for them also runs where they are missing.
  if (!usesDotInstructions(program))
    target->host.dotFeature.clear();

  // Translation takes the alignment of loads and stores from the data layout.
  llvm::Expected<Backend> backend = Backend::create(target->host);
  if (!backend)
    return report(backend.takeError());
  program->setAttr(
      LLVM::LLVMDialect::getDataLayoutAttrName(),
      StringAttr::get(program.getContext(),
                      backend->dataLayout().getStringRepresentation()));
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> model =
      translateModuleToLLVMIR(program, context, "model");
  if (!model)
    return nullptr;
  auto object = generateObject(*model, *backend, *signature, *target,
                               *deviceCode, options);
  return object ? std::move(*object) : report(object.takeError());
}

} // namespace mlir::rnnexport
