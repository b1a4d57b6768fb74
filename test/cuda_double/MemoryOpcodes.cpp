// Loads, stores, atomics and fences.

#include "Access.h"
#include "Decoder.h"
#include "Lanes.h"

#include <algorithm>

namespace cuda_double {

static ThreadClocks &clocksOf(Warp &warp, int lane) {
  return warp.block->threadClocks[threadOf(warp.stamp) + lane];
}

/// Notes all that the thread knows, for its later atomics to pass on.
static void release(Warp &warp, int lane) {
  warp.stamp = nextTime() + actorOf(warp.stamp);
  ThreadClocks &clocks = clocksOf(warp, lane);
  clocks.released = warp.block->known;
  clocks.released.add(clocks.known);
  clocks.released.addBlock(warp.block->stamp);
  clocks.released.addThread(warp.stamp + lane);
}

static void observe(Warp &warp, const Instruction &instruction, int lane,
                    const uint8_t *location) {
  auto found = warp.grid->published.find(location);
  if (found == warp.grid->published.end())
    return;
  ThreadClocks &clocks = clocksOf(warp, lane);
  (instruction.modifiers.acquires ? clocks.known : clocks.observed)
      .add(found->second);
}

static void publish(Warp &warp, const Instruction &instruction, int lane,
                    const uint8_t *location) {
  if (instruction.modifiers.releases)
    release(warp, lane);
  auto found = warp.block->threadClocks.find(threadOf(warp.stamp) + lane);
  if (found != warp.block->threadClocks.end())
    warp.grid->published[location].add(found->second.released);
}

static void runFence(Warp &warp, const Instruction &, Mask lanes) {
  forEachLane(lanes, [&](int lane) {
    ThreadClocks &clocks = clocksOf(warp, lane);
    clocks.known.add(clocks.observed);
    release(warp, lane);
  });
}

/// A fence within the block is given no effect, which errs on the strict side.
static void decodeFence(Decoder &decoder) {
  decoder.takeOneOf({"sc", "acq_rel"});
  bool isLocal = decoder.takeRequired({"cta", "gl", "gpu", "sys"}) == 0;
  decoder.operands(0);
  decoder.emit(isLocal ? +[](Warp &, const Instruction &, Mask) {} : runFence);
}

static uint64_t countAddresses(const Accessor &accessor, Mask lanes) {
  uint64_t seen[kLanes], count = 0, highest = 0;
  forEachLane(lanes, [&](int lane) {
    uint64_t address = accessor.addressOf(lane);
    if (address > highest ||
        std::find(seen, seen + count, address) == seen + count)
      seen[count++] = address;
    highest = std::max(highest, address);
  });
  return count;
}

template <typename T, int Count, Accessor::Use How>
static void runLoad(Warp &warp, const Instruction &instruction, Mask lanes) {
  Accessor accessor(warp, instruction, Count, Count * sizeof(T));
  Stored<T> *results[Count];
  for (int i = 0; i < Count; ++i)
    results[i] = warp.at<Stored<T>>(instruction.operands[i]);

  // After two lanes, more readers of one address add nothing to its history.
  const uint8_t *data = nullptr;
  uint64_t previous = 0;
  int readers = 0;
  forEachLane(lanes, [&](int lane) {
    uint64_t address = accessor.addressOf(lane);
    readers = address == previous ? readers + 1 : 1;
    previous = address;
    if (readers <= 2 || accessor.isPrivate())
      data = accessor.access<How>(lane);
    if (How == Accessor::AtomicRead)
      observe(warp, instruction, lane, data);
    T values[Count];
    std::memcpy(values, data, sizeof values);
    for (int i = 0; i < Count; ++i)
      results[i][lane] = values[i];
  });
  warp.idlePolls += How == Accessor::AtomicRead;
  if (How != Accessor::AtomicRead &&
      instruction.modifiers.space == Space::Global)
    warp.grid->cost.bytesLoaded +=
        countAddresses(accessor, lanes) * Count * sizeof(T);
}

template <typename T, int Count, Accessor::Use How>
static void runStore(Warp &warp, const Instruction &instruction, Mask lanes) {
  Accessor accessor(warp, instruction, 0, Count * sizeof(T));
  forEachLane(lanes, [&](int lane) {
    T values[Count];
    for (int i = 0; i < Count; ++i)
      values[i] = Source<T>(warp, instruction, i + 1)[lane];
    uint8_t *data = accessor.access<How>(lane, values);
    std::memcpy(data, values, sizeof values);
    if (How == Accessor::AtomicWrite)
      publish(warp, instruction, lane, data);
  });
  warp.grid->hasProgressed = true;
}

template <typename T, int Count, Accessor::Use How>
static Handler transferHandler() {
  if constexpr (Count * sizeof(T) > 16)
    return nullptr;
  else if constexpr (How >= Accessor::Write)
    return runStore<std::make_unsigned_t<T>, Count, How>;
  else
    return runLoad<T, Count, How>;
}

template <Accessor::Use How>
static Handler transferHandler(Type type, size_t count) {
  auto byCount = [&]<typename T>(T) {
    return count == 1   ? transferHandler<T, 1, How>()
           : count == 2 ? transferHandler<T, 2, How>()
                        : transferHandler<T, 4, How>();
  };
  if (type.width() == 8)
    return type.isSigned() ? byCount(int8_t()) : byCount(uint8_t());
  if (type.width() == 16)
    return type.isSigned() ? byCount(int16_t()) : byCount(uint16_t());
  return type.width() == 32 ? byCount(uint32_t()) : byCount(uint64_t());
}

/// Takes the ordering and the scope. Returns whether there were any.
static bool takeOrdering(Decoder &decoder, bool reads, bool writes) {
  Modifiers &modifiers = decoder.next.modifiers;
  bool doesBoth = reads && writes && decoder.take("acq_rel");
  modifiers.acquires = doesBoth || (reads && decoder.take("acquire"));
  modifiers.releases = doesBoth || (writes && decoder.take("release"));
  bool isOrdered =
      modifiers.acquires || modifiers.releases || decoder.take("relaxed");
  bool hasScope = decoder.takeOneOf({"gpu", "sys"}) >= 0;
  decoder.require(isOrdered == hasScope || (reads && writes));
  return isOrdered;
}

/// Takes the type and the vector's size. Returns the registers.
static std::vector<Operand> takeElements(Decoder &decoder,
                                         const Operand &operand) {
  Type type = decoder.next.modifiers.type = decoder.takeType();
  size_t count = 1 << (1 + decoder.takeOneOf({"v2", "v4"}));
  decoder.require(type.bits >= (type.isFloat() ? 32 : 8) &&
                  count * type.bits <= 128);
  if (count > 1 && operand.parts.size() != count)
    decoder.reject("expected a vector of ", count);
  return count > 1 ? operand.parts : std::vector{operand};
}

static void decodeLoad(Decoder &decoder) {
  Space space = decoder.takeSpace();
  bool isAtomic =
      decoder.take("volatile") || takeOrdering(decoder, true, false);
  bool isUnchanging = !isAtomic && space == Space::Global && decoder.take("nc");
  std::vector<Operand> results = takeElements(decoder, decoder.operands(2)[0]);
  Type type = decoder.next.modifiers.type;
  for (const Operand &result : results)
    decoder.addResult(result, type, true);
  decoder.addAddress(decoder.operands()[1], space);
  size_t count = results.size();
  if (isAtomic)
    return decoder.emit(transferHandler<Accessor::AtomicRead>(type, count),
                        Flow::Poll);
  decoder.emit(isUnchanging
                   ? transferHandler<Accessor::ReadUnchanging>(type, count)
                   : transferHandler<Accessor::Read>(type, count));
}

static void decodeStore(Decoder &decoder) {
  Space space = decoder.takeSpace();
  bool isAtomic =
      decoder.take("volatile") || takeOrdering(decoder, false, true);
  std::vector<Operand> values = takeElements(decoder, decoder.operands(2)[1]);
  Type type = decoder.next.modifiers.type;
  decoder.addAddress(decoder.operands()[0], space);
  if (space == Space::Const || decoder.next.modifiers.space == Space::Param)
    decoder.reject("this memory cannot be written");
  for (const Operand &value : values)
    decoder.addSource(value, type, true);
  size_t count = values.size();
  decoder.emit(isAtomic ? transferHandler<Accessor::AtomicWrite>(type, count)
                        : transferHandler<Accessor::Write>(type, count));
}

namespace {
enum class Update {
  Add,
  Swap,
  CompareAndSwap,
  And,
  Or,
  Xor,
  Min,
  Max,
  Up,
  Down
};
} // namespace

static uint64_t addFloats(uint64_t a, uint64_t b, Type type) {
  bool flushes = type == kF32;
  auto flush = [&](uint64_t bits) {
    return flushes ? flushSubnormal(bits, type) : bits;
  };
  return flush(encodeFloat(
      decodeFloat(flush(a), type) + decodeFloat(flush(b), type), type));
}

template <typename T>
static T update(const Modifiers &modifiers, T old, T b, T c) {
  using Signed = std::make_signed_t<T>;
  bool isLess = modifiers.type.isSigned() ? Signed(old) < Signed(b) : old < b;
  switch (Update(modifiers.variant)) {
  case Update::Add:
    return modifiers.type.isFloat() ? T(addFloats(old, b, modifiers.type))
                                    : old + b;
  case Update::Swap:
    return b;
  case Update::CompareAndSwap:
    return old == b ? c : old;
  case Update::And:
    return old & b;
  case Update::Or:
    return old | b;
  case Update::Xor:
    return old ^ b;
  case Update::Min:
    return isLess ? old : b;
  case Update::Max:
    return isLess ? b : old;
  case Update::Up:
    return old >= b ? 0 : old + 1;
  case Update::Down:
    return old == 0 || old > b ? b : old - 1;
  }
}

template <typename T>
static void runAtomic(Warp &warp, const Instruction &instruction, Mask lanes) {
  int first = instruction.resultCount;
  Accessor accessor(warp, instruction, first, sizeof(T));
  Source<T> b(warp, instruction, first + 1);
  Source<T> c(warp, instruction, instruction.operandCount - 1);
  bool hasChanged = false;
  forEachLane(lanes, [&](int lane) {
    uint8_t *data = accessor.access<Accessor::AtomicWrite>(lane);
    if (accessor.isPrivate())
      warp.fail(instruction, lane, Result::IllegalAddress,
                "an atomic on local memory");
    T old;
    std::memcpy(&old, data, sizeof old);
    T value = update(instruction.modifiers, old, b[lane], c[lane]);
    std::memcpy(data, &value, sizeof value);
    hasChanged |= value != old;
    if (instruction.resultCount) {
      warp.at<T>(instruction.operands[0])[lane] = old;
      observe(warp, instruction, lane, data);
    }
    publish(warp, instruction, lane, data);
  });
  warp.idlePolls = hasChanged ? 0 : warp.idlePolls + 1;
  warp.grid->hasProgressed |= hasChanged;
}

template <bool HasResult>
static void decodeAtomic(Decoder &decoder) {
  Space space = decoder.takeSpace();
  takeOrdering(decoder, true, true);
  auto operation = Update(decoder.takeRequired(
      {"add", "exch", "cas", "and", "or", "xor", "min", "max", "inc", "dec"}));
  decoder.next.modifiers.variant = uint8_t(operation);
  Type type = decoder.next.modifiers.type = decoder.takeType();
  decoder.require(space <= Space::Global || space == Space::Shared);
  decoder.require(type.bits >= 32 &&
                  (!type.isFloat() || operation == Update::Add));
  const std::vector<Operand> &operands =
      decoder.operands(2 + HasResult + (operation == Update::CompareAndSwap));
  if (HasResult)
    decoder.addResult(operands[0], type);
  decoder.addAddress(operands[HasResult], space);
  for (size_t i = HasResult + 1; i < operands.size(); ++i)
    decoder.addSource(operands[i], type);
  decoder.emit(byWidth(type, []<typename T>() { return runAtomic<T>; }),
               Flow::Poll);
}

static void decodeAddressConversion(Decoder &decoder) {
  bool leavesGeneric = decoder.take("to");
  Space space = decoder.takeSpace();
  decoder.require(space != Space::Generic && space != Space::Param &&
                  decoder.take("u64"));
  decoder.addResult(decoder.operands(2)[0], kB64);
  decoder.addSource(decoder.operands(2)[1], kB64);
  decoder.addConstant(leavesGeneric ? -windowOf(space) : windowOf(space), kB64);
  decoder.emit(lanewise<+[](uint64_t a, uint64_t b) { return a + b; }>);
}

void addMemoryOpcodes(OpcodeTable &table) {
  table.insert({{"ld", decodeLoad},
                {"st", decodeStore},
                {"atom", decodeAtomic<true>},
                {"red", decodeAtomic<false>},
                {"membar", decodeFence},
                {"fence", decodeFence},
                {"cvta", decodeAddressConversion}});
}

} // namespace cuda_double
