/* Uses models/complex.mlir and models/generator.mlir, with the header of
 * release 0.1.0 included before or after theirs. */

#ifdef OLD_FIRST
#include "sample.h"
#endif
#include "check.h"
#include "draws.h"
#include "pairs.h"
#include "sample.h"

#include <complex.h>

static int32_t refuse(void *data, int32_t isLast) {
  (void)data;
  return isLast;
}

static void passComplexTensors(void) {
  /* The input is aligned only as its parts are. */
  static struct {
    double wide;
    float narrow;
    float _Complex x[2];
  } given = {0, 0, {1, 2}};
  static double _Complex cache[1024];
  double _Complex z = 3 + 4 * I;
  given.x[1] *= I;
  rnnexport_tensor inputs[] = {
      {given.x, sizeof given.x, RNNEXPORT_COMPLEX64, 1, {2}},
      {cache, sizeof cache, RNNEXPORT_COMPLEX128, 1, {1024}},
      {&z, sizeof z, RNNEXPORT_COMPLEX128, 0, {0}}};
  rnnexport_tensor outputs[pairs_output_count] = {{0}};
  pairs_stream *stream;
  CHECK(pairs_create(&stream) == RNNEXPORT_OK);
  CHECK(pairs_run(stream, inputs, outputs) == RNNEXPORT_OK);
  CHECK(outputs[0].dtype == RNNEXPORT_COMPLEX64 && outputs[0].rank == 1);
  CHECK(((float _Complex *)outputs[0].data)[1] == 4 * I && cache[700] == z);

  char saved[256];
  rnnexport_tensor state;
  CHECK(pairs_save_state(stream, saved, sizeof saved) == RNNEXPORT_OK);
  CHECK(pairs_reset(stream) == RNNEXPORT_OK);
  CHECK(pairs_restore_state(stream, saved, sizeof saved) == RNNEXPORT_OK);
  CHECK(pairs_get_state(stream, &state) == RNNEXPORT_OK);
  CHECK(state.rank == 1 && state.shape[0] == 3);
  CHECK(((float _Complex *)state.data)[2] == 2 * I);

  z = 0;
  CHECK(pairs_set_stop_check(stream, refuse, NULL) == RNNEXPORT_OK);
  CHECK(pairs_run(stream, inputs, outputs) != RNNEXPORT_OK);
  CHECK(cache[700] == 3 + 4 * I);
  CHECK(pairs_seed(stream, 1) == RNNEXPORT_OK);
  pairs_destroy(stream);
}

static void seed(void) {
  uint64_t drawn[2];
  rnnexport_tensor output = {drawn, sizeof drawn, 0, 0, {0}};
  draws_stream *stream;
  CHECK(draws_create(&stream) == RNNEXPORT_OK);
  CHECK(draws_run(stream, NULL, &output) == RNNEXPORT_OK);
  CHECK(draws_seed(stream, UINT64_MAX - 1) == RNNEXPORT_OK);
  CHECK(draws_run(stream, NULL, &output) == RNNEXPORT_OK);
  CHECK(drawn[0] == UINT64_MAX - 1 && drawn[1] == 0);
  CHECK(draws_seed(NULL, 1) == RNNEXPORT_INVALID_ARGUMENT);
  draws_destroy(stream);
}

int main(void) {
  passComplexTensors();
  seed();
  return 0;
}
