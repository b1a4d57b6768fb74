// Gives the library chunks of a recording, and prints a line for each call.
//
// usage: chunks SAMPLE...
// A '/' ends a chunk, and a '.' the recording.

#include "audio.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
  audio_stream *stream;
  if (audio_create(&stream))
    return 1;
  float x[256], y[256];
  rnnexport_tensor input = {x, sizeof x, RNNEXPORT_FLOAT32, 1, {0}};
  for (int i = 1; i < argc; ++i) {
    int isEnd = strcmp(argv[i], ".") == 0;
    if (!isEnd && strcmp(argv[i], "/") != 0) {
      x[input.shape[0]++] = strtof(argv[i], NULL);
      continue;
    }
    rnnexport_tensor output = {.data = y, .capacity = sizeof y};
    if (isEnd ? audio_flush(stream, &output)
              : audio_run(stream, &input, &output)) {
      fprintf(stderr, "%s\n", audio_error(stream));
      return 1;
    }
    for (int64_t j = 0; j < output.shape[0] * output.shape[1]; ++j)
      printf("%.9g ", y[j]);
    printf("\n");
    input.shape[0] = 0;
  }
  audio_destroy(stream);
}
