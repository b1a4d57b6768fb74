/* The types of the tables that platform_driver.py writes. A model's header
 * comes first. */

#ifndef RNNEXPORT_TEST_CASE_H
#define RNNEXPORT_TEST_CASE_H

enum { kMostOutputs = 8 };

typedef rnnexport_status (*Run)(void *, const rnnexport_tensor *,
                                rnnexport_tensor *);
typedef rnnexport_status (*Flush)(void *, rnnexport_tensor *);

typedef struct Call {
  Run run;
  Flush flush;
  const rnnexport_tensor *inputs;
  int outputCount;
  size_t outputBytes[kMostOutputs];
} Call;

typedef void (*Function)(void);

typedef struct Case {
  const char *name;
  const Call *calls;
  size_t callCount;
  Function create, destroy, error, stateSize, saveState, restoreState;
} Case;

#ifdef DRIVER_MEMORY
#define CREATE(name) name##_create_in
#else
#define CREATE(name) name##_create
#endif

#define CASE(name, calls)                                                      \
  {#name,                                                                      \
   calls,                                                                      \
   sizeof(calls) / sizeof(Call),                                               \
   (Function)CREATE(name),                                                     \
   (Function)name##_destroy,                                                   \
   (Function)name##_error,                                                     \
   (Function)name##_state_size,                                                \
   (Function)name##_save_state,                                                \
   (Function)name##_restore_state}

#endif
