#include "Arrays.h"

#include "Support/Bytes.h"
#include "Support/Halves.h"

#include "llvm/Support/MemAlloc.h"

#include <array>
#include <cstring>

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::constants;

bool constants::isNumberType(Type type) {
  if (type.isSignlessInteger())
    return llvm::is_contained({1U, 8U, 16U, 32U, 64U}, bitsOf(type));
  return isa<IndexType, Float16Type, BFloat16Type, Float32Type, Float64Type>(
      type);
}

unsigned constants::bitsOf(Type number) {
  return number.isIndex() ? 64 : number.getIntOrFloatBitWidth();
}

/// If it is inexact the result is odd, so that rounding it again to fewer bits
/// gives what rounding once would.
static float roundToOdd(double value) {
  auto rounded = static_cast<float>(value);
  if (rounded == value || !std::isfinite(rounded))
    return rounded;
  auto bits = llvm::bit_cast<uint32_t>(rounded);
  return llvm::bit_cast<float>(
      (bits - (std::abs(rounded) > std::abs(value) ? 1 : 0)) | 1);
}

namespace {
// How the numbers of a type lie in memory.
template <typename T>
struct PlainFloat {
  using Stored = T;
  static void read(T stored, Number &number) { number.real = stored; }
  static T write(Number number) { return static_cast<T>(number.real); }
};
template <float (*widen)(uint16_t), uint16_t (*narrow)(float)>
struct HalfFloat {
  using Stored = uint16_t;
  static void read(uint16_t bits, Number &number) { number.real = widen(bits); }
  static uint16_t write(Number number) {
    return narrow(roundToOdd(number.real));
  }
};
template <typename T>
struct PlainInteger {
  using Stored = T;
  static void read(T stored, Number &number) {
    number.integer = static_cast<int64_t>(stored);
  }
  static T write(Number number) { return static_cast<T>(number.integer); }
};
struct Boolean {
  using Stored = uint8_t;
  static void read(uint8_t bit, Number &number) { number.integer = -bit; }
  static uint8_t write(Number number) { return number.integer & 1; }
};
} // namespace

template <typename Visit>
static void withCodec(Type type, Visit visit) {
  if (isa<Float32Type>(type))
    return visit(PlainFloat<float>());
  if (isa<Float64Type>(type))
    return visit(PlainFloat<double>());
  if (isa<Float16Type>(type))
    return visit(HalfFloat<fromFloat16, toFloat16>());
  if (isa<BFloat16Type>(type))
    return visit(HalfFloat<fromBFloat16, toBFloat16>());
  switch (bitsOf(type)) {
  case 1:
    return visit(Boolean());
  case 8:
    return visit(PlainInteger<int8_t>());
  case 16:
    return visit(PlainInteger<int16_t>());
  case 32:
    return visit(PlainInteger<int32_t>());
  default:
    return visit(PlainInteger<int64_t>());
  }
}

void constants::fitToType(Type type, MutableArrayRef<Number> numbers) {
  withCodec(type, [numbers](auto codec) {
    for (Number &number : numbers)
      codec.read(codec.write(number), number);
  });
}

static Number numberOf(Attribute scalar) {
  Number number;
  if (auto real = dyn_cast<FloatAttr>(scalar))
    number.real = real.getValueAsDouble();
  else
    number.integer = cast<IntegerAttr>(scalar).getValue().getSExtValue();
  return number;
}

Array::Array(Type element, Number scalar) : element(element), uniform(scalar) {}

Array::Array(Type element, ArrayRef<int64_t> shape)
    : element(element), shape(shape) {}

Array::Array(TypedAttr constant) : element(constant.getType()) {
  auto dense = dyn_cast<DenseElementsAttr>(constant);
  if (!dense) {
    uniform = numberOf(constant);
    return;
  }
  element = dense.getElementType();
  llvm::append_range(shape, dense.getType().getShape());
  if (dense.empty())
    return;
  if (dense.isSplat()) {
    uniform = numberOf(dense.getSplatValue<Attribute>());
  } else if (element.isInteger(1)) {
    allocate();
    llvm::copy(dense.getValues<bool>(), owned.get());
  } else {
    borrowed = dense.getRawData().data();
  }
}

TypedAttr Array::toAttribute(Type type) const {
  auto shaped = dyn_cast<ShapedType>(type);
  if (shaped && size() == 0)
    return DenseElementsAttr::getFromRawBuffer(shaped, {});
  if (shaped && data() && element.isInteger(1))
    return DenseElementsAttr::get(shaped,
                                  SmallVector<bool>(data(), data() + size()));
  if (shaped && data())
    return DenseElementsAttr::getFromRawBuffer(
        shaped, ArrayRef(data(), size() * elementBytes(element)));
  TypedAttr scalar;
  if (isa<FloatType>(element))
    scalar = FloatAttr::get(element, at().real);
  else
    scalar = IntegerAttr::get(
        element, APInt(bitsOf(element), at().integer, /*isSigned=*/true));
  if (!shaped)
    return scalar;
  return DenseElementsAttr::get(shaped, ArrayRef<Attribute>(scalar));
}

const char *Array::data() const { return owned ? owned.get() : borrowed; }

void Array::allocate() {
  owned.reset(
      static_cast<char *>(llvm::safe_calloc(size(), elementBytes(element))),
      std::free);
  borrowed = nullptr;
}

Number Array::at(int64_t position) const {
  Number number;
  load(position, 0, number);
  return number;
}

void Array::load(int64_t first, int64_t stride,
                 MutableArrayRef<Number> into) const {
  if (!data())
    return llvm::fill(into, uniform);
  withCodec(element, [=, bytes = data()](auto codec) {
    typename decltype(codec)::Stored stored;
    int64_t position = first;
    for (Number &number : into) {
      std::memcpy(&stored, bytes + position * sizeof stored, sizeof stored);
      codec.read(stored, number);
      position += stride;
    }
  });
}

void Array::store(int64_t first, int64_t stride, ArrayRef<Number> numbers) {
  withCodec(element, [=, bytes = owned.get()](auto codec) {
    int64_t position = first;
    for (Number number : numbers) {
      auto stored = codec.write(number);
      std::memcpy(bytes + position * sizeof stored, &stored, sizeof stored);
      position += stride;
    }
  });
}

int64_t Array::unshare() {
  if (owned.use_count() == 1)
    return 0;
  *this = convertTo(element);
  return size();
}

Array Array::convertTo(Type otherFloat) const {
  Array result(otherFloat, shape);
  result.allocate();
  if (!data() && llvm::bit_cast<int64_t>(uniform) == 0)
    return result;
  std::array<Number, kStrip> numbers;
  for (int64_t first = 0, end = size(); first < end; first += kStrip) {
    MutableArrayRef<Number> strip(numbers.data(),
                                  std::min(kStrip, end - first));
    load(first, 1, strip);
    result.store(first, 1, strip);
  }
  return result;
}
