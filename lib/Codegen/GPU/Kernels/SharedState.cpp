#include "SharedState.h"

#include "Support/Builders.h"
#include "Support/Bytes.h"
#include "Support/Remarks.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnngpu;

/// The bytes that a block's copy takes, or 0 if that is not known.
int64_t SharedState::Part::bytes() const {
  int64_t count = Polynomial::product(sizes).constant().value_or(0);
  return llvm::divideCeilSigned(
             std::min<int64_t>(count, INT32_MAX) *
                 elementBytes(getElementTypeOrSelf(home.root)),
             16) *
         16;
}

SharedState::Part::Part(Value root, std::optional<unsigned> rowAxis)
    : home(Layouts().of(root)), sizes(home.sizes), rowAxis(rowAxis) {
  if (rowAxis)
    sizes[*rowAxis] = 1;
}

void SharedState::add(Part part) {
  Value root = part.home.root;
  part.global = kernel.buffer(root);
  part.shared = kernel.allocateShared(
      getElementTypeOrSelf(root), estimate(Polynomial::product(part.sizes)));
  SmallVector<Polynomial> strides = denseStrides(part.sizes);
  if (part.rowAxis)
    strides[*part.rowAxis] = 0;
  kernel.relocate(root, part.shared, strides);
  copy(parts.emplace_back(part), /*inwards=*/true);
}

SharedState::SharedState(Kernel &kernel, const Routine &routine, Value row)
    : kernel(kernel), row(row) {
  Operation *loop = routine.ops.front();
  if (!isa<LoopLikeOpInterface>(loop) || !hasStages(loop))
    return;
  // More would leave room for few blocks at a time.
  constexpr int64_t kMostStateBytes = 16384;
  int64_t room =
      std::min(kMostStateBytes, kMostSharedBytes - routine.sharedWeightBytes);
  if (routine.rows) {
    for (Value root : routine.rows->replicated) {
      add(Part(root, std::nullopt));
      parts.back().isReplica = true;
      room -= parts.back().bytes();
    }
  }
  if (routine.team > 1)
    return;

  Effects effects = effectsOnMemory(loop);
  for (Value root : effects.reads) {
    auto aliases = [&](Value other) {
      return other != root && mayAlias(root, other);
    };
    if (!effects.writes.contains(root) || kernel.layouts.isRelocated(root) ||
        !cast<MemRefType>(root.getType()).getLayout().isIdentity() ||
        llvm::any_of(effects.reads, aliases) ||
        llvm::any_of(effects.writes, aliases))
      continue;
    Part part(root,
              routine.rows
                  ? std::optional(routine.rows->proof.rootAxes.lookup(root))
                  : std::nullopt);
    if (part.bytes() <= 0 || part.bytes() > room) {
      remarkDeclined(Choice::KeepOnChip, root.getLoc(),
                     "a buffer of the loop stays in device memory",
                     "its size is unknown, or too large for shared memory");
      continue;
    }
    remarkTaken(Choice::KeepOnChip, root.getLoc(),
                "a buffer of the loop is kept in shared memory");
    room -= part.bytes();
    add(part);
  }
}

void SharedState::copyOut() {
  for (const Part &part : parts)
    if (!part.isReplica)
      copy(part, /*inwards=*/false);
}

void SharedState::copy(const Part &part, bool inwards) {
  ImplicitLocOpBuilder &builder = kernel.builder;
  auto copyElement = [&](Index local) {
    SmallVector<Value> position = kernel.delinearize(local, part.sizes);
    if (part.rowAxis)
      position[*part.rowAxis] = row;
    std::pair<Value, Value> from(part.shared, local);
    std::pair<Value, Value> to(
        part.global,
        kernel.address({part.home.root, 0, part.home.strides}, position));
    if (inwards)
      std::swap(from, to);
    memref::StoreOp::create(
        builder, memref::LoadOp::create(builder, from.first, from.second),
        to.first, to.second);
  };
  // The ops' sizes say nothing of the root's if the loop makes no trip.
  Value hasRow =
      part.rowAxis
          ? kernel.less(row, kernel.number(part.home.sizes[*part.rowAxis]))
          : nullptr;
  kernel.when(hasRow, [&] {
    Value first = kernel.thread();
    buildLoop(builder, first, kernel.number(Polynomial::product(part.sizes)),
              kThreads, copyElement);
  });
}
