#include "Tiles.h"

#include "Codegen/Common/LongSums.h"
#include "Elements.h"
#include "Points.h"
#include "Support/Builders.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnngpu;

/// A block is a square of threads, which takes as many terms at a time.
static constexpr int64_t kSide = 16;
static constexpr int64_t kRowsPerThread = 4;
/// Keeps the stores of successive terms out of each other's banks.
static constexpr int64_t kPadding = 4;

namespace {
/// The axes of a stage's points, divided into rows, columns and batches.
struct Tiling {
  Tiling(const Stage &stage, ArrayRef<Role> roles)
      : stage(stage), roles(roles),
        columnsPerThread(std::max<int64_t>(1, 4 / stage.gates)) {}

  SmallVector<Polynomial> sizes(Role role) const {
    SmallVector<Polynomial> found;
    for (auto [size, axisRole] : llvm::zip(stage.domain, roles))
      if (axisRole == role)
        found.push_back(size);
    return found;
  }
  Polynomial count(Role role) const { return Polynomial::product(sizes(role)); }
  int64_t perThread(Role role) const {
    return role == Role::Row ? kRowsPerThread : columnsPerThread;
  }
  Index tiles(Index count, Role role) const {
    return count.ceilDiv(count.constant(kSide * perThread(role)));
  }

  const Stage &stage;
  SmallVector<Role> roles;
  int64_t columnsPerThread;
};

/// One factor's share of a tile. Each term has a line in shared memory, in
/// which the values that one thread needs lie side by side.
struct Panel {
  /// An element that this thread fetches for the block.
  struct Share {
    SmallVector<Value> position;
    Index term, place;
  };

  Slice slice;
  int64_t perThread;
  Value shared;
  SmallVector<Share, 4> shares;

  int64_t pitch() const { return (kSide * perThread) + kPadding; }
};

class TileEmitter {
public:
  TileEmitter(Kernel &kernel, const Tiling &tiling);
  void emit();

private:
  Index indexOf(Role role, Index thread, Index part);
  SmallVector<Value> pointAt(Index row, Index column);
  Panel makePanel(const Nest &nest, const Slice &slice, Role role);
  SmallVector<Value> fetch(const Nest &nest, ArrayRef<Panel> panels,
                           Index first);
  void multiplyPanels(const Panel &rows, const Panel &columns,
                      MutableArrayRef<Value> sums);
  SmallVector<Value> multiply(const Nest &nest);

  Kernel &kernel;
  const Tiling &tiling;
  const Stage &stage;
  Index down, across, rowTile, columnTile, batch;
};
} // namespace

TileEmitter::TileEmitter(Kernel &kernel, const Tiling &tiling)
    : kernel(kernel), tiling(tiling), stage(tiling.stage),
      down(kernel.thread() / kSide), across(kernel.thread() - down * kSide),
      rowTile(down), columnTile(down), batch(kernel.block()) {
  for (auto [tile, role] :
       {std::pair(&columnTile, Role::Column), std::pair(&rowTile, Role::Row)}) {
    Index count = tiling.tiles(kernel.number(tiling.count(role)), role);
    Index rest = batch / count;
    *tile = batch - rest * count;
    batch = rest;
  }
}

/// Neighbouring threads take neighbouring columns, so their stores coalesce.
Index TileEmitter::indexOf(Role role, Index thread, Index part) {
  Index tile = role == Role::Row ? rowTile : columnTile;
  return (tile * tiling.perThread(role) + part) * kSide + thread;
}

SmallVector<Value> TileEmitter::pointAt(Index row, Index column) {
  SmallVector<Value> point(stage.domain.size());
  for (auto [role, linear] :
       {std::pair(Role::Row, row), std::pair(Role::Column, column),
        std::pair(Role::Batch, batch)}) {
    SmallVector<Value> indices = kernel.delinearize(linear, tiling.sizes(role));
    auto *next = indices.begin();
    for (auto [index, axisRole] : llvm::zip(point, tiling.roles))
      if (axisRole == role)
        index = *next++;
  }
  return point;
}

Panel TileEmitter::makePanel(const Nest &nest, const Slice &slice, Role role) {
  int64_t parts = tiling.perThread(role);
  Panel panel{slice, role == Role::Row ? parts : parts * stage.gates, {}, {}};
  panel.shared =
      kernel.allocateShared(slice.value.getType(), kSide * panel.pitch());
  // Neighbouring threads fetch along whichever axis lies in order in memory.
  bool termsInOrder = nest.runsAlongDepth(slice) &&
                      estimate(nest.sizes[nest.reduction.back()]) >= kSide / 2;
  Index term = termsInOrder ? across : down;
  Index owner = termsInOrder ? down : across;
  Index last = kernel.number(tiling.count(role)) - 1;
  Index zero = kernel.number(0);
  for (int64_t slot : llvm::seq(panel.perThread)) {
    Index index = indexOf(role, owner, kernel.number(slot % parts)).min(last);
    SmallVector<Value> point =
        role == Role::Row ? pointAt(index, zero) : pointAt(zero, index);
    panel.shares.push_back(
        {positionOf(kernel, stage, nest, point, kernel.number(slot / parts)),
         term, term * panel.pitch() + owner * panel.perThread + slot});
  }
  return panel;
}

