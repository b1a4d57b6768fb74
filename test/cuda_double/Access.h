// Finds the bytes behind an instruction's addresses, and checks each access.

#ifndef CUDA_DOUBLE_ACCESS_H
#define CUDA_DOUBLE_ACCESS_H

#include "Machine.h"

namespace cuda_double {

/// For one instruction of one warp.
class Accessor {
public:
  enum Use { Read, ReadUnchanging, AtomicRead, Write, AtomicWrite };

  /// `addresses` is the position of that operand.
  Accessor(Warp &warp, const Instruction &instruction, int addresses, int bytes)
      : warp(warp), instruction(instruction),
        addresses(warp.at<uint64_t>(instruction.operands[addresses])),
        bytes(bytes) {}

  uint64_t addressOf(int lane) const {
    return addresses[lane] + instruction.immediate;
  }

  /// A plain write names its value, since threads may all write the same one.
  template <Use How>
  [[gnu::always_inline]] uint8_t *access(int lane,
                                         const void *value = nullptr) {
    uint64_t address = addressOf(lane);
    if (address - start >= starts || address & (bytes - 1)) [[unlikely]]
      enterRegion(lane, address, How >= Write);
    uint64_t offset = address + offsetInStorage;
    uint8_t *data = storage + offset + lane * laneStride;
    if (!shadow)
      return data;
    auto [history, end] = shadow->find(offset, std::countr_zero(bytes));
    do
      record<How>(*history, lane, data, value);
    while (++history != end);
    return data;
  }

  /// Whether each lane has memory of its own behind the last address.
  bool isPrivate() const { return laneStride; }

private:
  /// Whether an access is known to have happened before the lane's.
  [[gnu::always_inline]] bool isOver(Stamp earlier, int lane) const {
    Stamp now = warp.stamp + lane;
    if (earlier < horizon || actorOf(earlier) == actorOf(now))
      return true;
    if (blockOf(earlier) == blockOf(now) && earlier < warp.block->stamp)
      return true;
    return hasSynchronized && isOverBySynchronization(earlier, lane);
  }

  template <Use How>
  [[gnu::always_inline]] void record(History &history, int lane,
                                     const uint8_t *data, const void *value) {
    Stamp now = warp.stamp + lane;
    if constexpr (How == ReadUnchanging) {
      if (std::max(history.write, history.atomicWrite) >= horizon)
        reportChange(lane);
    }
    if (How != AtomicRead && How != AtomicWrite &&
        !isOver(history.atomicWrite, lane))
      reportRace(lane, history.atomicWrite, "changed atomically");
    if constexpr (How >= Write) {
      for (Stamp read : history.reads)
        if (!isOver(read, lane))
          reportRace(lane, read, "read");
    }
    if (!isOver(history.write, lane)) [[unlikely]] {
      if (How != Write || __builtin_memcmp(data, value, bytes) != 0)
        reportRace(lane, history.write, "wrote");
    }

    if constexpr (How == Write)
      history.write = now;
    else if constexpr (How == AtomicWrite)
      history.atomicWrite = now;
    else if constexpr (How != AtomicRead)
      addReader(history.reads, lane);
  }

  /// Prefers readers from two blocks, since a barrier orders only one of them.
  [[gnu::always_inline]] void addReader(Stamp (&reads)[2], int lane) const {
    Stamp now = warp.stamp + lane;
    if (isOver(reads[0], lane))
      reads[0] = now;
    else if (blockOf(reads[0]) != blockOf(now) || isOver(reads[1], lane))
      reads[1] = now;
  }

  void enterRegion(int lane, uint64_t address, bool writes);
  void enterAllocation(int lane, uint64_t address, Space space, bool writes);
  void enterSegment(int lane, uint64_t address, Space space);
  void setBounds(uint64_t first, uint64_t size, uint64_t offset);
  bool isOverBySynchronization(Stamp earlier, int lane) const;
  [[noreturn]] void reportRace(int lane, Stamp other, const char *did) const;
  [[noreturn]] void reportChange(int lane) const;

  Warp &warp;
  const Instruction &instruction;
  const uint64_t *addresses;
  const uint64_t bytes;

  // The variable or allocation of the last access, which may start at any of
  // `starts` addresses.
  uint64_t start = 0, starts = 0, offsetInStorage = 0, laneStride = 0;
  uint8_t *storage = nullptr;
  Shadow *shadow = nullptr;
  /// Accesses before this cannot be in a race with any now.
  Stamp horizon = 0;
  bool hasSynchronized = false;
};

} // namespace cuda_double

#endif // CUDA_DOUBLE_ACCESS_H
