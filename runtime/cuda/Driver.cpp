#include "cuda/Driver.h"

#include "platform/System.h"

namespace model_runtime::cuda {

Functions driver;
static bool isOpen;
/// The process that has used the driver, or 0.
static int owner;

bool isForked() {
  int process = __atomic_load_n(&owner, __ATOMIC_RELAXED);
  return process != 0 && process != platform::processId();
}

bool claimProcess(Stream &stream) {
  if (isForked()) {
    stream.fail(RNNEXPORT_UNSUPPORTED_DEVICE)
        << "CUDA cannot be used in a forked process once its parent has used "
           "it; spawn the process, or fork before the first call";
    return false;
  }
  if (__atomic_load_n(&owner, __ATOMIC_RELAXED) == 0)
    __atomic_store_n(&owner, platform::processId(), __ATOMIC_SEQ_CST);
  return true;
}

Message &report(Stream &stream, Result result, const char *action,
                const char *subject, rnnexport_status status) {
  Message &message =
      stream.fail(result == kOutOfMemory ? RNNEXPORT_OUT_OF_MEMORY : status);
  return driver.explain(result,
                        message << "cannot " << action << subject << ": ");
}

static Message &printVersion(Message &message, int64_t version) {
  return message << "CUDA " << version / 1000 << "." << version % 1000 / 10;
}

static bool checkVersion(Stream &stream) {
  int version = 0;
  if (!check(stream, driver.cuDriverGetVersion(&version),
             "ask for the CUDA driver's version"))
    return false;
  if (version >= code.driverVersion)
    return true;
  Message &message = stream.fail(RNNEXPORT_UNSUPPORTED_DEVICE);
  printVersion(message << "the CUDA driver is too old: it is for ", version);
  printVersion(message << ", and the model needs ", code.driverVersion);
  return false;
}

static bool start(Stream &stream) {
  Result result = driver.cuInit(0);
  if (result == kSuccess)
    return true;
  Message &message = report(stream, result,
                            result == kNoDeviceFound ? "find a CUDA device"
                                                     : "start the CUDA driver",
                            "", RNNEXPORT_UNSUPPORTED_DEVICE);
  if (result == kNotInitialized)
    message << "; was this process forked from one that had used CUDA?";
  return false;
}

bool openDriver(Stream &stream) {
  if (isOpen)
    return true;
  if (Message failure = {}; !driver.load(failure)) {
    stream.fail(RNNEXPORT_UNSUPPORTED_DEVICE) << failure.text();
    return false;
  }
  return isOpen = start(stream) && checkVersion(stream);
}

} // namespace model_runtime::cuda
