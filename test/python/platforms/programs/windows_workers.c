/* Loads wide.dll, which takes float32 [64, 5], follows its worker, and unloads
 * it. */

#include "check.h"
#include "wide.h"

#include <windows.h>

#include <string.h>
#include <tlhelp32.h>

#define FIND(name)                                                             \
  ((__typeof__(&(name)))(void (*)(void))GetProcAddress(library, #name))

enum { kRows = 64, kMostTries = 2000 };

static HMODULE library;
static float x[kRows][5], expected[kRows][4];

/* Null unless the process has exactly one more thread than this one. */
static HANDLE otherThread(void) {
  HANDLE threads = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
  THREADENTRY32 entry = {.dwSize = sizeof entry};
  DWORD count = 0, id = 0;
  for (BOOL more = Thread32First(threads, &entry); more;
       more = Thread32Next(threads, &entry))
    if (entry.th32OwnerProcessID == GetCurrentProcessId() &&
        entry.th32ThreadID != GetCurrentThreadId()) {
      ++count;
      id = entry.th32ThreadID;
    }
  CloseHandle(threads);
  return count == 1 ? OpenThread(THREAD_QUERY_INFORMATION, FALSE, id) : NULL;
}

static DWORD timeSpentBy(HANDLE thread) {
  FILETIME made, ended, kernel, user;
  CHECK(GetThreadTimes(thread, &made, &ended, &kernel, &user));
  return kernel.dwLowDateTime + user.dwLowDateTime;
}

static void runInto(float y[kRows][4], int threads) {
  rnnexport_tensor input = {x, sizeof x, RNNEXPORT_FLOAT32, 2, {kRows, 5}};
  rnnexport_tensor output = {.data = y, .capacity = sizeof expected};
  wide_stream *stream;
  CHECK(FIND(wide_create)(&stream) == RNNEXPORT_OK);
  CHECK(FIND(wide_set_threads)(stream, threads) == RNNEXPORT_OK);
  CHECK(FIND(wide_run)(stream, &input, &output) == RNNEXPORT_OK);
  FIND(wide_destroy)(stream);
}

static DWORD WINAPI runOnTwoThreads(void *unused) {
  (void)unused;
  for (int round = 0; round < 20; ++round) {
    float y[kRows][4];
    runInto(y, 2);
    CHECK(memcmp(y, expected, sizeof y) == 0);
  }
  return 0;
}

/* Returns the time that it has spent. */
static DWORD awaitSleepOf(HANDLE worker) {
  for (int tries = 0;; ++tries) {
    CHECK(tries < kMostTries / 10);
    DWORD before = timeSpentBy(worker);
    Sleep(100);
    if (timeSpentBy(worker) == before)
      return before;
  }
}

int main(void) {
  for (int i = 0; i < kRows * 5; ++i)
    x[i / 5][i % 5] = (float)(i % 23) / 8 - 1;

  CHECK((library = LoadLibraryA("wide.dll")));
  runInto(expected, 1);
  CHECK(!otherThread());
  CHECK(FreeLibrary(library) && !GetModuleHandleA("wide.dll"));

  CHECK((library = LoadLibraryA("wide.dll")));
  runOnTwoThreads(NULL);
  HANDLE worker = otherThread();
  CHECK(worker);
  /* A call does the share of a worker that fails to wake, so results hide it.
   */
  DWORD asleep = awaitSleepOf(worker);
  for (int tries = 0; timeSpentBy(worker) == asleep; ++tries) {
    CHECK(tries < kMostTries);
    runOnTwoThreads(NULL);
  }

  HANDLE rival = CreateThread(NULL, 0, runOnTwoThreads, NULL, 0, NULL);
  runOnTwoThreads(NULL);
  CHECK(WaitForSingleObject(rival, INFINITE) == WAIT_OBJECT_0);

  /* The worker is still spinning. */
  CHECK(FreeLibrary(library) && GetModuleHandleA("wide.dll") == library);
  awaitSleepOf(worker);
  CHECK(LoadLibraryA("wide.dll") == library);
  runOnTwoThreads(NULL);
  puts("done");
  return 0;
}
