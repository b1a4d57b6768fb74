#include "MachineCode.h"

#include "Codegen/CPU/Profile/Symbols.h"
#include "Descriptor.h"
#include "Dialect/Abi/IR/EntryPoints.h"
#include "Fences.h"
#include "HeliumComparisons.h"
#include "LLVMTools.h"
#include "Routines.h"
#include "Specialize.h"
#include "Target/Objects/ObjectLayout.h"
#include "Target/Objects/Sanitizers.h"
#include "rnnexport/Runtime/Embedded.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"

namespace mlir::rnnexport {

using llvm::createStringError;
using llvm::StringRef;

llvm::Expected<HostMachine> HostMachine::create(rnnabi::TargetAttr target) {
  llvm::TargetOptions options;
  options.FunctionSections = true;
  options.UseInitArray = true;
  if (target.getScarceMemory()) {
    // A firmware's linker then drops all that it does not use.
    options.DataSections = true;
    options.EmitStackSizeSection = true;
    // Every C library has `memcpy`, and not every one `__aeabi_memcpy`.
    options.EABIVersion = llvm::EABI::GNU;
  }
  HostMachine host;
  host.target = target;
  host.routines = embedded::runtime(target.getTriple(), "routines");
  // Under a system, the machine is the baseline one, so that the runtime can
  // check the processor. Generated functions ask for more.
  bool isBare = llvm::Triple(target.getTriple()).isOSUnknown();
  if (llvm::Error error =
          createMachine(target.getTriple(), isBare ? target.getCpu() : "",
                        target.getFeatures(), options,
                        isBare ? llvm::Reloc::Static : llvm::Reloc::PIC_,
                        llvm::CodeGenOptLevel::Default)
              .moveInto(host.machine))
    return error;
  return host;
}

static void makeInternal(llvm::GlobalObject &global) {
  global.setLinkage(llvm::GlobalValue::InternalLinkage);
  global.setComdat(nullptr);
}

llvm::Error HostMachine::optimize(llvm::Module &model,
                                  rnnabi::TargetAttr variant,
                                  ArrayRef<StringRef> features) const {
  model.setTargetTriple(machine->getTargetTriple());
  model.setDataLayout(dataLayout());
  std::string faults;
  llvm::raw_string_ostream faultStream(faults);
  if (llvm::verifyModule(model, &faultStream))
    return createStringError("the generated code is invalid: " + faults);

  // A user's symbol named `expf` must not capture the calls that LLVM adds.
  for (llvm::GlobalObject &global : model.global_objects()) {
    StringRef name = global.getName();
    if (global.isDeclaration() || rnnabi::isEntryPointName(name) ||
        name == kWeightsSymbol || name.starts_with(kProfileSymbol))
      continue;
    makeInternal(global);
    global.setName("model." + name.str());
  }
  bool hasHelium = model.getTargetTriple().isThumb() &&
                   machine->getMCSubtargetInfo()->checkFeatures("+mve.fp");
  std::string width = std::to_string(variant.getVectorBits());
  SmallVector<std::string> amendments;
  if (!variant.getFeatures().empty())
    amendments.push_back(variant.getFeatures().str());
  for (StringRef feature : features)
    amendments.push_back("+" + feature.str());
  for (llvm::Function &function : model) {
    if (function.isIntrinsic())
      continue;
    function.setDoesNotThrow();
    if (function.isDeclaration())
      continue;
    function.addFnAttr("target-cpu", variant.getCpu());
    if (!amendments.empty())
      function.addFnAttr("target-features", llvm::join(amendments, ","));
    function.addFnAttr("tune-cpu", variant.getTuneCpu());
    function.addFnAttr("min-legal-vector-width", width);
    function.addFnAttr("prefer-vector-width", width);
    // The `memcpy` of a firmware's C library often moves a byte at a time.
    if (variant.getScarceMemory())
      function.addFnAttr("no-builtin-memcpy");
    else
      function.setUWTableKind(llvm::UWTableKind::Async);
    // This stops LLVM's vectorizers, which `default<O2>` always runs. Their
    // code would flush subnormal numbers, and for bfloat16 it cannot be
    // selected.
    if (hasHelium)
      function.addFnAttr(llvm::Attribute::NoImplicitFloat);
  }

  if (llvm::Error error = runLLVMPasses(model, "default<O2>", machine.get()))
    return error;
  if (hasHelium) {
    fenceForHelium(model);
    guardHeliumComparisons(model);
  }
  if (model.getTargetTriple().isWasm())
    fenceForWasm(model);
  return llvm::Error::success();
}

/// Adds AddressSanitizer's checks. The program that loads the model must have
/// the sanitizers' library.
static llvm::Error sanitizeAddresses(llvm::Module &module) {
  for (llvm::Function &function : module)
    if (!function.isDeclaration())
      function.addFnAttr(llvm::Attribute::SanitizeAddress);
  return runLLVMPasses(module, "asan", /*machine=*/nullptr);
}

/// A module is a namespace already, so its exports need no prefix. Nothing
/// outside it could supply a stop check.
static void nameWasmExports(llvm::Module &model) {
  for (llvm::Function &function : model) {
    StringRef name = function.getName();
    if (!name.consume_front(kNamePlaceholder) || !name.consume_front("_"))
      continue;
    if (name == "set_stop_check")
      makeInternal(function);
    else
      function.addFnAttr("wasm-export-name", name);
  }
}

llvm::Error HostMachine::linkRuntime(llvm::Module &model,
                                     const Signature &signature) const {
  StringRef bitcode = embedded::runtime(target.getTriple(), target.getKind());
  if (bitcode.empty())
    return createStringError("there is no runtime for " + target.getName());
  auto runtime =
      llvm::parseBitcodeFile({bitcode, "runtime"}, model.getContext());
  if (!runtime)
    return runtime.takeError();
  adoptBitcode(**runtime, model);
  // All that a CPU's runtime does when it is unloaded is to stop its workers.
  if (auto *destructors = (*runtime)->getNamedGlobal("llvm.global_dtors");
      destructors && !target.getDevice() && !usesThreads(model))
    destructors->eraseFromParent();
  if (llvm::Linker::linkModules(model, std::move(*runtime)))
    return createStringError("cannot link the runtime");
  for (llvm::GlobalObject &global : model.global_objects())
    if (!global.isDeclaration() && !global.hasAppendingLinkage() &&
        !global.hasLocalLinkage() &&
        !global.getName().starts_with(kProfileSymbol) &&
        !global.getName().starts_with(kNamePlaceholder))
      makeInternal(global);
  if (llvm::Error error = specializeRuntime(model, *machine, signature))
    return error;
  const llvm::Triple &triple = model.getTargetTriple();
  if (triple.isWasm())
    nameWasmExports(model);
  // No float crosses the interface, so either way of passing them will do.
  if (triple.isThumb())
    model.appendModuleInlineAsm(".eabi_attribute Tag_ABI_VFP_args, 3");
  if (kSanitizeModels && triple.isOSLinux() && !triple.isAndroid())
    return sanitizeAddresses(model);
  return llvm::Error::success();
}

llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
HostMachine::emitObject(llvm::Module &model) const {
  return emitWithRoutines(model, routines, [&](llvm::Module &module) {
    return emit(module, llvm::CodeGenFileType::ObjectFile);
  });
}

llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
HostMachine::emit(llvm::Module &module, llvm::CodeGenFileType type) const {
  llvm::SmallVector<char, 0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  llvm::legacy::PassManager passes;
  if (machine->addPassesToEmitFile(passes, stream, nullptr, type))
    return createStringError("cannot generate code for " +
                             machine->getTargetTriple().str());
  passes.run(module);
  return std::make_unique<llvm::SmallVectorMemoryBuffer>(
      std::move(bytes), /*RequiresNullTerminator=*/false);
}

} // namespace mlir::rnnexport
