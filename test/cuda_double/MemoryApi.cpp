// Allocations, copies, and questions about pointers.

#include "Driver.h"

#include <algorithm>
#include <cstring>

namespace cuda_double {

static uint64_t toAddress(const void *pointer) {
  return reinterpret_cast<uint64_t>(pointer);
}

/// The bytes behind a device address. Queued work asks again when it runs.
static uint8_t *deviceBytes(Driver &driver, uint64_t address, uint64_t bytes) {
  Allocation *allocation = driver.memory.findNear(address);
  if (!allocation || !allocation->holds(address, bytes))
    fail(Result::InvalidValue, "a range of ", bytes,
         " bytes: ", driver.memory.explainMiss(address));
  return allocation->at(address);
}

/// Also checks that a range on the host is one.
static bool isPinned(Driver &driver, const void *host, uint64_t bytes) {
  if (!host || AddressSpace::isDeviceAddress(toAddress(host)))
    fail(Result::InvalidValue, "expected an address on the host");
  return driver.memory.findNear(toAddress(host)) &&
         deviceBytes(driver, toAddress(host), bytes);
}

static void *hostBytes(Driver &driver, const void *host, uint64_t bytes,
                       bool pinned) {
  return pinned ? deviceBytes(driver, toAddress(host), bytes)
                : const_cast<void *>(host);
}

static uint64_t allocate(Driver &driver, Allocation::Use use, uint64_t bytes) {
  Context &context = driver.currentContext();
  if (!bytes)
    fail(Result::InvalidValue, "the size is 0");
  uint64_t limit = driver.settings.memoryLimit;
  if (use == Allocation::Device &&
      (bytes > limit || driver.memory.liveBytes > limit - bytes))
    throw Refusal{Result::OutOfMemory};
  ++driver.counters[use == Allocation::Device ? "allocations"
                                              : "pinned_allocations"];
  return driver.memory.allocate(use, context.device, bytes).address;
}

/// Like the real driver, this waits for the device, and frees the memory even
/// if that fails.
static void deallocate(Driver &driver, Allocation::Use use, uint64_t address) {
  if (contextStack().empty())
    fail(Result::InvalidContext, "no context is current");
  if (!address)
    return;
  Allocation *allocation = driver.memory.findNear(address);
  if (!allocation || !allocation->data || allocation->address != address ||
      allocation->use != use)
    fail(Result::InvalidValue, "the address does not start a live allocation");
  Context &context = driver.contexts[allocation->device];
  ++driver.counters["waits"];
  driver.runAll(&context);
  driver.memory.release(*allocation);
  driver.usable(context);
}

CUDA_DOUBLE_API Result cuMemAlloc_v2(uint64_t *address, size_t bytes) {
  return serve(__func__, [&](Driver &driver) {
    uint64_t &result = pointee(address);
    result = allocate(driver, Allocation::Device, bytes);
  });
}

CUDA_DOUBLE_API Result cuMemFree_v2(uint64_t address) {
  return serve(__func__, [&](Driver &driver) {
    deallocate(driver, Allocation::Device, address);
  });
}

static Result allocatePinned(const char *function, void **host, size_t bytes,
                             unsigned flags) {
  return serve(function, [&](Driver &driver) {
    if (flags > 7)
      fail(Result::InvalidValue, "unknown flags ", flags);
    void *&result = pointee(host);
    result =
        reinterpret_cast<void *>(allocate(driver, Allocation::Pinned, bytes));
  });
}

CUDA_DOUBLE_API Result cuMemAllocHost_v2(void **host, size_t bytes) {
  return allocatePinned(__func__, host, bytes, 0);
}

CUDA_DOUBLE_API Result cuMemHostAlloc(void **host, size_t bytes,
                                      unsigned flags) {
  return allocatePinned(__func__, host, bytes, flags);
}

CUDA_DOUBLE_API Result cuMemFreeHost(void *host) {
  return serve(__func__, [&](Driver &driver) {
    deallocate(driver, Allocation::Pinned, toAddress(host));
  });
}

/// Pageable memory is read at once, and pinned memory when the copy runs.
static void upload(Driver &driver, uint64_t to, const void *from, size_t bytes,
                   void *handle, bool isSynchronous) {
  Stream &stream = driver.findStream(handle);
  if (!bytes)
    return;
  deviceBytes(driver, to, bytes);
  driver.counters["bytes_to_device"] += bytes;
  if (isPinned(driver, from, bytes)) {
    auto copy = [=, &driver] {
      std::memcpy(deviceBytes(driver, to, bytes),
                  hostBytes(driver, from, bytes, true), bytes);
    };
    driver.enqueue(stream, {.run = copy, .reads = {from, bytes}});
    if (isSynchronous)
      driver.waitFor(stream);
    return;
  }
  if (isSynchronous)
    driver.waitFor(stream);
  std::string staged(static_cast<const char *>(from), bytes);
  driver.enqueue(stream, {[to, staged = std::move(staged), &driver] {
                   std::memcpy(deviceBytes(driver, to, staged.size()),
                               staged.data(), staged.size());
                 }});
}

static bool isStillToBeRead(Driver &driver, const void *host, size_t bytes) {
  for (const std::shared_ptr<Stream> &stream : driver.streams)
    for (const Work &work : stream->queue)
      if (toAddress(work.reads.start) < toAddress(host) + bytes &&
          toAddress(host) < toAddress(work.reads.start) + work.reads.bytes)
        return true;
  return false;
}

static void download(Driver &driver, void *to, uint64_t from, size_t bytes,
                     void *handle) {
  Stream &stream = driver.findStream(handle);
  if (!bytes)
    return;
  deviceBytes(driver, from, bytes);
  bool pinned = isPinned(driver, to, bytes);
  auto copy = [=, &driver] {
    std::memcpy(hostBytes(driver, to, bytes, pinned),
                deviceBytes(driver, from, bytes), bytes);
  };
  driver.enqueue(stream, {.run = copy, .writesPageableMemory = !pinned});
  driver.counters["bytes_to_host"] += bytes;
  if (!isStillToBeRead(driver, to, bytes))
    std::memset(to, kPoison, bytes);
}

static void copyOnDevice(Driver &driver, uint64_t to, uint64_t from,
                         size_t bytes, void *handle) {
  Stream &stream = driver.findStream(handle);
  if (!bytes)
    return;
  deviceBytes(driver, to, bytes);
  deviceBytes(driver, from, bytes);
  if (std::max(to, from) - std::min(to, from) < bytes)
    fail(Result::InvalidValue, "the ranges overlap");
  driver.enqueue(stream, {[=, &driver] {
                   std::memcpy(deviceBytes(driver, to, bytes),
                               deviceBytes(driver, from, bytes), bytes);
                 }});
  driver.counters["bytes_on_device"] += bytes;
}

static void fillOnDevice(Driver &driver, uint64_t to, uint8_t value,
                         size_t bytes, void *handle) {
  Stream &stream = driver.findStream(handle);
  if (!bytes)
    return;
  deviceBytes(driver, to, bytes);
  driver.enqueue(stream, {[=, &driver] {
                   std::memset(deviceBytes(driver, to, bytes), value, bytes);
                 }});
}

CUDA_DOUBLE_API Result cuMemcpyHtoD_v2(uint64_t to, const void *from,
                                       size_t bytes) {
  return serve(__func__, [&](Driver &driver) {
    upload(driver, to, from, bytes, nullptr, true);
  });
}

CUDA_DOUBLE_API Result cuMemcpyHtoDAsync_v2(uint64_t to, const void *from,
                                            size_t bytes, void *stream) {
  return serve(__func__, [&](Driver &driver) {
    upload(driver, to, from, bytes, stream, false);
  });
}

CUDA_DOUBLE_API Result cuMemcpyDtoH_v2(void *to, uint64_t from, size_t bytes) {
  return serve(__func__, [&](Driver &driver) {
    download(driver, to, from, bytes, nullptr);
    driver.waitFor(driver.findStream(nullptr));
  });
}

CUDA_DOUBLE_API Result cuMemcpyDtoHAsync_v2(void *to, uint64_t from,
                                            size_t bytes, void *stream) {
  return serve(__func__, [&](Driver &driver) {
    download(driver, to, from, bytes, stream);
  });
}

CUDA_DOUBLE_API Result cuMemcpyDtoD_v2(uint64_t to, uint64_t from,
                                       size_t bytes) {
  return serve(__func__, [&](Driver &driver) {
    copyOnDevice(driver, to, from, bytes, nullptr);
  });
}

CUDA_DOUBLE_API Result cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from,
                                            size_t bytes, void *stream) {
  return serve(__func__, [&](Driver &driver) {
    copyOnDevice(driver, to, from, bytes, stream);
  });
}

