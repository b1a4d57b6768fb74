// Processor.h on Cortex-M.

#ifndef RNNEXPORT_RUNTIME_PLATFORM_THUMB_H
#define RNNEXPORT_RUNTIME_PLATFORM_THUMB_H

#if !defined(__ARM_ARCH_PROFILE) || __ARM_ARCH_PROFILE != 'M'
#error "this file is for Cortex-M"
#endif

#include <stdint.h>

namespace model_runtime::platform {

/// The bits turn Helium's predication of loop tails off, as calls must find it.
/// Subnormal numbers cost nothing, so nothing flushes them.
constexpr uintptr_t kPlainMode = 4 << 16, kFlushBits = 0;

inline uintptr_t getMode() { return __builtin_arm_get_fpscr(); }
inline void setMode(uintptr_t mode) { __builtin_arm_set_fpscr(mode); }

/// Firmware is linked for one chip.
inline const char *missingInstructions(int64_t, bool) { return nullptr; }

} // namespace model_runtime::platform

#endif // RNNEXPORT_RUNTIME_PLATFORM_THUMB_H
