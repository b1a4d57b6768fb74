// Time is the order of the ops in the text. So the buffers of one trip share
// memory as those of straight code do, and so do those of a branch's two arms.

#include "Analysis/Views.h"
#include "Dialect/Abi/IR/Abi.h"
#include "Dialect/Abi/IR/MemoryPlan.h"
#include "Support/Bytes.h"
#include "Support/Remarks.h"
#include "Support/Walks.h"
#include "Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/EquivalenceClasses.h"

#include <map>
#include <set>

namespace mlir::rnnexport {
#define GEN_PASS_DEF_PLANMEMORY
#include "Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// What the CUDA driver gives, and its widest transactions gain from.
static constexpr int64_t kDeviceAlignment = 256;

namespace {
struct Lifetime {
  int64_t begin, end;
};

/// When the buffers of one function are alive.
class Lifetimes {
public:
  explicit Lifetimes(func::FuncOp function);
  OrDeclined<Lifetime> of(memref::AllocOp alloc) const;

private:
  /// What holds for all the values that may be one buffer.
  struct Family {
    int64_t end = 0;
    bool isFreed = false;
    /// Whether an op of unknown meaning may hand it on.
    bool escapes = false;
    /// The loops that hand it from trip to trip.
    DenseSet<Operation *> carriers;
  };

  void addToFamily(Value buffer);

  /// When each op begins, and when all that is inside it has ended.
  DenseMap<Operation *, Lifetime> times;
  llvm::EquivalenceClasses<void *> kin;
  DenseMap<void *, Family> families;
};

/// Hands out ranges of an arena that grows as it must. The smallest gap that
/// fits is taken, which keeps the memory in use compact, and so in the cache.
class Ranges {
public:
  int64_t take(int64_t bytes);
  void giveBack(int64_t offset, int64_t bytes);

  int64_t size = 0;

private:
  void addGap(int64_t offset, int64_t bytes);
  void removeGap(int64_t offset);

