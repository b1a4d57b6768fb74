/* Streams a WAV file through Silero VAD, and prints the time and the
 * probability of speech for each 32 ms.
 *
 *   rnnexport compile silero_vad.jit zeros:1,512 16000 --static -o vad.so
 *   cc -I. stream_wav.c ./vad.so -o stream_wav
 *   ./stream_wav speech.wav
 */

#include "vad.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { kRate = 16000, kChunk = 512 };

typedef struct {
  FILE *file;
  uint32_t channels;
  uint32_t bytesLeft;
} Wav;

static uint32_t littleEndian(const unsigned char *bytes, int count) {
  uint32_t value = 0;
  while (count-- > 0)
    value = value << 8 | bytes[count];
  return value;
}

/* Reads up to the first sample. Returns what is wrong with the file, if any. */
static const char *readHeader(Wav *wav) {
  enum { kPcm = 1, kExtensible = 0xfffe };
  unsigned char head[16];
  if (fread(head, 12, 1, wav->file) != 1 || memcmp(head, "RIFF", 4) != 0 ||
      memcmp(head + 8, "WAVE", 4) != 0)
    return "not a WAV file";
  while (fread(head, 8, 1, wav->file) == 1) {
    uint32_t size = littleEndian(head + 4, 4);
    if (memcmp(head, "data", 4) == 0 && wav->channels != 0) {
      wav->bytesLeft = size;
      return NULL;
    }
    if (memcmp(head, "fmt ", 4) == 0) {
      if (size < 16 || fread(head, 16, 1, wav->file) != 1)
        break;
      uint32_t encoding = littleEndian(head, 2);
      if ((encoding != kPcm && encoding != kExtensible) ||
          littleEndian(head + 4, 4) != kRate ||
          littleEndian(head + 14, 2) != 16)
        return "expected 16-bit PCM at 16000 Hz; convert it with "
               "`sox in.wav -b 16 -r 16000 out.wav`";
      wav->channels = littleEndian(head + 2, 2);
      size -= 16;
    }
    if (fseek(wav->file, (long)size + size % 2, SEEK_CUR) != 0)
      break;
  }
  return "damaged or cut short";
}

/* Mixes the channels, and pads with silence. Returns whether any was left. */
static int readChunk(Wav *wav, float *samples) {
  unsigned char bytes[2];
  uint32_t count = 0;
  memset(samples, 0, kChunk * sizeof *samples);
  while (count < kChunk * wav->channels && wav->bytesLeft >= 2 &&
         fread(bytes, 2, 1, wav->file) == 1) {
    float value = (float)(int16_t)littleEndian(bytes, 2) / 32768;
    samples[count++ / wav->channels] += value / (float)wav->channels;
    wav->bytesLeft -= 2;
  }
  return count != 0;
}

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
  for (long i = 0; status == RNNEXPORT_OK && readChunk(wav, samples); ++i) {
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
