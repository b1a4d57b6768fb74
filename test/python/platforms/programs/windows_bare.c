/* The program around driver.c for Windows, with no C library's start-up. */

#include "driver.h"

#include <windows.h>

void putText(const char *text) {
  DWORD written;
  WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), text, (DWORD)lstrlenA(text),
            &written, NULL);
}

void start(void) { ExitProcess((UINT)runCases()); }
