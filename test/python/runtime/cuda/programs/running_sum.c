/* Uses the C interface of running_sum.mlir, linked to the driver's double. */

#include "check.h"
#include "sum.h"

#include <string.h>

int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxSetCurrent(void *context);
int cuStreamCreate(void **stream, unsigned flags);
int cuStreamSynchronize(void *stream);
int cuMemAlloc_v2(void **address, size_t bytes);
int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t bytes,
                         void *stream);
int cuMemcpyDtoHAsync_v2(void *to, const void *from, size_t bytes,
                         void *stream);
int64_t cudaDoubleGet(const char *name);

enum { kMostRows = 2000 };
static float x[kMostRows][3], y[kMostRows][3], calls[3];
static rnnexport_tensor inputs[2], outputs[2];

static void bindToHost(int rows) {
  rnnexport_tensor sequence = {x, sizeof x, RNNEXPORT_FLOAT32, 2, {rows, 3}};
  rnnexport_tensor counts = {calls, sizeof calls, RNNEXPORT_FLOAT32, 1, {3}};
  inputs[0] = sequence;
  inputs[1] = counts;
  memset(outputs, 0, sizeof outputs);
  outputs[0].data = y;
  outputs[0].capacity = sizeof y;
}

/* Every element of x is 1, so this is one more than the total was. */
static float step(sum_stream *stream, int rows) {
  bindToHost(rows);
  CHECK(sum_run(stream, inputs, outputs) == RNNEXPORT_OK);
  return y[0][0];
}

static void testState(sum_stream *stream) {
  char saved[256];
  rnnexport_tensor state[sum_state_count];
  sum_stream *copy;
  CHECK(step(stream, 2) == 2 && step(stream, 3) == 4 && calls[2] == 2);
  CHECK(outputs[1].shape[0] == 2 && ((float *)outputs[1].data)[5] == 1);
  size_t size = sum_state_size(stream);
  CHECK(sum_save_state(stream, saved, size) == RNNEXPORT_OK);
  CHECK(sum_clone(stream, &copy) == RNNEXPORT_OK && sum_device(copy) == 0);
  CHECK(step(stream, 1) == 7 && step(copy, 4) == 7);
  CHECK(sum_restore_state(stream, saved, size - 1) == RNNEXPORT_INVALID_STATE);
  CHECK(step(stream, 1) == 8);
  CHECK(sum_restore_state(stream, saved, size) == RNNEXPORT_OK);
  CHECK(step(stream, 1) == 7);
  CHECK(sum_get_state(copy, state) == RNNEXPORT_OK);
  CHECK(sum_set_state(stream, state) == RNNEXPORT_OK && step(stream, 1) == 11);
  sum_destroy(copy);
}

static void testReserve(sum_stream *stream) {
  /* The second output has the size of the state, so that is at its largest. */
  rnnexport_tensor state[sum_state_count];
  CHECK(sum_reset(stream) == RNNEXPORT_OK && step(stream, 2) == 2);
  CHECK(sum_get_state(stream, state) == RNNEXPORT_OK);
  bindToHost(kMostRows);
  state[state[1].rank == 2] = inputs[0];
  CHECK(sum_set_state(stream, state) == RNNEXPORT_OK);
  inputs[0].data = inputs[1].data = NULL;
  CHECK(sum_reserve(stream, inputs) == RNNEXPORT_OK);
  int64_t allocations = cudaDoubleGet("allocations");
  CHECK(step(stream, kMostRows) == 4 && step(stream, 7) == 4 + kMostRows);
  CHECK(step(stream, kMostRows) == 11 + kMostRows);
  CHECK(cudaDoubleGet("allocations") == allocations);
}

static void testDeviceMemory(sum_stream *stream) {
  void *context, *queue, *deviceX, *deviceY;
  CHECK(!cuInit(0) && !cuDevicePrimaryCtxRetain(&context, 0) &&
        !cuCtxSetCurrent(context) && !cuStreamCreate(&queue, 1) &&
        !cuMemAlloc_v2(&deviceX, sizeof x) &&
        !cuMemAlloc_v2(&deviceY, sizeof y) &&
        !cuMemcpyHtoDAsync_v2(deviceX, x, sizeof x, queue));
  sum_reset(stream);
  bindToHost(2);
  inputs[0].data = deviceX;
  CHECK(sum_run(stream, inputs, outputs) == RNNEXPORT_INVALID_ARGUMENT);
  CHECK(strstr(sum_error(stream), "input 'x' is in device memory"));
  CHECK(sum_run_async(stream, inputs, outputs, queue) == RNNEXPORT_OK);
  CHECK(y[1][2] == 4);

  outputs[0].data = deviceX;
  CHECK(sum_run_async(stream, inputs, outputs, queue) ==
        RNNEXPORT_INVALID_ARGUMENT);
  CHECK(strstr(sum_error(stream), "output 'y' overlaps input 'x'"));
  outputs[0].data = deviceY;
  CHECK(sum_run_async(stream, inputs, outputs, queue) == RNNEXPORT_OK);

  /* What the stream holds can be the next call's input. */
  inputs[0].data = outputs[1].data;
  CHECK(sum_run_async(stream, inputs, outputs, queue) == RNNEXPORT_OK);
  CHECK(!cuMemcpyDtoHAsync_v2(y, deviceY, sizeof y, queue) &&
        !cuStreamSynchronize(queue));
  CHECK(y[1][2] == 8 && step(stream, 1) == 8);
}

int main(void) {
  sum_stream *stream;
  for (int i = 0; i < kMostRows; ++i)
    x[i][0] = x[i][1] = x[i][2] = 1;
  CHECK(sum_create(&stream) == RNNEXPORT_OK && sum_device(stream) == -1);
  CHECK(sum_set_device(stream, -1) == RNNEXPORT_INVALID_ARGUMENT);
  CHECK(sum_set_device(stream, 1) == RNNEXPORT_UNSUPPORTED_DEVICE);
  CHECK(sum_run_async(NULL, inputs, outputs, NULL) ==
        RNNEXPORT_INVALID_ARGUMENT);
  testState(stream);
  testReserve(stream);
  testDeviceMemory(stream);
  sum_destroy(stream);
  CHECK(cudaDoubleGet("faults") == 0 && cudaDoubleGet("live_modules") == 0);
  return 0;
}
