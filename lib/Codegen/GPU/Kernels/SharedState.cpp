#include "SharedState.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::rnngpu;

SharedState::SharedState(Kernel &kernel, const Program &program, Value row)
    : kernel(kernel), row(row) {
  Operation *loop = program.ops.front();
  if (program.team > 1 || !isa<LoopLikeOpInterface>(loop) ||
      program.ops.size() > 1 || !hasStages(loop))
    return;
  Effects effects = Effects::of(loop);
  // More would leave room for few blocks at a time.
  constexpr int64_t kMostStateBytes = 16384;
  int64_t room =
      std::min(kMostStateBytes, kMostSharedBytes - program.sharedWeightBytes);
  for (Value root : effects.reads) {
    auto aliases = [&](Value other) {
      return other != root && mayAlias(root, other);
    };
    auto type = cast<MemRefType>(root.getType());
    if (!effects.writes.contains(root) || !type.getLayout().isIdentity() ||
        llvm::any_of(effects.reads, aliases) ||
        llvm::any_of(effects.writes, aliases))
      continue;
    Part part{Layouts().of(root), {}, {}, {}, std::nullopt};
    part.sizes = part.home.sizes;
    if (program.rows)
      part.sizes[part.rowAxis.emplace(program.rowAxes.lookup(root))] = 1;
    int64_t count = Polynomial::product(part.sizes).constant().value_or(0);
    if (count <= 0 || count > room)
      continue;
    int64_t bytes =
        llvm::divideCeilSigned(count * bytesOf(type.getElementType()), 16) * 16;
    if (bytes > room)
      continue;
    room -= bytes;
    part.global = kernel.buffer(root);
    part.shared = kernel.allocateShared(type.getElementType(), count);
    SmallVector<Polynomial> strides = denseStrides(part.sizes);
    if (part.rowAxis)
      strides[*part.rowAxis] = 0;
    kernel.relocate(root, part.shared, strides);
    copy(parts.emplace_back(part), /*inwards=*/true);
  }
}

void SharedState::copyOut() {
  for (const Part &part : parts)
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
    rnnexport::buildLoop(builder, first,
                         kernel.number(Polynomial::product(part.sizes)),
                         kThreads, copyElement);
  });
}
