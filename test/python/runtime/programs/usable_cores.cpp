// Prints the default thread limit on a machine of 16 cores, whose root is the
// current folder.

#include "platform/System.h"

#include <cstdio>
#include <sched.h>

extern "C" int __wrap_sched_getaffinity(pid_t, size_t, cpu_set_t *cores) {
  for (int core = 0; core < 16; ++core)
    CPU_SET(core, cores);
  return 0;
}

extern "C" int __real_open(const char *path, int flags, ...);

extern "C" int __wrap_open(const char *path, int flags, ...) {
  return __real_open(path + 1, flags);
}

int main() { std::printf("%d\n", int(model_runtime::platform::usableCores())); }
