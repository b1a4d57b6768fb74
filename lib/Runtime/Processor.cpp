#include "Processor.h"

#include "Libc.h"
#include "Quota.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace model_runtime {

#ifdef __x86_64__

static bool hasAll(uint32_t bits, uint32_t wanted) {
  return (bits & wanted) == wanted;
}

/// The levels are those of the x86-64 psABI.
static int detectLevel() {
  uint32_t unused, basic = 0, extended = 0, structured = 0;
  __get_cpuid(1, &unused, &unused, &basic, &unused);
  __get_cpuid(0x80000001, &unused, &unused, &extended, &unused);
  __get_cpuid_count(7, 0, &unused, &structured, &unused, &unused);

  if (!hasAll(basic, bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 |
                         bit_POPCNT | bit_CMPXCHG16B) ||
      !hasAll(extended, bit_LAHF_LM))
    return 1;
  if (!hasAll(basic, bit_AVX | bit_FMA | bit_F16C | bit_MOVBE | bit_OSXSAVE) ||
      !hasAll(structured, bit_AVX2 | bit_BMI | bit_BMI2) ||
      !hasAll(extended, bit_LZCNT))
    return 2;

  // The operating system must also save the wider registers.
  constexpr uint32_t kAvxRegisters = 0x06, kAvx512Registers = 0xe0;
  uint32_t saved;
  asm volatile("xgetbv" : "=a"(saved), "=d"(unused) : "c"(0));
  if (!hasAll(saved, kAvxRegisters))
    return 2;
  if (!hasAll(saved, kAvx512Registers) ||
      !hasAll(structured, bit_AVX512F | bit_AVX512BW | bit_AVX512CD |
                              bit_AVX512DQ | bit_AVX512VL))
    return 3;
  return 4;
}

static bool hasVnni(int64_t level) {
  uint32_t unused, wide = 0, narrow = 0;
  __get_cpuid_count(7, 0, &unused, &unused, &wide, &unused);
  __get_cpuid_count(7, 1, &narrow, &unused, &unused, &unused);
  return level == 4 ? hasAll(wide, bit_AVX512VNNI)
                    : hasAll(narrow, bit_AVXVNNI);
}

const char *missingInstructions(int64_t level, bool needsDot) {
  // A virtual machine traps each cpuid.
  static int known;
  int found = __atomic_load_n(&known, __ATOMIC_RELAXED);
  if (!found) {
    found = detectLevel();
    __atomic_store_n(&known, found, __ATOMIC_RELAXED);
  }
  if (level <= found)
    return !needsDot || hasVnni(level)
               ? nullptr
               : "the model needs VNNI, which this processor lacks";
  if (level == 2)
    return "the model needs x86-64-v2 (SSE4.2), which this processor lacks";
  if (level == 3)
    return "the model needs x86-64-v3 (AVX2), which this processor lacks";
  return "the model needs x86-64-v4 (AVX-512), which this processor lacks";
}

#else

const char *missingInstructions(int64_t, bool needsDot) {
  constexpr unsigned long kHardwareCapabilities = 16, kDotProduct = 1 << 20;
  if (!needsDot || (getauxval(kHardwareCapabilities) & kDotProduct) != 0)
    return nullptr;
  return "the model needs Arm's dot product, which this processor lacks";
}

#endif

int64_t usableCores() {
  BitSet masks[8] = {};
  if (sched_getaffinity(0, sizeof(masks), masks) != 0)
    return 1;
  int64_t cores = 0;
  for (const BitSet &mask : masks)
    for (uint64_t word : mask.words)
      cores += __builtin_popcountll(word);
  // A container may see many cores and be paid for few. Workers that spin on
  // the rest would use up its quota.
  return cores > 1 ? max<int64_t>(1, min(cores, coresInQuota())) : 1;
}

} // namespace model_runtime
