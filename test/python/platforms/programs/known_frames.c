/* Looks like a model for Cortex-M4, with calls and frames that a test knows. */

__attribute__((
    used,
    section(".rodata.rnnexport.signature"))) static const char kSignature[] =
    "{\"target\": \"cortex-m4\", \"inputs\": [], \"outputs\": [], \"state\": "
    "[], \"least_memory_bytes\": 96}";

#define FUNCTION(name, bytes, calls)                                           \
  __attribute__((noinline)) static void name(int index) {                      \
    volatile char frame[bytes];                                                \
    calls;                                                                     \
    frame[index] = 1;                                                          \
  }

static void deep(int index);

#ifdef RECURSES
FUNCTION(leaf, 1000, if (index) deep(index - 1))
#elif defined(GROWS)
FUNCTION(leaf, index + 1, )
#else
FUNCTION(leaf, 1000, )
#endif
FUNCTION(deep, 2000, leaf(index))
FUNCTION(wide, 2500, )
FUNCTION(firstMethod, 10000, leaf(index))
FUNCTION(secondMethod, 5000, )
FUNCTION(task, 20000, )

static void (*const kMethods[])(int) = {firstMethod, secondMethod};

int MODELNAME_abi_version(void) { return 1; }

void MODELNAME_run(int index, void (**place)(int)) {
  *place = task;
  deep(index);
  wide(index);
  kMethods[index](index);
}