CUDA_DOUBLE_API Result cuMemsetD8_v2(uint64_t to, uint8_t value, size_t bytes) {
  return serve(__func__, [&](Driver &driver) {
    fillOnDevice(driver, to, value, bytes, nullptr);
  });
}

CUDA_DOUBLE_API Result cuMemsetD8Async(uint64_t to, uint8_t value, size_t bytes,
                                       void *stream) {
  return serve(__func__, [&](Driver &driver) {
    fillOnDevice(driver, to, value, bytes, stream);
  });
}

static const Allocation *findLive(Driver &driver, uint64_t address) {
  const Allocation *allocation = driver.memory.findNear(address);
  return allocation && allocation->holds(address, 1) ? allocation : nullptr;
}

/// Without an allocation, each attribute has its null value.
static void getPointerAttribute(Driver &driver, const Allocation *allocation,
                                int attribute, void *data) {
  constexpr int kHostMemory = 1, kDeviceMemory = 2, kNoDevice = -2;
  auto set = [&]<typename T>(T value) {
    pointee(static_cast<T *>(data)) = value;
  };
  switch (attribute) {
  case 1: // CONTEXT
    return set(allocation ? &driver.contexts[allocation->device] : nullptr);
  case 2: // MEMORY_TYPE
    return set(!allocation                             ? 0
               : allocation->use == Allocation::Pinned ? kHostMemory
                                                       : kDeviceMemory);
  case 8: // IS_MANAGED
    return set(0);
  case 9: // DEVICE_ORDINAL
    return set(allocation ? allocation->device : kNoDevice);
  case 11: // RANGE_START_ADDR
    return set(allocation ? allocation->address : 0);
  case 12: // RANGE_SIZE
    return set(allocation ? allocation->bytes : 0);
  default:
    fail(Result::InvalidValue, "attribute ", attribute, " is not modelled");
  }
}

CUDA_DOUBLE_API Result cuPointerGetAttribute(void *data, int attribute,
                                             uint64_t address) {
  return serve(__func__, [&](Driver &driver) {
    const Allocation *allocation = findLive(driver, address);
    if (!allocation)
      throw Refusal{Result::InvalidValue};
    getPointerAttribute(driver, allocation, attribute, data);
  });
}

CUDA_DOUBLE_API Result cuPointerGetAttributes(unsigned count, int *attributes,
                                              void **data, uint64_t address) {
  return serve(__func__, [&](Driver &driver) {
    for (unsigned i = 0; i < count; ++i)
      getPointerAttribute(driver, findLive(driver, address),
                          (&pointee(attributes))[i], (&pointee(data))[i]);
  });
}

} // namespace cuda_double
