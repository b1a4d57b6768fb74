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
  Message &shape(const int64_t *sizes, int64_t rank, bool hasDynamic = false);
  /// Appends `pattern` with the next of `values` in place of each `{}`.
  Message &format(const char *pattern, const int64_t *values);

  const char *text() const { return characters; }

private:
  void put(char character);

  static constexpr int kCapacity = 1024;
  char characters[kCapacity];
  int length;
};

} // namespace model_runtime

#endif // RNNEXPORT_RUNTIME_CORE_MESSAGE_H
