// The order of one stream's work on its device, and its copies to and from it.

#ifndef RNNEXPORT_RUNTIME_CUDA_QUEUE_H
#define RNNEXPORT_RUNTIME_CUDA_QUEUE_H

#include "cuda/Device.h"

namespace model_runtime::cuda {

/// Work is queued between `begin` and `end`, each time on one CUDA stream, and
/// runs after all that was queued before. Zeroed storage is a closed queue.
class Queue {
public:
  bool open(Stream &owner, Ordinal ordinal);
  /// Only after a wait, and outside `begin` and `end`.
  void close();

  /// These also make the device's context current, and put back the caller's.
  bool begin() { return beginOn(ownStream); }
  bool beginOn(StreamHandle cudaStream);
  void end();
  /// Goes on after an `end` that only interrupted the work.
  bool resume();
  bool hasBegun() const { return isActive; }
  /// For a fork, which has left behind the thread that began.
  void forgetBeginning() { isActive = false; }

  /// Reads `from` until `settle` returns.
  bool upload(void *to, const void *from, int64_t bytes);
  /// Writes `to` until the next `wait` or `settle` returns.
  bool download(void *to, const void *from, int64_t bytes);
  bool copy(void *to, const void *from, int64_t bytes);
  bool zero(void *memory, int64_t bytes);
  Launched launch(const Launch &launch);

  /// Returns when all work and downloads are done.
  bool wait();
  bool waitForCallerMemory() { return !usesCallerMemory || wait(); }
  /// Waits if the work uses memory of the caller's on the host. Otherwise marks
  /// its end, for the next `begin`. This or `abandon` must come before `end`.
  bool settle();
  /// After a failure: waits, drops the downloads, and reports nothing.
  void abandon();

  /// Copies what earlier calls have left, and disturbs none that is under way.
  bool fetch(void *to, const void *from, int64_t bytes);

  void *allocate(int64_t bytes) { return allocateOnDevice(*owner, bytes); }
  /// Waits first, since queued work may still use the memory.
  void deallocate(void *memory);

  Stream *owner;
  /// Null while closed.
  Device *device;
  /// Whether each tensor gets an allocation of its own, for memory checkers.
  bool isExact;

private:
  struct Download {
    void *to;
    const void *staged;
    int64_t bytes;
  };
  static constexpr int kMostDownloads = 32;

  bool queued(Result result, const char *action);
  void *stage(int64_t bytes);
  void forgetWork();

  StreamHandle ownStream;
  StreamHandle current;
  /// The end of the work that was queued before `begin`.
  EventHandle earlierWork;
  bool isActive;
  /// Whether anything has been queued since the last wait.
  bool isBusy;
  bool usesCallerMemory;

  /// Small copies pass through pinned memory, since the driver may block the
  /// host on each copy to or from any other.
  char *staging;
  int64_t stagedBytes;
  Download downloads[kMostDownloads];
  int downloadCount;
};

} // namespace model_runtime::cuda

#endif // RNNEXPORT_RUNTIME_CUDA_QUEUE_H
