#include "cuda/Queue.h"

#include "platform/Freestanding.h"
#include "platform/System.h"

namespace model_runtime::cuda {

constexpr int64_t kStagingBytes = int64_t{256} * 1024;
constexpr int64_t kStagingAlignment = 64;

static bool wantsExactMemory() {
  const char *value =
      platform::environmentVariable("RNNEXPORT_CUDA_EXACT_MEMORY");
  return value && value[0] == '1';
}

bool Queue::open(Stream &stream, Ordinal ordinal) {
  owner = &stream;
  isExact = wantsExactMemory();
  if (!(device = Device::acquire(stream, ordinal)))
    return false;
  bool succeeded = check(stream, device->push(), "use the CUDA device");
  if (succeeded) {
    void *pinned = nullptr;
    succeeded =
        check(stream, driver.cuStreamCreate(&ownStream, kNonBlockingStream),
              "create a CUDA stream") &&
        check(stream, driver.cuEventCreate(&earlierWork, kUntimedEvent),
              "create a CUDA event") &&
        check(stream, driver.cuMemAllocHost(&pinned, kStagingBytes),
              "allocate pinned memory");
    staging = static_cast<char *>(pinned);
    Device::pop();
  }
  if (!succeeded)
    close();
  return succeeded;
}

void Queue::close() {
  if (device->push() == kSuccess) {
    if (staging)
      driver.cuMemFreeHost(staging);
    if (earlierWork)
      driver.cuEventDestroy(earlierWork);
    if (ownStream)
      driver.cuStreamDestroy(ownStream);
    Device::pop();
  }
  device->release();
  *this = {};
}

/// A replay of a graph would go behind the back of the state and the heap.
static bool checkNotCapturing(Stream &stream, StreamHandle cudaStream) {
  int capture = kNotCapturing;
  if (!check(stream, driver.cuStreamIsCapturing(cudaStream, &capture),
             "use the CUDA stream"))
    return false;
  if (capture != kNotCapturing)
    stream.fail(RNNEXPORT_INVALID_ARGUMENT)
        << "a call cannot be captured in a CUDA graph";
  return capture == kNotCapturing;
}

bool Queue::beginOn(StreamHandle cudaStream) {
  if (!claimProcess(*owner) ||
      !check(*owner, device->push(), "use the CUDA device"))
    return false;
  // Equal handles need not be the same stream: one may have been destroyed, and
  // the per-thread stream has one handle on all threads.
  isActive =
      (cudaStream == ownStream || checkNotCapturing(*owner, cudaStream)) &&
      (!isBusy ||
       check(*owner, driver.cuStreamWaitEvent(cudaStream, earlierWork, 0),
             "use the CUDA stream"));
  current = cudaStream;
  if (!isActive)
    Device::pop();
  return isActive;
}

void Queue::end() {
  isActive = false;
  Device::pop();
}

bool Queue::resume() {
  return isActive = claimProcess(*owner) &&
                    check(*owner, device->push(), "use the CUDA device");
}

bool Queue::fetch(void *to, const void *from, int64_t bytes) {
  if (!claimProcess(*owner) ||
      !check(*owner, device->push(), "use the CUDA device"))
    return false;
  Result result = driver.cuStreamWaitEvent(ownStream, earlierWork, 0);
  if (result == kSuccess && bytes != 0)
    result = driver.cuMemcpyDtoHAsync(to, addressOf(from), bytes, ownStream);
  if (result == kSuccess)
    result = driver.cuStreamSynchronize(ownStream);
  Device::pop();
  return check(*owner, result, "copy from the CUDA device");
}

bool Queue::queued(Result result, const char *action) {
  isBusy = true;
  return check(*owner, result, action);
}

void *Queue::stage(int64_t bytes) {
  if (bytes > kStagingBytes - stagedBytes)
    return nullptr;
  void *room = staging + stagedBytes;
  stagedBytes += (bytes + kStagingAlignment - 1) & -kStagingAlignment;
  return room;
}

bool Queue::upload(void *to, const void *from, int64_t bytes) {
  if (bytes == 0)
    return true;
  void *room = stage(bytes);
  if (room)
    copyBytes(room, from, bytes);
  usesCallerMemory |= !room;
  return queued(driver.cuMemcpyHtoDAsync(addressOf(to), room ? room : from,
                                         bytes, current),
                "copy to the CUDA device");
}

bool Queue::download(void *to, const void *from, int64_t bytes) {
  if (bytes == 0)
    return true;
  void *room = downloadCount < kMostDownloads ? stage(bytes) : nullptr;
  if (room)
    downloads[downloadCount++] = {to, room, bytes};
  usesCallerMemory = true;
  return queued(driver.cuMemcpyDtoHAsync(room ? room : to, addressOf(from),
                                         bytes, current),
                "copy from the CUDA device");
}

bool Queue::copy(void *to, const void *from, int64_t bytes) {
  return bytes == 0 ||
         queued(driver.cuMemcpyDtoDAsync(addressOf(to), addressOf(from), bytes,
                                         current),
                "copy on the CUDA device");
}

bool Queue::zero(void *memory, int64_t bytes) {
  return bytes == 0 ||
         queued(driver.cuMemsetD8Async(addressOf(memory), 0, bytes, current),
                "clear memory on the CUDA device");
}

Launched Queue::launch(const Launch &launch) {
  isBusy = true;
  return device->launch(*owner, launch, current);
}

void Queue::forgetWork() {
  isBusy = usesCallerMemory = false;
  stagedBytes = downloadCount = 0;
}

bool Queue::wait() {
  if (isBusy && !check(*owner, driver.cuStreamSynchronize(current),
                       "finish the work on the CUDA device"))
    return false;
  for (int i = 0; i < downloadCount; ++i)
    copyBytes(downloads[i].to, downloads[i].staged, downloads[i].bytes);
  forgetWork();
  return true;
}

bool Queue::settle() {
  if (usesCallerMemory)
    return wait();
  return !isBusy || check(*owner, driver.cuEventRecord(earlierWork, current),
                          "record a CUDA event");
}

void Queue::abandon() {
  if (isBusy)
    driver.cuStreamSynchronize(current);
  forgetWork();
}

void Queue::deallocate(void *memory) {
  if (!memory)
    return;
  // A failure of the device lasts, so the next wait reports it.
  if (isBusy)
    driver.cuStreamSynchronize(current);
  driver.cuMemFree(addressOf(memory));
}

} // namespace model_runtime::cuda
