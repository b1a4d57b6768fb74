/* Runs a model of static sizes, with one float32 input [4, 2, 8]. The linker
 * sends the model's allocations here. */

#include "check.h"
#include "model.h"

#include <string.h>

static size_t allocated;

void *__real_aligned_alloc(size_t alignment, size_t bytes);

void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
  allocated += bytes;
  return __real_aligned_alloc(alignment, bytes);
}

static int32_t refuse(void *data, int32_t isLast) {
  (void)data;
  (void)isLast;
  return 1;
}

int main(void) {
  static float x[4][2][8];
  static char saved[1 << 20];
  rnnexport_tensor input = {x, sizeof x, RNNEXPORT_FLOAT32, 3, {4, 2, 8}};
  rnnexport_tensor outputs[model_output_count];
  model_stream *stream;
  CHECK(model_create(&stream) == RNNEXPORT_OK);
  CHECK(allocated == model_memory_bytes + model_memory_bytes_per_thread);
  CHECK(allocated == STATED_BYTES);

  allocated = 0;
  for (int call = 0; call < 6; ++call) {
    memset(outputs, 0, sizeof outputs);
    x[0][0][0] = call % 2 ? 1 : -1;
    CHECK(model_run(stream, &input, outputs) == RNNEXPORT_OK);
  }
  CHECK(model_save_state(stream, saved, sizeof saved) == RNNEXPORT_OK);
  CHECK(model_reset(stream) == RNNEXPORT_OK);
  CHECK(model_restore_state(stream, saved, sizeof saved) == RNNEXPORT_OK);

  /* The model's assertion refuses this, and so would fail a trial. */
  x[0][0][0] = 100;
  CHECK(model_run(stream, &input, outputs) == RNNEXPORT_CHECK_FAILED);
  CHECK(model_set_stop_check(stream, refuse, NULL) == RNNEXPORT_OK);
  CHECK(model_reserve(stream, &input) == RNNEXPORT_OK);
  input.shape[0] = 3;
  CHECK(model_reserve(stream, &input) == RNNEXPORT_INVALID_ARGUMENT);
  CHECK(allocated == 0);
  model_destroy(stream);
  return 0;
}
