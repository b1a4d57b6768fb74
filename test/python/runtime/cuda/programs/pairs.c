/* Streams through pairs.mlir, linked to the driver's double. */

#include "pairs.h"
#include "check.h"

int64_t cudaDoubleGet(const char *name);

enum { kLongest = 1000 };
static float x[kLongest], y[pairs_output_y_most_steps(kLongest)];

int main(void) {
  for (int i = 0; i < kLongest; ++i)
    x[i] = 1;
  pairs_stream *stream;
  rnnexport_tensor input = {x, sizeof x, RNNEXPORT_FLOAT32, 1, {kLongest}};
  CHECK(pairs_create(&stream) == RNNEXPORT_OK);
  CHECK(pairs_reserve(stream, &input) == RNNEXPORT_OK);
  int64_t allocations = cudaDoubleGet("allocations");
  CHECK(allocations > 0);

  for (int isAsync = 0; isAsync < 2; ++isAsync) {
    int lengths[] = {0, 4, 2, 1, kLongest},
        pairs[] = {0, 2, 1, 0, kLongest / 2};
    rnnexport_tensor outputs[pairs_output_count] = {{0}};
    for (int i = 0; i < 5; ++i) {
      input.shape[0] = lengths[i];
      CHECK((isAsync ? pairs_run_async(stream, &input, outputs, NULL)
                     : pairs_run(stream, &input, outputs)) == RNNEXPORT_OK);
      CHECK(outputs[0].shape[0] == pairs[i]);
    }
    outputs[0].data = y;
    outputs[0].capacity = pairs_output_y_most_bytes(0);
    y[0] = 0;
    CHECK((isAsync ? pairs_flush_async(stream, outputs, NULL)
                   : pairs_flush(stream, outputs)) == RNNEXPORT_OK);
    CHECK(outputs[0].shape[0] == 1 && y[0] == 1);
  }
  CHECK(cudaDoubleGet("allocations") == allocations);
  pairs_destroy(stream);
  return 0;
}
