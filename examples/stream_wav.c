/* Streams a WAV file through Silero VAD, and prints the time and the
 * probability of speech for each 32 ms.
 *
 *   rnnexport compile silero_vad.jit zeros:1,512 16000 --static -o vad.so
 *   cc -I. stream_wav.c ./vad.so -o stream_wav
 *   ./stream_wav speech.wav
 */

#include "vad.h"
#include "wav.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { kChunk = 512 };

static rnnexport_status detect(vad_stream *stream, Wav *wav) {
  float samples[kChunk] = {0}, probability = 0;
  rnnexport_tensor input = {
      samples, sizeof samples, RNNEXPORT_FLOAT32, 2, {1, kChunk}};
  rnnexport_tensor output = {.data = &probability,
                             .capacity = sizeof probability};

  /* After these two calls, vad_run is safe in an audio callback. */
  rnnexport_status status = vad_set_threads(stream, 1);
  if (status == RNNEXPORT_OK)
    status = vad_reserve(stream, &input);
  for (long i = 0; status == RNNEXPORT_OK && readSamples(wav, samples, kChunk);
       ++i) {
    status = vad_run(stream, &input, &output);
    if (status == RNNEXPORT_OK)
      printf("%.3f %.6f\n", (double)i * kChunk / kRate, probability);
  }
  return status;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: stream_wav RECORDING.wav\n");
    return 2;
  }
  Wav wav = {.file = fopen(argv[1], "rb")};
  const char *problem = wav.file ? readHeader(&wav) : strerror(errno);
  vad_stream *stream = NULL;
  if (!problem && (vad_create(&stream) || detect(stream, &wav)))
    problem = vad_error(stream);
  if (problem)
    fprintf(stderr, "%s: %s\n", argv[1], problem);
  vad_destroy(stream);
  if (wav.file)
    fclose(wav.file);
  return problem != NULL;
}
