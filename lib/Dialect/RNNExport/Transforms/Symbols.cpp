#include "Symbols.h"

#include "rnnexport/Dialect/RNNExport/IR/EntryAttributes.h"
#include "rnnexport/Dialect/RNNExport/IR/Utils.h"

using namespace mlir;
using namespace mlir::rnnexport;

FailureOr<SmallVector<func::FuncOp>> rnnexport::findEntries(ModuleOp module) {
  SmallVector<func::FuncOp> entries(llvm::make_filter_range(
      module.getOps<func::FuncOp>(),
      [](func::FuncOp function) { return function.isPublic(); }));
  if (entries.empty())
    return emitError(module.getLoc(), "a program must have a public function");
  DenseSet<StringRef> methods, symbols;
  for (func::FuncOp entry : entries) {
    if (!entry.getBody().hasOneBlock() ||
        !isa<func::ReturnOp>(entry.front().back()))
      return emitError(
          entry.getLoc(),
          "the entry function must be one block that ends in a return");
    if (!methods.insert(methodNameOf(entry)).second)
      return emitError(entry.getLoc())
             << "two entries have the name '" << methodNameOf(entry) << "'";
    symbols.insert(entry.getSymName());
  }
  // Lifting changes their types.
  WalkResult calls = module.walk([&](func::CallOp call) -> WalkResult {
    if (!symbols.contains(call.getCallee()))
      return success();
    return call.emitOpError("cannot call an entry, only a private function");
  });
  if (calls.wasInterrupted())
    return failure();
  return entries;
}

StringRef rnnexport::getRole(TensorSymbolOpInterface symbol) {
  if (auto buffer = dyn_cast<BufferOp>(*symbol))
    return buffer.getNonPersistent() ? role::kNonPersistentBuffer
                                     : role::kBuffer;
  return isa<ParamOp>(*symbol) ? role::kParameter : role::kConstant;
}

DenseElementsAttr rnnexport::elementsFromBytes(ShapedType type,
                                               ArrayRef<char> bytes) {
  Type element = type.getElementType();
  if (!element.isIntOrFloat())
    return nullptr;
  uint64_t size = llvm::divideCeil(element.getIntOrFloatBitWidth(), 8);
  for (int64_t extent : type.getShape())
    size = llvm::SaturatingMultiply<uint64_t>(size, extent);
  if (size != bytes.size())
    return nullptr;
  if (!element.isInteger(1))
    return DenseElementsAttr::getFromRawBuffer(type, bytes);
  SmallVector<bool> flags(bytes.begin(), bytes.end());
  return DenseElementsAttr::get(type, ArrayRef<bool>(flags));
}
