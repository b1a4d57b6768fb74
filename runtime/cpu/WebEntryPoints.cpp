// What JavaScript needs of a module beyond the C interface: memory for tensors.

#include "core/Memory.h"

using namespace model_runtime;

extern "C" {
void *MODELNAME_allocate(Size bytes) { return allocateFromSystem(bytes); }
void MODELNAME_release(void *memory) { platform::deallocate(memory); }
}
