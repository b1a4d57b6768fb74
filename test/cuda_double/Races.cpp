#include "Races.h"

#include <algorithm>

namespace cuda_double {

namespace {

struct Recorder {
  Stamp time = 0;
  uint64_t bytes = 0;
  /// By the shift of their pages.
  std::vector<History *> unused[5];
};

} // namespace

/// Never destroyed, since a model may be unloaded while the process exits.
static Recorder &recorder = *new Recorder;

Stamp nextTime() { return recorder.time += Stamp(1) << 32; }

void Clock::addBlock(Stamp stamp) {
  if (blocks.size() <= blockOf(stamp))
    blocks.resize(blockOf(stamp) + 1);
  blocks[blockOf(stamp)] = std::max(blocks[blockOf(stamp)], stamp);
}

void Clock::addThread(Stamp stamp) {
  Stamp &latest = threads[actorOf(stamp)];
  latest = std::max(latest, stamp);
}

void Clock::add(const Clock &other) {
  blocks.resize(std::max(blocks.size(), other.blocks.size()));
  for (size_t block = 0; block < other.blocks.size(); ++block)
    blocks[block] = std::max(blocks[block], other.blocks[block]);
  for (auto [actor, stamp] : other.threads)
    addThread(stamp);
}

bool Clock::covers(Stamp stamp) const {
  if (blockOf(stamp) < blocks.size() && stamp < blocks[blockOf(stamp)])
    return true;
  auto found = threads.find(actorOf(stamp));
  return found != threads.end() && stamp < found->second;
}

void Shadow::clear() {
  for (Page &page : pages)
    recycle(page);
  pages.clear();
}

void Shadow::recycle(Page &page) {
  if (page.histories)
    recorder.unused[page.shift].push_back(page.histories);
}

void Shadow::refine(Page &page, int shift) {
  int count = kPageBytes >> shift;
  std::vector<History *> &unused = recorder.unused[shift];
  if (unused.empty()) {
    unused.push_back(new History[count]());
    recorder.bytes += count * sizeof(History);
  }
  Page finer{unused.back(), shift};
  unused.pop_back();
  if (page.histories) {
    for (int i = 0; i < count; ++i)
      finer.histories[i] = page.histories[i >> (page.shift - shift)];
    // It must not be used again in this launch with those stamps.
    std::fill_n(page.histories, kPageBytes >> page.shift, History());
  }
  recycle(page);
  page = finer;
}

void forgetHistoriesIfLarge() {
  constexpr uint64_t kMostBytes = 256 << 20;
  if (recorder.bytes < kMostBytes && recorder.time < Stamp(1) << 63)
    return;
  for (std::vector<History *> &unused : recorder.unused)
    for (History *histories : unused)
      delete[] histories;
  recorder = {};
}

} // namespace cuda_double
