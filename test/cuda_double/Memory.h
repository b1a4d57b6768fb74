// The memory that the driver has handed out.

#ifndef CUDA_DOUBLE_MEMORY_H
#define CUDA_DOUBLE_MEMORY_H

#include "Races.h"

#include <cstdlib>
#include <memory>
#include <string>

namespace cuda_double {

/// Fills fresh memory. It makes a NaN in every floating-point format.
constexpr uint8_t kPoison = 0xff;

struct Allocation {
  enum Use { Device, Pinned, Variable, Constant };
  struct Free {
    void operator()(uint8_t *data) const { std::free(data); }
  };

  bool holds(uint64_t start, uint64_t size) const {
    return data && start - address <= bytes &&
           size <= bytes - (start - address);
  }
  uint8_t *at(uint64_t start) const { return data.get() + (start - address); }

  Use use;
  int device;
  uint64_t address, bytes;
  /// Null once it is freed.
  std::unique_ptr<uint8_t, Free> data;
  Shadow shadow;
};

/// Device addresses are above all that the host can map. None is used twice,
/// and they are gigabytes apart, so a stray one still names its allocation.
class AddressSpace {
public:
  Allocation &allocate(Allocation::Use use, int device, uint64_t bytes);
  void release(Allocation &allocation);
  void releaseAll(int device);

  /// The allocation that an address belongs to or has strayed from, if any.
  Allocation *findNear(uint64_t address) const;
  /// Says why those bytes are not in an allocation.
  std::string explainMiss(uint64_t address) const;

  static bool isDeviceAddress(uint64_t address) { return address >= kStart; }

  uint64_t liveBytes = 0, livePinnedBytes = 0, liveAllocations = 0;

private:
  static constexpr uint64_t kStart = 1ull << 52;
  static constexpr int kSpacingShift = 34;

  std::vector<std::unique_ptr<Allocation>> onDevices;
  std::map<uint64_t, std::unique_ptr<Allocation>> pinned;
};

} // namespace cuda_double

#endif // CUDA_DOUBLE_MEMORY_H
