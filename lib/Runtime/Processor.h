// What the runtime asks of the processor that it finds itself on.

#ifndef RNNEXPORT_LIB_RUNTIME_PROCESSOR_H
#define RNNEXPORT_LIB_RUNTIME_PROCESSOR_H

#include <stdint.h>

namespace model_runtime {

/// Null if this processor can run code of the given instruction level, and
/// otherwise a message that says why not.
const char *missingInstructions(int64_t level, bool needsDot);

/// The cores that the calling thread's affinity and CPU quota allow.
int64_t usableCores();

/// While it lives, this thread rounds to nearest and traps nothing. It may also
/// flush subnormal numbers to zero, without which a state that decays on
/// silence would run at a crawl.
class FloatingPointMode {
public:
  explicit FloatingPointMode(bool flushes) : saved(get()) { flush(flushes); }
  ~FloatingPointMode() { set(saved); }
  FloatingPointMode(const FloatingPointMode &) = delete;
  FloatingPointMode &operator=(const FloatingPointMode &) = delete;

  static void flush(bool flushes) { set(flushes ? kPlain | kFlush : kPlain); }
  static bool isFlushing() { return (get() & kFlush) != 0; }

  /// Goes to the caller's mode, or from there back again.
  void swap() {
    uint64_t other = saved;
    saved = get();
    set(other);
  }

private:
#ifdef __x86_64__
  /// Every exception masked. Flush to zero, and denormals are zero.
  static constexpr uint64_t kPlain = 0x1f80, kFlush = 0x8040;
  static uint64_t get() { return __builtin_ia32_stmxcsr(); }
  static void set(uint64_t mode) { __builtin_ia32_ldmxcsr(uint32_t(mode)); }
#else
  static constexpr uint64_t kPlain = 0, kFlush = uint64_t{1} << 24;
  static uint64_t get() { return __builtin_arm_rsr64("fpcr"); }
  static void set(uint64_t mode) { __builtin_arm_wsr64("fpcr", mode); }
#endif

  uint64_t saved;
};

/// Tells the core that this thread is in a spin loop.
inline void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  __builtin_arm_yield();
#endif
}

} // namespace model_runtime

#endif // RNNEXPORT_LIB_RUNTIME_PROCESSOR_H
