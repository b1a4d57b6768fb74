/* Streams in the caller's memory. `sum` has static sizes, and `grow` a state
 * that gains its input's rows on each call. */

#include "check.h"
#include "grow.h"
#include "sum.h"

#include <stdlib.h>
#include <string.h>

enum { kRoom = 1 << 16, kPaint = 0x5a };
static unsigned char memory[kRoom] __attribute__((aligned(64)));

/* The models are linked with this in place of the C library's. */
void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
  CHECK(!alignment && !bytes);
  return NULL;
}

static void checkUntouchedFrom(size_t offset) {
  for (; offset < kRoom; ++offset)
    CHECK(memory[offset] == kPaint);
}

static void testExactSize(void) {
  enum { kBytes = sum_least_memory_bytes };
  sum_stream *stream;
  memset(memory, kPaint, kRoom);
  CHECK(sum_create_in(memory, kBytes - 1, &stream) == RNNEXPORT_OUT_OF_MEMORY);
  CHECK(sum_create_in(memory + 1, kBytes, &stream) ==
        RNNEXPORT_INVALID_ARGUMENT);
  CHECK(!stream);
  CHECK(sum_create_in(memory, kBytes, &stream) == RNNEXPORT_OK);
  float x[3] = {1, 2, 3};
  rnnexport_tensor input = {x, sizeof x, RNNEXPORT_FLOAT32, 2, {1, 3}}, held;
  for (int call = 1; call <= 3; ++call) {
    held.capacity = 0;
    CHECK(sum_run(stream, &input, &held) == RNNEXPORT_OK);
    CHECK(((float *)held.data)[2] == 3.0f * (float)call);
  }
  CHECK(sum_memory_peak(stream) == kBytes);
  sum_destroy(stream);
  checkUntouchedFrom(kBytes);
}

/* Returns the peak, after as many of `calls` as there is room for. */
static size_t growIn(size_t bytes, int calls, int *done) {
  grow_stream *stream;
  memset(memory, kPaint, kRoom);
  CHECK(grow_create_in(memory, bytes, &stream) == RNNEXPORT_OK);
  float x[3] = {1, 2, 3}, y[3];
  rnnexport_tensor input = {x, sizeof x, RNNEXPORT_FLOAT32, 2, {1, 3}};
  rnnexport_tensor output = {.data = y, .capacity = sizeof y};
  rnnexport_status status = RNNEXPORT_OK;
  for (*done = 0; *done < calls; ++*done) {
    if ((status = grow_run(stream, &input, &output)))
      break;
    CHECK(y[1] == 2.0f * (float)(*done + 1));
  }
  if (status) {
    CHECK(status == RNNEXPORT_OUT_OF_MEMORY);
    CHECK(strstr(grow_error(stream), "create_in"));
    /* The stream goes on, in what it has. */
    CHECK(grow_reset(stream) == RNNEXPORT_OK);
    CHECK(grow_run(stream, &input, &output) == RNNEXPORT_OK && y[1] == 2);
  }
  size_t peak = grow_memory_peak(stream);
  grow_destroy(stream);
  checkUntouchedFrom(bytes);
  return peak;
}

int main(void) {
  testExactSize();
  int done;
  size_t peak = growIn(kRoom, 200, &done);
  CHECK(done == 200 && peak > grow_least_memory_bytes);
  CHECK(growIn(peak, 200, &done) == peak && done == 200);
  growIn(peak - 1, 200, &done);
  CHECK(done > 0 && done < 200);
  return 0;
}
