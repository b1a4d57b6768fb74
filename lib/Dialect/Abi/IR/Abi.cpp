#include "Abi.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnnabi;

#include "Dialect/Abi/IR/AbiDialect.cpp.inc"
#include "Dialect/Abi/IR/AbiEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "Dialect/Abi/IR/AbiAttrs.cpp.inc"

#define GET_OP_CLASSES
#include "Dialect/Abi/IR/AbiOps.cpp.inc"

void AbiDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "Dialect/Abi/IR/AbiAttrs.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "Dialect/Abi/IR/AbiOps.cpp.inc"
      >();
}

LogicalResult
TargetAttr::verify(function_ref<InFlightDiagnostic()> emitError, StringRef name,
                   StringRef triple, StringRef objectFormat,
                   int64_t pointerBits, int64_t indexBits, StringRef cpu,
                   StringRef features, StringRef tuneCpu, int64_t level,
                   int64_t vectorBits, int64_t vectorRegisters,
                   int64_t widestVectorBits, bool lacksVectors, bool hasFma,
                   bool hasMaximum, bool widensFloat16, DotsAttr dots,
                   int64_t cacheBytes, Subnormals subnormals, bool scarceMemory,
                   bool hasThreads, CudaAttr device) {
  if (!llvm::is_contained({32, 64}, pointerBits) || indexBits != pointerBits)
    return emitError() << "expected pointers of 32 or 64 bits, and indices "
                          "as wide as those";
  if ((hasThreads || device) && indexBits != 64)
    return emitError() << "threads and devices need indices of 64 bits";
  auto isWidth = [](int64_t bits) {
    return llvm::is_contained({128, 256, 512}, bits);
  };
  if (!isWidth(vectorBits) || vectorRegisters < 8)
    return emitError() << "expected at least 8 vector registers, of 128, 256 "
                          "or 512 bits";
  if (widestVectorBits != 0 &&
      (!isWidth(widestVectorBits) || widestVectorBits < vectorBits))
    return emitError() << "expected the widest vectors to be 128, 256 or 512 "
                          "bits, and no narrower than its own";
  if (cacheBytes <= 0)
    return emitError() << "expected a cache of some size";
  return success();
}

TargetAttr rnnabi::targetOf(Operation *op) {
  for (; op; op = op->getParentOp())
    if (isa<ModuleOp>(op))
      return op->getAttrOfType<TargetAttr>(kTarget);
  return nullptr;
}

TargetAttr rnnabi::requireTarget(Operation *op) {
  TargetAttr target = targetOf(op);
  if (!target)
    emitError(op->getLoc(),
              "the module has no target; run rnnabi-set-target first");
  return target;
}

SmallVector<StringRef> rnnabi::usedFeatures(ModuleOp module) {
  auto features = module->getAttrOfType<ArrayAttr>(kFeatures);
  if (!features)
    return {};
  return llvm::to_vector(features.getAsValueRange<StringAttr>());
}

void rnnabi::useFeature(ModuleOp module, StringRef feature) {
  SmallVector<StringRef> features = usedFeatures(module);
  if (!llvm::is_contained(features, feature))
    features.push_back(feature);
  module->setAttr(kFeatures, Builder(module).getStrArrayAttr(features));
}

Value rnnabi::getEntryParameter(Operation *op, EntryParameter parameter) {
  return op->getParentOfType<FunctionOpInterface>().getArgument(parameter);
}
