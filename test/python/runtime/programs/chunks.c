/* Streams a model with one float32 input [B, kWidth, T] and one output, whose
 * time axes are the last. After reserve, nothing may allocate. The linker sends
 * the model's allocations here. */

#include "check.h"
#include "model.h"

#include <math.h>
#include <string.h>

enum {
  kBatch = 2,
  kWidth = model_input_x_size_1,
  kRows = kBatch * model_output_output_size_1,
  kSteps = 1203,
  kMostOut = model_output_output_most_steps(kSteps)
};

static long allocatorCalls;

void *__real_aligned_alloc(size_t alignment, size_t bytes);
void __real_free(void *block);

void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
  ++allocatorCalls;
  return __real_aligned_alloc(alignment, bytes);
}

void __wrap_free(void *block) {
  ++allocatorCalls;
  __real_free(block);
}

static float recording[kBatch * kWidth][kSteps];
static float whole[kRows][kMostOut], joined[kRows][kMostOut];
static float chunk[kBatch * kWidth * kSteps], piece[kRows * kMostOut];
static long taken, given;
static int isHeld;

static rnnexport_tensor nextChunk(long steps) {
  rnnexport_tensor input = {
      chunk, sizeof chunk, RNNEXPORT_FLOAT32, 3, {kBatch, kWidth, steps}};
  for (int row = 0; row < kBatch * kWidth; ++row)
    memcpy(chunk + row * steps, recording[row] + taken, steps * sizeof(float));
  return input;
}

/* With no more room than the header's bound. */
static rnnexport_tensor outputFor(long steps) {
  size_t bytes = model_output_output_most_steps(steps) * kRows * sizeof(float);
  rnnexport_tensor output = {piece, isHeld ? 0 : bytes, 0, 0, {0}};
  return output;
}

static void join(const rnnexport_tensor *output, long foretold) {
  long steps = output->shape[model_output_output_time_axis];
  CHECK(steps == foretold);
  for (int row = 0; steps > 0 && row < kRows; ++row)
    memcpy(joined[row] + given, (float *)output->data + row * steps,
           steps * sizeof(float));
  given += steps;
}

static void feed(model_stream *stream, long steps) {
  rnnexport_tensor input = nextChunk(steps), output = outputFor(steps), shape;
  CHECK(model_output_shapes(stream, &input, &shape) == RNNEXPORT_OK);
  CHECK(model_run(stream, &input, &output) == RNNEXPORT_OK);
  join(&output, shape.shape[2]);
  taken += steps;
}

static void flush(model_stream *stream) {
  rnnexport_tensor output = outputFor(0), shape;
  CHECK(model_flush_shapes(stream, &shape) == RNNEXPORT_OK);
  CHECK(model_flush(stream, &output) == RNNEXPORT_OK);
  join(&output, shape.shape[2]);
}

/* Ends the recording in chunks of that length, or with 0 of random ones. */
static void finish(model_stream *stream, long length, long longest) {
  while (taken < kSteps) {
    long steps = length ? length : rand() % (longest + 1);
    feed(stream, steps < kSteps - taken ? steps : kSteps - taken);
  }
  flush(stream);
}

static void checkJoined(long steps) {
  CHECK(given == steps);
  for (int row = 0; row < kRows; ++row)
    for (long step = 0; step < steps; ++step)
      CHECK(fabsf(joined[row][step] - whole[row][step]) < 1e-4f);
  memset(joined, 0, sizeof joined);
  taken = given = 0;
}

/* Reserves after that many steps of a first recording. */
static void checkReserve(long longest, long before, long steps) {
  model_stream *stream;
  CHECK(model_create(&stream) == RNNEXPORT_OK);
  if (before != 0)
    feed(stream, before);
  rnnexport_tensor largest = nextChunk(longest);
  if (isHeld)
    largest.data = NULL;
  CHECK(model_reserve(stream, &largest) == RNNEXPORT_OK);
  allocatorCalls = 0;
  long lengths[] = {0, longest, 1, longest < model_frame ? 1 : model_frame};
  for (int i = 0; i < 4; ++i) {
    finish(stream, lengths[i], longest);
    checkJoined(steps);
  }
  CHECK(allocatorCalls == 0);
  model_destroy(stream);
}

static void checkCopies(model_stream *stream, long steps) {
  static char saved[1 << 20];
  static float before[kRows][kMostOut];
  model_stream *copy;
  feed(stream, 701);
  long givenBefore = given;
  memcpy(before, joined, sizeof joined);
  CHECK(model_save_state(stream, saved, sizeof saved) == RNNEXPORT_OK);
  CHECK(model_clone(stream, &copy) == RNNEXPORT_OK);
  CHECK(model_reset(stream) == RNNEXPORT_OK);
  for (int i = 0; i < 2; ++i) {
    taken = 701;
    given = givenBefore;
    memcpy(joined, before, sizeof joined);
    finish(copy, 0, model_frame);
    checkJoined(steps);
    CHECK(model_restore_state(copy, saved, sizeof saved) == RNNEXPORT_OK);
  }
  finish(stream, model_frame, 0);
  checkJoined(steps);
  model_destroy(copy);
}

int main(void) {
  for (int row = 0; row < kBatch * kWidth; ++row)
    for (int step = 0; step < kSteps; ++step)
      recording[row][step] = (float)(rand() % 2001 - 1000) / 1000;
  model_stream *stream;
  CHECK(model_create(&stream) == RNNEXPORT_OK);
  finish(stream, kSteps, 0);
  long steps = given;
  memcpy(whole, joined, sizeof whole);
  checkJoined(steps);
  checkCopies(stream, steps);
  model_destroy(stream);

  for (isHeld = 0; isHeld < 2; ++isHeld) {
    checkReserve(1, 0, steps);
    checkReserve(model_frame, 0, steps);
    checkReserve(37, 0, steps);
    checkReserve(400, 5, steps);
  }
  printf("%ld %d %d\n", steps, model_lookahead, model_frame);
  return 0;
}
