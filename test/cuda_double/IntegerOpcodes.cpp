// Integer arithmetic, logic and bit fields.

#include "Decoder.h"
#include "Lanes.h"

#include <algorithm>

namespace cuda_double {

template <typename T>
constexpr uint32_t kBitsOf = 8 * sizeof(T);

static Type takeInteger(Decoder &decoder, int leastBits = 16) {
  Type type = decoder.takeType();
  decoder.require(type.isInteger() && type.bits >= leastBits);
  return type;
}

static Type takeBits(Decoder &decoder, int leastBits) {
  Type type = decoder.takeType();
  decoder.require(type.kind == Kind::Bits && type.bits >= leastBits);
  return type;
}

template <typename T, bool Subtracts>
static void runWithCarry(Warp &warp, const Instruction &instruction,
                         Mask lanes) {
  Source<T> a(warp, instruction, 1), b(warp, instruction, 2);
  bool reads = instruction.modifiers.variant & 1;
  bool writes = instruction.modifiers.variant & 2;
  forEachLane(lanes, [&](int lane) {
    __uint128_t term = __uint128_t(b[lane]) + (reads && warp.carry >> lane & 1);
    __uint128_t sum = Subtracts ? a[lane] - term : a[lane] + term;
    warp.at<T>(instruction.operands[0])[lane] = T(sum);
    if (writes)
      warp.carry = (warp.carry & ~(1u << lane)) | Mask(sum != T(sum)) << lane;
  });
}

template <bool Subtracts, bool ReadsCarry>
static void decodeSum(Decoder &decoder) {
  int carries = ReadsCarry + 2 * decoder.take("cc");
  decoder.next.modifiers.variant = uint8_t(carries);
  Type type = takeInteger(decoder, carries ? 32 : 16);
  Handler handler = byWidth(type, [&]<typename T>() {
    return carries
               ? runWithCarry<T, Subtracts>
               : lanewise<+[](T a, T b) { return Subtracts ? a - b : a + b; }>;
  });
  decoder.emit(handler, {type, type, type});
}

template <typename T>
static std::make_unsigned_t<T> highHalf(T a, T b) {
  using Wide = std::conditional_t<std::is_signed_v<T>, __int128_t, __uint128_t>;
  return std::make_unsigned_t<T>(Wide(a) * b >> kBitsOf<T>);
}

/// `mul` is `mad` with a zero to add.
template <bool Adds>
static void decodeProduct(Decoder &decoder) {
  enum { Low, High, Wide };
  int part = decoder.takeRequired({"lo", "hi", "wide"});
  Type type = takeInteger(decoder), result = type;
  decoder.require(part != Wide || type.bits < 64);
  result.bits *= part == Wide ? 2 : 1;

  const std::vector<Operand> &operands = decoder.operands(3 + Adds);
  decoder.addResult(operands[0], result);
  decoder.addSource(operands[1], type);
  decoder.addSource(operands[2], type);
  if (Adds)
    decoder.addSource(operands[3], result);
  else
    decoder.addConstant(0, result);

  if (part == Low)
    return decoder.emit(byWidth(type, []<typename T>() {
      return lanewise<+[](T a, T b, T c) { return a * b + c; }>;
    }));
  decoder.emit(byInteger(type, [&]<typename T>() {
    using U = std::make_unsigned_t<T>;
    using W = std::conditional_t<sizeof(T) == 2, uint32_t, uint64_t>;
    if (part == High)
      return laneByLane<+[](T a, T b, U c) { return U(highHalf(a, b) + c); }>;
    return lanewise<+[](T a, T b, W c) { return W(a) * W(b) + c; }>;
  }));
}

/// The result for a divisor of zero is the machine's choice.
template <typename T, bool GivesRemainder>
static T divide(T a, T b) {
  if (b == 0)
    return T(-1);
  if (std::is_signed_v<T> && b == T(-1))
    return GivesRemainder ? 0 : T(-uint64_t(a));
  return T(GivesRemainder ? a % b : a / b);
}

template <bool GivesRemainder>
static void decodeDivision(Decoder &decoder) {
  Type type = takeInteger(decoder);
  Handler handler = byInteger(
      type, []<typename T>() { return laneByLane<divide<T, GivesRemainder>>; });
  decoder.emit(handler, {type, type, type});
}

template <bool IsMaximum>
static void decodeIntegerExtreme(Decoder &decoder) {
  Type type = takeInteger(decoder);
  Handler handler = byInteger(type, []<typename T>() {
    return lanewise<+[](T a, T b) { return (a < b) == IsMaximum ? b : a; }>;
  });
  decoder.emit(handler, {type, type, type});
}

template <bool IsAbsolute>
static void decodeIntegerSign(Decoder &decoder) {
  Type type = takeInteger(decoder);
  decoder.require(type.isSigned());
  Handler handler = byInteger(type, []<typename T>() {
    return lanewise<+[](T a) {
      return IsAbsolute && a > 0 ? a : T(-std::make_unsigned_t<T>(a));
    }>;
  });
  decoder.emit(handler, {type, type});
}

template <typename Operation>
static void decodeLogic(Decoder &decoder) {
  if (decoder.take("pred"))
    return decoder.emit(
        onMasks<+[](Mask a, Mask b) { return Operation()(a, b); }>,
        {kPredicate, kPredicate, kPredicate});
  Type type = takeBits(decoder, 16);
  Handler handler = byWidth(type, []<typename T>() {
    return lanewise<+[](T a, T b) { return Operation()(a, b); }>;
  });
  decoder.emit(handler, {type, type, type});
}

static void decodeNot(Decoder &decoder) {
  if (decoder.take("pred"))
    return decoder.emit(onMasks<+[](Mask a) { return ~a; }>,
                        {kPredicate, kPredicate});
  Type type = takeBits(decoder, 16);
  Handler handler = byWidth(
      type, []<typename T>() { return lanewise<+[](T a) { return ~a; }>; });
  decoder.emit(handler, {type, type});
}

template <typename T>
static T shiftLeft(T a, uint32_t count) {
  return count < kBitsOf<T> ? a << count : 0;
}

template <typename T>
static T shiftRight(T a, uint32_t count) {
  if (std::is_unsigned_v<T> && count >= kBitsOf<T>)
    return 0;
  return T(a >> std::min(count, kBitsOf<T> - 1));
}

static void decodeShiftLeft(Decoder &decoder) {
  Type type = takeBits(decoder, 16);
  decoder.emit(
      byWidth(type, []<typename T>() { return lanewise<shiftLeft<T>>; }),
      {type, type, kB32});
}

static void decodeShiftRight(Decoder &decoder) {
  Type type = decoder.takeType();
  decoder.require(!type.isFloat() && type.bits >= 16);
  decoder.emit(
      byInteger(type, []<typename T>() { return lanewise<shiftRight<T>>; }),
      {type, type, kB32});
}

static uint32_t funnelShift(uint32_t low, uint32_t high, uint32_t count,
                            const Modifiers &modifiers) {
  count = modifiers.variant & 2 ? std::min(count, 32u) : count % 32;
  uint64_t both = uint64_t(high) << 32 | low;
  return uint32_t(modifiers.variant & 1 ? both >> count : both << count >> 32);
}

static void decodeFunnelShift(Decoder &decoder) {
  int isRight = decoder.takeRequired({"l", "r"});
  int clamps = decoder.takeRequired({"wrap", "clamp"});
  decoder.next.modifiers.variant = uint8_t(isRight + 2 * clamps);
  decoder.require(decoder.take("b32"));
  decoder.emit(laneByLane<funnelShift>, {kB32, kB32, kB32, kB32});
}

template <typename T>
static T lowBits(uint32_t count) {
  return ~shiftLeft(~T(0), count);
}

template <typename T>
static T extractField(T a, uint32_t start, uint32_t length,
                      const Modifiers &modifiers) {
  start %= 256;
  length %= 256;
  T inside = lowBits<T>(length) & shiftRight(~T(0), start);
  bool isNegative = modifiers.type.isSigned() && length &&
                    a >> std::min(start + length - 1, kBitsOf<T> - 1) & 1;
  return (shiftRight(a, start) & inside) | (isNegative ? ~inside : 0);
}

static void decodeExtractField(Decoder &decoder) {
  Type type = decoder.next.modifiers.type = takeInteger(decoder, 32);
  decoder.emit(
      byWidth(type, []<typename T>() { return laneByLane<extractField<T>>; }),
      {type, type, kB32, kB32});
}

template <typename T>
static T insertField(T field, T base, uint32_t start, uint32_t length) {
  T inside = shiftLeft(lowBits<T>(length % 256), start % 256);
  return (base & ~inside) | (shiftLeft(field, start % 256) & inside);
}

static void decodeInsertField(Decoder &decoder) {
  Type type = takeBits(decoder, 32);
  decoder.emit(
      byWidth(type, []<typename T>() { return laneByLane<insertField<T>>; }),
      {type, type, type, kB32, kB32});
}

static uint32_t extendLowBits(uint32_t a, uint32_t count,
                              const Modifiers &modifiers) {
  count = modifiers.variant ? std::min(count, 32u) : count % 32;
  return extractField(a, 0, count, modifiers);
}

static void decodeExtension(Decoder &decoder) {
  Modifiers &modifiers = decoder.next.modifiers;
  modifiers.variant = uint8_t(decoder.takeRequired({"wrap", "clamp"}));
  modifiers.type = takeInteger(decoder, 32);
  decoder.require(modifiers.type.bits == 32);
  decoder.emit(laneByLane<extendLowBits>, {kB32, kB32, kB32});
}

static uint32_t permuteBytes(uint32_t low, uint32_t high, uint32_t selectors) {
  uint64_t both = uint64_t(high) << 32 | low;
  uint32_t result = 0;
  for (int i = 0; i < 4; ++i, selectors >>= 4) {
    auto byte = int8_t(both >> 8 * (selectors & 7));
    result |= uint32_t(uint8_t(selectors & 8 ? byte >> 7 : byte)) << 8 * i;
  }
  return result;
}

static void decodePermutation(Decoder &decoder) {
  decoder.require(decoder.take("b32"));
  decoder.emit(lanewise<permuteBytes>, {kB32, kB32, kB32, kB32});
}

static uint32_t lookUpBits(uint32_t a, uint32_t b, uint32_t c, uint32_t table) {
  uint32_t result = 0;
  for (int row = 0; row < 8; ++row)
    if (table >> row & 1)
      result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  return result;
}

static void decodeLookUp(Decoder &decoder) {
  decoder.require(decoder.take("b32"));
  decoder.emit(laneByLane<lookUpBits>, {kB32, kB32, kB32, kB32, kB32});
}

template <typename A, typename B>
static uint32_t dotOfBytes(uint32_t a, uint32_t b, uint32_t sum) {
  for (int shift = 0; shift < 32; shift += 8)
    sum += A(a >> shift) * B(b >> shift);
  return sum;
}

static void decodeDot(Decoder &decoder) {
  static constexpr Handler kBySigns[2][2] = {
      {lanewise<dotOfBytes<uint8_t, uint8_t>>,
       lanewise<dotOfBytes<uint8_t, int8_t>>},
      {lanewise<dotOfBytes<int8_t, uint8_t>>,
       lanewise<dotOfBytes<int8_t, int8_t>>}};
  Type a = takeInteger(decoder), b = takeInteger(decoder);
  decoder.require(a.bits == 32 && b.bits == 32);
  decoder.emit(kBySigns[a.isSigned()][b.isSigned()], {kB32, kB32, kB32, kB32});
}

template <bool CountsOnes>
static void decodeCount(Decoder &decoder) {
  Type type = takeBits(decoder, 32);
  Handler handler = byWidth(type, []<typename T>() {
    return laneByLane<+[](T a) {
      return CountsOnes ? std::popcount(a) : std::countl_zero(a);
    }>;
  });
  decoder.emit(handler, {kB32, type});
}

static void decodeReversal(Decoder &decoder) {
  Type type = takeBits(decoder, 32);
  Handler handler = byWidth(type, []<typename T>() {
    return laneByLane<+[](T a) {
      return T(__builtin_bitreverse64(a) >> (64 - kBitsOf<T>));
    }>;
  });
  decoder.emit(handler, {type, type});
}

void addIntegerOpcodes(OpcodeTable &table) {
  table.insert({{"add", decodeSum<false, false>},
                {"addc", decodeSum<false, true>},
                {"sub", decodeSum<true, false>},
                {"subc", decodeSum<true, true>},
                {"mul", decodeProduct<false>},
                {"mad", decodeProduct<true>},
                {"div", decodeDivision<false>},
                {"rem", decodeDivision<true>},
                {"min", decodeIntegerExtreme<false>},
                {"max", decodeIntegerExtreme<true>},
                {"neg", decodeIntegerSign<false>},
                {"abs", decodeIntegerSign<true>},
                {"and", decodeLogic<std::bit_and<>>},
                {"or", decodeLogic<std::bit_or<>>},
                {"xor", decodeLogic<std::bit_xor<>>},
                {"not", decodeNot},
                {"shl", decodeShiftLeft},
                {"shr", decodeShiftRight},
                {"shf", decodeFunnelShift},
                {"bfe", decodeExtractField},
                {"bfi", decodeInsertField},
                {"szext", decodeExtension},
                {"prmt", decodePermutation},
                {"lop3", decodeLookUp},
                {"dp4a", decodeDot},
                {"clz", decodeCount<false>},
                {"popc", decodeCount<true>},
                {"brev", decodeReversal}});
}

} // namespace cuda_double
