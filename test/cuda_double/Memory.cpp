#include "Memory.h"
#include "Error.h"

#include <cstring>

namespace cuda_double {

Allocation &AddressSpace::allocate(Allocation::Use use, int device,
                                   uint64_t bytes) {
  constexpr uint64_t kAlignment = 256, kMargin = 1ull << (kSpacingShift - 2);
  void *data = nullptr;
  if (bytes > 2 * kMargin || posix_memalign(&data, kAlignment, bytes + !bytes))
    throw Refusal{Result::OutOfMemory};
  std::memset(data, kPoison, bytes);

  auto owner = std::make_unique<Allocation>();
  Allocation &allocation = *owner;
  allocation.use = use;
  allocation.device = device;
  allocation.bytes = bytes;
  allocation.data.reset(static_cast<uint8_t *>(data));
  if (use == Allocation::Pinned) {
    allocation.address = reinterpret_cast<uint64_t>(data);
    pinned[allocation.address] = std::move(owner);
    livePinnedBytes += bytes;
  } else {
    allocation.address =
        kStart + (onDevices.size() << kSpacingShift) + kMargin + kAlignment;
    onDevices.push_back(std::move(owner));
  }
  if (use == Allocation::Device) {
    liveBytes += bytes;
    ++liveAllocations;
  }
  return allocation;
}

void AddressSpace::release(Allocation &allocation) {
  if (!allocation.data)
    return;
  allocation.data.reset();
  if (allocation.use == Allocation::Device) {
    liveBytes -= allocation.bytes;
    --liveAllocations;
  }
  if (allocation.use == Allocation::Pinned) {
    livePinnedBytes -= allocation.bytes;
    pinned.erase(uint64_t(allocation.address));
  }
}

void AddressSpace::releaseAll(int device) {
  for (std::unique_ptr<Allocation> &allocation : onDevices)
    if (allocation->device == device)
      release(*allocation);
  for (auto next = pinned.begin(); next != pinned.end();)
    if (Allocation &allocation = *next++->second; allocation.device == device)
      release(allocation);
}

Allocation *AddressSpace::findNear(uint64_t address) const {
  if (isDeviceAddress(address)) {
    uint64_t index = (address - kStart) >> kSpacingShift;
    return index < onDevices.size() ? onDevices[index].get() : nullptr;
  }
  auto after = pinned.upper_bound(address);
  if (after == pinned.begin())
    return nullptr;
  Allocation *allocation = std::prev(after)->second.get();
  return allocation->holds(address, 1) ? allocation : nullptr;
}

std::string AddressSpace::explainMiss(uint64_t address) const {
  const Allocation *near = findNear(address);
  if (!near)
    return join("out of bounds: address ", address, " is in no allocation");
  return join(near->data ? "out of bounds" : "use after free", ": offset ",
              address - near->address, " of an allocation of ", near->bytes,
              " bytes");
}

} // namespace cuda_double
