#include "Descriptor.h"

#include "Dialect/Abi/IR/EntryPoints.h"
#include "Support/Bytes.h"
#include "Target/Linkers/Linker.h"
#include "Target/Objects/ObjectLayout.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/GlobalVariable.h"
#include "llvm/IR/Module.h"

namespace mlir::rnnexport {

namespace {

class TableBuilder {
public:
  explicit TableBuilder(llvm::Module &module, int64_t alignment = 1)
      : module(module), context(module.getContext()), alignment(alignment) {}

  llvm::GlobalVariable *constant(llvm::Constant *value) {
    return new llvm::GlobalVariable(module, value->getType(),
                                    /*isConstant=*/true,
                                    llvm::GlobalValue::PrivateLinkage, value);
  }

  llvm::GlobalVariable *string(StringRef text) {
    return constant(llvm::ConstantDataArray::getString(context, text));
  }

  llvm::GlobalVariable *define(StringRef name, llvm::Constant *value) {
    llvm::GlobalVariable *global = constant(value);
    global->setName(name);
    global->setLinkage(llvm::GlobalValue::ExternalLinkage);
    return global;
  }

  llvm::Constant *null() {
    return llvm::ConstantPointerNull::get(llvm::PointerType::get(context, 0));
  }

  llvm::Constant *strings(ArrayRef<std::string> texts) {
    SmallVector<llvm::Constant *> pointers;
    for (const std::string &text : texts)
      pointers.push_back(string(text));
    return constant(llvm::ConstantStruct::getAnon(context, pointers));
  }

  llvm::Constant *record(ArrayRef<llvm::Constant *> pointers,
                         ArrayRef<int64_t> integers) {
    SmallVector<llvm::Constant *> fields(pointers);
    llvm::IntegerType *word = module.getDataLayout().getIntPtrType(context);
    for (int64_t integer : integers) {
      isExact &= llvm::isIntN(word->getBitWidth(), integer);
      fields.push_back(llvm::ConstantInt::getSigned(word, integer,
                                                    /*ImplicitTrunc=*/true));
    }
    return llvm::ConstantStruct::getAnon(fields);
  }

  llvm::Constant *table(ArrayRef<Demands> variants) {
    SmallVector<llvm::Constant *> rows;
    for (Demands demands : variants)
      rows.push_back(record({}, {demands.level, demands.needsDot}));
    return constant(llvm::ConstantStruct::getAnon(context, rows));
  }

  llvm::Constant *table(ArrayRef<Port> ports) {
    SmallVector<llvm::Constant *> rows;
    for (const Port &port : ports)
      rows.push_back(row(port));
    return constant(llvm::ConstantStruct::getAnon(context, rows));
  }

  llvm::Constant *table(ArrayRef<Method> methods) {
    SmallVector<llvm::Constant *> rows;
    for (auto [number, method] : llvm::enumerate(methods)) {
      Chunking chunks = method.chunks.value_or(Chunking());
      rows.push_back(record(
          {module.getFunction(
               rnnabi::entryPointName(rnnabi::kRunFunction, number)),
           module.getFunction(
               rnnabi::entryPointName(rnnabi::kShapesFunction, number))},
          {method.firstInput, method.inputEnd, method.firstUpdate,
           method.firstOutput, method.outputEnd, chunks.flush, chunks.oneFrame,
           chunks.position, chunks.frame, chunks.settled, method.fixedSteps}));
    }
    return constant(llvm::ConstantStruct::getAnon(context, rows));
  }

  /// Whether every integer so far has fitted a word.
  bool isExact = true;

private:
  llvm::Constant *row(const Port &port) {
    llvm::Constant *initial = null();
    ArrayRef<int64_t> initialShape;
    if (port.initial) {
      llvm::GlobalVariable *data = string(rawBytes(port.initial));
      data->setAlignment(llvm::Align(alignment));
      initial = data;
      initialShape =
          port.initial.getType().getShape().take_front(port.shape.size());
    }
    TimeInfo time = port.time.value_or(TimeInfo{abi::kNone});
    SmallVector<int64_t> integers = {
        port.dtype,       int64_t(port.shape.size()),
        port.partner,     port.method,
        port.bytes,       port.isPatched,
        port.currentRoom, port.pendingRoom,
        port.marksRoom,   time.axis,
        time.steps,       time.spare,
        port.isPosition};
    for (ArrayRef<int64_t> shape : {ArrayRef(port.shape), initialShape}) {
      llvm::append_range(integers, shape);
      integers.append(abi::kMaxRank - shape.size(), 0);
    }
    return record({string(port.name), initial}, integers);
  }

  llvm::Module &module;
  llvm::LLVMContext &context;
  /// That of a state's first value.
  int64_t alignment;
};

} // namespace

bool usesThreads(const llvm::Module &module) {
  const llvm::Function *parallel = module.getFunction("rnnexport_rt_parallel");
  return parallel && !parallel->use_empty();
}

llvm::Error addDescriptor(llvm::Module &module, const Signature &signature,
                          rnnabi::TargetAttr target, ArrayRef<Demands> variants,
                          int64_t threads) {
  TableBuilder builder(module, signature.alignment);
  builder
      .define("rnnexport_model_signature",
              llvm::ConstantDataArray::getString(
                  module.getContext(), signature.toJson(target.getName())))
      ->setSection(
          Linker::forFormat(target.getObjectFormat()).signatureSection());
  bool hasChunks = llvm::any_of(
      signature.methods, [](const Method &x) { return x.chunks.has_value(); });
  builder.define(
      "rnnexport_model_descriptor",
      builder.record(
          {builder.table(signature.arguments), builder.table(signature.results),
           builder.table(signature.methods), builder.table(variants)},
          {signature.stateCount, int64_t(signature.arguments.size()),
           int64_t(signature.results.size()), int64_t(variants.size()),
           signature.hasPatches(), hasChunks, usesThreads(module),
           std::min<int64_t>(threads, INT32_MAX), signature.arenaBytes,
           signature.threadBytes, signature.isBounded, signature.generator}));
  if (builder.isExact)
    return llvm::Error::success();
  return llvm::createStringError("the model's delays are too long for " +
                                 target.getName());
}

void addDeviceDescriptor(llvm::Module &module, const DeviceCode &code,
                         rnnabi::CudaAttr chip) {
  // PTX 7.0 came with CUDA 11.0, and the two have counted up together since.
  int64_t ptx = code.ptx.empty() ? 70 : chip.getPtx();
  int64_t oldestDriver = (ptx / 10 + 4) * 1000 + ptx % 10 * 10;
  TableBuilder builder(module);
  llvm::GlobalVariable *weights = module.getGlobalVariable(kWeightsSymbol);
  int64_t weightBytes = weights
                            ? int64_t(module.getDataLayout().getTypeAllocSize(
                                  weights->getValueType()))
                            : 0;
  builder.define(
      "rnnexport_model_device",
      builder.record(
          {builder.string(code.ptx), builder.strings(code.kernels),
           builder.strings(code.messages), weights ? weights : builder.null()},
          {int64_t(code.kernels.size()), int64_t(code.messages.size()),
           weightBytes, chip.getSm(), oldestDriver}));
}

} // namespace mlir::rnnexport
