// The state of a launch while it runs.

#ifndef CUDA_DOUBLE_MACHINE_H
#define CUDA_DOUBLE_MACHINE_H

#include "Kernel.h"
#include "Memory.h"

namespace cuda_double {

struct Extent {
  uint64_t count() const { return uint64_t(sizes[0]) * sizes[1] * sizes[2]; }
  uint32_t coordinate(uint64_t index, int axis) const {
    for (int lower = 0; lower < axis; ++lower)
      index /= sizes[lower];
    return uint32_t(index % sizes[axis]);
  }

  uint32_t sizes[3];
};

struct Launch {
  const Kernel *kernel;
  Extent grid, block;
  uint32_t dynamicSharedBytes;
  bool isCooperative;
  int device;
  std::vector<uint8_t> parameters;
};

struct Cost {
  /// Each counts once for a warp.
  uint64_t instructions = 0;
  /// From global memory. Lanes of a warp that read one address count once.
  uint64_t bytesLoaded = 0;
};

/// Runs a launch to its end, or throws a `Fault`.
Cost execute(const Launch &launch, AddressSpace &memory,
             uint64_t instructionLimit);

struct Grid {
  Grid(const Launch &launch, AddressSpace &memory, uint64_t instructionLimit);
  ~Grid();

  const Launch &launch;
  AddressSpace &memory;
  uint64_t instructionLimit;
  Cost cost;
  Stamp start;
  /// Whether memory has changed, or a thread has ended, since this was cleared.
  bool hasProgressed = false;
  std::vector<Allocation *> shadowed;
  /// What has been released to each location of an atomic.
  std::map<const uint8_t *, Clock> published;
};

struct Block;

/// Lanes that are at one instruction.
struct Path {
  uint32_t position;
  Mask lanes;
};

struct Warp {
  template <typename T>
  T *at(Slot slot) const {
    return reinterpret_cast<T *>(bases[slot & kConstantSlot] +
                                 (slot & ~kConstantSlot));
  }

  void setPredicate(Slot slot, Mask value, Mask lanes) const {
    Mask &bits = *at<Mask>(slot);
    bits = (bits & ~lanes) | (value & lanes);
  }

  template <typename... Parts>
  [[noreturn, gnu::cold, gnu::noinline]] void
  fail(const Instruction &instruction, int lane, Result result,
       const Parts &...parts) const {
    failWith(instruction, lane, result, join(parts...));
  }
  [[noreturn]] void failWith(const Instruction &instruction, int lane,
                             Result result, const std::string &problem) const;

  /// Runs until each lane has ended or has to wait.
  void run();

  char *bases[2];
  Grid *grid;
  Block *block;
  uint8_t *localMemory;
  /// That of lane 0.
  Stamp stamp;
  /// When all its lanes last met at `bar.warp.sync`.
  Stamp lastMeeting;
  /// Those that have not ended, and those that ended without `exit`.
  Mask live, returned;
  Mask carry;
  /// How many of its latest atomics changed nothing.
  int idlePolls;
  /// `ready` is sorted, with the earliest position last.
  std::vector<Path> ready, spinning, atCollective, atBarrier;
};

struct Block {
  explicit Block(Grid &grid);

  void start(uint32_t index);
  /// Returns false if it stopped because a thread waits for memory to change.
  bool run();

  Grid &grid;
  std::vector<Warp> warps;
  std::vector<Row> rows;
  std::vector<uint8_t> sharedMemory, localMemory;
  Shadow shadow;
  /// That of thread 0, as of the last barrier.
  Stamp stamp = 0;
  /// What all its threads know.
  Clock known;
  std::map<uint32_t, ThreadClocks> threadClocks;

private:
  void startWarp(Warp &warp, uint32_t firstThread);
  void checkBarrier() const;
  void passBarrier();
};

inline int firstLane(Mask lanes) { return std::countr_zero(lanes); }

template <typename Visit>
[[gnu::always_inline]] inline void forEachLane(Mask lanes, Visit visit) {
  for (; lanes; lanes &= lanes - 1)
    visit(firstLane(lanes));
}

} // namespace cuda_double

#endif // CUDA_DOUBLE_MACHINE_H
