/* Takes the model Caches of test_caches.py through a random series of calls,
 * failures and changes of its state, beside plain arrays that do the same. */

#include "check.h"
#include "model.h"

#include <string.h>

enum { kRows = 300, kWidth = 21, kWrites = 3, kTurns = 3000 };
typedef float Cache[kRows][kWidth];

static Cache state, input, expectedInput, snapshot;
static char saved[2 * sizeof(Cache)];
static model_stream *stream;

static void checkState(model_stream *of) {
  rnnexport_tensor tensor;
  CHECK(model_get_state(of, &tensor) == RNNEXPORT_OK);
  CHECK(memcmp(tensor.data, state, sizeof state) == 0);
}

static int32_t lookAround(void *stops, int32_t isLast) {
  model_stream *copy;
  (void)isLast;
  CHECK(model_clone(stream, &copy) == RNNEXPORT_OK);
  checkState(copy);
  checkState(stream);
  CHECK(memcmp(input, expectedInput, sizeof input) == 0);
  model_destroy(copy);
  return *(int *)stops;
}

enum Way { Succeeds, Fails, Stops, Reserves };

static void call(enum Way way) {
  float x[kWidth], y[kWidth];
  int64_t rows[kWrites];
  int stops = way == Stops;
  rnnexport_tensor inputs[] = {
      {x, sizeof x, RNNEXPORT_FLOAT32, 1, {kWidth}},
      {rows, sizeof rows, RNNEXPORT_INT64, 1, {kWrites}},
      {input, sizeof input, RNNEXPORT_FLOAT32, 2, {kRows, kWidth}}};
  rnnexport_tensor output = {.data = y, .capacity = sizeof y};
  for (int i = 0; i < kWidth; ++i)
    x[i] = (float)(rand() % 9);
  for (int i = 0; i < kWrites; ++i)
    rows[i] = rand() % 2 ? kRows - 1 - rand() % 3 : rand() % kRows;
  /* The rows before it have been written by then. */
  if (way == Fails)
    rows[kWrites - 1] = kRows;

  model_set_stop_check(stream, stops || rand() % 2 ? lookAround : NULL, &stops);
  if (way == Reserves) {
    CHECK(model_reserve(stream, inputs) == RNNEXPORT_OK);
    return;
  }
  CHECK(model_run(stream, inputs, &output) == (way == Fails
                                                   ? RNNEXPORT_CHECK_FAILED
                                               : stops ? RNNEXPORT_STOPPED
                                                       : RNNEXPORT_OK));
  for (int i = 0; way == Succeeds && i < kWidth; ++i) {
    for (int write = 0; write < kWrites; ++write) {
      state[rows[write]][i] += x[i];
      expectedInput[rows[write]][i] += 2 * x[i];
    }
    CHECK(y[i] == state[kRows - 1][i] + expectedInput[kRows - 2][i]);
  }
}

static void changeState(int how) {
  rnnexport_tensor tensor = {
      state, sizeof state, RNNEXPORT_FLOAT32, 2, {kRows, kWidth}};
  model_stream *copy;
  if (how == 0) {
    memset(state, 0, sizeof state);
    CHECK(model_reset(stream) == RNNEXPORT_OK);
  } else if (how == 1) {
    state[rand() % kRows][rand() % kWidth] = 7;
    CHECK(model_set_state(stream, &tensor) == RNNEXPORT_OK);
  } else if (how == 2) {
    memcpy(snapshot, state, sizeof state);
    CHECK(model_save_state(stream, saved, sizeof saved) == RNNEXPORT_OK);
  } else if (how == 3) {
    memcpy(state, snapshot, sizeof state);
    CHECK(model_restore_state(stream, saved, sizeof saved) == RNNEXPORT_OK);
  } else {
    CHECK(model_clone(stream, &copy) == RNNEXPORT_OK);
    model_destroy(stream);
    stream = copy;
  }
}

int main(void) {
  srand(1);
  CHECK(model_create(&stream) == RNNEXPORT_OK);
  changeState(2);
  for (int turn = 0; turn < kTurns; ++turn) {
    int choice = rand() % 30, row = rand() % kRows;
    input[row][0] = expectedInput[row][0] = 5;
    if (choice < 5)
      changeState(choice);
    else
      call(choice < 20 ? Succeeds : (enum Way)(1 + choice % 3));
    checkState(stream);
    CHECK(memcmp(input, expectedInput, sizeof input) == 0);
  }
  model_destroy(stream);
  return 0;
}
