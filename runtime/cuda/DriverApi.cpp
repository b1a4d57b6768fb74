#include "cuda/DriverApi.h"

#include "platform/System.h"

namespace model_runtime::cuda {

/// The name of a function that the library lacks, or null.
static const char *findFunctions(Functions &functions, void *library) {
#define RNNEXPORT_FIND(name, suffix, ...)                                      \
  if (!(functions.name = reinterpret_cast<decltype(functions.name)>(           \
            platform::findSymbol(library, #name #suffix))))                    \
    return #name #suffix;
  RNNEXPORT_CUDA_FUNCTIONS(RNNEXPORT_FIND)
#undef RNNEXPORT_FIND
  return nullptr;
}

bool Functions::load(Message &failure) {
  const char *reason = nullptr;
  void *library = platform::loadLibrary("libcuda.so.1", reason);
  if (!library) {
    failure << "the model needs NVIDIA's CUDA driver, which cannot be loaded: "
            << reason;
    return false;
  }
  const char *missing = findFunctions(*this, library);
  if (missing)
    failure << "the CUDA driver is too old: it lacks " << missing;
  return !missing;
}

Message &Functions::explain(Result result, Message &message) const {
  const char *name = nullptr, *meaning = nullptr;
  if (cuGetErrorName(result, &name) != kSuccess ||
      cuGetErrorString(result, &meaning) != kSuccess)
    return message << "CUDA error " << int64_t(result);
  return message << meaning << " (" << name << ")";
}

} // namespace model_runtime::cuda
