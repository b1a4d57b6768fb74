#include "Bytes.h"

using namespace mlir;
using namespace mlir::rnnexport;

int64_t rnnexport::elementBytes(Type element, int64_t indexBits) {
  return llvm::divideCeil(
      element.isIndex() ? indexBits : element.getIntOrFloatBitWidth(), 8);
}

std::string rnnexport::rawBytes(DenseElementsAttr elements) {
  std::string bytes;
  if (elements.getElementType().isInteger(1)) {
    llvm::append_range(bytes, elements.getValues<bool>());
    return bytes;
  }
  ArrayRef<char> raw = elements.getRawData();
  for (int64_t n = elements.isSplat() ? elements.size() : 1; n > 0; --n)
    bytes.append(raw.data(), raw.size());
  return bytes;
}
