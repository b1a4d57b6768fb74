// System.h where there is no system. A stream lives in its caller's memory.

#include "platform/System.h"

namespace model_runtime::platform {

void *allocate(size_t, size_t) { return nullptr; }

void deallocate(void *) {}

} // namespace model_runtime::platform