SmallVector<Value> TileEmitter::fetch(const Nest &nest, ArrayRef<Panel> panels,
                                      Index first) {
  SmallVector<Value> fetched;
  for (const Panel &panel : panels) {
    Index depth = first + panel.shares.front().term;
    Value inside = kernel.less(depth, kernel.number(nest.depth()));
    SmallVector<Type> types(panel.perThread, panel.slice.value.getType());
    fetched.append(kernel.orZeros(inside, types, [&] {
      return llvm::map_to_vector(panel.shares, [&](const Panel::Share &share) {
        return evaluate(kernel, nest, panel.slice,
                        atDepth(kernel, nest, share.position, depth))
            .front();
      });
    }));
  }
  return fetched;
}

void TileEmitter::multiplyPanels(const Panel &rows, const Panel &columns,
                                 MutableArrayRef<Value> sums) {
  for (int64_t term : llvm::seq(kSide)) {
    auto read = [&](const Panel &panel, Index thread) {
      return loadRun(kernel.builder, panel.shared,
                     thread * panel.perThread + term * panel.pitch(),
                     panel.perThread, /*aligned=*/true);
    };
    SmallVector<Value> right = read(columns, across);
    Value *sum = sums.begin();
    for (Value lhs : read(rows, down)) {
      for (Value rhs : right) {
        *sum = multiplyAdd(kernel, lhs, rhs, *sum);
        ++sum;
      }
    }
  }
}

/// The thread's sums, as [row, gate, column]. The next terms are on their way
/// from global memory while the current ones are multiplied.
SmallVector<Value> TileEmitter::multiply(const Nest &nest) {
  Product product = Product::match(nest).value_or(Product());
  Panel panels[] = {makePanel(nest, product.rows, Role::Row),
                    makePanel(nest, product.columns, Role::Column)};
  size_t count = panels[0].perThread * panels[1].perThread;
  SmallVector<Value> carried(count, neutralOf(kernel, nest));
  Index zero = kernel.number(0);
  carried.append(fetch(nest, panels, zero));
  auto takeTerms = [&](Index first, ValueRange before) {
    auto fetched = before.begin() + static_cast<ptrdiff_t>(count);
    for (const Panel &panel : panels)
      for (const Panel::Share &share : panel.shares)
        memref::StoreOp::create(kernel.builder, *fetched++, panel.shared,
                                Value(share.place));
    kernel.barrier();
    SmallVector<Value> next = fetch(nest, panels, first + kSide);
    SmallVector<Value> after(before.take_front(count));
    multiplyPanels(panels[0], panels[1], after);
    kernel.barrier();
    after.append(next);
    return after;
  };
  std::optional<int64_t> trips = nest.depth().constant();
  if (trips)
    trips = llvm::divideCeilSigned(*trips, kSide);
  int64_t perBlock = isa<arith::AddFOp>(nest.combiner())
                         ? kProductBlocks.tripsPerBlock(trips, kSide)
                         : 0;
  SmallVector<Value> sums =
      buildSumLoop(kernel.builder, zero, kernel.number(nest.depth()), kSide,
                   perBlock, carried, count, takeTerms);
  sums.truncate(count);
  return sums;
}

void TileEmitter::emit() {
  auto products = llvm::map_to_vector(
      stage.reductions(), [&](const Nest *nest) { return multiply(*nest); });
  int64_t width = tiling.columnsPerThread;
  for (int64_t i : llvm::seq(kRowsPerThread)) {
    for (int64_t j : llvm::seq(width)) {
      SmallVector<Value> totals;
      for (ArrayRef<Value> sums : products)
        for (int64_t gate : llvm::seq(stage.gates))
          totals.push_back(sums[(((i * stage.gates) + gate) * width) + j]);
      Index row = indexOf(Role::Row, down, kernel.number(i));
      Index column = indexOf(Role::Column, across, kernel.number(j));
      Value rowInside =
          kernel.less(row, kernel.number(tiling.count(Role::Row)));
      Value inside = arith::AndIOp::create(
          kernel.builder, rowInside,
          kernel.less(column, kernel.number(tiling.count(Role::Column))));
      kernel.when(inside, [&] {
        finishPoint(kernel, stage, pointAt(row, column), totals);
      });
    }
  }
}

void rnngpu::launchStage(KernelSet &set, ImplicitLocOpBuilder &host,
                         const Stage &stage) {
  std::optional<Product> product;
  if (!stage.reductions().empty())
    product = Product::match(*stage.reductions().front());
  if (!product || (stage.gates > 1 && product->roles.back() != Role::Column))
    return launchPoints(set, host, stage);

  // Below these, most of a tile or most of the device would stand idle.
  constexpr int64_t kLeastRows = 32, kLeastColumns = 16, kLeastTiles = 16;
  Tiling tiling(stage, product->roles);
  auto countOf = [&](Role role) {
    return Index(host, tiling.count(role).build(host));
  };
  Index rows = countOf(Role::Row), columns = countOf(Role::Column);
  Index tiles = countOf(Role::Batch) * tiling.tiles(rows, Role::Row);
  tiles = tiles * tiling.tiles(columns, Role::Column);
  Value pays = arith::ConstantIntOp::create(host, 1, 1);
  for (auto [count, least] :
       {std::pair(rows, kLeastRows), std::pair(columns, kLeastColumns),
        std::pair(tiles, kLeastTiles)})
    pays = host.createOrFold<arith::AndIOp>(
        pays, host.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::sge, count,
                                               count.constant(least)));
  if (matchPattern(pays, m_Zero()))
    return launchRows(set, host, stage);
  auto launchTiles = [&] {
    Kernel kernel(set, host, "tiles");
    TileEmitter(kernel, tiling).emit();
    kernel.launch(tiles);
  };
  if (matchPattern(pays, m_One()))
    return launchTiles();
  buildIf(host, pays, launchTiles, [&] { launchRows(set, host, stage); });
}
