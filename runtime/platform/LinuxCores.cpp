// The cores that affinity and control groups allow this process.
//
// /proc/self/cgroup names the process's group in each hierarchy, and
// /proc/self/mountinfo tells which part of a hierarchy can be seen, and where.

#include "platform/Freestanding.h"
#include "platform/LinuxLibc.h"
#include "platform/System.h"

namespace model_runtime::platform {
namespace {

/// Holds any path. What does not fit is dropped.
struct Text {
  void add(char letter) {
    if (size < int(sizeof(letters)) - 1)
      letters[size++] = letter;
  }
  void add(const char *more) {
    while (*more)
      add(*more++);
  }
  const char *get() {
    letters[size] = 0;
    return letters;
  }

  int size = 0;
  char letters[4096];
};

/// Reads a file as lines of fields. One that cannot be opened is empty.
class FieldReader {
public:
  explicit FieldReader(const char *path)
      : file(open(path, kOpenReadOnlyCloseOnExec)) {}
  ~FieldReader() {
    if (file >= 0)
      close(file);
  }

  /// Moves to the first line or the next, if there is one.
  bool nextLine() {
    while (isInLine)
      nextLetter();
    return isInLine = fill();
  }

  /// Empty once the line has ended.
  const char *field(Text &text, char separator = ' ') {
    text.size = 0;
    for (char letter; (letter = nextLetter()) && letter != separator;)
      text.add(letter);
    return text.get();
  }

  /// A field in which a space is written as \040, and so on.
  const char *path(Text &text) {
    text.size = 0;
    for (char letter; (letter = nextLetter()) && letter != ' ';) {
      int code = 0;
      for (int digit = 0; letter == '\\' && digit < 3; ++digit)
        code = code * 8 + nextLetter() - '0';
      text.add(letter == '\\' ? char(code) : letter);
    }
    return text.get();
  }

  /// 0 for anything else, such as the "max" and -1 that stand for no quota.
  uint64_t number() {
    uint64_t value = 0;
    for (char letter; (letter = nextLetter()) >= '0' && letter <= '9';)
      value = value * 10 + uint64_t(letter - '0');
    return value;
  }

private:
  bool fill() {
    if (position == size) {
      position = 0;
      size = file < 0 ? 0 : max(read(file, buffer, sizeof(buffer)), 0L);
    }
    return position < size;
  }

  /// 0 at the end of the line.
  char nextLetter() {
    isInLine = isInLine && fill() && buffer[position++] != '\n';
    return isInLine ? buffer[position - 1] : 0;
  }

  int file;
  bool isInLine = false;
  long position = 0, size = 0;
  char buffer[1024];
};

enum class Hierarchy { None, Version1, Version2 };

} // namespace

/// What follows `word` in `text`, if that starts with it and then has
/// `separator` or nothing. Otherwise null.
static const char *after(const char *text, const char *word, char separator) {
  for (; *word; ++word, ++text)
    if (*text != *word)
      return nullptr;
  return !*text || *text == separator ? text : nullptr;
}

static bool listsCpu(const char *list) {
  for (const char *item = list; *item; ++item)
    if ((item == list || item[-1] == ',') && after(item, "cpu", ','))
      return true;
  return false;
}

/// Where both versions are in use, the controller is the second's unless the
/// first has it.
static Hierarchy findOwnGroup(Text &group) {
  Hierarchy found = Hierarchy::None;
  FieldReader groups("/proc/self/cgroup");
  Text controllers;
  while (found != Hierarchy::Version1 && groups.nextLine()) {
    groups.field(controllers, ':');
    groups.field(controllers, ':');
    if (controllers.size != 0 && !listsCpu(controllers.get()))
      continue;
    found = controllers.size == 0 ? Hierarchy::Version2 : Hierarchy::Version1;
    groups.field(group, '\n');
  }
  return found;
}

static FieldReader openIn(Text &folder, const char *name) {
  int size = folder.size;
  folder.add(name);
  const char *path = folder.get();
  folder.size = size;
  return FieldReader(path);
}

static int64_t coresOfGroup(Text &folder, Hierarchy hierarchy) {
  bool isUnified = hierarchy == Hierarchy::Version2;
  FieldReader file =
      openIn(folder, isUnified ? "/cpu.max" : "/cpu.cfs_quota_us");
  uint64_t quota = file.nextLine() ? file.number() : 0, period = file.number();
  if (quota != 0 && !isUnified) {
    FieldReader other = openIn(folder, "/cpu.cfs_period_us");
    period = other.nextLine() ? other.number() : 0;
  }
  return quota != 0 && period != 0 ? int64_t(quota / period) : INT64_MAX;
}

/// Walks up from the group at `path` below the mount point in `folder`.
static int64_t coresUpToMount(Text &folder, const char *path,
                              Hierarchy hierarchy) {
  int top = folder.size;
  folder.add(after(path, "/", 0) ? "" : path);
  int64_t cores = coresOfGroup(folder, hierarchy);
  while (folder.size > top)
    if (folder.letters[--folder.size] == '/')
      cores = min(cores, coresOfGroup(folder, hierarchy));
  return cores;
}

/// Reads what follows the mount point in a line of mountinfo.
static Hierarchy mountedHierarchy(FieldReader &mounts) {
  Text text;
  while (*mounts.field(text) && !after(text.get(), "-", 0)) {
  }
  if (after(mounts.field(text), "cgroup2", 0))
    return Hierarchy::Version2;
  if (!after(text.get(), "cgroup", 0))
    return Hierarchy::None;
  mounts.field(text);
  return listsCpu(mounts.field(text)) ? Hierarchy::Version1 : Hierarchy::None;
}

/// The whole cores in the smallest quota of the process's cgroup and of the
/// parents that it can see, or INT64_MAX if none has one.
static int64_t coresInQuota() {
  Text group, root, folder;
  int64_t cores = INT64_MAX;
  Hierarchy hierarchy = findOwnGroup(group);
  if (hierarchy == Hierarchy::None)
    return cores;
  FieldReader mounts("/proc/self/mountinfo");
  for (bool isWhole = false; !isWhole && mounts.nextLine();) {
    for (int numbers = 0; numbers < 3; ++numbers)
      mounts.field(root);
    mounts.path(root);
    mounts.path(folder);
    if (mountedHierarchy(mounts) != hierarchy)
      continue;
    // A container's mount may start at its own group, or may not hold ours.
    isWhole = after(root.get(), "/", 0);
    const char *path = after(group.get(), isWhole ? "" : root.get(), '/');
    if (path && !after(path, "/..", '/'))
      cores = min(cores, coresUpToMount(folder, path, hierarchy));
  }
  return cores;
}

int64_t usableCores() {
  BitSet masks[8] = {};
  if (sched_getaffinity(0, sizeof(masks), masks) != 0)
    return 1;
  int64_t cores = 0;
  for (const BitSet &mask : masks)
    for (uint64_t word : mask.words)
      cores += __builtin_popcountll(word);
#ifdef __ANDROID__
  // It gives apps no quota, and logs an attempt to read what they may not.
  constexpr bool kHasQuotas = false;
#else
  constexpr bool kHasQuotas = true;
#endif
  // A container may see many cores and be paid for few. Workers that spin on
  // the rest would use up its quota.
  if (kHasQuotas && cores > 1)
    cores = min(cores, coresInQuota());
  return max<int64_t>(1, cores);
}

} // namespace model_runtime::platform
