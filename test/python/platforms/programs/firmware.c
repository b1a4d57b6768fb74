/* All that a program needs on one of qemu's Cortex-M boards. It talks through
 * semihosting. */

#include "driver.h"

#include <stddef.h>
#include <stdint.h>

enum { kPrint = 4, kExit = 0x20 };

extern char stackTop[], zerosStart[], zerosEnd[];

static void askHost(int request, const void *argument) {
  register int r0 __asm__("r0") = request;
  register const void *r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void putText(const char *text) { askHost(kPrint, text); }

static void exitWith(uint32_t status) {
  uint32_t reason[] = {0x20026, status};
  askHost(kExit, reason);
}

void *memset(void *to, int byte, size_t count) {
  while (count--)
    ((char *)to)[count] = (char)byte;
  return to;
}

/* By words where it can, as a C library's would. */
void *memcpy(void *to, const void *from, size_t count) {
  size_t done = 0;
  if (((uintptr_t)to | (uintptr_t)from) % 4 == 0)
    for (; done + 4 <= count; done += 4)
      *(uint32_t *)((char *)to + done) =
          *(const uint32_t *)((const char *)from + done);
  for (; done < count; ++done)
    ((char *)to)[done] = ((const char *)from)[done];
  return to;
}

void *memmove(void *to, const void *from, size_t count) {
  if ((uintptr_t)to <= (uintptr_t)from)
    return memcpy(to, from, count);
  while (count--)
    ((char *)to)[count] = ((const char *)from)[count];
  return to;
}

/* libgcc calls it on a division by zero. */
int raise(int signal) {
  exitWith((uint32_t)signal);
  return 0;
}

void start(void) {
  volatile uint32_t *coprocessorAccess = (uint32_t *)0xE000ED88;
  *coprocessorAccess |= 0xF << 20;
  memset(zerosStart, 0, (size_t)(zerosEnd - zerosStart));
  exitWith((uint32_t)runCases());
}

static void onFault(void) {
  putText("fault\n");
  exitWith(99);
}

__attribute__((section(".vectors"), used)) static const struct {
  char *stack;
  void (*handlers[3])(void);
} kVectors = {stackTop, {start, onFault, onFault}};
