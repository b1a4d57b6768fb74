// Moves, selections, comparisons and conversions.

#include "Decoder.h"
#include "Lanes.h"

#include <algorithm>
#include <cmath>

namespace cuda_double {

template <typename Whole, int Count>
static void runPack(Warp &warp, const Instruction &instruction, Mask lanes) {
  constexpr int kBits = 8 * sizeof(Whole) / Count;
  Whole values[kLanes] = {};
  for (int i = 0; i < Count; ++i) {
    Source<uint32_t> part(warp, instruction, i + 1);
    for (int lane = 0; lane < kLanes; ++lane)
      values[lane] |= Whole(part[lane] % (1ull << kBits)) << i * kBits;
  }
  setLanes(warp.at<Whole>(instruction.operands[0]), values, lanes);
}

template <typename Whole, int Count>
static void runUnpack(Warp &warp, const Instruction &instruction, Mask lanes) {
  Source<Whole> whole(warp, instruction, Count);
  for (int i = 0; i < Count; ++i) {
    uint32_t values[kLanes];
    for (int lane = 0; lane < kLanes; ++lane)
      values[lane] = uint32_t(whole[lane] >> i * 8 * sizeof(Whole) / Count);
    setLanes(warp.at<uint32_t>(instruction.operands[i]), values, lanes);
  }
}

static void decodePackedMove(Decoder &decoder, Type type, bool packs) {
  const std::vector<Operand> &operands = decoder.operands();
  const std::vector<Operand> &parts = operands[packs].parts;
  decoder.require(type.kind == Kind::Bits &&
                  (parts.size() == 2 || parts.size() == 4) &&
                  type.bits / parts.size() >= 16);
  Type part{Kind::Bits, uint8_t(type.bits / parts.size())};
  if (packs)
    decoder.addResult(operands[0], type);
  for (const Operand &operand : parts)
    packs ? decoder.addSource(operand, part) : decoder.addResult(operand, part);
  if (!packs)
    decoder.addSource(operands[1], type);
  if (parts.size() == 4)
    return decoder.emit(packs ? runPack<uint64_t, 4> : runUnpack<uint64_t, 4>);
  decoder.emit(byWidth(type, [&]<typename T>() {
    return packs ? runPack<T, 2> : runUnpack<T, 2>;
  }));
}

static void decodeMove(Decoder &decoder) {
  Type type = decoder.takeType();
  if (type == kPredicate)
    return decoder.emit(onMasks<+[](Mask a) { return a; }>, {type, type});
  for (bool packs : {false, true})
    if (decoder.operands(2)[packs].form == Operand::Vector)
      return decodePackedMove(decoder, type, packs);
  decoder.require(type.bits >= (type.isFloat() ? 32 : 16));
  Handler handler = byWidth(
      type, []<typename T>() { return lanewise<+[](T a) { return a; }>; });
  decoder.emit(handler, {type, type});
}

static void decodeSelection(Decoder &decoder) {
  Type type = decoder.takeType();
  decoder.require(type.bits >= (type.isFloat() ? 32 : 16));
  Handler handler = byWidth(type, []<typename T>() {
    return lanewise<+[](T a, T b, bool first) { return first ? a : b; }>;
  });
  decoder.emit(handler, {type, type, type, kPredicate});
}

// A comparison's variant is the outcomes that make it true, plus how it is
// combined with its last operand.
enum : uint8_t { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };
enum : uint8_t { kAnd = 0, kOr = 16, kXor = 32 };

template <typename Values>
static Mask compareLanes(const Values &a, const Values &b, int outcomes) {
  Mask ifLess = outcomes & kLess ? kAllLanes : 0;
  Mask ifEqual = outcomes & kEqual ? kAllLanes : 0;
  Mask ifGreater = outcomes & kGreater ? kAllLanes : 0;
  Mask ifUnordered = outcomes & kUnordered ? kAllLanes : 0;
  Mask result = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    auto x = a[lane], y = b[lane];
    Mask answer = x < y    ? ifLess
                  : x == y ? ifEqual
                  : x > y  ? ifGreater
                           : ifUnordered;
    result |= answer & Mask(1) << lane;
  }
  return result;
}

static void setPredicates(Warp &warp, const Instruction &instruction,
                          Mask lanes, Mask first, Mask second) {
  int variant = instruction.modifiers.variant;
  Mask other =
      *warp.at<Mask>(instruction.operands[instruction.resultCount + 2]);
  for (int i = 0; i < instruction.resultCount; ++i) {
    Mask value = i ? second : first;
    value = variant & kOr    ? value | other
            : variant & kXor ? value ^ other
                             : value & other;
    warp.setPredicate(instruction.operands[i], value, lanes);
  }
}

