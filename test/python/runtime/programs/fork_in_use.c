/* Forks again and again while another thread works on a stream of the model in
 * running_sum.mlir. Each child must find a whole state, and a stream that
 * works. */

#include "check.h"
#include "sum.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kMostRows = 20000, kForks = 1000 };

static float ones[kMostRows][3];
static sum_stream *stream;

static void run(sum_stream *on, int64_t rows) {
  float calls[3] = {0};
  rnnexport_tensor inputs[] = {
      {ones, sizeof ones, RNNEXPORT_FLOAT32, 2, {rows, 3}},
      {calls, sizeof calls, RNNEXPORT_FLOAT32, 1, {3}}};
  rnnexport_tensor outputs[sum_output_count] = {{0}};
  CHECK(sum_run(on, inputs, outputs) == RNNEXPORT_OK);
}

/* What has been added to the total, less the rows of the last call. */
static float surplus(sum_stream *of) {
  rnnexport_tensor state[sum_state_count];
  CHECK(sum_get_state(of, state) == RNNEXPORT_OK);
  return *(float *)state[0].data - 1 - (float)state[1].shape[0];
}

static void *work(void *unused) {
  for (unsigned turn = 0;; ++turn) {
    sum_reset(stream);
    run(stream, 1 + turn % 3);
  }
  return unused;
}

static void useInChild(int way) {
  sum_stream *used = stream;
  alarm(60);
  if (way == 1)
    CHECK(sum_clone(stream, &used) == RNNEXPORT_OK);
  if (way == 2)
    CHECK(sum_reset(stream) == RNNEXPORT_OK);
  if (way != 3) {
    CHECK(surplus(used) == 0);
    run(used, kMostRows);
    run(used, 1);
    CHECK(surplus(used) >= kMostRows && surplus(used) <= kMostRows + 3);
  }
  sum_destroy(stream);
  _exit(0);
}

int main(void) {
  pthread_t thread;
  for (int row = 0; row < kMostRows; ++row)
    ones[row][0] = 1;
  CHECK(sum_create(&stream) == RNNEXPORT_OK);
  CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
  for (int count = 0; count < kForks; ++count) {
    int status;
    pid_t child = fork();
    if (child == 0)
      useInChild(count % 4);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
  }
  _exit(0);
}
