#include "Points.h"

#include "Codegen/Common/LongSums.h"
#include "Elements.h"
#include "Nvvm.h"
#include "Support/Builders.h"
#include "Support/Remarks.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnngpu;

namespace {
/// The point that a thread works on.
struct Place {
  /// The last point stands in past the end, since shuffles need every lane.
  SmallVector<Value> point;
  Value lane;
  /// Whether this is the one thread that finishes the point.
  Value leads;
  /// The points whose terms it takes in: its own, or those of its group's rows.
  SmallVector<SmallVector<Value>, 1> summed;
};

class PointEmitter {
public:
  PointEmitter(Kernel &kernel, const Stage &stage, const Worker &worker)
      : kernel(kernel), builder(kernel.builder), stage(stage), worker(worker),
        lanes(worker.group ? worker.group->lanes
                           : chooseLanes(stage, worker.crew)) {}

  void emit();

private:
  Place placeAt(Index first);
  void emitRound(const Place &place, bool isUnrolled, bool looksAhead);
  SmallVector<Value> loadInputs(const Place &place, bool looksAhead);
  SmallVector<Value> positionAt(const Nest &nest, ValueRange point,
                                int64_t gate, Index depth);
  SmallVector<Value> sumInLoop(const Nest &nest, const Place &place);
  SmallVector<Value> sumResident(const Nest &nest, const Place &place,
                                 unsigned kept);
  Value shuffle(Value value, int64_t distance);
  SmallVector<Value> joinLanes(const Nest &nest, const Place &place,
                               SmallVector<Value> sums);
  SmallVector<Value> reduce(const Place &place, bool isUnrolled);

  Kernel &kernel;
  ImplicitLocOpBuilder &builder;
  const Stage &stage;
  const Worker &worker;
  int64_t lanes;
};
} // namespace

Place PointEmitter::placeAt(Index first) {
  ArrayRef<unsigned> rowAxes = worker.crew.rowAxes;
  Index thread(builder, worker.thread);
  Index count = kernel.number(stage.points(rowAxes));
  Index linear = first + thread / lanes;
  SmallVector<Value> inRow =
      kernel.delinearize(linear.min(count - 1), stage.domainWithout(rowAxes));
  auto pointIn = [&](Value row) {
    SmallVector<Value> point = inRow;
    if (!rowAxes.empty())
      for (auto [axis, index] :
           llvm::zip(rowAxes, kernel.delinearize(Index(builder, row),
                                                 stage.domainAlong(rowAxes))))
        point.insert(point.begin() + axis, index);
    return point;
  };
  auto both = [&](Value lhs, Value rhs) {
    return builder.createOrFold<arith::AndIOp>(lhs, rhs);
  };
  int64_t lanesPerRow = lanes / (worker.group ? worker.group->size : 1);
  Place place;
  place.lane = both(thread, kernel.number(lanes - 1));
  place.leads =
      both(kernel.less(linear, count),
           kernel.isZero(both(thread, kernel.number(lanesPerRow - 1))));
  if (!worker.group) {
    place.point = place.summed.emplace_back(pointIn(worker.row));
    return place;
  }
  Index firstRow(builder, worker.row),
      rows = kernel.number(stage.rows(rowAxes));
  for (int64_t row : llvm::seq(worker.group->size))
    place.summed.push_back(pointIn((firstRow + row).min(rows - 1)));
  Index own = firstRow + Index(builder, place.lane) / lanesPerRow;
  place.point = pointIn(own);
  place.leads = both(place.leads, kernel.less(own, rows));
  return place;
}

SmallVector<Value> PointEmitter::positionAt(const Nest &nest, ValueRange point,
                                            int64_t gate, Index depth) {
  return atDepth(kernel, nest,
                 positionOf(kernel, stage, nest, point, kernel.number(gate)),
                 depth);
}