template <typename T>
static void runComparison(Warp &warp, const Instruction &instruction,
                          Mask lanes) {
  Source<T> a(warp, instruction, instruction.resultCount);
  Source<T> b(warp, instruction, instruction.resultCount + 1);
  Mask result = compareLanes(a, b, instruction.modifiers.variant);
  setPredicates(warp, instruction, lanes, result, ~result);
}

/// For halves, and for `.ftz`.
static void runDecodedComparison(Warp &warp, const Instruction &instruction,
                                 Mask lanes) {
  const Modifiers &modifiers = instruction.modifiers;
  auto compareFrom = [&](int shift) {
    float values[2][kLanes];
    for (int i = 0; i < 2; ++i) {
      Source<uint32_t> source(warp, instruction, instruction.resultCount + i);
      for (int lane = 0; lane < kLanes; ++lane) {
        uint64_t bits = source[lane] >> shift;
        if (modifiers.flushes)
          bits = flushSubnormal(bits, modifiers.type);
        values[i][lane] = float(decodeFloat(bits, modifiers.type));
      }
    }
    return compareLanes(values[0], values[1], modifiers.variant);
  };
  Mask result = compareFrom(0);
  setPredicates(warp, instruction, lanes, result,
                modifiers.type.count == 2 ? compareFrom(16) : ~result);
}

static int takeOutcomes(Decoder &decoder, Type type) {
  int outcomes = 1 + decoder.takeOneOf({"lt", "eq", "le", "gt", "ne", "ge"});
  if (!outcomes && type.isFloat())
    return 7 + decoder.takeRequired(
                   {"num", "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"});
  if (!outcomes && type.kind == Kind::Unsigned) {
    constexpr int kOutcomes[] = {kLess, kLess | kEqual, kGreater,
                                 kGreater | kEqual};
    return kOutcomes[decoder.takeRequired({"lo", "ls", "hi", "hs"})];
  }
  bool isEquality = outcomes == kEqual || outcomes == (kLess | kGreater);
  decoder.require(outcomes && (isEquality || type.kind != Kind::Bits));
  return outcomes;
}

static void decodeComparison(Decoder &decoder) {
  Modifiers &modifiers = decoder.next.modifiers;
  Type type = modifiers.type = decoder.takeType();
  decoder.require(type.bits >= 16);
  if (type.kind == Kind::BFloat)
    decoder.requireTarget(90);
  modifiers.flushes =
      type.kind == Kind::Float && type != kF64 && decoder.take("ftz");
  int combination = decoder.takeOneOf({"and", "or", "xor"});
  modifiers.variant =
      uint8_t(takeOutcomes(decoder, type) + kOr * std::max(combination, 0));

  const std::vector<Operand> &operands =
      decoder.operands(combination < 0 ? 3 : 4);
  if (operands[0].form == Operand::Pair)
    for (const Operand &result : operands[0].parts)
      decoder.addResult(result, kPredicate);
  else
    decoder.addResult(operands[0], kPredicate);
  decoder.addSource(operands[1], type);
  decoder.addSource(operands[2], type);
  if (combination < 0)
    decoder.addConstant(1, kPredicate);
  else
    decoder.addSource(operands[3], kPredicate);

  auto pick = []<typename T>() { return runComparison<T>; };
  if (!type.isFloat())
    return decoder.emit(byInteger(type, pick));
  bool isPlain = type.bits >= 32 && !modifiers.flushes;
  decoder.emit(isPlain ? byPrecision(type, pick) : runDecodedComparison);
}

/// Keeps the type's bits, and extends them by its sign.
static uint64_t extend(uint64_t bits, Type type) {
  uint64_t sign = type.isSigned() ? 1ull << (type.bits - 1) : 0;
  return ((bits & ~0ull >> (64 - type.bits)) ^ sign) - sign;
}

static __int128_t integerOf(uint64_t bits, Type type) {
  bits = extend(bits, type);
  return type.isSigned() ? __int128_t(int64_t(bits)) : bits;
}

static uint64_t saturate(__int128_t value, Type type) {
  __int128_t limit = __int128_t(1) << (type.bits - type.isSigned());
  return uint64_t(std::clamp(value, type.isSigned() ? -limit : 0, limit - 1));
}

static uint64_t convertInteger(uint64_t bits, const Modifiers &modifiers) {
  __int128_t value = integerOf(bits, modifiers.sourceType);
  if (!modifiers.type.isFloat())
    return saturate(value, modifiers.type);
  if (modifiers.saturates)
    value = value > 0;
  return encodeFloat(value < 0, uint64_t(value < 0 ? -value : value), 0,
                     modifiers.type, modifiers.rounding);
}

