#include "core/Message.h"

namespace model_runtime {

Message &Message::clear() {
  characters[length = 0] = '\0';
  return *this;
}

void Message::put(char character) {
  if (length + 1 == kCapacity)
    return;
  characters[length++] = character;
  characters[length] = '\0';
}

Message &Message::operator<<(const char *words) {
  for (; *words; ++words)
    put(*words);
  return *this;
}

Message &Message::operator<<(int64_t number) {
  if (number < 0)
    put('-');
  uint64_t magnitude = number < 0 ? -uint64_t(number) : uint64_t(number);
  char digits[20];
  int count = 0;
  do
    digits[count++] = char('0' + magnitude % 10);
  while (magnitude /= 10);
  while (count > 0)
    put(digits[--count]);
  return *this;
}

Message &Message::format(const char *pattern, const int64_t *values) {
  for (; *pattern; ++pattern) {
    if (pattern[0] == '{' && pattern[1] == '}' && values) {
      *this << *values++;
      ++pattern;
      continue;
    }
    put(*pattern);
    if ((*pattern == '{' || *pattern == '}') && pattern[1] == *pattern)
      ++pattern;
  }
  return *this;
}

} // namespace model_runtime
