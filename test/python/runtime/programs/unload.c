/* Loads a model with one float32 input [T, B, 512], makes it start workers, and
 * unloads it while they spin and while they sleep. */

#include "check.h"
#include "model.h"

#include <dirent.h>
#include <dlfcn.h>
#include <unistd.h>

#define FIND(library, name) ((__typeof__(&(name)))dlsym(library, #name))

enum { kSteps = 16, kBatch = 8, kWidth = 512, kLongerThanSpinning = 20000 };

static int threadCount(void) {
  DIR *tasks = opendir("/proc/self/task");
  int count = 0;
  for (struct dirent *entry; (entry = readdir(tasks));)
    count += entry->d_name[0] != '.';
  closedir(tasks);
  return count;
}

static void runOnTwoThreads(void *library) {
  static float x[kSteps * kBatch * kWidth];
  rnnexport_tensor input = {
      x, sizeof x, RNNEXPORT_FLOAT32, 3, {kSteps, kBatch, kWidth}};
  rnnexport_tensor outputs[model_output_count] = {0};
  model_stream *stream;
  CHECK(FIND(library, model_create)(&stream) == RNNEXPORT_OK);
  CHECK(FIND(library, model_set_threads)(stream, 2) == RNNEXPORT_OK);
  CHECK(FIND(library, model_run)(stream, &input, outputs) == RNNEXPORT_OK);
  FIND(library, model_destroy)(stream);
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  for (int round = 0; round < 4; ++round) {
    void *library = dlopen(argv[1], RTLD_NOW);
    CHECK(library);
    runOnTwoThreads(library);
    CHECK(threadCount() == 2);
    if (round % 2)
      usleep(kLongerThanSpinning);
    CHECK(dlclose(library) == 0);
    CHECK(!dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD));
    /* A joined thread stays listed until the kernel has finished with it. */
    for (int wait = 0; threadCount() > 1; ++wait) {
      CHECK(wait < 500);
      usleep(kLongerThanSpinning);
    }
  }
  return 0;
}
