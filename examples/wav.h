/* Reads and writes WAV files of 16-bit samples at 16 kHz, for the examples. */

#ifndef RNNEXPORT_EXAMPLES_WAV_H
#define RNNEXPORT_EXAMPLES_WAV_H

#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { kRate = 16000 };

typedef struct {
  FILE *file;
  uint32_t channels;
  uint32_t bytesLeft;
} Wav;

static inline uint32_t littleEndian(const unsigned char *bytes, int count) {
  uint32_t value = 0;
  while (count-- > 0)
    value = value << 8 | bytes[count];
  return value;
}

/* Reads up to the first sample. Returns what is wrong with the file, if any. */
static inline const char *readHeader(Wav *wav) {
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

/* Mixes the channels, and pads with silence. Returns how many were read. */
static inline size_t readSamples(Wav *wav, float *samples, size_t most) {
  unsigned char bytes[2];
  size_t count = 0;
  memset(samples, 0, most * sizeof *samples);
  while (count < most * wav->channels && wav->bytesLeft >= 2 &&
         fread(bytes, 2, 1, wav->file) == 1) {
    float value = (float)(int16_t)littleEndian(bytes, 2) / 32768;
    samples[count++ / wav->channels] += value / (float)wav->channels;
    wav->bytesLeft -= 2;
  }
  return (count + wav->channels - 1) / wav->channels;
}

static inline void putNumber(FILE *file, uint32_t value, int bytes) {
  for (; bytes > 0; --bytes, value >>= 8)
    fputc((int)(value & 0xff), file);
}

/* Writes one channel. Returns whether that worked, or else sets errno. */
static inline int writeWav(const char *path, const float *samples,
                           size_t count) {
  FILE *file = fopen(path, "wb");
  if (!file)
    return 0;
  const uint32_t size = (uint32_t)(2 * count);
  fputs("RIFF", file);
  putNumber(file, 36 + size, 4);
  fputs("WAVEfmt ", file);
  const uint32_t format[] = {16, 1 | 1 << 16, kRate, 2 * kRate, 2 | 16 << 16};
  for (size_t i = 0; i < sizeof format / sizeof *format; ++i)
    putNumber(file, format[i], 4);
  fputs("data", file);
  putNumber(file, size, 4);
  for (size_t i = 0; i < count; ++i) {
    const float level = 32768 * samples[i];
    const float above = level > INT16_MIN ? level : INT16_MIN;
    putNumber(file, (uint32_t)(int32_t)(above < INT16_MAX ? above : INT16_MAX),
              2);
  }
  const int failed = ferror(file);
  return fclose(file) == 0 && !failed;
}

#endif
