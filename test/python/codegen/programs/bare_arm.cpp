// The least runtime for a model with one input and one result, on 32-bit Arm.
// It reads three sizes and the input, and writes the result.

#include "rnnexport/Runtime/ModelAbi.h"

#include <stddef.h>

using namespace model_runtime::abi;

enum SystemCall { kExit = 1, kRead = 3, kWrite = 4 };

static long call(SystemCall number, long file, void *bytes, long count) {
  register long r0 asm("r0") = file, r2 asm("r2") = count,
                   r7 asm("r7") = number;
  register void *r1 asm("r1") = bytes;
  asm volatile("svc 0" : "+r"(r0) : "r"(r1), "r"(r2), "r"(r7) : "memory");
  return r0;
}

alignas(kAlignment) static char heap[1 << 24];
static size_t used;
static void *result;
static long resultBytes;

extern "C" {
void *memset(void *to, int byte, size_t count) {
  while (count--)
    static_cast<char *>(to)[count] = static_cast<char>(byte);
  return to;
}

void *memcpy(void *to, const void *from, size_t count) {
  while (count--)
    static_cast<char *>(to)[count] = static_cast<const char *>(from)[count];
  return to;
}

void *rnnexport_rt_alloc(Context *, int64_t bytes) {
  if (bytes < 0 || bytes + kAlignment > int64_t(sizeof(heap) - used))
    return nullptr;
  void *block = heap + used;
  used += (size_t(bytes) / kAlignment + 1) * kAlignment;
  return block;
}

void *rnnexport_rt_result(Context *context, int64_t, int64_t bytes) {
  resultBytes = long(bytes);
  return result = rnnexport_rt_alloc(context, bytes);
}

void abort() { call(kExit, 2, nullptr, 0); }
void rnnexport_rt_free(Context *, void *) {}
void rnnexport_rt_fail(Context *, const char *, const int64_t *) {}
int32_t rnnexport_rt_must_stop(Context *) { return 0; }

void _start() {
  static Tensor input, output;
  call(kRead, 0, input.shape, 3 * sizeof(Size));
  long bytes = long(input.shape[0] * input.shape[1] * input.shape[2]) * 4;
  input.data = rnnexport_rt_alloc(nullptr, bytes);
  call(kRead, 0, input.data, bytes);
  // Nothing reads the context itself, but the arena follows it.
  alignas(kAlignment) static char stream[1 << 20];
  int32_t status =
      rnnexport_model_run(reinterpret_cast<Context *>(stream), &input, &output);
  call(kWrite, 1, output.shape, 3 * sizeof(Size));
  call(kWrite, 1, result, resultBytes);
  call(kExit, status, nullptr, 0);
}
}
