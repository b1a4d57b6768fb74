// Schedules blocks, warps and lanes.

#include "Machine.h"

#include <algorithm>
#include <cfenv>
#include <deque>
#include <numeric>

namespace cuda_double {

/// Lanes let others run after this many atomics in a row that changed nothing.
constexpr int kPollsPerTurn = 4;
/// It is a deadlock when everything has had this many turns without progress.
constexpr int kMostIdleTurns = 5000;

static std::string_view lineOf(std::string_view text, int line) {
  while (--line > 0)
    text.remove_prefix(text.find('\n') + 1);
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find('\n'));
}

void Warp::failWith(const Instruction &instruction, int lane, Result result,
                    const std::string &problem) const {
  const Kernel &kernel = *grid->launch.kernel;
  cuda_double::fail(result, "kernel ", kernel.name, ", PTX line ",
                    instruction.line, ", block ", blockOf(stamp), ", thread ",
                    threadOf(stamp) + lane, ": ", problem, "\n  ",
                    lineOf(kernel.moduleText, instruction.line));
}

[[noreturn]] static void failAt(const Warp &warp, Path path, Result result,
                                const std::string &problem) {
  warp.failWith(warp.grid->launch.kernel->code[path.position],
                firstLane(path.lanes), result, problem);
}

/// Lanes that reach the same instruction go on together.
static void schedule(Warp &warp, Path path) {
  if (!path.lanes)
    return;
  auto place = warp.ready.end();
  while (place != warp.ready.begin() && place[-1].position < path.position)
    --place;
  if (place != warp.ready.begin() && place[-1].position == path.position)
    place[-1].lanes |= path.lanes;
  else
    warp.ready.insert(place, path);
}

static void wake(Warp &warp, std::vector<Path> &paths, int advance) {
  for (Path path : paths)
    schedule(warp, {path.position + advance, path.lanes});
  paths.clear();
}

static void runCollective(Warp &warp, const Instruction &instruction,
                          Path path) {
  std::erase_if(warp.atCollective, [&](Path waiting) {
    if (waiting.position == path.position)
      path.lanes |= waiting.lanes;
    return waiting.position == path.position;
  });
  const Mask *members =
      warp.at<Mask>(instruction.operands[instruction.operandCount - 1]);
  Mask needed = 0;
  forEachLane(path.lanes, [&](int lane) {
    if (!(members[lane] >> lane & 1))
      warp.fail(instruction, lane, Result::LaunchFailed,
                "the thread is not in its own member mask");
    needed |= members[lane];
  });
  if (needed & warp.returned)
    failAt(warp, path, Result::LaunchFailed,
           join("missing lanes: lane ", firstLane(needed & warp.returned),
                " has returned"));
  if (needed & warp.live & ~path.lanes)
    return warp.atCollective.push_back(path);
  instruction.run(warp, instruction, path.lanes);
  schedule(warp, {path.position + 1, path.lanes});
}

static void runIndexedBranch(Warp &warp, const Instruction &instruction,
                             Mask lanes) {
  const std::vector<uint32_t> &targets =
      warp.grid->launch.kernel->branchTables[instruction.immediate];
  forEachLane(lanes, [&](int lane) {
    uint32_t index = warp.at<uint32_t>(instruction.operands[0])[lane];
    if (index >= targets.size())
      warp.fail(instruction, lane, Result::LaunchFailed, "branch index ", index,
                " is out of range");
    schedule(warp, {targets[index], Mask(1) << lane});
  });
}

static void runControl(Warp &warp, const Instruction &instruction, Path path) {
  switch (instruction.flow) {
  case Flow::Next:
  case Flow::Poll:
    instruction.run(warp, instruction, path.lanes);
    ++path.position;
    if (warp.idlePolls < kPollsPerTurn)
      return schedule(warp, path);
    warp.idlePolls = 0;
    return warp.spinning.push_back({path.position - 1, path.lanes});
  case Flow::Collective:
    return runCollective(warp, instruction, path);
  case Flow::Branch:
    return schedule(warp, {uint32_t(instruction.immediate), path.lanes});
  case Flow::IndexedBranch:
    return runIndexedBranch(warp, instruction, path.lanes);
  case Flow::AlignedBarrier:
  case Flow::Barrier:
    return warp.atBarrier.push_back(path);
  case Flow::Return:
    warp.returned |= path.lanes;
    [[fallthrough]];
  case Flow::Exit:
    warp.live &= ~path.lanes;
    warp.grid->hasProgressed = true;
    return wake(warp, warp.atCollective, 0);
  }
}