/// How many trips of a lane make a block of a long sum, or zero.
static int64_t tripsPerBlock(const Nest &nest, int64_t lanes) {
  if (!isa<arith::AddFOp>(nest.combiner()))
    return 0;
  int64_t run = runLength(nest);
  std::optional<int64_t> trips = nest.depth().constant();
  if (trips)
    trips = llvm::divideCeilSigned(*trips, lanes * run);
  std::optional<Product> product = Product::match(nest);
  bool isLayer =
      trips && product && llvm::is_contained(product->roles, Role::Column);
  return (isLayer ? kProductBlocks : kSumBlocks).tripsPerBlock(trips, run);
}

/// The sums, as [row, gate]. The loads that they have in common merge later.
SmallVector<Value> PointEmitter::sumInLoop(const Nest &nest,
                                           const Place &place) {
  int64_t run = runLength(nest);
  SmallVector<Slice, 2> factors = nest.factors();
  auto addRun = [&](Index depth, ValueRange before) {
    SmallVector<Value> sums(before);
    for (auto [number, sum] : llvm::enumerate(sums)) {
      auto [row, gate] = std::div(static_cast<int64_t>(number), stage.gates);
      SmallVector<Value> at = positionAt(nest, place.summed[row], gate, depth);
      auto valuesOf = [&](const Slice &slice) {
        return evaluate(kernel, nest, slice, at, run);
      };
      if (factors.empty()) {
        for (Value term : valuesOf(nest.slice(nest.term())))
          sum = combine(kernel, nest, sum, term);
        continue;
      }
      SmallVector<Value> left = valuesOf(factors[0]);
      for (auto [lhs, rhs] : llvm::zip(left, valuesOf(factors[1])))
        sum = multiplyAdd(kernel, lhs, rhs, sum);
    }
    return sums;
  };
  Value first = kernel.number(run) * place.lane;
  Value end = kernel.number(nest.depth());
  SmallVector<Value> neutral(place.summed.size() * stage.gates,
                             neutralOf(kernel, nest));
  return buildSumLoop(builder, first, end, lanes * run,
                      tripsPerBlock(nest, lanes), neutral, neutral.size(),
                      addRun);
}

/// Unrolled, so that each weight can have a register of its own.
SmallVector<Value>
PointEmitter::sumResident(const Nest &nest, const Place &place, unsigned kept) {
  int64_t run = runLength(nest), depth = estimate(nest.depth());
  SmallVector<Slice, 2> factors = nest.factors();
  // Separate sums let one multiply-add start before the last has ended.
  int64_t chains = std::max<int64_t>(1, run / stage.gates);
  SmallVector<Value> sums(stage.gates * chains, neutralOf(kernel, nest));
  bool dataVaries =
      stage.gates > 1 && factors[1 - kept].loops[nest.parallel.back()];
  for (int64_t first = 0; first < depth; first += lanes * run) {
    auto read = [&](unsigned side, int64_t gate) {
      Index at = kernel.number(run) * place.lane + first;
      Value inside = first + (lanes * run) > depth
                         ? kernel.less(at, kernel.number(depth))
                         : nullptr;
      SmallVector<Type> types(run, nest.term().getType());
      return kernel.orZeros(inside, types, [&] {
        return evaluate(kernel, nest, factors[side],
                        positionAt(nest, place.summed.front(), gate, at), run);
      });
    };
    SmallVector<Value> data;
    for (int64_t gate : llvm::seq(stage.gates)) {
      if (gate == 0 || dataVaries)
        data = read(1 - kept, gate);
      SmallVector<Value> weights =
          worker.cache->keep([&] { return read(kept, gate); });
      for (int64_t term : llvm::seq(run)) {
        Value &sum = sums[(gate * chains) + (term % chains)];
        sum = multiplyAdd(kernel, data[term], weights[term], sum);
      }
    }
  }
  return llvm::map_to_vector(llvm::seq(stage.gates), [&](int64_t gate) {
    Value sum = sums[gate * chains];
    for (int64_t chain = 1; chain < chains; ++chain)
      sum = combine(kernel, nest, sum, sums[(gate * chains) + chain]);
    return sum;
  });
}

