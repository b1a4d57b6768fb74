/* Runs a model of one input and one output, on STEPS steps at a time. It prints
 * the instructions that 64 steps took, the bytes of its stream, and those of
 * the stack. SysTick counts, since qemu's clock is one instruction a
 * nanosecond. */

#include "counted.h"
#include "driver.h"

enum { kAllSteps = 64, kPaintedWords = 1024, kPaint = 0x5AC3A55A };

static void putNumber(uint32_t number) {
  char text[] = "00000000\n";
  for (int digit = 7; digit >= 0; --digit, number >>= 4)
    text[digit] = "0123456789abcdef"[number & 15];
  putText(text);
}

int runCases(void) {
  static uint64_t memory[2048];
  static float x[STEPS], y[STEPS];
  static rnnexport_tensor input, output;
  input = (rnnexport_tensor){x, sizeof x, RNNEXPORT_FLOAT32, 3, {STEPS, 1, 1}};
  output = (rnnexport_tensor){.data = y, .capacity = sizeof y};
  for (int i = 0; i < STEPS; ++i)
    x[i] = 0.25f * (float)(i % 7) - 0.6f;
  counted_stream *stream;
  if (counted_create_in(memory, sizeof memory, &stream))
    return 1;

  volatile uint32_t *stack;
  __asm__ volatile("mov %0, sp" : "=r"(stack));
  for (int i = 1; i <= kPaintedWords; ++i)
    stack[-i] = kPaint;
  volatile uint32_t *sysTick = (uint32_t *)0xE000E010;
  sysTick[1] = 0xFFFFFF;
  sysTick[2] = 0;
  sysTick[0] = 5;
  for (int done = 0; done < kAllSteps; done += STEPS)
    if (counted_run(stream, &input, &output))
      return 1;
  uint32_t ticks = 0xFFFFFF - sysTick[2];
  int used = kPaintedWords;
  while (stack[-used] == kPaint)
    --used;

  putNumber(ticks);
  putNumber(counted_memory_peak(stream));
  putNumber(4 * (uint32_t)used);
  return 0;
}
