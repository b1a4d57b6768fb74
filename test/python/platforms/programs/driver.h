/* Between driver.c, which needs no C library, and the program around it. */

#ifndef RNNEXPORT_TEST_DRIVER_H
#define RNNEXPORT_TEST_DRIVER_H

/* Makes every call of every case, and prints the results. Returns 0 unless a
 * stream could not be made, saved or restored.
 *
 * If driver.c is compiled with DRIVER_MEMORY, a number of bytes, its streams
 * live in an array of that size. Otherwise they are on the heap. */
int runCases(void);

/* The program defines this. */
void putText(const char *text);

#endif