  std::map<int64_t, int64_t> gaps;
  /// The size and the offset of each gap.
  std::set<std::pair<int64_t, int64_t>> gapsBySize;
};

struct Request {
  memref::AllocOp alloc;
  Lifetime lifetime;
  int64_t bytes;
};

struct Packing {
  SmallVector<int64_t> offsets;
  int64_t size;
};
} // namespace

static bool isBuffer(Value value) { return isa<MemRefType>(value.getType()); }

Lifetimes::Lifetimes(func::FuncOp function) {
  int64_t now = 0;
  SmallVector<Value> buffers;
  function->walk([&](Operation *op, const WalkStage &stage) {
    if (stage.isBeforeAllRegions())
      times[op].begin = now++;
    if (!stage.isAfterAllRegions())
      return;
    times[op].end = now++;
    llvm::append_range(buffers,
                       llvm::make_filter_range(op->getResults(), isBuffer));
    if (isa<scf::ForOp, scf::WhileOp>(op))
      for (Region &region : op->getRegions())
        llvm::append_range(
            buffers, llvm::make_filter_range(region.getArguments(), isBuffer));
  });
  for (Value buffer : buffers) {
    SmallVector<Value> sources = sourcesOf(buffer);
    if (sources.empty())
      sources = llvm::filter_to_vector(buffer.getDefiningOp()->getOperands(),
                                       isBuffer);
    kin.insert(buffer.getAsOpaquePointer());
    for (Value source : sources)
      kin.unionSets(buffer.getAsOpaquePointer(), source.getAsOpaquePointer());
  }
  for (Value buffer : buffers)
    addToFamily(buffer);
}

void Lifetimes::addToFamily(Value buffer) {
  Family &family = families[kin.getLeaderValue(buffer.getAsOpaquePointer())];
  if (auto argument = dyn_cast<BlockArgument>(buffer);
      argument && argument.getParentRegion()->getRegionNumber() == 0)
    family.carriers.insert(argument.getOwner()->getParentOp());
  for (Operation *user : buffer.getUsers()) {
    Operation *place = buffer.getParentBlock()->findAncestorOpInBlock(*user);
    bool isKnown =
        user->hasTrait<OpTrait::IsTerminator>()
            ? isa<scf::ForOp, scf::WhileOp, scf::IfOp>(user->getParentOp())
            : user->getNumRegions() == 0 || isa<scf::ForOp, scf::WhileOp>(user);
    family.escapes |= !place || !isKnown;
    family.isFreed |= isa<memref::DeallocOp>(user);
    if (place)
      family.end = std::max(family.end, times.at(place).end);
  }
}

OrDeclined<Lifetime> Lifetimes::of(memref::AllocOp alloc) const {
  int64_t begin = times.at(alloc).begin;
  for (Operation *user : alloc->getUsers())
    if (isa<memref::DeallocOp>(user) && user->getBlock() == alloc->getBlock())
      return Lifetime{begin, times.at(user).end};

  const Family &family =
      families.at(kin.getLeaderValue(alloc.getResult().getAsOpaquePointer()));
  // An address may be in use for as long as its buffer has not been freed.
  if (family.escapes || !family.isFreed)
    return Declined{"its last use is not known"};
  for (Operation *outer = alloc; outer; outer = outer->getParentOp())
    if (family.carriers.contains(outer))
      return Declined{"it may outlive the trip that makes it"};
  return Lifetime{begin, family.end};
}

void Ranges::addGap(int64_t offset, int64_t bytes) {
  gaps[offset] = bytes;
  gapsBySize.emplace(bytes, offset);
}

void Ranges::removeGap(int64_t offset) {
  gapsBySize.erase({gaps.at(offset), offset});
  gaps.erase(offset);
}

int64_t Ranges::take(int64_t bytes) {
  if (auto best = gapsBySize.lower_bound({bytes, 0});
      best != gapsBySize.end()) {
    auto [room, offset] = *best;
    removeGap(offset);
    if (room > bytes)
      addGap(offset + bytes, room - bytes);
    return offset;
  }
  int64_t offset = size;
  if (!gaps.empty() && gaps.rbegin()->first + gaps.rbegin()->second == size)
    removeGap(offset = gaps.rbegin()->first);
  size = offset + bytes;
  return offset;
}

void Ranges::giveBack(int64_t offset, int64_t bytes) {
  int64_t end = offset + bytes;
  if (auto after = gaps.find(end); after != gaps.end()) {
    end += after->second;
    removeGap(after->first);
  }
  if (auto before = gaps.lower_bound(offset); before != gaps.begin())
    if (auto [start, length] = *std::prev(before); start + length == offset)
      removeGap(offset = start);
  addGap(offset, end - offset);
}

static Packing pack(ArrayRef<Request> requests, bool goesBackward) {
  // A time, whether a buffer ends then, and its number.
  SmallVector<std::tuple<int64_t, bool, size_t>> events;
  for (auto [number, request] : llvm::enumerate(requests)) {
    auto [begin, end] = request.lifetime;
    events.emplace_back(goesBackward ? -end : begin, false, number);
    events.emplace_back(goesBackward ? -begin : end, true, number);
  }
  llvm::sort(events);
  Ranges ranges;
  SmallVector<int64_t> offsets(requests.size());
  for (auto [time, ends, number] : events) {
    if (ends)
      ranges.giveBack(offsets[number], requests[number].bytes);
    else
      offsets[number] = ranges.take(requests[number].bytes);
  }
  return {std::move(offsets), ranges.size};
}

/// Returns the size of the arena. Sizes that grow from op to op leave gaps too
/// small to use, but seen from the end they shrink.
static int64_t assignOffsets(ArrayRef<Request> requests) {
  Packing forward = pack(requests, /*goesBackward=*/false);
  Packing backward = pack(requests, /*goesBackward=*/true);
  const Packing &best = backward.size < forward.size ? backward : forward;
  for (auto [request, offset] : llvm::zip(requests, best.offsets))
    request.alloc->setAttr(rnnabi::kOffset,
                           Builder(request.alloc).getI64IntegerAttr(offset));
  return best.size;
}

static std::optional<int64_t> fixedBytesOf(ShapedType type,
                                           rnnabi::TargetAttr target) {
  return rnnabi::fixedBytes(
      type.getShape(),
      elementBytes(type.getElementType(), target.getIndexBits()));
}

static void planBuffers(func::FuncOp function, rnnabi::TargetAttr target,
                        rnnabi::MemoryPlan &plan) {
  int64_t alignment = target.getDevice() ? kDeviceAlignment
                                         : rnnabi::layoutOf(target).alignment;
  Lifetimes lifetimes(function);
  SmallVector<Request> shared, perThread;
  for (auto alloc : collectOps<memref::AllocOp>(function)) {
    MemRefType type = alloc.getType();
    if (type.hasStaticShape())
      alloc->removeAttr(rnnabi::kPerThread);
    if (alloc->hasAttr(rnnabi::kPerThread)) {
      type = MemRefType::Builder(type).setShape(type.getShape().drop_front());
      if (!target.getHasThreads())
        alloc->removeAttr(rnnabi::kPerThread);
    }
    if (!type.hasStaticShape())
      continue;
    std::optional<int64_t> bytes = fixedBytesOf(type, target);
    OrDeclined<Lifetime> lifetime =
        bytes ? lifetimes.of(alloc) : Declined{"it is very large"};
    if (!lifetime) {
      remarkDeclined(Choice::Hoist, alloc.getLoc(),
                     "a buffer of fixed size is allocated during the call",
                     lifetime.reason);
      continue;
    }
    // An empty buffer needs an address of its own too.
    int64_t room = llvm::alignTo(std::max<int64_t>(*bytes, 1), alignment);
    (alloc->hasAttr(rnnabi::kPerThread) ? perThread : shared)
        .push_back({alloc, *lifetime, room});
  }
  int64_t bytes = assignOffsets(shared);
  plan.arenaBytes = std::max(plan.arenaBytes, bytes);
  plan.threadBytes = std::max(plan.threadBytes, assignOffsets(perThread));
  if (!shared.empty())
    remarkTaken(Choice::Hoist, function.getLoc(),
                "the buffers of fixed size share an arena of " + Twine(bytes) +
                    " bytes");
}

static void planResults(ModuleOp module, rnnabi::TargetAttr target,
                        rnnabi::MemoryPlan &plan) {
  module.walk([&](rnnabi::ResultBufferOp op) {
    int64_t position = op.getPositionAttr().getInt();
    if (plan.resultBytes.size() <= op.getPosition())
      plan.resultBytes.resize(position + 1, -1);
    if (op->hasAttr(rnnabi::kPatched))
      plan.patched.push_back(position);
    if (std::optional<int64_t> bytes = fixedBytesOf(op.getType(), target)) {
      plan.resultBytes[position] = *bytes;
      op->setAttr(rnnabi::kFixed, UnitAttr::get(op.getContext()));
    }
  });
}

namespace {
struct PlanMemory : rnnexport::impl::PlanMemoryBase<PlanMemory> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    rnnabi::TargetAttr target = rnnabi::requireTarget(module);
    if (!target)
      return signalPassFailure();
    rnnabi::MemoryPlan plan;
    planResults(module, target, plan);
    // Entry points never run at the same time, so they share the arena.
    if (!module->hasAttr(rnnabi::kSeparateBuffers))
      for (auto function : module.getOps<func::FuncOp>())
        if (function.isPublic() && function.getBody().hasOneBlock())
          planBuffers(function, target, plan);
    plan.needsHeap = containsOp(module, [](Operation *op) {
      return isa<memref::AllocOp>(op) && !op->hasAttr(rnnabi::kOffset);
    });
    plan.attachTo(module);

    // A device's runtime can be told to allocate each buffer after all.
    if (target.getDevice())
      return;
    for (auto free : collectOps<memref::DeallocOp>(module)) {
      auto alloc = free.getMemref().getDefiningOp<memref::AllocOp>();
      if (!plan.needsHeap || (alloc && alloc->hasAttr(rnnabi::kOffset)))
        free.erase();
    }
  }
};
} // namespace
