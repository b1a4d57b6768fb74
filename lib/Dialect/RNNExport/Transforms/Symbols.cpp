#include "Symbols.h"

#include "rnnexport/Dialect/RNNExport/IR/EntryAttributes.h"

using namespace mlir;
using namespace mlir::rnnexport;

func::FuncOp rnnexport::findEntry(ModuleOp module) {
  SmallVector<func::FuncOp> entries(llvm::make_filter_range(
      module.getOps<func::FuncOp>(),
      [](func::FuncOp function) { return function.isPublic(); }));
  if (entries.size() != 1) {
    emitError(module.getLoc())
        << "a program must have one public function, found " << entries.size();
    return nullptr;
  }
  if (!entries[0].getBody().hasOneBlock() ||
      !isa<func::ReturnOp>(entries[0].front().back())) {
    emitError(entries[0].getLoc(),
              "the entry function must be one block that ends in a return");
    return nullptr;
  }
  return entries[0];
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
