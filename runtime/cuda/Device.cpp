#include "cuda/Device.h"

#include "platform/Freestanding.h"
#include "platform/System.h"

namespace model_runtime::cuda {

/// A kernel has to ask for more shared memory than this.
constexpr int64_t kDefaultSharedBytes = int64_t{48} * 1024;
constexpr int64_t kMostBlocks = INT32_MAX;

/// Streams on several threads fill in the last two, and any one's values will
/// do.
struct Device::Kernel {
  FunctionHandle function;
  bool hasSharedMemory;
  /// One more than the blocks that fit on the device, or 0 until that is known.
  int64_t resident;
};

/// Guards the list, and each device's count of users.
static platform::Mutex devicesMutex;
static Device *devices;

void *allocateOnDevice(Stream &stream, int64_t bytes) {
  if (bytes < 0) {
    stream.fail(RNNEXPORT_OUT_OF_MEMORY) << "the size of a tensor overflows";
    return nullptr;
  }
  Address address = 0;
  Result result = isPossible(bytes)
                      ? driver.cuMemAlloc(&address, max<int64_t>(bytes, 1))
                      : kOutOfMemory;
  if (result == kSuccess)
    return reinterpret_cast<void *>(address);
  if (result == kOutOfMemory)
    stream.fail(RNNEXPORT_OUT_OF_MEMORY)
        << "cannot allocate " << bytes
        << " bytes: the CUDA device is out of memory";
  else
    report(stream, result, "allocate device memory");
  return nullptr;
}

void Device::pop() {
  ContextHandle unused;
  driver.cuCtxPopCurrent(&unused);
}

bool Device::inspect(Stream &stream) {
  int count = 0, major = 0, minor = 0;
  if (!check(stream, driver.cuDeviceGetCount(&count), "count the CUDA devices"))
    return false;
  if (ordinal >= count) {
    stream.fail(RNNEXPORT_UNSUPPORTED_DEVICE)
        << "there is no CUDA device " << int64_t(ordinal)
        << ": the driver sees " << int64_t(count);
    return false;
  }
  auto ask = [&](int &value, int attribute) {
    return check(stream, driver.cuDeviceGetAttribute(&value, attribute, handle),
                 "inspect the CUDA device");
  };
  if (!check(stream, driver.cuDeviceGet(&handle, ordinal),
             "open the CUDA device") ||
      !ask(major, kCapabilityMajor) || !ask(minor, kCapabilityMinor) ||
      !ask(multiprocessors, kMultiprocessors) ||
      !ask(canCooperate, kCanCooperate) ||
      !ask(mostSharedBytes, kMostSharedBytes))
    return false;
  int64_t capability = major * 10 + minor;
  if (capability >= code.computeCapability)
    return true;
  stream.fail(RNNEXPORT_UNSUPPORTED_DEVICE)
      << "the model needs sm_" << code.computeCapability
      << " or later, and CUDA device " << int64_t(ordinal) << " is sm_"
      << capability;
  return false;
}

bool Device::loadKernels(Stream &stream) {
  if (code.kernelCount == 0)
    return true;
  char log[768] = {};
  int options[] = {kErrorLog, kErrorLogBytes};
  void *values[] = {log, reinterpret_cast<void *>(sizeof(log) - 1)};
  ModuleHandle loaded;
  Result result =
      driver.cuModuleLoadDataEx(&loaded, code.ptx, 2, options, values);
  if (result != kSuccess) {
    Message &message = result == kUnsupportedPtx
                           ? report(stream, result, "load the model's kernels",
                                    ", since the CUDA driver is too old",
                                    RNNEXPORT_UNSUPPORTED_DEVICE)
                           : report(stream, result, "load the model's kernels");
    message << (*log ? "\n" : "") << log;
    return false;
  }
  module = loaded;
  for (int64_t i = 0; i < code.kernelCount; ++i) {
    result = driver.cuModuleGetFunction(&kernels[i].function, module,
                                        code.kernels[i]);
    if (result != kSuccess) {
      report(stream, result, "load the kernel ", code.kernels[i]);
      return false;
    }
  }
  return true;
}

static int64_t initialBytes(int64_t index) {
  return byteSize(model.arguments[index], model.arguments[index].initialShape);
}

/// Where state tensor `index` starts among the first values.
static int64_t initialOffset(int64_t index) {
  int64_t offset = 0;
  for (int64_t i = 0; i < index; ++i)
    offset += alignedSize(initialBytes(i));
  return offset;
}

void *Device::initialState(int64_t index) const {
  return static_cast<char *>(initialStates) + initialOffset(index);
}

bool Device::uploadConstants(Stream &stream) {
  if (code.weightBytes != 0 &&
      !(weights = allocateOnDevice(stream, code.weightBytes)))
    return false;
  if (model.stateCount != 0 && !(initialStates = allocateOnDevice(
                                     stream, initialOffset(model.stateCount))))
    return false;

  // The default stream would wait for the application's own work.
  StreamHandle queue;
  if (!check(stream, driver.cuStreamCreate(&queue, kNonBlockingStream),
             "create a CUDA stream"))
    return false;
  Result result = kSuccess;
  auto upload = [&](void *to, const void *from, int64_t bytes) {
    if (result == kSuccess && bytes != 0)
      result = driver.cuMemcpyHtoDAsync(addressOf(to), from, bytes, queue);
  };
  upload(weights, code.weights, code.weightBytes);
  for (int64_t i = 0; i < model.stateCount; ++i)
    upload(initialState(i), model.arguments[i].initial, initialBytes(i));
  Result waited = driver.cuStreamSynchronize(queue);
  driver.cuStreamDestroy(queue);
  return check(stream, result != kSuccess ? result : waited,
               "upload the weights");
}

bool Device::open(Stream &stream) {
  ContextHandle retained;
  if (!inspect(stream) ||
      !check(stream, driver.cuDevicePrimaryCtxRetain(&retained, handle),
             "open the CUDA device"))
    return false;
  context = retained;
  if (!check(stream, push(), "use the CUDA device"))
    return false;
  bool succeeded = loadKernels(stream) && uploadConstants(stream);
  pop();
  return succeeded;
}

void Device::close() {
  if (context && push() == kSuccess) {
    if (weights)
      driver.cuMemFree(addressOf(weights));
    if (initialStates)
      driver.cuMemFree(addressOf(initialStates));
    if (module)
      driver.cuModuleUnload(module);
    pop();
  }
  if (context)
    driver.cuDevicePrimaryCtxRelease(handle);
  platform::deallocate(this);
}

Device *Device::acquire(Stream &stream, Ordinal ordinal) {
  if (!claimProcess(stream))
    return nullptr;
  devicesMutex.lock();
  Device *device = devices;
  while (device && device->ordinal != ordinal)
    device = device->next;
  if (!device && openDriver(stream)) {
    size_t bytes = sizeof(Device) + code.kernelCount * sizeof(Kernel);
    if (void *memory = allocateFromSystem(int64_t(bytes))) {
      device = static_cast<Device *>(__builtin_memset(memory, 0, bytes));
      device->kernels = reinterpret_cast<Kernel *>(device + 1);
      device->ordinal = ordinal;
      device->next = devices;
      if (device->open(stream)) {
        devices = device;
      } else {
        device->close();
        device = nullptr;
      }
    } else {
      stream.fail(RNNEXPORT_OUT_OF_MEMORY) << "cannot allocate host memory";
    }
  }
  if (device)
    ++device->users;
  devicesMutex.unlock();
  return device;
}

void Device::release() {
  devicesMutex.lock();
  if (--users == 0) {
    Device **link = &devices;
    while (*link != this)
      link = &(*link)->next;
    *link = next;
    close();
  }
  devicesMutex.unlock();
}

Result Device::allowSharedMemory(Kernel &kernel, int64_t bytes) {
  if (bytes <= kDefaultSharedBytes ||
      __atomic_load_n(&kernel.hasSharedMemory, __ATOMIC_ACQUIRE))
    return kSuccess;
  Result result = driver.cuFuncSetAttribute(kernel.function,
                                            kDynamicSharedLimit, int(bytes));
  if (result == kSuccess)
    __atomic_store_n(&kernel.hasSharedMemory, true, __ATOMIC_RELEASE);
  return result;
}

int64_t Device::residentBlocks(int64_t index, int64_t threads,
                               int64_t sharedBytes) {
  Kernel &kernel = kernels[index];
  if (int64_t known = __atomic_load_n(&kernel.resident, __ATOMIC_RELAXED))
    return known - 1;
  int each = 0;
  if (!canCooperate || sharedBytes > mostSharedBytes ||
      allowSharedMemory(kernel, sharedBytes) != kSuccess ||
      driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(
          &each, kernel.function, int(threads), sharedBytes) != kSuccess)
    return 0;
  int64_t blocks = int64_t(each) * multiprocessors;
  __atomic_store_n(&kernel.resident, blocks + 1, __ATOMIC_RELAXED);
  return blocks;
}

Launched Device::launch(Stream &stream, const Launch &launch,
                        StreamHandle queue) {
  Kernel &kernel = kernels[launch.kernel];
  const char *name = code.kernels[launch.kernel];
  if (launch.blocks < 0 || launch.blocks > kMostBlocks) {
    stream.fail(RNNEXPORT_OUT_OF_MEMORY)
        << "the tensors are too large for the kernel " << name;
    return Launched::Failed;
  }
  if (launch.sharedBytes > mostSharedBytes) {
    stream.fail(RNNEXPORT_UNSUPPORTED_DEVICE)
        << "the kernel " << name << " needs " << launch.sharedBytes
        << " bytes of shared memory, and the CUDA device has "
        << int64_t(mostSharedBytes);
    return Launched::Failed;
  }
  auto blocks = unsigned(launch.blocks), threads = unsigned(launch.threads),
       sharedBytes = unsigned(launch.sharedBytes);
  Result result = allowSharedMemory(kernel, sharedBytes);
  if (result == kSuccess && launch.together)
    result = driver.cuLaunchCooperativeKernel(kernel.function, blocks, 1, 1,
                                              threads, 1, 1, sharedBytes, queue,
                                              launch.parameters);
  else if (result == kSuccess)
    result = driver.cuLaunchKernel(kernel.function, blocks, 1, 1, threads, 1, 1,
                                   sharedBytes, queue, launch.parameters,
                                   /*extra=*/nullptr);
  if (result == kSuccess)
    return Launched::Yes;
  // A process that shares the device may get less of it than its occupancy
  // says.
  if (launch.together &&
      (result == kTooManyTogether || result == kNotSupported)) {
    __atomic_store_n(&kernel.resident, launch.blocks, __ATOMIC_RELAXED);
    return Launched::NotTogether;
  }
  report(stream, result, "launch the kernel ", name);
  return Launched::Failed;
}

} // namespace model_runtime::cuda
