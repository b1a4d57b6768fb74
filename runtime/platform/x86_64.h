// Processor.h on x86-64.

#ifndef RNNEXPORT_RUNTIME_PLATFORM_X86_64_H
#define RNNEXPORT_RUNTIME_PLATFORM_X86_64_H

#ifndef __x86_64__
#error "this file is for x86-64"
#endif

#include <cpuid.h>
#include <stdint.h>

namespace model_runtime::platform {

constexpr long kLinuxFutexCall = 202;

/// Every exception masked. Flush to zero, and denormals are zero.
constexpr uint64_t kPlainMode = 0x1f80, kFlushBits = 0x8040;

inline uint64_t getMode() { return __builtin_ia32_stmxcsr(); }
inline void setMode(uint64_t mode) { __builtin_ia32_ldmxcsr(uint32_t(mode)); }

inline void relax() { __builtin_ia32_pause(); }

inline bool hasAll(uint32_t bits, uint32_t wanted) {
  return (bits & wanted) == wanted;
}

/// The levels are those of the x86-64 psABI.
inline int detectLevel() {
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

inline bool hasVnni(int64_t level) {
  uint32_t unused, wide = 0, narrow = 0;
  __get_cpuid_count(7, 0, &unused, &unused, &wide, &unused);
  __get_cpuid_count(7, 1, &narrow, &unused, &unused, &unused);
  return level == 4 ? hasAll(wide, bit_AVX512VNNI)
                    : hasAll(narrow, bit_AVXVNNI);
}

inline const char *missingInstructions(int64_t level, bool needsDot) {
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

} // namespace model_runtime::platform

#endif // RNNEXPORT_RUNTIME_PLATFORM_X86_64_H