/// The earliest lanes run first, which is how they catch up with the others.
void Warp::run() {
  const Instruction *code = grid->launch.kernel->code.data();
  wake(*this, spinning, 1);
  while (!ready.empty()) {
    Path path = ready.back();
    ready.pop_back();
    if (grid->cost.instructions > grid->instructionLimit)
      failAt(*this, path, Result::LaunchTimeout,
             join("no end after ", grid->instructionLimit, " instructions"));
    uint32_t first = path.position;
    uint32_t others = ready.empty() ? UINT32_MAX : ready.back().position;
    for (;; ++path.position) {
      if (path.position == others) {
        schedule(*this, path);
        break;
      }
      const Instruction &instruction = code[path.position];
      Mask active = path.lanes;
      if (instruction.isGuarded) {
        Mask guard = *at<Mask>(instruction.guard);
        active &= instruction.isGuardNegated ? ~guard : guard;
        if (!active)
          continue;
      }
      if (instruction.flow == Flow::Next) [[likely]] {
        instruction.run(*this, instruction, active);
        continue;
      }
      schedule(*this, {path.position + 1, path.lanes & ~active});
      runControl(*this, instruction, {path.position++, active});
      break;
    }
    grid->cost.instructions += path.position - first;
  }
  if (!atCollective.empty() && spinning.empty())
    failAt(*this, atCollective[0], Result::LaunchFailed,
           "missing lanes: some in the member mask never get here");
}

Block::Block(Grid &grid)
    : grid(grid), warps((grid.launch.block.count() + kLanes - 1) / kLanes) {
  const Kernel &kernel = *grid.launch.kernel;
  Row poison;
  std::fill_n(poison.lanes, kLanes, ~0u);
  rows.resize(warps.size() * kernel.rowCount, poison);
  sharedMemory.resize(kernel.shared.bytes + grid.launch.dynamicSharedBytes);
  localMemory.resize(warps.size() * kLanes * kernel.local.bytes);
  shadow.cover(sharedMemory.size());
}

void Block::startWarp(Warp &warp, uint32_t firstThread) {
  const Launch &launch = grid.launch;
  const Kernel &kernel = *launch.kernel;
  uint64_t threads = launch.block.count() - firstThread;
  warp.bases[0] = reinterpret_cast<char *>(rows.data() + firstThread / kLanes *
                                                             kernel.rowCount);
  warp.bases[kConstantSlot] =
      reinterpret_cast<char *>(const_cast<Row *>(kernel.constants.data()));
  warp.grid = &grid;
  warp.block = this;
  warp.localMemory = localMemory.data() + firstThread * kernel.local.bytes;
  warp.stamp = stamp + firstThread;
  warp.lastMeeting = warp.returned = warp.carry = warp.idlePolls = 0;
  warp.live = threads < kLanes ? (Mask(1) << threads) - 1 : kAllLanes;
  warp.ready.assign(1, {0, warp.live});

  for (auto [name, axis, slot] : kernel.specialRegisters) {
    uint32_t *lanes = warp.at<uint32_t>(slot);
    auto fill = [&](uint32_t value) { std::fill_n(lanes, kLanes, value); };
    switch (name) {
    case SpecialRegister::Thread:
      for (int lane = 0; lane < kLanes; ++lane)
        lanes[lane] = launch.block.coordinate(firstThread + lane, axis);
      break;
    case SpecialRegister::BlockSize:
      fill(launch.block.sizes[axis]);
      break;
    case SpecialRegister::BlockIndex:
      fill(launch.grid.coordinate(blockOf(stamp), axis));
      break;
    case SpecialRegister::GridSize:
      fill(launch.grid.sizes[axis]);
      break;
    case SpecialRegister::Lane:
      std::iota(lanes, lanes + kLanes, 0);
      break;
    case SpecialRegister::DynamicShared:
      fill(launch.dynamicSharedBytes);
      break;
    }
  }
}