Value PointEmitter::shuffle(Value value, int64_t distance) {
  Type type = value.getType(), word = builder.getI32Type();
  if (type.isIndex()) {
    value = arith::IndexCastOp::create(builder, builder.getI64Type(), value);
    return arith::IndexCastOp::create(builder, type, shuffle(value, distance));
  }
  if (type.getIntOrFloatBitWidth() >= 32)
    return gpu::ShuffleOp::create(builder, value,
                                  static_cast<int32_t>(distance), kWarp,
                                  gpu::ShuffleMode::XOR)
        .getShuffleResult();
  Type bits = builder.getIntegerType(type.getIntOrFloatBitWidth());
  value = arith::ExtUIOp::create(
      builder, word, builder.createOrFold<arith::BitcastOp>(bits, value));
  value = arith::TruncIOp::create(builder, bits, shuffle(value, distance));
  return builder.createOrFold<arith::BitcastOp>(type, value);
}

/// Adds up the lanes' sums, and gives those of the lane's own row. While a lane
/// has several rows, it trades half of them for its partner's share of the
/// rest.
SmallVector<Value> PointEmitter::joinLanes(const Nest &nest, const Place &place,
                                           SmallVector<Value> sums) {
  for (int64_t distance = lanes / 2; distance > 0; distance /= 2) {
    if (static_cast<int64_t>(sums.size()) == stage.gates) {
      for (Value &sum : sums)
        sum = combine(kernel, nest, sum, shuffle(sum, distance));
      continue;
    }
    Value isLower = kernel.isZero(
        arith::AndIOp::create(builder, place.lane, kernel.number(distance)));
    size_t half = sums.size() / 2;
    for (size_t number : llvm::seq(half)) {
      Value lower = sums[number], upper = sums[half + number];
      Value kept = arith::SelectOp::create(builder, isLower, lower, upper);
      Value given = arith::SelectOp::create(builder, isLower, upper, lower);
      sums[number] = combine(kernel, nest, kept, shuffle(given, distance));
    }
    sums.truncate(half);
  }
  return sums;
}

/// Loads come ahead of the reductions, which then hide their latency.
SmallVector<Value> PointEmitter::loadInputs(const Place &place,
                                            bool looksAhead) {
  constexpr size_t kMostEarlyInputs = 12;
  SmallVector<const Cell *> ahead, now;
  for (const Cell &cell : stage.cells) {
    if (!cell.isInput || ahead.size() + now.size() == kMostEarlyInputs)
      continue;
    if (looksAhead && worker.cache->canLookAhead(stage, cell))
      ahead.push_back(&cell);
    else if (!stage.reductions().empty())
      now.push_back(&cell);
  }
  SmallVector<Value> known(stage.cells.size());
  auto record = [&](ArrayRef<const Cell *> cells, ArrayRef<Value> values) {
    for (auto [cell, value] : llvm::zip(cells, values))
      known[cell - stage.cells.data()] = value;
  };
  if (!ahead.empty())
    record(ahead, worker.cache->lookAhead(ahead, place.point, place.leads));
  auto types = llvm::map_to_vector(now, [](const Cell *cell) {
    return getElementTypeOrSelf(cell->access.root);
  });
  if (!now.empty())
    record(now, kernel.orZeros(place.leads, types, [&] {
      return llvm::map_to_vector(now, [&](const Cell *cell) {
        return loadCell(kernel, *cell, place.point);
      });
    }));
  return known;
}

SmallVector<Value> PointEmitter::reduce(const Place &place, bool isUnrolled) {
  SmallVector<Value> totals;
  for (const Nest *nest : stage.reductions()) {
    std::optional<unsigned> kept;
    if (isUnrolled)
      kept = residentFactor(stage, *nest, worker.crew, worker.cache->effects);
    totals.append(joinLanes(*nest, place,
                            kept ? sumResident(*nest, place, *kept)
                                 : sumInLoop(*nest, place)));
  }
  return totals;
}

void PointEmitter::emitRound(const Place &place, bool isUnrolled,
                             bool looksAhead) {
  SmallVector<Value> known = loadInputs(place, looksAhead);
  SmallVector<Value> totals;
  if (lanes > 1)
    totals = reduce(place, isUnrolled);
  kernel.when(place.leads, [&] {
    // Left outside, the sums would be moved in here without their loads, each
    // of which would then hold a register.
    if (lanes == 1)
      totals = reduce(place, isUnrolled);
    finishPoint(kernel, stage, place.point, totals, known);
  });
}

