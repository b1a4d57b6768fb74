"""C programs give the same results on the double, through LLVM's PTX, as they do on the host."""

import ctypes
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

CLANG = Path(os.environ.get("RNNEXPORT_LLVM", "/usr/lib/llvm-22")) / "bin" / "clang"
FOR_DEVICE = ["--target=nvptx64-nvidia-cuda", "-march=sm_80", "--cuda-feature=+ptx78", "-S"]
BLOCKS, THREADS = 3, 70

SOURCE = r"""
typedef unsigned long U;
#ifdef __NVPTX__
#define KERNEL(name) __attribute__((nvptx_kernel)) void name(U *out, const U *in, int count) { \
    int i = __nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() + \
            __nvvm_read_ptx_sreg_tid_x(); \
    out[i] = name##Of(in[i], in[count - 1 - i]); }
#else
#define KERNEL(name) void name(U *out, const U *in, int count) { \
    for (int i = 0; i < count; ++i) out[i] = name##Of(in[i], in[count - 1 - i]); }
#endif

static U loopsOf(U a, U b) {
  U sum = 0;
  for (unsigned n = a % 97 + 1, steps = 0; n != 1; ++steps) {
    n = n % 2 ? 3 * n + 1 : n / 2;
    if (n % 5 == 0) continue;
    for (int k = 0; k < b % 6; ++k) {
      if ((n ^ k) % 7 == 3) break;
      sum = sum * 31 + (n << k);
    }
    if (steps == b % 64) return ~sum;
  }
  return sum;
}
KERNEL(loops)

static U switchesOf(U a, U b) {
  for (int i = 0; i < 9; ++i, a >>= 3)
    switch (a % 8) {
    case 0: b += 5;
    case 1: b *= 3; break;
    case 2: b ^= a; continue;
    case 3: b = b / (a | 1); break;
    case 4: b -= i; break;
    case 5: return b;
    case 6: b = (long)b % 1000; break;
    }
  return b;
}
KERNEL(switches)

static const short kTable[] = {3, -1, 4, -1, 5, -9, 2, 6, 0, 0};
static U arraysOf(U a, U b) {
  signed char bytes[13];
  for (int i = 0; i < 13; ++i) bytes[i] = (a >> 4 * i) + kTable[(b + i) % 10];
  for (int i = 1; i < 13; ++i)
    for (int j = i; j > 0 && bytes[j - 1] > bytes[j]; --j) {
      signed char moved = bytes[j];
      bytes[j] = bytes[j - 1];
      bytes[j - 1] = moved;
    }
  return bytes[b % 13] * 1000L + bytes[a % 13];
}
KERNEL(arrays)

struct Pair { U wide; short narrow; };
__attribute__((noinline)) static struct Pair split(U a, signed char shift, U *count) {
  ++*count;
  if (a % 3 == 0) return (struct Pair){a, shift};
  return (struct Pair){a >> (shift & 15), a};
}
__attribute__((noinline)) static U mix(struct Pair pair, U *count) {
  return split(pair.wide, pair.narrow, count).wide + pair.narrow;
}
static U callsOf(U a, U b) {
  U count = 0;
  while (count < b % 7) a += mix(split(a, b, &count), &count);
  return a + count;
}
KERNEL(calls)

static U bitsOf(U a, U b) {
  unsigned __int128 wide = (unsigned __int128)a * b + ((unsigned __int128)b << 64 | a);
  return (wide >> 64) + __builtin_bswap64(a) + __builtin_rotateleft32(a, b) +
         __builtin_rotateright64(a, b) + __builtin_ctzl(a | 1ul << 50) + (short)a / 7 +
         (unsigned char)a % ((unsigned char)b | 1) + ((int)a >> 7 & 0x3ff) + (long)a / 12345;
}
KERNEL(bits)

typedef signed char Bytes __attribute__((vector_size(8)));
typedef short Shorts __attribute__((vector_size(8)));
static U vectorsOf(U a, U b) {
  Bytes x = (Bytes)a, y = (Bytes)b;
  x = __builtin_shufflevector(x + y, x >> 2, 0, 9, 3, 15, 4, 4, 10, 7) ^ (x < y);
  return (U)__builtin_elementwise_max((Shorts)x, (Shorts)b) + x[b % 8];
}
KERNEL(vectors)

static U floatsOf(U a, U b) {
  float x = (int)a * 0x1p-24f, y = (unsigned)b * 0x1p-28f + 0.1f;
  float z = __builtin_elementwise_fma(x, y, __builtin_elementwise_sqrt(y)) / y;
  double w = __builtin_elementwise_round(z * 3) + __builtin_elementwise_floor((double)x) / (long)b;
  w = __builtin_copysign(__builtin_fmin(w, y * 9), x) + (float)a * 0x1p-60 + (long)(z * 1e9);
  return __builtin_bit_cast(U, w);
}
KERNEL(floats)
"""


def run_clang(*flags):
    command = [CLANG, "-xc", "-", "-w", "-ffp-contract=off", *flags]
    subprocess.run(command, input=SOURCE, text=True, check=True)


@pytest.fixture(scope="module")
def on_host(tmp_path_factory):
    path = tmp_path_factory.mktemp("host") / "programs.so"
    run_clang("-shared", "-fPIC", "-o", path, "-lm")
    return ctypes.CDLL(str(path))


@pytest.fixture(scope="module", params=["-O0", "-O3"])
def ptx(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("device") / "programs.ptx"
    run_clang(*FOR_DEVICE, request.param, "-o", path)
    return path.read_text()


@pytest.mark.parametrize("name", re.findall(r"^KERNEL\((\w+)\)", SOURCE, re.M))
def test_a_program_agrees_with_the_host(device, on_host, ptx, name):
    count = BLOCKS * THREADS
    inputs = np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64)
    expected = np.empty_like(inputs)
    getattr(on_host, name)(expected.ctypes, inputs.ctypes, count)

    result = device.empty(count, np.uint64)
    function = device.function(device.load(ptx), name)
    device.launch(function, BLOCKS, THREADS, result, device.upload(inputs), np.int32(count))
    np.testing.assert_array_equal(result.read(), expected)
