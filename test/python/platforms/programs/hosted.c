/* The program around driver.c, where there is a C library. */

#include "driver.h"

#include <stdio.h>

void putText(const char *text) { fputs(text, stdout); }

int main(void) { return runCases(); }
