/* Takes the steady noise out of a WAV file. The transforms, the windows and the
 * overlap-add are all in the library.
 *
 *   python denoiser.py denoiser.so
 *   cc -I. denoise_wav.c ./denoiser.so -o denoise_wav
 *   ./denoise_wav noisy.wav clean.wav
 */

#include "denoiser.h"
#include "wav.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Reads all the samples. A header's own count is often wrong. */
static const char *readRecording(const char *path, rnnexport_tensor *wave) {
  Wav wav = {.file = fopen(path, "rb")};
  if (!wav.file)
    return strerror(errno);
  const char *problem = readHeader(&wav);
  size_t count = 0;
  for (size_t room = kRate; !problem && count * sizeof(float) == wave->capacity;
       room *= 2) {
    float *samples = realloc(wave->data, room * sizeof *samples);
    if (!samples) {
      problem = "out of memory";
      break;
    }
    wave->data = samples;
    wave->capacity = room * sizeof *samples;
    count += readSamples(&wav, samples + count, room - count);
  }
  wave->shape[0] = (int64_t)count;
  fclose(wav.file);
  return problem;
}

int main(int argc, char **argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: denoise_wav NOISY.wav CLEAN.wav\n");
    return 2;
  }
  rnnexport_tensor noisy = {.dtype = RNNEXPORT_FLOAT32, .rank = 1};
  const char *path = argv[1], *problem = readRecording(path, &noisy);
  rnnexport_tensor clean = {.data = problem ? NULL : malloc(noisy.capacity),
                            .capacity = noisy.capacity};
  if (!problem && !clean.data)
    problem = "out of memory";

  denoiser_stream *stream = NULL;
  if (!problem &&
      (denoiser_create(&stream) || denoiser_run(stream, &noisy, &clean)))
    problem = denoiser_error(stream);
  if (!problem && !writeWav(argv[2], clean.data, (size_t)clean.shape[0])) {
    problem = strerror(errno);
    path = argv[2];
  }
  if (problem)
    fprintf(stderr, "%s: %s\n", path, problem);
  denoiser_destroy(stream);
  free(noisy.data);
  free(clean.data);
  return problem != NULL;
}
