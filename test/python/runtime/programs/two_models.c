/* Uses the whole C interface, with two models in one program. */

#include "check.h"
#include "count.h"
#include "sum.h"

#include <string.h>

static float x[2][3] = {{1, 1, 1}, {2, 2, 2}}, calls[3], y[2][3];
static rnnexport_tensor in[sum_input_count], out[sum_output_count];

static void describeTensors(void) {
  in[0] = (rnnexport_tensor){x, sizeof x, RNNEXPORT_FLOAT32, 2, {2, 3}};
  in[1] = (rnnexport_tensor){calls, sizeof calls, RNNEXPORT_FLOAT32, 1, {3}};
  out[0] = (rnnexport_tensor){.data = y, .capacity = sizeof y};
  out[1] = (rnnexport_tensor){0};
}

/* The first element of the stream's total. */
static float total(sum_stream *stream) {
  rnnexport_tensor state[sum_state_count];
  CHECK(sum_get_state(stream, state) == RNNEXPORT_OK);
  return *(float *)state[0].data;
}

static void checkRefused(sum_stream *stream, rnnexport_status status,
                         const char *words) {
  float totalBefore = total(stream), callsBefore = calls[0];
  CHECK(sum_run(stream, in, out) == status);
  if (!strstr(sum_error(stream), words))
    fprintf(stderr, "%s\n", sum_error(stream));
  CHECK(strstr(sum_error(stream), words));
  CHECK(total(stream) == totalBefore && calls[0] == callsBefore);
  describeTensors();
}

static void testRuns(sum_stream *stream) {
  CHECK(sum_output_shapes(stream, in, out) == RNNEXPORT_OK);
  CHECK(out[0].dtype == RNNEXPORT_FLOAT32 && out[0].rank == 2);
  CHECK(out[0].shape[0] == 2 && out[0].shape[1] == 3 && out[1].shape[0] == 0);
  CHECK(sum_run(stream, in, out) == RNNEXPORT_OK);
  CHECK(y[0][0] == 2 && y[1][2] == 5 && calls[2] == 1 && total(stream) == 4);
  CHECK(sum_run(stream, in, out) == RNNEXPORT_OK);
  CHECK(out[1].shape[0] == 2 && memcmp(out[1].data, x, sizeof x) == 0);

  /* An output that the stream holds can be the next call's input. */
  in[0].data = out[1].data;
  CHECK(sum_run(stream, in, out) == RNNEXPORT_OK);
  CHECK(y[1][0] == 9 && total(stream) == 10);
  describeTensors();
}

static void testRefusals(sum_stream *stream) {
  const rnnexport_status invalid = RNNEXPORT_INVALID_ARGUMENT;
  in[0].dtype = RNNEXPORT_INT32;
  checkRefused(stream, invalid, "'x' has dtype int32, expected float32");
  in[0].dtype = 99;
  checkRefused(stream, invalid, "'x' has dtype unknown");
  in[0].rank = 40;
  checkRefused(stream, invalid, "'x' has rank 40, expected rank 2");
  in[0].shape[1] = 4;
  checkRefused(stream, invalid, "'x' has size 4 on axis 1, expected 3");
  in[0].shape[0] = -1;
  checkRefused(stream, invalid, "negative or overflows");
  in[0].shape[0] = INT64_MAX / 2;
  checkRefused(stream, invalid, "negative or overflows");
  in[0].shape[0] = 3;
  checkRefused(stream, invalid, "capacity of 24 bytes, expected at least 36");
  in[0].data = NULL;
  checkRefused(stream, invalid, "'x' has null data");
  in[0].data = (char *)x + 1;
  checkRefused(stream, invalid, "'x' is not aligned");
  in[1].data = x[1];
  checkRefused(stream, invalid, "mutated input 'calls' overlaps input 'x'");
  out[0].capacity = 4;
  checkRefused(stream, invalid, "output 'y' has a capacity of 4 bytes");
  out[0].data = x;
  checkRefused(stream, invalid, "output 'y' overlaps input 'x'");
  out[1] = out[0];
  checkRefused(stream, invalid, "overlaps output");
  x[0][0] = 1e7f;
  checkRefused(stream, RNNEXPORT_CHECK_FAILED,
               "the {total} is too large after 2 rows");
  x[0][0] = 1;
  CHECK(sum_run(stream, NULL, out) == invalid);
  CHECK(sum_run(stream, in, NULL) == invalid);
  CHECK(sum_run(NULL, in, out) == invalid);
  CHECK(sum_set_threads(stream, -1) == invalid);
}

