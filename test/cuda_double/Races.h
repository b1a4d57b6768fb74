// Finds accesses of one byte by two threads, with nothing to order them.

#ifndef CUDA_DOUBLE_RACES_H
#define CUDA_DOUBLE_RACES_H

#include <cstdint>
#include <map>
#include <vector>

namespace cuda_double {

/// Who made an access, and when: 32 bits of time, 22 of block and 10 of thread.
/// Time passes at launches, barriers and fences, and is never turned back, so
/// what earlier launches recorded needs no clearing.
using Stamp = uint64_t;
constexpr int kThreadBits = 10, kBlockBits = 22;

constexpr uint32_t actorOf(Stamp stamp) { return uint32_t(stamp); }
constexpr uint32_t blockOf(Stamp stamp) {
  return actorOf(stamp) >> kThreadBits;
}
constexpr uint32_t threadOf(Stamp stamp) { return stamp % (1 << kThreadBits); }

/// A stamp that is above all earlier ones, with no block or thread.
Stamp nextTime();

/// The accesses that are known to be over, through fences and atomics.
class Clock {
public:
  /// Adds what all threads of the stamp's block did before it.
  void addBlock(Stamp stamp);
  /// Adds what the stamp's thread did before it.
  void addThread(Stamp stamp);
  void add(const Clock &other);
  bool covers(Stamp stamp) const;
  bool isEmpty() const { return blocks.empty(); }

private:
  std::vector<Stamp> blocks;
  std::map<uint32_t, Stamp> threads;
};

/// What a thread that uses fences or atomics knows.
struct ThreadClocks {
  Clock known;
  /// Read by its atomics, and known after its next fence.
  Clock observed;
  /// As of its last fence. Its atomics pass this on.
  Clock released;
};

/// The latest accesses to some bytes. Two readers are enough, since a writer
/// can be only one of them.
struct History {
  Stamp write, atomicWrite, reads[2];
};

/// The histories of a piece of memory, made on demand. Those of a page are as
/// fine as the smallest access to it.
class Shadow {
public:
  Shadow() = default;
  Shadow(const Shadow &) = delete;
  ~Shadow() { clear(); }

  bool isEmpty() const { return pages.empty(); }
  void cover(uint64_t bytes) { pages.resize((bytes >> kPageShift) + 1); }
  void clear();

  struct Span {
    History *first, *last;
  };

  /// The histories of an aligned access of `1 << shift` bytes.
  Span find(uint64_t offset, int shift) {
    Page &page = pages[offset >> kPageShift];
    if (page.shift > shift) [[unlikely]]
      refine(page, shift);
    History *first = page.histories + (offset % kPageBytes >> page.shift);
    return {first, first + (1 << (shift - page.shift))};
  }

private:
  static constexpr int kPageShift = 10, kPageBytes = 1 << kPageShift;

  struct Page {
    History *histories = nullptr;
    int shift = kPageShift;
  };

  static void refine(Page &page, int shift);
  static void recycle(Page &page);

  std::vector<Page> pages;
};

/// Shadows give their pages back for later launches. Between launches, this
/// frees them and restarts time, if either has grown too large.
void forgetHistoriesIfLarge();

} // namespace cuda_double

#endif // CUDA_DOUBLE_RACES_H
