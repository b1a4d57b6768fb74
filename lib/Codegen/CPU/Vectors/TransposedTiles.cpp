#include "TransposedTiles.h"

#include "BodyVectorizer.h"
#include "Support/Builders.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::rnnexport;

/// A tile is this many vectors. Four floats are 128 bits, within which every
/// target shuffles in one instruction.
static constexpr int64_t kQuad = 4;
/// A block of tiles uses up whole cache lines of both kinds of operand.
static constexpr int64_t kBlockAlong = 64, kBlockAcross = 16;

namespace {
using Tile = SmallVector<Value, kQuad>;

class TileBuilder {
public:
  /// Lanes run `along` one loop, and a tile's vectors `across` another.
  TileBuilder(ImplicitLocOpBuilder &builder, const FlatNest &nest,
              unsigned along, unsigned across, int64_t lanes)
      : builder(builder), nest(nest), along(along), across(across),
        lanes(lanes) {}

  /// The share of the nest that whole tiles cover, times their lanes. Zero if
  /// the operands do not lie that way.
  double gain() const;
  SmallVector<FlatNest, 2> build();

private:
  void buildOuterLoops(unsigned loop, function_ref<void()> inner);
  void sweep(unsigned loop, Index begin, Index end, int64_t step,
             function_ref<void()> inner);
  void buildTile();
  Tile turn(Tile vectors);
  Tile loadTurned(const FlatAccess &access);
  void storeTurned(const Tile &vectors, const FlatAccess &access);

  ImplicitLocOpBuilder &builder;
  const FlatNest &nest;
  unsigned along, across;
  int64_t lanes;
  SmallVector<Index> positions;
};
} // namespace

double TileBuilder::gain() const {
  bool turnsAny = false, keepsAny = false;
  for (const FlatAccess &access : nest.accesses) {
    keepsAny |= isOneInteger(access.strides[along].folded());
    if (access.isDenseAlong(along))
      continue;
    if (!isOneInteger(access.strides[across].folded()) ||
        getElementTypeOrSelf(access.elements).isInteger(1))
      return 0;
    turnsAny = true;
  }
  auto covered = [&](unsigned loop, int64_t step) {
    int64_t size = nest.staticSize(loop).value_or(16 * step + step / 2);
    return static_cast<double>(size - size % step) /
           static_cast<double>(std::max<int64_t>(size, 1));
  };
  // What tiles leave out takes several times as long.
  double share = covered(along, lanes) * covered(across, kQuad);
  return turnsAny && keepsAny ? share * share * static_cast<double>(lanes) : 0;
}

/// Transposes each square of four by four, by interleaving twice.
Tile TileBuilder::turn(Tile vectors) {
  auto interleave = [&](Value a, Value b, int64_t half) -> Value {
    auto mask = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
      return lane / kQuad * kQuad + half * 2 + lane % kQuad / 2 +
             lane % 2 * lanes;
    });
    return vector::ShuffleOp::create(builder, a, b, mask);
  };
  for (int round = 0; round < 2; ++round)
    vectors = {interleave(vectors[0], vectors[2], 0),
               interleave(vectors[0], vectors[2], 1),
               interleave(vectors[1], vectors[3], 0),
               interleave(vectors[1], vectors[3], 1)};
  return vectors;
}

Tile TileBuilder::loadTurned(const FlatAccess &access) {
  BodyVectorizer memory(builder, kQuad);
  Index corner = access.offsetAt(positions);
  Tile vectors;
  for (int64_t row : llvm::seq(kQuad)) {
    SmallVector<Value> pieces;
    for (int64_t lane = row; lane < lanes; lane += kQuad)
      pieces.push_back(memory
                           .load(access.elements,
                                 corner + access.strides[along] * lane,
                                 access.strides[across])
                           .value);
    for (int64_t size = 2 * kQuad; size <= lanes; size *= 2)
      for (int64_t piece : llvm::seq(lanes / size))
        pieces[piece] = vector::ShuffleOp::create(
            builder, pieces[2 * piece], pieces[2 * piece + 1],
            llvm::to_vector(llvm::seq(size)));
    vectors.push_back(pieces.front());
  }
  return turn(vectors);
}

void TileBuilder::storeTurned(const Tile &vectors, const FlatAccess &access) {
  BodyVectorizer memory(builder, kQuad);
  Index corner = access.offsetAt(positions);
  Tile turned = turn(vectors);
  for (int64_t lane : llvm::seq(lanes)) {
    Value source = turned[lane % kQuad];
    int64_t first = lane / kQuad * kQuad;
    memory.store(vector::ShuffleOp::create(
                     builder, source, source,
                     llvm::to_vector(llvm::seq(first, first + kQuad))),
                 access.elements, corner + access.strides[along] * lane,
                 access.strides[across]);
  }
}