static void testState(sum_stream *stream) {
  char saved[256];
  size_t size = sum_state_size(stream);
  sum_stream *copy;
  CHECK(sum_save_state(stream, saved, size - 1) == RNNEXPORT_INVALID_ARGUMENT);
  CHECK(sum_save_state(stream, saved, sizeof saved) == RNNEXPORT_OK);
  CHECK(sum_clone(stream, &copy) == RNNEXPORT_OK);
  CHECK(sum_reset(stream) == RNNEXPORT_OK);
  CHECK(total(stream) == 1 && total(copy) == 10);
  sum_destroy(copy);

  for (size_t i = 0; i < size; ++i) {
    CHECK(sum_restore_state(stream, saved, i) == RNNEXPORT_INVALID_STATE);
    saved[i] ^= 0x40;
    CHECK(sum_restore_state(stream, saved, size) == RNNEXPORT_INVALID_STATE);
    saved[i] ^= 0x40;
  }
  CHECK(total(stream) == 1);
  CHECK(sum_restore_state(stream, saved, size) == RNNEXPORT_OK);
  CHECK(sum_run(stream, in, out) == RNNEXPORT_OK);
  CHECK(total(stream) == 13 && out[1].shape[0] == 2);

  count_stream *other;
  CHECK(count_create(&other) == RNNEXPORT_OK);
  CHECK(count_restore_state(other, saved, size) == RNNEXPORT_INVALID_STATE);
  CHECK(strstr(count_error(other), "other state tensors"));
  count_destroy(other);
}

/* Every later version must still read this. */
static void testFirstStateFormat(sum_stream *stream) {
  static const char saved[] =
      "\x52\x4e\x58\x53\x01\x00\x00\x00\x10\xdb\xcc\x4f\x86\x1d\xb8\x75\x24"
      "\x00\x00\x00\x00\x00\x00\x00\x1a\x68\x04\xa2\xc2\x1b\x61\x53\x03\x00"
      "\x00\x00\x00\x00\x00\x00\x00\x00\x20\x41\x00\x00\x30\x41\x00\x00\x40"
      "\x41\x00\x00\x00\x00\x00\x00\x00\x00\x03\x00\x00\x00\x00\x00\x00\x00";
  CHECK(sum_reset(stream) == RNNEXPORT_OK);
  CHECK(sum_restore_state(stream, saved, sizeof saved - 1) == RNNEXPORT_OK);
  CHECK(total(stream) == 10);
}

static void testSizeFromData(void) {
  int64_t n = 4, numbers[4];
  rnnexport_tensor input = {&n, sizeof n, RNNEXPORT_INT64, 0, {0}};
  rnnexport_tensor output = {0};
  count_stream *stream;
  CHECK(count_create(&stream) == RNNEXPORT_OK);
  CHECK(count_output_shapes(stream, &input, &output) == RNNEXPORT_OK);
  CHECK(output.shape[0] == -1);
  CHECK(count_run(stream, &input, &output) == RNNEXPORT_OK);
  CHECK(output.shape[0] == 4 && ((int64_t *)output.data)[3] == 3);

  n = INT64_MAX / 2;
  CHECK(count_run(stream, &input, &output) == RNNEXPORT_OUT_OF_MEMORY);
  n = 3;
  output = (rnnexport_tensor){.data = numbers, .capacity = sizeof numbers};
  CHECK(count_run(stream, &input, &output) == RNNEXPORT_OK);
  CHECK(output.shape[0] == 3 && numbers[2] == 2);
  count_destroy(stream);
}

int main(void) {
  sum_stream *stream;
  if (sum_create(&stream) == RNNEXPORT_UNSUPPORTED_CPU) {
    puts(sum_error(NULL));
    return 0;
  }
  CHECK(sum_abi_version() == RNNEXPORT_ABI_VERSION);
  CHECK(strstr(sum_signature(), "\"previous\""));
  describeTensors();
  testRuns(stream);
  testRefusals(stream);
  testState(stream);
  testFirstStateFormat(stream);
  testSizeFromData();
  sum_destroy(stream);
  puts("passed");
  return 0;
}
