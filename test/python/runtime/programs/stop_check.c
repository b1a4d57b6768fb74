/* Stops the model in spin.mlir, in its loop and at its end. */

#include "check.h"
#include "spin.h"

#include <math.h>

static spin_stream *stream;
static double calls;

static rnnexport_status countTo(double limit) {
  rnnexport_tensor inputs[] = {{&limit, 8, RNNEXPORT_FLOAT64, 0, {0}},
                               {&calls, 8, RNNEXPORT_FLOAT64, 0, {0}}};
  rnnexport_tensor output = {0};
  return spin_run(stream, inputs, &output);
}

static double total(void) {
  rnnexport_tensor state;
  CHECK(spin_get_state(stream, &state) == RNNEXPORT_OK);
  return *(double *)state.data;
}

static int32_t countDown(void *left, int32_t isLast) {
  CHECK(total() == 3);
  return isLast || --*(int *)left == 0;
}

int main(void) {
  int left = 5;
  CHECK(spin_create(&stream) == RNNEXPORT_OK && countTo(3) == RNNEXPORT_OK);
  CHECK(spin_set_stop_check(stream, countDown, &left) == RNNEXPORT_OK);
  CHECK(countTo(1) == RNNEXPORT_STOPPED && left == 5);
  CHECK(countTo(INFINITY) == RNNEXPORT_STOPPED && left == 0);
  CHECK(total() == 3 && calls == 1);
  CHECK(spin_set_stop_check(stream, NULL, NULL) == RNNEXPORT_OK);
  CHECK(countTo(1e7) == RNNEXPORT_OK && total() == 3 + 1e7 && calls == 2);
  spin_destroy(stream);
  return 0;
}
