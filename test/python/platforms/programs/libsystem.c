/* Stands in for those functions of Apple's libSystem that differ from glibc's.
 * At exit it prints what happened to threads. */

#define _GNU_SOURCE
#include "check.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Apple's sizes. There, zeros are no valid mutex. */
typedef struct Mutex {
  union {
    pthread_mutex_t real;
    char room[56];
  };
  uint64_t isReady;
} Mutex;
_Static_assert(sizeof(Mutex) == 64 && sizeof(pthread_cond_t) == 48, "");

static atomic_int started, asleep, joined;

int darwin_pthread_mutex_init(Mutex *mutex, void *attributes) {
  CHECK(!attributes);
  mutex->isReady = 1;
  return pthread_mutex_init(&mutex->real, NULL);
}

int darwin_pthread_mutex_lock(Mutex *mutex) {
  CHECK(mutex->isReady == 1);
  return pthread_mutex_lock(&mutex->real);
}

int darwin_pthread_cond_wait(pthread_cond_t *condition, Mutex *mutex) {
  ++asleep;
  int status = pthread_cond_wait(condition, &mutex->real);
  --asleep;
  return status;
}

static _Thread_local uint32_t blockedSignals;

int darwin_pthread_sigmask(int how, const uint32_t *mask, uint32_t *previous) {
  CHECK(how == 3);
  if (previous)
    *previous = blockedSignals;
  blockedSignals = *mask;
  return 0;
}

int darwin_pthread_create(pthread_t *thread, void *attributes,
                          void *(*body)(void *), void *argument) {
  CHECK(!attributes && blockedSignals == UINT32_MAX);
  ++started;
  return pthread_create(thread, NULL, body, argument);
}

int darwin_pthread_join(pthread_t thread, void **result) {
  ++joined;
  return pthread_join(thread, result);
}

uint64_t darwin_clock_gettime_nsec_np(int clock) {
  struct timespec now;
  CHECK(clock == 8 && clock_gettime(CLOCK_MONOTONIC, &now) == 0);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* A setting is the environment variable of its name, with _ for each dot. */
int darwin_sysctlbyname(const char *name, int32_t *value, size_t *bytes,
                        void *newValue, size_t newBytes) {
  CHECK(*bytes == sizeof *value && !newValue && !newBytes);
  char variable[64] = {0};
  for (size_t i = 0; name[i] && i + 1 < sizeof variable; ++i)
    variable[i] = name[i] == '.' ? '_' : name[i];
  if (!getenv(variable))
    return -1;
  *value = atoi(getenv(variable));
  return 0;
}

void darwin___bzero(void *memory, size_t bytes) { memset(memory, 0, bytes); }

void darwin_memset_pattern16(char *memory, const char *pattern, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i)
    memory[i] = pattern[i % 16];
}

double darwin___exp10(double x) { return exp10(x); }
float darwin___exp10f(float x) { return exp10f(x); }

struct Doubles {
  double sine, cosine;
};
struct Floats {
  float sine, cosine;
};
struct Doubles darwin___sincos_stret(double x) {
  return (struct Doubles){sin(x), cos(x)};
}
struct Floats darwin___sincosf_stret(float x) {
  return (struct Floats){sinf(x), cosf(x)};
}

void darwin_dyld_stub_binder(void) { abort(); }

static struct {
  void (*function)(void *);
  void *argument;
} atUnload[16];
static int atUnloadCount;

int darwin___cxa_atexit(void (*function)(void *), void *argument, void *image) {
  CHECK(image && atUnloadCount < 16);
  atUnload[atUnloadCount].function = function;
  atUnload[atUnloadCount++].argument = argument;
  return 0;
}

/* Only a worker that sleeps shows whether it can be woken. */
__attribute__((destructor)) static void unload(void) {
  while (asleep != started)
    usleep(1000);
  for (int i = 0; i < atUnloadCount; ++i)
    atUnload[i].function(atUnload[i].argument);
  CHECK(blockedSignals == 0);
  printf("%d started, %d joined\n", started, joined);
}
