// Processor.h on AArch64.

#ifndef RNNEXPORT_RUNTIME_PLATFORM_AARCH64_H
#define RNNEXPORT_RUNTIME_PLATFORM_AARCH64_H

#ifndef __aarch64__
#error "this file is for AArch64"
#endif

#include "platform/System.h"

namespace model_runtime::platform {

constexpr long kLinuxFutexCall = 98;

constexpr uint64_t kPlainMode = 0, kFlushBits = uint64_t{1} << 24;

inline uint64_t getMode() { return __builtin_arm_rsr64("fpcr"); }
inline void setMode(uint64_t mode) { __builtin_arm_wsr64("fpcr", mode); }

inline void relax() { __builtin_arm_yield(); }

inline const char *missingInstructions(int64_t, bool needsDot) {
  if (!needsDot || hasArmDotProduct())
    return nullptr;
  return "the model needs Arm's dot product, which this processor lacks";
}

} // namespace model_runtime::platform

#endif // RNNEXPORT_RUNTIME_PLATFORM_AARCH64_H
