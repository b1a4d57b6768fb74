#include "Tensors.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "llvm/Support/Format.h"

#include <cmath>

namespace mlir::rnnexport {

/// In the order of `rnnexport_dtype`, which counts from 1.
static SmallVector<Type> elementTypes(MLIRContext *context) {
  Builder builder(context);
  SmallVector<Type> types = {builder.getI1Type()};
  for (auto sign : {IntegerType::Signless, IntegerType::Unsigned})
    for (unsigned bits : {8, 16, 32, 64})
      types.push_back(IntegerType::get(context, bits, sign));
  types.append({builder.getF16Type(), builder.getBF16Type(),
                builder.getF32Type(), builder.getF64Type()});
  return types;
}

static unsigned bytesOf(Type element) {
  return llvm::divideCeil(element.getIntOrFloatBitWidth(), 8);
}

llvm::Expected<rnnexport_tensor> toTensor(DenseElementsAttr elements,
                                          llvm::BumpPtrAllocator &memory) {
  ShapedType type = elements.getType();
  SmallVector<Type> types = elementTypes(elements.getContext());
  Type *found = llvm::find(types, type.getElementType());
  if (found == types.end() || type.getRank() > RNNEXPORT_MAX_RANK)
    return llvm::createStringError(
        "an input must have at most 8 axes, of booleans, integers or floats");
  unsigned bytes = bytesOf(*found);
  rnnexport_tensor tensor = {};
  tensor.capacity = bytes * elements.size();
  tensor.data = memory.Allocate(tensor.capacity, bytes);
  tensor.dtype = int32_t(found - types.begin() + 1);
  tensor.rank = int32_t(type.getRank());
  llvm::copy(type.getShape(), tensor.shape);
  auto *next = static_cast<uint8_t *>(tensor.data);
  for (Attribute element : elements.getValues<Attribute>()) {
    auto real = dyn_cast<FloatAttr>(element);
    llvm::StoreIntToMemory(real ? real.getValue().bitcastToAPInt()
                                : cast<IntegerAttr>(element).getValue(),
                           std::exchange(next, next + bytes), bytes);
  }
  return tensor;
}

/// Processors disagree on the sign of NaN, and of what rounds to zero.
static void printReal(double value, raw_ostream &out) {
  constexpr double kRoundsToZero = 0.0005;
  if (std::isnan(value))
    out << "nan";
  else
    out << llvm::format("%.3f", std::abs(value) < kRoundsToZero ? 0.0 : value);
}

llvm::Error printTensor(const rnnexport_tensor &tensor, MLIRContext *context,
                        raw_ostream &out) {
  if (tensor.dtype > RNNEXPORT_FLOAT64)
    return llvm::createStringError(
        "a complex output cannot be printed; return its parts");
  Type element = elementTypes(context)[tensor.dtype - 1];
  auto type =
      RankedTensorType::get(ArrayRef(tensor.shape, tensor.rank), element);
  unsigned bytes = bytesOf(element);
  out << type << ":";
  for (int64_t i = 0; i < type.getNumElements(); ++i) {
    APInt bits(8 * bytes, 0);
    llvm::LoadIntFromMemory(
        bits, static_cast<const uint8_t *>(tensor.data) + i * bytes, bytes);
    out << " ";
    if (auto real = dyn_cast<FloatType>(element))
      printReal(APFloat(real.getFloatSemantics(), bits).convertToDouble(), out);
    else
      bits.print(out, /*isSigned=*/!element.isUnsignedInteger());
  }
  out << "\n";
  return llvm::Error::success();
}

} // namespace mlir::rnnexport
