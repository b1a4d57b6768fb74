/* See driver.h. It prints numbers in hexadecimal, which needs no division. */

#include "driver.h"
#include "cases.h"

static char line[129];
static size_t lineLength;

static void putLetter(char letter) {
  line[lineLength++] = letter;
  if (letter == '\n' || lineLength == sizeof line - 1) {
    line[lineLength] = 0;
    putText(line);
    lineLength = 0;
  }
}

static void putLine(const char *start, const char *rest) {
  while (*start)
    putLetter(*start++);
  while (*rest)
    putLetter(*rest++);
  putLetter('\n');
}

static void putHex(uint32_t number, int digits) {
  while (digits-- > 0)
    putLetter("0123456789abcdef"[number >> 4 * digits & 15]);
}

static void putTensor(const rnnexport_tensor *tensor) {
  static const uint8_t kElementBytes[] = {0, 1, 1, 2, 4, 8, 1,
                                          2, 4, 8, 2, 2, 4, 8};
  size_t bytes = kElementBytes[tensor->dtype];
  putHex((uint32_t)tensor->dtype, 2);
  for (int axis = 0; axis < tensor->rank; ++axis) {
    putLetter(' ');
    putHex((uint32_t)tensor->shape[axis], 8);
    bytes *= (size_t)tensor->shape[axis];
  }
  putLetter(':');
  for (size_t i = 0; i < bytes; ++i)
    putHex(((const uint8_t *)tensor->data)[i], 2);
  putLetter('\n');
}

/* For outputs, and for a saved state. */
static uint64_t room[2048];

static rnnexport_status create(const Case *model, void **stream) {
#ifdef DRIVER_MEMORY
  static uint8_t memory[DRIVER_MEMORY] __attribute__((aligned(64)));
  /* Nothing may count on zeros, or on what the last stream left. */
  for (size_t i = 0; i < sizeof memory; ++i)
    ((volatile uint8_t *)memory)[i] = 0xff;
  return ((rnnexport_status (*)(void *, size_t, void **))model->create)(
      memory, sizeof memory, stream);
#else
  return ((rnnexport_status (*)(void **))model->create)(stream);
#endif
}

static void destroy(const Case *model, void *stream) {
  ((void (*)(void *))model->destroy)(stream);
}

static const char *errorOf(const Case *model, void *stream) {
  return ((const char *(*)(void *))model->error)(stream);
}

static int moveToNewStream(const Case *model, void **stream) {
  typedef rnnexport_status (*Transfer)(void *, void *, size_t);
  size_t bytes = ((size_t (*)(void *))model->stateSize)(*stream);
  if (((Transfer)model->saveState)(*stream, room, sizeof room))
    return 1;
  destroy(model, *stream);
  return create(model, stream) ||
         ((Transfer)model->restoreState)(*stream, room, bytes);
}

static void makeCall(const Case *model, void *stream, const Call *call,
                     int holdsOutputs) {
  rnnexport_tensor outputs[kMostOutputs];
  uint64_t *next = room;
  for (int i = 0; i < kMostOutputs; ++i) {
    outputs[i].data = next;
    outputs[i].capacity = holdsOutputs ? 0 : call->outputBytes[i];
    next += (call->outputBytes[i] + 7) / 8;
  }
  rnnexport_status status = call->run ? call->run(stream, call->inputs, outputs)
                                      : call->flush(stream, outputs);
  char code[] = {(char)('0' + status), 0};
  putLine("call ", code);
  if (status != RNNEXPORT_OK)
    putLine(errorOf(model, stream), "");
  for (int i = 0; status == RNNEXPORT_OK && i < call->outputCount; ++i)
    putTensor(&outputs[i]);
}

int runCases(void) {
  for (size_t number = 0; number < sizeof kCases / sizeof(Case); ++number) {
    const Case *model = &kCases[number];
    void *stream;
    putLine("case ", model->name);
    int hasFailed = create(model, &stream);
    for (size_t i = 0; i < model->callCount && !hasFailed; ++i) {
      makeCall(model, stream, &model->calls[i], /*holdsOutputs=*/i & 1);
      if (i + 1 == model->callCount / 2)
        hasFailed = moveToNewStream(model, &stream);
    }
    if (hasFailed) {
      putLine("stopped: ", errorOf(model, stream));
      return 1;
    }
    destroy(model, stream);
    putLine("end", "");
  }
  return 0;
}
