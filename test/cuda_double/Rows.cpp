// Gives each register its rows, by a linear scan.

#include "Kernel.h"

#include <algorithm>

namespace cuda_double {

namespace {

struct Lifetime {
  int first = -1, last = -1;
  /// Whether it is set before each use, with no way to jump in between.
  bool isTemporary = false;
};

struct Jumps {
  std::vector<bool> isTarget;
  /// For each position, the ends of the run of overlapping loops around it.
  std::vector<int> loopStart, loopEnd;
};

} // namespace

static Jumps findJumps(const Kernel &kernel) {
  int size = int(kernel.code.size());
  Jumps jumps{std::vector<bool>(size), std::vector<int>(size),
              std::vector<int>(size)};
  std::vector<int> lastJumpTo(size);
  for (int at = 0; at < size; ++at) {
    auto add = [&](uint64_t target) {
      jumps.isTarget[target] = true;
      lastJumpTo[target] = at;
    };
    const Instruction &instruction = kernel.code[at];
    if (instruction.flow == Flow::Branch)
      add(instruction.immediate);
    if (instruction.flow == Flow::IndexedBranch)
      for (uint32_t target : kernel.branchTables[instruction.immediate])
        add(target);
  }
  for (int start = 0, end = 0; start < size; start = ++end) {
    for (int at = start; at <= end; ++at)
      end = std::max(end, lastJumpTo[at]);
    for (int at = start; at <= end; ++at) {
      jumps.loopStart[at] = start;
      jumps.loopEnd[at] = end;
    }
  }
  return jumps;
}

static std::vector<Lifetime> findLifetimes(const Kernel &kernel, size_t count) {
  Jumps jumps = findJumps(kernel);
  std::vector<Lifetime> lifetimes(count);
  int at = 0, lastTarget = 0;
  auto use = [&](Slot slot, bool isSet) {
    if (slot & kConstantSlot)
      return;
    Lifetime &lifetime = lifetimes[slot / 2];
    if (lifetime.first < 0)
      lifetime = {at, at, isSet};
    lifetime.last = at;
    lifetime.isTemporary &= lifetime.first >= lastTarget;
  };
  for (const SpecialRegister &special : kernel.specialRegisters)
    use(special.slot, false);
  for (const Instruction &instruction : kernel.code) {
    if (jumps.isTarget[at])
      lastTarget = at;
    if (instruction.isGuarded)
      use(instruction.guard, false);
    for (int i = instruction.operandCount; i-- > 0;)
      use(instruction.operands[i],
          i < instruction.resultCount && !instruction.isGuarded);
    ++at;
  }
  for (Lifetime &lifetime : lifetimes)
    if (lifetime.first >= 0 && !lifetime.isTemporary)
      lifetime = {jumps.loopStart[lifetime.first],
                  jumps.loopEnd[lifetime.last]};
  return lifetimes;
}

void assignRows(Kernel &kernel, const std::vector<Storage> &registers) {
  std::vector<Lifetime> lifetimes = findLifetimes(kernel, registers.size());
  // Twice a position, plus one for an end; and the register.
  std::vector<std::pair<int, int>> events;
  for (int i = 0; i < int(lifetimes.size()); ++i) {
    if (lifetimes[i].first < 0)
      continue;
    events.emplace_back(2 * lifetimes[i].first, i);
    events.emplace_back(2 * lifetimes[i].last + 1, i);
  }
  std::sort(events.begin(), events.end());

  // Lanes are at different places in the code, so a row must keep its layout.
  std::vector<Slot> slots(registers.size()), unused[3];
  for (auto [time, i] : events) {
    std::vector<Slot> &pool = unused[int(registers[i])];
    if (time % 2) {
      pool.push_back(slots[i]);
    } else if (pool.empty()) {
      slots[i] = Slot(kernel.rowCount * sizeof(Row));
      kernel.rowCount += registers[i] == Storage::Wide ? 2 : 1;
    } else {
      slots[i] = pool.back();
      pool.pop_back();
    }
  }

  auto resolve = [&](Slot &slot) {
    if (!(slot & kConstantSlot))
      slot = slots[slot / 2];
  };
  for (SpecialRegister &special : kernel.specialRegisters)
    resolve(special.slot);
  for (Instruction &instruction : kernel.code) {
    if (instruction.isGuarded)
      resolve(instruction.guard);
    for (int i = 0; i < instruction.operandCount; ++i)
      resolve(instruction.operands[i]);
  }
}

} // namespace cuda_double