/// The variant says whether to round to an integer.
static uint64_t convertFloat(uint64_t bits, Modifiers modifiers) {
  Type from = modifiers.sourceType, to = modifiers.type;
  // `.ftz` applies only to the side that is f32.
  if (modifiers.flushes && from == kF32)
    bits = flushSubnormal(bits, from);
  modifiers.flushes &= to == kF32;
  double value = decodeFloat(bits, from);
  if (modifiers.variant)
    value = roundToInteger(value, modifiers.rounding);
  if (to.isFloat())
    return finishFloat(value, modifiers);
  if (std::isnan(value))
    return from == kF64 || to.bits == 64 ? extend(1ull << (to.bits - 1), to)
                                         : 0;
  value = std::clamp(value, -0x1p64, 0x1p64);
  return saturate(std::abs(value) < 0x1p63 ? int64_t(value) : __int128_t(value),
                  to);
}

static uint32_t convertPair(uint32_t high, uint32_t low,
                            const Modifiers &modifiers) {
  return uint32_t(convertFloat(high, modifiers) << 16 |
                  convertFloat(low, modifiers));
}

template <typename To, typename From>
static Handler conversionHandler(const Modifiers &modifiers) {
  if (modifiers.sourceType.isFloat())
    return laneByLane<+[](From a, const Modifiers &all) {
      return To(convertFloat(a, all));
    }>;
  if (modifiers.type.isFloat() || modifiers.saturates)
    return laneByLane<+[](From a, const Modifiers &all) {
      return To(convertInteger(a, all));
    }>;
  return lanewise<+[](From a, const Modifiers &all) {
    return To(extend(extend(a, all.sourceType), all.type));
  }>;
}

/// A vectorized handler, if the conversion is a frequent one.
static Handler findFastConversion(const Modifiers &modifiers) {
  constexpr Type kS32{Kind::Signed, 32};
  Type from = modifiers.sourceType, to = modifiers.type;
  if (modifiers.saturates || modifiers.flushes || modifiers.rectifies ||
      modifiers.rounding != Rounding::Nearest)
    return nullptr;
  if (to == kF32 && from == kS32)
    return lanewise<+[](int32_t a) { return float(a); }>;
  if (to == kF32 && from == kF32 && modifiers.variant)
    return lanewise<+[](float a) { return canonical(std::nearbyint(a)); }>;
  if (to == kF32 && from == kF16)
    return lanewise<+[](uint16_t a) {
      return canonical(float(std::bit_cast<_Float16>(a)));
    }>;
  return nullptr;
}

static void takeConversionRounding(Decoder &decoder) {
  Modifiers &modifiers = decoder.next.modifiers;
  Type from = modifiers.sourceType, to = modifiers.type;
  if (from.isFloat() && (from == to || to.isInteger())) {
    int mode = decoder.takeOneOf({"rni", "rzi", "rmi", "rpi"});
    decoder.require(mode >= 0 || from == to);
    modifiers.variant = mode >= 0;
    modifiers.rounding = Rounding(std::max(mode, 0));
  } else if (to.isFloat() && (from.isInteger() || to.bits <= from.bits)) {
    decoder.require(decoder.takeRounding() || to.bits == from.bits);
  }
}

static void decodeConversion(Decoder &decoder) {
  Modifiers &modifiers = decoder.next.modifiers;
  Type to = modifiers.type = decoder.takeType();
  Type from = modifiers.sourceType = decoder.takeType();
  decoder.require((to.isFloat() || to.isInteger()) &&
                  (from.isFloat() || from.isInteger()) && from.count == 1);
  if ((to == kBF16 || from == kBF16) && to != kF32 && from != kF32)
    decoder.requireTarget(90);
  takeConversionRounding(decoder);
  modifiers.saturates = decoder.take("sat");
  modifiers.flushes = (from == kF32 || to == kF32) && decoder.take("ftz");
  modifiers.rectifies =
      from == kF32 && to.isFloat() && to.bits == 16 && decoder.take("relu");
  if (to.count == 2) {
    decoder.require(from == kF32);
    return decoder.emit(laneByLane<convertPair>, {to, from, from});
  }

  decoder.addResult(decoder.operands(2)[0], to, true);
  decoder.addSource(decoder.operands(2)[1], from, true);
  if (Handler fast = findFastConversion(modifiers))
    return decoder.emit(fast);
  decoder.emit(byWidth(to, [&]<typename To>() {
    return byWidth(from, [&]<typename From>() {
      return conversionHandler<To, From>(modifiers);
    });
  }));
}

void addMoveOpcodes(OpcodeTable &table) {
  table.insert({{"mov", decodeMove},
                {"selp", decodeSelection},
                {"setp", decodeComparison},
                {"cvt", decodeConversion}});
}

} // namespace cuda_double