void TileBuilder::buildTile() {
  BodyVectorizer vectorizer(builder, lanes);
  auto offsetOf = [&](const FlatAccess &access, int64_t row) {
    return access.offsetAt(positions) + access.strides[across] * row;
  };
  std::array<SmallVector<Lanes>, kQuad> arguments;
  for (const FlatAccess &access : nest.accesses) {
    bool isLoaded = access.isRead && !access.isScalar();
    Tile turned;
    if (isLoaded && !access.isDenseAlong(along))
      turned = loadTurned(access);
    for (int64_t row : llvm::seq(kQuad))
      arguments[row].push_back(!isLoaded ? Lanes{access.elements}
                               : turned.empty()
                                   ? vectorizer.load(access.elements,
                                                     offsetOf(access, row),
                                                     access.strides[along])
                                   : Lanes{turned[row], Lanes::Kind::Varying});
  }

  SmallVector<Tile> results(nest.outputCount);
  for (int64_t row : llvm::seq(kQuad)) {
    SmallVector<Lanes> indices;
    for (auto [loop, position] : llvm::enumerate(positions))
      indices.push_back(
          {nest.starts[loop] + position + (loop == across ? row : 0),
           loop == along ? Lanes::Kind::Counting : Lanes::Kind::Uniform});
    for (auto [tile, value] : llvm::zip(
             results, vectorizer.run(*nest.body, arguments[row], indices)))
      tile.push_back(value);
  }
  for (auto [tile, access] : llvm::zip(results, nest.outputs())) {
    if (!access.isDenseAlong(along)) {
      storeTurned(tile, access);
      continue;
    }
    for (int64_t row : llvm::seq(kQuad))
      vectorizer.store(tile[row], access.elements, offsetOf(access, row),
                       access.strides[along]);
  }
}

void TileBuilder::sweep(unsigned loop, Index begin, Index end, int64_t step,
                        function_ref<void()> inner) {
  auto trip = [&](Index position) {
    positions[loop] = position;
    inner();
  };
  if (getConstantIntValue((end - begin).folded()).value_or(step + 1) <= step)
    return trip(begin);
  buildLoop(builder, begin, end, step, trip);
}

void TileBuilder::buildOuterLoops(unsigned loop, function_ref<void()> inner) {
  if (loop == nest.sizes.size())
    return inner();
  auto next = [&] { buildOuterLoops(loop + 1, inner); };
  if (loop == along || loop == across)
    return next();
  sweep(loop, Index(builder, 0), nest.sizes[loop], 1, next);
}

SmallVector<FlatNest, 2> TileBuilder::build() {
  Index zero(builder, 0);
  positions.assign(nest.sizes.size(), zero);
  Index alongEnd = nest.sizes[along] / lanes * lanes;
  Index acrossEnd = nest.sizes[across] / kQuad * kQuad;
  auto buildBlock = [&] {
    Index left = positions[along], top = positions[across];
    sweep(along, left, alongEnd.min(left + kBlockAlong), lanes, [&] {
      sweep(across, top, acrossEnd.min(top + kBlockAcross), kQuad,
            [&] { buildTile(); });
    });
  };
  buildOuterLoops(0, [&] {
    sweep(along, zero, alongEnd, kBlockAlong,
          [&] { sweep(across, zero, acrossEnd, kBlockAcross, buildBlock); });
  });

  SmallVector<FlatNest, 2> rest;
  if (!isZeroInteger((nest.sizes[across] - acrossEnd).folded()))
    rest.push_back(nest.slice(across, acrossEnd, nest.sizes[across]));
  if (!isZeroInteger((nest.sizes[along] - alongEnd).folded()))
    rest.push_back(nest.slice(across, zero, acrossEnd)
                       .slice(along, alongEnd, nest.sizes[along]));
  return rest;
}

SmallVector<FlatNest, 2>
rnnexport::buildTransposedTiles(ImplicitLocOpBuilder &builder,
                                const FlatNest &nest,
                                rnnabi::TargetAttr target) {
  auto needsNoTiles = [&](unsigned loop) {
    int64_t size = nest.staticSize(loop).value_or(kQuad);
    return size == 0 ||
           (size >= kQuad &&
            llvm::all_of(nest.accesses, [&](const FlatAccess &access) {
              return access.isDenseAlong(loop);
            }));
  };
  if (!nest.reductionLoops.empty() ||
      llvm::any_of(nest.parallelLoops, needsNoTiles))
    return {nest};
  std::optional<TileBuilder> best;
  double bestGain = 1;
  for (unsigned along : llvm::reverse(nest.parallelLoops))
    for (unsigned across : nest.parallelLoops)
      for (int64_t lanes = nest.lanes(target);
           lanes >= kQuad && along != across; lanes /= 2)
        if (TileBuilder tiles(builder, nest, along, across, lanes);
            tiles.gain() > bestGain)
          bestGain = best.emplace(tiles).gain();
  if (!best)
    return {nest};
  return best->build();
}
