#include "Points.h"

#include "Codegen/Common/LongSums.h"
#include "Elements.h"
#include "Support/Builders.h"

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
};

class PointEmitter {
public:
  PointEmitter(Kernel &kernel, const Stage &stage, const Worker &worker)
      : kernel(kernel), builder(kernel.builder), stage(stage), worker(worker),
        lanes(chooseLanes(stage, worker.crew)) {}

  void emit();

private:
  Place placeAt(Index first);
  void emitRound(const Place &place, bool isUnrolled, bool looksAhead);
  SmallVector<Value> loadInputs(const Place &place, bool looksAhead);
  SmallVector<Value> positionAt(const Nest &nest, const Place &place,
                                int64_t gate, Index depth);
  SmallVector<Value> sumInLoop(const Nest &nest, const Place &place);
  SmallVector<Value> sumResident(const Nest &nest, const Place &place,
                                 unsigned kept);
  Value shuffle(Value value, int64_t distance);
  SmallVector<Value> reduce(const Place &place, bool isUnrolled);

  Kernel &kernel;
  ImplicitLocOpBuilder &builder;
  const Stage &stage;
  const Worker &worker;
  int64_t lanes;
};
} // namespace

Place PointEmitter::placeAt(Index first) {
  std::optional<unsigned> rowAxis = worker.crew.rowAxis;
  Index thread(builder, worker.thread);
  Index count = kernel.number(stage.points(rowAxis));
  Index linear = first + thread / lanes;
  Place place;
  place.lane =
      builder.createOrFold<arith::AndIOp>(thread, kernel.number(lanes - 1));
  place.leads = builder.createOrFold<arith::AndIOp>(kernel.less(linear, count),
                                                    kernel.isZero(place.lane));
  place.point =
      kernel.delinearize(linear.min(count - 1), stage.domainWithout(rowAxis));
  if (rowAxis)
    place.point.insert(place.point.begin() + *rowAxis, worker.row);
  return place;
}

SmallVector<Value> PointEmitter::positionAt(const Nest &nest,
                                            const Place &place, int64_t gate,
                                            Index depth) {
  return atDepth(
      kernel, nest,
      positionOf(kernel, stage, nest, place.point, kernel.number(gate)), depth);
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

SmallVector<Value> PointEmitter::sumInLoop(const Nest &nest,
                                           const Place &place) {
  int64_t run = runLength(nest);
  SmallVector<Slice, 2> factors = nest.factors();
  auto addRun = [&](Index depth, ValueRange before) {
    SmallVector<Value> sums(before);
    for (int64_t gate : llvm::seq(stage.gates)) {
      SmallVector<Value> at = positionAt(nest, place, gate, depth);
      auto valuesOf = [&](const Slice &slice) {
        return evaluate(kernel, nest, slice, at, run);
      };
      if (factors.empty()) {
        for (Value term : valuesOf(nest.slice(nest.term())))
          sums[gate] = combine(kernel, nest, sums[gate], term);
        continue;
      }
      SmallVector<Value> left = valuesOf(factors[0]);
      for (auto [lhs, rhs] : llvm::zip(left, valuesOf(factors[1])))
        sums[gate] = multiplyAdd(kernel, lhs, rhs, sums[gate]);
    }
    return sums;
  };
  Value first = kernel.number(run) * place.lane;
  Value end = kernel.number(nest.depth());
  SmallVector<Value> neutral(stage.gates, neutralOf(kernel, nest));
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
                        positionAt(nest, place, gate, at), run);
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
    SmallVector<Value> sums =
        kept ? sumResident(*nest, place, *kept) : sumInLoop(*nest, place);
    for (int64_t distance = lanes / 2; distance > 0; distance /= 2)
      for (Value &sum : sums)
        sum = combine(kernel, *nest, sum, shuffle(sum, distance));
    totals.append(sums);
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
  Polynomial points = stage.points(worker.crew.rowAxis);
  int64_t count = points.constant().value_or(INT64_MAX);
  bool isSingle = count <= perRound;
  if (worker.cache &&
      (isSingle || residentWords(stage, worker.crew, worker.cache->effects))) {
    for (int64_t first = 0; first < count; first += perRound) {
      Place place;
      worker.cache->beforeLoop([&] { place = placeAt(kernel.number(first)); });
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
