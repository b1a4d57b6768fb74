#include "Access.h"

namespace cuda_double {

void Accessor::setBounds(uint64_t first, uint64_t size, uint64_t offset) {
  start = first;
  starts = size < bytes ? 0 : size - bytes + 1;
  offsetInStorage = offset - first;
}

void Accessor::enterAllocation(int lane, uint64_t address, Space space,
                               bool writes) {
  Grid &grid = *warp.grid;
  auto refuse = [&](const auto &...parts) {
    warp.fail(instruction, lane, Result::IllegalAddress, parts...);
  };
  Allocation *allocation = grid.memory.findNear(address);
  if (!allocation || !allocation->holds(address, bytes))
    return refuse("global access of ", bytes,
                  " bytes: ", grid.memory.explainMiss(address));
  if (allocation->use != Allocation::Pinned &&
      allocation->device != grid.launch.device)
    refuse("the address is on device ", allocation->device);
  bool isConstant = allocation->use == Allocation::Constant;
  if (space != Space::Generic && isConstant != (space == Space::Const))
    refuse("the address is in another space");
  if (isConstant && writes)
    refuse("constant memory cannot be written");

  setBounds(allocation->address, allocation->bytes, 0);
  storage = allocation->data.get();
  shadow = &allocation->shadow;
  horizon = grid.start;
  if (shadow->isEmpty()) {
    shadow->cover(allocation->bytes);
    grid.shadowed.push_back(allocation);
  }
}

void Accessor::enterSegment(int lane, uint64_t address, Space space) {
  const Launch &launch = warp.grid->launch;
  const Kernel &kernel = *launch.kernel;
  const Layout *layout = &kernel.parameters;
  const char *spaceName = "param";
  storage = const_cast<uint8_t *>(launch.parameters.data());
  shadow = nullptr;
  if (space == Space::Shared) {
    layout = &kernel.shared;
    spaceName = "shared";
    storage = warp.block->sharedMemory.data();
    shadow = &warp.block->shadow;
    horizon = warp.block->stamp;
  } else if (space == Space::Local) {
    layout = &kernel.local;
    spaceName = "local";
    storage = warp.localMemory;
    laneStride = layout->bytes;
  }

  uint64_t window =
      instruction.modifiers.space == Space::Generic ? windowOf(space) : 0;
  constexpr int kShift = Layout::kSegmentShift;
  uint64_t index = (address - window - (1 << (kShift - 1))) >> kShift;
  if (index >= layout->segments.size())
    warp.fail(instruction, lane, Result::IllegalAddress, spaceName,
              " access: out of bounds: address ", address - window,
              " is in no variable");
  const Segment &segment = layout->segments[index];
  bool isDynamic = space == Space::Shared && index == 0;
  uint64_t size = isDynamic ? launch.dynamicSharedBytes : segment.bytes;
  setBounds(window + segment.address, size, segment.offset);
  if (address - start >= starts)
    warp.fail(instruction, lane, Result::IllegalAddress, spaceName,
              " access of ", bytes, " bytes: out of bounds: offset ",
              address - start, " of ", segment.name, ", which has ", size,
              " bytes");
}

void Accessor::enterRegion(int lane, uint64_t address, bool writes) {
  Space space = instruction.modifiers.space;
  if (space == Space::Generic)
    for (Space windowed : {Space::Shared, Space::Local})
      if (address >> kWindowShift == uint64_t(windowed))
        space = windowed;
  laneStride = 0;
  hasSynchronized = warp.lastMeeting || !warp.block->threadClocks.empty();
  if (space <= Space::Const)
    enterAllocation(lane, address, space, writes);
  else
    enterSegment(lane, address, space);
  if (address % bytes)
    warp.fail(instruction, lane, Result::MisalignedAddress,
              "misaligned access of ", bytes, " bytes, ", address % bytes,
              " past a multiple of that");
}

bool Accessor::isOverBySynchronization(Stamp earlier, int lane) const {
  if (earlier < warp.lastMeeting &&
      actorOf(earlier) / kLanes == actorOf(warp.stamp) / kLanes)
    return true;
  const Block &block = *warp.block;
  if (block.known.covers(earlier))
    return true;
  auto own = block.threadClocks.find(threadOf(warp.stamp) + lane);
  return own != block.threadClocks.end() && own->second.known.covers(earlier);
}

void Accessor::reportRace(int lane, Stamp other, const char *did) const {
  bool isShared = shadow == &warp.block->shadow;
  bool isSameBlock = blockOf(other) == blockOf(warp.stamp);
  warp.fail(instruction, lane, Result::LaunchFailed,
            isShared ? "shared" : "global", "-memory race at offset ",
            addressOf(lane) - start, ", which thread ", threadOf(other),
            isSameBlock ? "" : join(" of block ", blockOf(other)), " ", did,
            " with no barrier ", isSameBlock ? "" : "across blocks ", "since");
}

void Accessor::reportChange(int lane) const {
  warp.fail(instruction, lane, Result::LaunchFailed,
            "global-memory race: a .nc load at offset ",
            addressOf(lane) - start, ", which this launch wrote");
}

} // namespace cuda_double
