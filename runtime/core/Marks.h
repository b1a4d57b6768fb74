// Which parts of a large tensor a call has written.

#ifndef RNNEXPORT_RUNTIME_CORE_MARKS_H
#define RNNEXPORT_RUNTIME_CORE_MARKS_H

#include "core/Memory.h"

namespace model_runtime {

/// A set of a tensor's lines. Work on it is in proportion to the lines that it
/// has, but for one word in each 256 KB. Zeroed storage is an empty one.
class Marks {
public:
  /// Starts an empty set for a tensor of that size. False if there is no
  /// memory.
  bool restart(Region &region, Size tensorBytes);
  void clear();

  /// Adds the lines that some bytes lie in. With a `backup`, those that are new
  /// to the set are first copied there from `tensor`.
  void add(Size offset, Size bytes, const char *tensor, char *backup);

  // These work on the set's lines, in two tensors of its size.
  void copy(void *to, const void *from) const;
  void exchange(void *first, void *second) const;

  Size lineCount() const { return count; }

  Buffer storage;

private:
  uint64_t *words() const { return static_cast<uint64_t *>(storage.data()); }
  /// Has a bit for each of the words that is not zero.
  uint64_t *summary() const { return words() + wordCount; }

  template <typename Visit>
  void forEachRun(Size word, uint64_t bits, Visit visit) const;
  template <typename Visit>
  void forEachWord(Visit visit) const;

  Size size;
  Size wordCount;
  Size count;
};

} // namespace model_runtime

#endif // RNNEXPORT_RUNTIME_CORE_MARKS_H