void PointEmitter::emit() {
  if (!worker.crew.threads)
    return emitRound(placeAt(kernel.number(0)), false, false);

  int64_t perRound = *worker.crew.threads / lanes;
  Polynomial points = stage.points(worker.crew.rowAxes);
  int64_t count = points.constant().value_or(INT64_MAX);
  bool isSingle = count <= perRound;
  if (worker.cache &&
      (isSingle || residentWords(stage, worker.crew, worker.cache->effects))) {
    for (int64_t first = 0; first < count; first += perRound) {
      Place place;
      worker.cache->beforeLoop([&] { place = placeAt(kernel.number(first)); });
      // Otherwise LLVM keeps a pointer for each operand across the rows, and
      // the weights from shared memory too. The thread lacks the registers.
      if (worker.takesRowsInTurn) {
        for (Value &index : place.point)
          index = buildOpaque(builder, index);
        unsigned rowAxis = worker.crew.rowAxes.front();
        place.summed.front()[rowAxis] = place.point[rowAxis];
      }
      emitRound(place, /*isUnrolled=*/true, /*looksAhead=*/isSingle);
    }
    return;
  }
  Value zero = kernel.number(0);
  buildLoop(builder, zero, kernel.number(points), perRound,
            [&](Index first) { emitRound(placeAt(first), false, false); });
}

void rnngpu::emitPoints(Kernel &kernel, const Stage &stage,
                        const Worker &worker) {
  PointEmitter(kernel, stage, worker).emit();
}

void rnngpu::launchPoints(KernelSet &set, ImplicitLocOpBuilder &host,
                          ArrayRef<Stage> stages) {
  SmallVector<Value> blocks;
  Index total(host, 0);
  for (const Stage &stage : stages) {
    Index points(host, stage.points().build(host));
    Index perBlock(host, kThreads / chooseLanes(stage, {}));
    total = total + blocks.emplace_back(points.ceilDiv(perBlock));
  }
  Kernel kernel(set, host,
                stages.front().reductions().empty() ? "map" : "reduce");
  kernel.sideBySide(blocks, [&](size_t part, Index block) {
    Index start = block * kThreads;
    emitPoints(kernel, stages[part],
               {Crew(), start + kernel.thread(), nullptr});
  });
  kernel.launch(total);
}

static void launchGroups(KernelSet &set, ImplicitLocOpBuilder &host,
                         const Stage &stage, const RowGroup &group) {
  Index rows(host, stage.rows(group.axes).build(host));
  Index groups = rows.ceilDiv(rows.constant(group.size));
  Index points(host, stage.points(group.axes).build(host));
  Kernel kernel(set, host, "rows");
  // The blocks that read the same weights run at the same time, so that they
  // meet in the second-level cache.
  Index count(kernel.builder, kernel.scalar(groups));
  Index block = kernel.block() / count;
  Index first = (kernel.block() - block * count) * group.size;
  Crew crew{std::nullopt, group.axes};
  emitPoints(kernel, stage,
             {crew, block * kThreads + kernel.thread(), first, &group});
  kernel.launch(groups *
                points.ceilDiv(points.constant(kThreads / group.lanes)));
}

void rnngpu::launchRows(KernelSet &set, ImplicitLocOpBuilder &host,
                        const Stage &stage) {
  std::optional<RowGroup> group = RowGroup::choose(stage);
  if (!group)
    return launchPoints(set, host, stage);
  remarkTaken(Choice::KeepOnChip, stage.op->getLoc(),
              "up to " + Twine(group->size) +
                  " rows share each load of a weight");
  Polynomial rows = stage.rows(group->axes);
  if (rows.constant())
    return launchGroups(set, host, stage, *group);
  Value hasSeveral = arith::CmpIOp::create(host, arith::CmpIPredicate::sgt,
                                           rows.build(host), Index(host, 1));
  buildIf(
      host, hasSeveral, [&] { launchGroups(set, host, stage, *group); },
      [&] { launchPoints(set, host, stage); });
}
