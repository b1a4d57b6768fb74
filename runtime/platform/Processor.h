// All that the runtime asks of a processor. The build names an architecture's
// header as RNNEXPORT_PROCESSOR. Hot loops use it, so all of it is inline. It
// defines, in this namespace:
//
//   uintptr_t getMode(), void setMode(uintptr_t)
//       The thread's floating-point control register.
//   kPlainMode, kFlushBits
//       The mode that rounds to nearest and traps nothing, and the bits that
//       make it flush subnormal numbers to zero.
//   void relax()
//       Tells the core that this thread is in a spin loop, if it has threads.
//   const char *missingInstructions(int64_t level, bool needsDot)
//       Null if this processor can run code of the descriptor's instruction
//       level, and otherwise a message that says why not.
//   kLinuxFutexCall
//       The number of that system call, if the architecture is used with Linux.

#ifndef RNNEXPORT_RUNTIME_PLATFORM_PROCESSOR_H
#define RNNEXPORT_RUNTIME_PLATFORM_PROCESSOR_H

#ifndef RNNEXPORT_PROCESSOR
#error "define RNNEXPORT_PROCESSOR as the header of an architecture"
#endif
#include RNNEXPORT_PROCESSOR

namespace model_runtime::platform {

/// While it lives, this thread rounds to nearest and traps nothing. It may also
/// flush subnormal numbers to zero, without which a state that decays on
/// silence would run at a crawl.
class FloatingPointMode {
public:
  explicit FloatingPointMode(bool flushes) : saved(getMode()) {
    flush(flushes);
  }
  ~FloatingPointMode() { setMode(saved); }
  FloatingPointMode(const FloatingPointMode &) = delete;
  FloatingPointMode &operator=(const FloatingPointMode &) = delete;

  static void flush(bool flushes) {
    setMode(flushes ? kPlainMode | kFlushBits : kPlainMode);
  }
  static bool isFlushing() { return (getMode() & kFlushBits) != 0; }

  /// Goes to the caller's mode, or from there back again.
  void swap() {
    uintptr_t other = saved;
    saved = getMode();
    setMode(other);
  }

private:
  uintptr_t saved;
};

} // namespace model_runtime::platform

#endif // RNNEXPORT_RUNTIME_PLATFORM_PROCESSOR_H
