// Processor.h on WebAssembly, which has one floating-point mode.

#ifndef RNNEXPORT_RUNTIME_PLATFORM_WASM32_H
#define RNNEXPORT_RUNTIME_PLATFORM_WASM32_H

#ifndef __wasm32__
#error "this file is for WebAssembly"
#endif

#include <stdint.h>

namespace model_runtime::platform {

constexpr uintptr_t kPlainMode = 0, kFlushBits = 0;

inline uintptr_t getMode() { return kPlainMode; }
inline void setMode(uintptr_t) {}

/// An engine refuses the whole module if it lacks an instruction.
inline const char *missingInstructions(int64_t, bool) { return nullptr; }

} // namespace model_runtime::platform

#endif // RNNEXPORT_RUNTIME_PLATFORM_WASM32_H
