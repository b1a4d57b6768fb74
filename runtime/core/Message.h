// An error message, formatted without allocating.

#ifndef RNNEXPORT_RUNTIME_CORE_MESSAGE_H
#define RNNEXPORT_RUNTIME_CORE_MESSAGE_H

#include <stdint.h>

namespace model_runtime {

/// Zeroed storage is an empty message. Text that does not fit is dropped.
class Message {
public:
  Message &clear();
  Message &operator<<(const char *words);
  Message &operator<<(int64_t number);
  /// Appends `[2, ?, 3]`. With `hasDynamic`, a negative size prints as `?`.
  template <typename Number>
  Message &shape(const Number *sizes, intptr_t rank, bool hasDynamic = false) {
    put('[');
    for (intptr_t axis = 0; axis < rank; ++axis) {
      if (axis > 0)
        *this << ", ";
      if (hasDynamic && sizes[axis] < 0)
        put('?');
      else
        *this << sizes[axis];
    }
    put(']');
    return *this;
  }
  /// Appends `pattern` with the next of `values` in place of each `{}`.
  Message &format(const char *pattern, const int64_t *values);

  const char *text() const { return characters; }

private:
  void put(char character);

#ifdef RNNEXPORT_SCARCE_MEMORY
  static constexpr int kCapacity = 128;
#else
  static constexpr int kCapacity = 1024;
#endif
  char characters[kCapacity];
  int length;
};

} // namespace model_runtime

#endif // RNNEXPORT_RUNTIME_CORE_MESSAGE_H
