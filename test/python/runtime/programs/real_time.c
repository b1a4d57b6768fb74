/* Runs a model with one float32 input [T, B, WIDTH] while allocations fail, and
 * then, once memory is reserved, while any system call is fatal. The linker
 * sends the model's allocations here. */

#include "check.h"
#include "model.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { kSteps = 200, kBatch = 5, kWidth = 8 };

static long allocationsLeft = -1, liveBlocks, allocatorCalls;

void *__real_aligned_alloc(size_t alignment, size_t bytes);
void __real_free(void *block);

void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
  ++allocatorCalls;
  if (allocationsLeft == 0)
    return NULL;
  --allocationsLeft;
  ++liveBlocks;
  return __real_aligned_alloc(alignment, bytes);
}

void __wrap_free(void *block) {
  ++allocatorCalls;
  liveBlocks -= block != NULL;
  __real_free(block);
}

static void forbidSystemCalls(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
  struct sock_fprog program = {sizeof rules / sizeof *rules, rules};
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

static float x[kSteps * kBatch * kWidth] = {1, 2, 3};
static rnnexport_tensor input = {
    x, sizeof x, RNNEXPORT_FLOAT32, 3, {kSteps, kBatch, kWidth}};
static rnnexport_tensor outputs[model_output_count];
static char before[4096], after[4096];

/* Returns whether the call got by on that many allocations. */
static int runWithAllocations(long allowed) {
  model_stream *stream;
  allocationsLeft = allowed;
  rnnexport_status status = model_create(&stream);
  if (status == RNNEXPORT_OK) {
    CHECK(model_save_state(stream, before, sizeof before) == RNNEXPORT_OK);
    status = model_run(stream, &input, outputs);
    CHECK(model_save_state(stream, after, sizeof after) == RNNEXPORT_OK);
    CHECK((memcmp(before, after, sizeof after) != 0) ==
          (status == RNNEXPORT_OK));
    allocationsLeft = -1;
    CHECK(model_run(stream, &input, outputs) == RNNEXPORT_OK);
  }
  CHECK(status == RNNEXPORT_OK || status == RNNEXPORT_OUT_OF_MEMORY);
  model_destroy(stream);
  CHECK(liveBlocks == 0);
  return status == RNNEXPORT_OK;
}

int main(void) {
  long needed = 0;
  while (!runWithAllocations(needed))
    ++needed;
  CHECK(needed > 2);

  model_stream *stream;
  rnnexport_tensor largest = input;
  largest.data = NULL;
  CHECK(model_create(&stream) == RNNEXPORT_OK);
  CHECK(model_reserve(stream, &largest) == RNNEXPORT_OK);
  CHECK(model_save_state(stream, after, sizeof after) == RNNEXPORT_OK);
  CHECK(memcmp(before, after, sizeof after) == 0);

  forbidSystemCalls();
  allocatorCalls = 0;
  for (input.shape[0] = 0; input.shape[0] <= kSteps; ++input.shape[0])
    for (input.shape[1] = 1; input.shape[1] <= kBatch; ++input.shape[1])
      CHECK(model_run(stream, &input, outputs) == RNNEXPORT_OK);
  CHECK(model_run(stream, &input, outputs) == RNNEXPORT_INVALID_ARGUMENT);
  CHECK(model_reset(stream) == RNNEXPORT_OK);
  _exit(allocatorCalls != 0);
}