void Block::start(uint32_t index) {
  stamp = nextTime() + (index << kThreadBits);
  known = {};
  threadClocks.clear();
  std::fill(sharedMemory.begin(), sharedMemory.end(), kPoison);
  std::fill(localMemory.begin(), localMemory.end(), kPoison);
  const uint8_t *shared = sharedMemory.data();
  grid.published.erase(
      grid.published.lower_bound(shared),
      grid.published.lower_bound(shared + sharedMemory.size()));
  for (size_t i = 0; i < warps.size(); ++i)
    startWarp(warps[i], uint32_t(i * kLanes));
}

void Block::checkBarrier() const {
  const std::vector<Instruction> &code = grid.launch.kernel->code;
  const Warp &first = *std::ranges::find_if(warps, &Warp::live);
  Path path = first.atBarrier[0];
  const Instruction &barrier = code[path.position];
  for (const Warp &warp : warps) {
    if (warp.returned)
      failAt(first, path, Result::LaunchFailed,
             join("unmatched barrier: thread ",
                  threadOf(warp.stamp) + firstLane(warp.returned),
                  " has returned without reaching it"));
    for (Path waiting : warp.atBarrier) {
      const Instruction &other = code[waiting.position];
      bool mayDiffer =
          barrier.flow == Flow::Barrier && other.flow == Flow::Barrier;
      if (mayDiffer ? other.immediate != barrier.immediate : &other != &barrier)
        failAt(first, path, Result::LaunchFailed,
               join("divergent barrier: thread ",
                    threadOf(warp.stamp) + firstLane(waiting.lanes),
                    " waits at line ", other.line));
    }
  }
}

void Block::passBarrier() {
  stamp = nextTime() + actorOf(stamp);
  for (auto &[thread, clocks] : threadClocks) {
    known.add(clocks.known);
    clocks.known = {};
  }
  for (Warp &warp : warps) {
    warp.stamp = stamp + threadOf(warp.stamp);
    wake(warp, warp.atBarrier, 1);
  }
}

bool Block::run() {
  while (true) {
    bool isSpinning = false, isLive = false;
    for (Warp &warp : warps) {
      warp.run();
      isSpinning |= !warp.spinning.empty();
      isLive |= warp.live != 0;
    }
    if (isSpinning || !isLive)
      return !isLive;
    checkBarrier();
    passBarrier();
  }
}

Grid::Grid(const Launch &launch, AddressSpace &memory,
           uint64_t instructionLimit)
    : launch(launch), memory(memory), instructionLimit(instructionLimit),
      start(nextTime()) {}

Grid::~Grid() {
  for (Allocation *allocation : shadowed)
    allocation->shadow.clear();
  forgetHistoriesIfLarge();
}

[[noreturn]] static void reportDeadlock(const Block &block) {
  const Warp &warp = *std::ranges::find_if(
      block.warps, [](const Warp &each) { return !each.spinning.empty(); });
  failAt(warp, warp.spinning[0], Result::LaunchTimeout,
         join("deadlock: it waits for a value that no running thread writes",
              block.grid.launch.isCooperative
                  ? ""
                  : " (only a cooperative launch runs its blocks together)"));
}

static void runTogether(Grid &grid, std::vector<Block *> blocks) {
  for (int idleTurns = 0; !blocks.empty(); ++idleTurns) {
    if (idleTurns > kMostIdleTurns)
      reportDeadlock(*blocks[0]);
    grid.hasProgressed = false;
    std::erase_if(blocks, [](Block *block) { return block->run(); });
    if (grid.hasProgressed)
      idleTurns = 0;
  }
}

namespace {

/// The caller may have changed its rounding, or be flushing subnormals.
struct DefaultArithmetic {
  DefaultArithmetic() {
    std::fegetenv(&saved);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultArithmetic() { std::fesetenv(&saved); }

  std::fenv_t saved;
};

} // namespace

Cost execute(const Launch &launch, AddressSpace &memory,
             uint64_t instructionLimit) {
  DefaultArithmetic arithmetic;
  Grid grid(launch, memory, instructionLimit);
  // A prime above any count visits each block once. Block 0 comes last.
  constexpr uint64_t kStride = 2654435761;
  uint64_t count = launch.grid.count();
  std::deque<Block> blocks;
  std::vector<Block *> started;
  for (uint64_t i = 1; i <= count; ++i) {
    if (launch.isCooperative || blocks.empty())
      started.push_back(&blocks.emplace_back(grid));
    blocks.back().start(uint32_t(i * kStride % count));
    if (!launch.isCooperative || i == count)
      runTogether(grid, started);
  }
  return grid.cost;
}

} // namespace cuda_double
