#include "ConstantBytes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <cstring>
#include <vector>

using namespace mlir;
using namespace mlir::rnnx;

/// Bytes per element, with a whole byte for an i1.
static int64_t elementWidth(ShapedType type) {
  Type element = type.getElementType();
  if (auto complex = dyn_cast<ComplexType>(element))
    return 2 * elementWidth(type.clone(complex.getElementType()));
  unsigned bits = element.isIndex() ? IndexType::kInternalStorageBitWidth
                                    : element.getIntOrFloatBitWidth();
  return llvm::divideCeil(bits, 8);
}

/// One entry per element. Splats and bit-packed i1 are expanded in `storage`.
static ArrayRef<char> unpack(DenseElementsAttr source,
                             std::vector<char> &storage) {
  ArrayRef<char> raw = source.getRawData();
  if (source.getElementType().isInteger(1)) {
    llvm::append_range(storage, source.getValues<bool>());
    return storage;
  }
  if (!source.isSplat())
    return raw;
  for (int64_t left = source.getNumElements(); left > 0; --left)
    llvm::append_range(storage, raw);
  return storage;
}

static DenseElementsAttr pack(RankedTensorType type, ArrayRef<char> bytes) {
  if (type.getElementType().isInteger(1))
    return DenseElementsAttr::get(
        type, SmallVector<bool>(bytes.begin(), bytes.end()));
  return DenseElementsAttr::getFromRawBuffer(type, bytes);
}

/// Copies a view to `target`, and returns the end of what it wrote.
static char *copyAxes(const char *source, ArrayRef<int64_t> sizes,
                      ArrayRef<int64_t> strides, int64_t width, char *target) {
  if (sizes.empty())
    return std::copy_n(source, width, target);
  if (sizes.size() == 1 && strides.front() == 1)
    return std::copy_n(source, sizes.front() * width, target);
  int64_t step = strides.front() * width;
  // A width known to the compiler makes the transposing of f32 a plain loop.
  if (sizes.size() == 1 && width == sizeof(float)) {
    for (int64_t k = 0; k < sizes.front(); ++k, target += sizeof(float))
      std::memcpy(target, source + k * step, sizeof(float));
    return target;
  }
  for (int64_t k = 0; k < sizes.front(); ++k)
    target = copyAxes(source + k * step, sizes.drop_front(),
                      strides.drop_front(), width, target);
  return target;
}

StridedView StridedView::whole(ArrayRef<int64_t> shape) {
  return {llvm::to_vector(shape), computeSuffixProduct(shape)};
}

DenseElementsAttr rnnx::copyView(DenseIntOrFPElementsAttr source,
                                 const StridedView &view,
                                 RankedTensorType type) {
  if (type.getNumElements() == 0)
    return pack(type, {});
  if (source.isSplat())
    return source.resizeSplat(type);
  int64_t width = elementWidth(type);
  std::vector<char> storage;
  std::vector<char> result(type.getNumElements() * width);
  copyAxes(unpack(source, storage).data() + view.offset * width, view.sizes,
           view.strides, width, result.data());
  return pack(type, result);
}

DenseElementsAttr rnnx::concatenate(ArrayRef<DenseIntOrFPElementsAttr> pieces,
                                    int64_t axis, RankedTensorType type) {
  if (type.getNumElements() == 0)
    return pack(type, {});
  int64_t rows = computeProduct(type.getShape().take_front(axis));
  std::vector<char> result(type.getNumElements() * elementWidth(type));
  size_t rowBytes = result.size() / rows;
  char *column = result.data();
  for (DenseElementsAttr piece : pieces) {
    std::vector<char> storage;
    ArrayRef<char> bytes = unpack(piece, storage);
    size_t pieceBytes = bytes.size() / rows;
    for (int64_t row = 0; row < rows; ++row)
      llvm::copy(bytes.slice(row * pieceBytes, pieceBytes),
                 column + row * rowBytes);
    column += pieceBytes;
  }
  return pack(type, result);
}
