// Devices, contexts and the names of errors.

#include "Driver.h"

#include <algorithm>
#include <cstdio>

namespace cuda_double {

int Settings::sharedPerMultiprocessor() const {
  int kibibytes = computeCapability < 80                               ? 65
                  : computeCapability == 80 || computeCapability == 87 ? 164
                  : computeCapability >= 90 && computeCapability < 120 ? 228
                                                                       : 100;
  return kibibytes << 10;
}

int Settings::mostSharedPerBlock() const {
  return sharedPerMultiprocessor() - kReservedShared;
}

int Settings::threadsPerMultiprocessor() const {
  return sharedPerMultiprocessor() > 100 << 10 ? 2048 : 1536;
}

std::vector<Context *> &contextStack() {
  // The driver owns it, since destructors that run late still push contexts.
  thread_local std::vector<Context *> *stack =
      &theDriver().contextStacks.emplace_back();
  return *stack;
}

Context &Driver::usable(Context &context) const {
  if (!context.references)
    fail(Result::ContextIsDestroyed, "the context has been released");
  if (context.error != Result::Success)
    throw Refusal{context.error};
  return context;
}

Context &Driver::currentContext() const {
  if (contextStack().empty())
    fail(Result::InvalidContext, "no context is current");
  return usable(*contextStack().back());
}

Context &Driver::contextOf(int device) {
  if (device < 0 || device >= settings.deviceCount || device >= kMostDevices)
    throw Refusal{Result::InvalidDevice};
  return contexts[device];
}

void Driver::destroy(Context &context) {
  runAll(&context);
  auto isOwned = [&](auto &entry) { return entry.second->context == &context; };
  std::erase_if(functions, isOwned);
  std::erase_if(modules, isOwned);
  std::erase_if(events, isOwned);
  std::erase_if(streams,
                [&](auto &stream) { return stream->context == &context; });
  memory.releaseAll(context.device);
  context.error = Result::Success;
}

static Result describeResult(Result result, const char **text, bool isSymbol) {
  const char *found = nullptr;
#define X(name, value, symbol, description)                                    \
  if (result == Result::name)                                                  \
    found = isSymbol ? symbol : description;
  CUDA_DOUBLE_RESULTS(X)
#undef X
  if (text)
    *text = found;
  return text && found ? Result::Success : Result::InvalidValue;
}

CUDA_DOUBLE_API Result cuGetErrorName(Result result, const char **text) {
  return describeResult(result, text, true);
}

CUDA_DOUBLE_API Result cuGetErrorString(Result result, const char **text) {
  return describeResult(result, text, false);
}

CUDA_DOUBLE_API Result cuInit(unsigned flags) {
  auto body = [&](Driver &driver) {
    if (flags)
      fail(Result::InvalidValue, "the flags must be 0");
    if (driver.settings.deviceCount <= 0)
      throw Refusal{Result::NoDevice};
    driver.isInitialized = true;
  };
  return serve(__func__, body, Needs::Nothing);
}

CUDA_DOUBLE_API Result cuDriverGetVersion(int *version) {
  auto body = [&](Driver &driver) {
    pointee(version) = int(driver.settings.driverVersion);
  };
  return serve(__func__, body, Needs::Nothing);
}

CUDA_DOUBLE_API Result cuDeviceGetCount(int *count) {
  return serve(__func__, [&](Driver &driver) {
    pointee(count) =
        int(std::min<int64_t>(driver.settings.deviceCount, kMostDevices));
  });
}

CUDA_DOUBLE_API Result cuDeviceGet(int *device, int ordinal) {
  return serve(__func__, [&](Driver &driver) {
    pointee(device) = driver.contextOf(ordinal).device;
  });
}

CUDA_DOUBLE_API Result cuDeviceGetName(char *name, int size, int device) {
  return serve(__func__, [&](Driver &driver) {
    std::snprintf(&pointee(name), std::max(size, 0), "Simulated GPU %d",
                  driver.contextOf(device).device);
  });
}

static int64_t deviceAttribute(const Settings &settings, int attribute) {
  switch (attribute) {
  case 1: // MAX_THREADS_PER_BLOCK
    return kMostThreadsPerBlock;
  case 2 ... 4: // MAX_BLOCK_DIM_X to Z
    return kMostBlockSizes[attribute - 2];
  case 5 ... 7: // MAX_GRID_DIM_X to Z
    return kMostGridSizes[attribute - 5];
  case 8: // MAX_SHARED_MEMORY_PER_BLOCK
    return kDefaultSharedLimit;
  case 10: // WARP_SIZE
    return kLanes;
  case 16: // MULTIPROCESSOR_COUNT
    return settings.multiprocessors;
  case 39: // MAX_THREADS_PER_MULTIPROCESSOR
    return settings.threadsPerMultiprocessor();
  case 19: // CAN_MAP_HOST_MEMORY
  case 41: // UNIFIED_ADDRESSING
    return 1;
  case 75: // COMPUTE_CAPABILITY_MAJOR
    return settings.computeCapability / 10;
  case 76: // COMPUTE_CAPABILITY_MINOR
    return settings.computeCapability % 10;
  case 81: // MAX_SHARED_MEMORY_PER_MULTIPROCESSOR
    return settings.sharedPerMultiprocessor();
  case 95: // COOPERATIVE_LAUNCH
    return settings.cooperativeLaunch;
  case 97: // MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
    return settings.mostSharedPerBlock();
  default:
    fail(Result::InvalidValue, "attribute ", attribute, " is not modelled");
  }
}

CUDA_DOUBLE_API Result cuDeviceGetAttribute(int *value, int attribute,
                                            int device) {
  return serve(__func__, [&](Driver &driver) {
    driver.contextOf(device);
    pointee(value) = int(deviceAttribute(driver.settings, attribute));
  });
}

CUDA_DOUBLE_API Result cuDevicePrimaryCtxRetain(Context **context, int device) {
  return serve(__func__, [&](Driver &driver) {
    pointee(context) = &driver.contextOf(device);
    ++(*context)->references;
  });
}

CUDA_DOUBLE_API Result cuDevicePrimaryCtxRelease_v2(int device) {
  return serve(__func__, [&](Driver &driver) {
    // A test may have hidden the device since it was retained.
    bool isKnown = device >= 0 && device < kMostDevices;
    Context &context =
        isKnown ? driver.contexts[device] : driver.contextOf(device);
    if (!context.references)
      fail(Result::InvalidContext, "the context is not retained");
    if (--context.references == 0)
      driver.destroy(context);
  });
}

static void pushContext(Driver &driver, Context *context) {
  auto isIt = [&](Context &each) { return &each == context; };
  if (std::ranges::none_of(driver.contexts, isIt))
    fail(Result::InvalidContext, "there is no such context");
  contextStack().push_back(context);
}

CUDA_DOUBLE_API Result cuCtxPushCurrent_v2(Context *context) {
  return serve(__func__, [&](Driver &driver) { pushContext(driver, context); });
}

CUDA_DOUBLE_API Result cuCtxPopCurrent_v2(Context **context) {
  return serve(__func__, [&](Driver &) {
    if (contextStack().empty())
      fail(Result::InvalidContext, "no context is current");
    if (context)
      *context = contextStack().back();
    contextStack().pop_back();
  });
}

CUDA_DOUBLE_API Result cuCtxSetCurrent(Context *context) {
  return serve(__func__, [&](Driver &driver) {
    if (!contextStack().empty())
      contextStack().pop_back();
    if (context)
      pushContext(driver, context);
  });
}

CUDA_DOUBLE_API Result cuCtxGetCurrent(Context **context) {
  return serve(__func__, [&](Driver &) {
    pointee(context) = contextStack().empty() ? nullptr : contextStack().back();
  });
}

CUDA_DOUBLE_API Result cuCtxGetDevice(int *device) {
  return serve(__func__, [&](Driver &driver) {
    // This is also a way to ask whether there is a context.
    if (contextStack().empty())
      throw Refusal{Result::InvalidContext};
    pointee(device) = driver.currentContext().device;
  });
}

CUDA_DOUBLE_API Result cuCtxSynchronize() {
  return serve(__func__,
               [](Driver &driver) { driver.waitFor(driver.currentContext()); });
}

} // namespace cuda_double
