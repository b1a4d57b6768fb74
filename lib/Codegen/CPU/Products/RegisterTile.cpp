#include "RegisterTile.h"

#include "Codegen/CPU/LoadMultiple.h"
#include "Codegen/Common/LongSums.h"
#include "Support/Builders.h"
#include "TileArithmetic.h"
#include "Windows.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::rnnexport;

/// So short a product is part of a step whose time the instructions in flight
/// decide, and a loop would add a third to them.
static constexpr int64_t kMostStepsInLine = 16;

namespace {
/// Addresses elements of one type.
struct Memory {
  Value advance(Value pointer, Value elements) {
    Value count = builder.createOrFold<arith::IndexCastOp>(builder.getI64Type(),
                                                           elements);
    return LLVM::GEPOp::create(builder, pointer.getType(), element, pointer,
                               count);
  }
  Value load(Type type, Value pointer, Value offset) {
    return LLVM::LoadOp::create(builder, type, advance(pointer, offset),
                                alignment());
  }
  void store(Value value, Value pointer, Value offset) {
    LLVM::StoreOp::create(builder, value, advance(pointer, offset),
                          alignment());
  }
  void prefetch(Value pointer, Value offset) {
    LLVM::Prefetch::create(builder, advance(pointer, offset), /*rw=*/0,
                           /*hint=*/2, /*cache=*/1);
  }
  unsigned alignment() const { return element.getIntOrFloatBitWidth() / 8; }

  ImplicitLocOpBuilder &builder;
  Type element;
};

/// Where a panel's header and its lines would start, were it alone in them.
struct PanelStart {
  Value header, lines;
};
} // namespace

static PanelStart startOfPanel(ImplicitLocOpBuilder &builder,
                               const Product &product, Index panel) {
  const PanelFormat &format = product.format;
  Memory stored{builder, format.storage()}, real{builder, format.element};
  Index one(builder, 1);
  Index group(builder,
              builder.createOrFold<arith::ShRUIOp>(
                  panel, one * llvm::Log2_64(format.panelsTogether())));
  Index column(builder, builder.createOrFold<arith::AndIOp>(
                            panel, one * (format.panelsTogether() - 1)));
  column = column * format.width();
  Value start = stored.advance(product.operands.panels,
                               group * (product.depth + format.headerLines()) *
                                   format.storedWidth());
  if (format.panelsTogether() == 1)
    return {start, start};
  return {real.advance(start, column), stored.advance(start, column)};
}

/// The two vectors of a line of floats, for a target that lacks vectors.
static SmallVector<Value> loadLine(ImplicitLocOpBuilder &builder,
                                   const PanelFormat &format, Value &address) {
  SmallVector<Value> floats = loadAndAdvance(builder, address, format.width());
  auto vectorOf = [&](ValueRange lanes) -> Value {
    return vector::FromElementsOp::create(
        builder, VectorType::get(format.lanes(), format.element), lanes);
  };
  return {vectorOf(ArrayRef(floats).take_front(format.lanes())),
          vectorOf(ArrayRef(floats).drop_front(format.lanes()))};
}

/// One vector of sums of one row, with a scalar for each of its columns.
static Value sumAcross(ImplicitLocOpBuilder &builder, const Product &product,
                       Value row, Value panel, int64_t vector) {
  const PanelFormat &format = product.format;
  TileArithmetic arithmetic(builder, format);
  Memory words{builder, builder.getI32Type()};
  int64_t lanes = format.lanes();
  auto bytes = VectorType::get(4 * lanes, builder.getI8Type());
  SmallVector<Value> zeros(lanes, arith::ConstantIntOp::create(builder, 0, 32));
  SmallVector<Value> sums = buildLoop(
      builder, Index(builder, 0), product.depth, format.stepsTogether(), zeros,
      [&](Index k, ValueRange carried) {
        Value elements = words.load(bytes, row, k);
        Index first = (k + format.headerLines()) * format.width();
        SmallVector<Value> next;
        for (auto [lane, sum] : llvm::enumerate(carried))
          next.push_back(arithmetic.accumulateAcross(
              sum, elements,
              words.load(bytes, panel,
                         first + (vector * lanes + lane) * lanes)));
        return next;
      });
  return vector::FromElementsOp::create(
      builder, VectorType::get(lanes, words.element), sums);
}

/// A `buildSumLoop` from zero. If the format avoids vectors, it carries their
/// lanes, and so joins its blocks in scalars too.
static SmallVector<Value> buildTileSums(ImplicitLocOpBuilder &builder,
                                        const PanelFormat &format, Index end,
                                        int64_t step, int64_t tripsPerBlock,
                                        ValueRange starts, LoopBody body) {
  Index zero(builder, 0);
  if (!format.avoidsVectors || tripsPerBlock == 0)
    return buildSumLoop(builder, zero, end, step, tripsPerBlock, starts,
                        starts.size(), body);
  auto lanesOf = [&](ValueRange vectors) {
    SmallVector<Value> lanes;
    for (Value whole : vectors)
      for (int64_t lane : llvm::seq(format.lanes()))
        lanes.push_back(vector::ExtractOp::create(builder, whole, lane));
    return lanes;
  };
  auto vectorsOf = [&](ValueRange lanes) {
    SmallVector<Value> vectors;
    for (; !lanes.empty(); lanes = lanes.drop_front(format.lanes()))
      vectors.push_back(vector::FromElementsOp::create(
          builder, starts.front().getType(), lanes.take_front(format.lanes())));
    return vectors;
  };
  SmallVector<Value> lanes = lanesOf(starts);
  return vectorsOf(buildSumLoop(builder, zero, end, step, tripsPerBlock, lanes,
                                lanes.size(), [&](Index k, ValueRange carried) {
                                  return lanesOf(body(k, vectorsOf(carried)));
                                }));
}

namespace {
/// Its sums are ordered by vector, then by row.
class Tile {
public:
  Tile(ImplicitLocOpBuilder &builder, const Product &product, Index firstRow,
       int64_t rows, Index firstPanel, int64_t panels);

  SmallVector<Value> sum(const Prefetch *prefetch);
  void store(ValueRange sums);

private:
  Value load(Memory &memory, Value start, Index line, int64_t first,
             int64_t count);
  Value loadField(int64_t vector, PanelFormat::Field field);
  auto headerOf(int64_t vector) {
    return [this, vector](PanelFormat::Field field) {
      return loadField(vector, field);
    };
  }
  void loadWeights(Index line, int64_t vector, SmallVector<Value> &weights);
  SmallVector<Value> addSteps(Index k, Index element, int64_t count,
                              ValueRange sums);
  SmallVector<Value> addRuns(ValueRange starts);
  SmallVector<Value> addAllSteps(ValueRange starts);

  ImplicitLocOpBuilder &builder;
  const Product &product;
  const PanelFormat &format = product.format;
  const ProductOperands &operands = product.operands;
  Index firstRow, firstPanel, zero{builder, 0};
  int64_t rows, vectors, lanes = format.lanes(), width = format.width();
  TileArithmetic arithmetic{builder, format};
  Memory input{builder, arithmetic.rowUnit()},
      stored{builder, format.storage()}, real{builder, format.element};
  SmallVector<Value> rowStarts;
  SmallVector<PanelStart> panelStarts;

  int64_t pass = 0;
  /// Where each panel's next line is, once a run of steps has loaded one.
  SmallVector<Value> nextLines;
  /// Where each step fetches from, and how far that moves.
  SmallVector<Value> fetched;
  Index fetchStride = zero;
};
} // namespace

Tile::Tile(ImplicitLocOpBuilder &builder, const Product &product,
           Index firstRow, int64_t rows, Index firstPanel, int64_t panels)
    : builder(builder), product(product), firstRow(firstRow),
      firstPanel(firstPanel), rows(rows), vectors(panels * kVectorsPerPanel) {
  for (int64_t row : llvm::seq(rows))
    rowStarts.push_back(input.advance(
        operands.rows, product.rowOffsets
                           ? loadIndex(builder, product.rowOffsets,
                                       firstRow - product.firstListedRow + row)
                           : (firstRow + row) * operands.rowStride));
  for (int64_t panel : llvm::seq(panels))
    panelStarts.push_back(startOfPanel(builder, product, firstPanel + panel));
  // Helium's offsets are short, so each panel needs a pointer of its own.
  if (format.target.getScarceMemory() && panels > 1)
    for (PanelStart &start : panelStarts)
      start.lines = hideOrigin(builder, start.lines);
}

Value Tile::load(Memory &memory, Value start, Index line, int64_t first,
                 int64_t count) {
  return memory.load(VectorType::get(count, memory.element), start,
                     line * format.storedWidth() + first);
}

Value Tile::loadField(int64_t vector, PanelFormat::Field field) {
  Value start = panelStarts[vector / kVectorsPerPanel].header;
  int64_t half = vector % kVectorsPerPanel;
  if (field == PanelFormat::kBias && format.accumulates)
    return real.load(VectorType::get(lanes, real.element), operands.out,
                     firstRow * operands.outStride + firstPanel * width +
                         vector * lanes);
  if (!format.splitsByParity())
    return load(real, start, zero + field, half * lanes, lanes);
  Value whole = load(real, start, zero + field, 0, width);
  return vector::DeinterleaveOp::create(builder, whole).getResult(half);
}

/// Sets that vector of the weights, and any that come with it.
void Tile::loadWeights(Index line, int64_t vector,
                       SmallVector<Value> &weights) {
  Value start = panelStarts[vector / kVectorsPerPanel].lines;
  int64_t half = vector % kVectorsPerPanel, count = lanes / format.passes();
  if (format.target.getLacksVectors() && format.encoding == Encoding::Float &&
      format.element.isF32()) {
    Value &address = nextLines[vector / kVectorsPerPanel];
    if (!address)
      address = stored.advance(start, line * width);
    llvm::copy(loadLine(builder, format, address),
               weights.begin() + vector - half);
    return;
  }
  Value narrow =
      format.isInterleaved()
          ? load(stored, start, line, 0, width)
          : load(stored, start, line, half * lanes + pass * count, count);
  weights[vector] = arithmetic.widen(narrow, half, pass, headerOf(vector));
}

/// Adds `count` steps in line, from step `k` of the weights and that `element`
/// of each row.
SmallVector<Value> Tile::addSteps(Index k, Index element, int64_t count,
                                  ValueRange sums) {
  SmallVector<Value> next(sums);
  nextLines.assign(panelStarts.size(), nullptr);
  for (int64_t step : llvm::seq(count)) {
    for (Value start : fetched)
      stored.prefetch(start, (k + step) * fetchStride);
    // Loading on first use keeps only the smaller side of the tile live.
    SmallVector<Value> inputs(rows), weights(vectors);
    for (int64_t turn : llvm::seq(rows * vectors)) {
      int64_t row = rows < vectors ? turn % rows : turn / vectors;
      int64_t vector = rows < vectors ? turn / rows : turn % vectors;
      if (!weights[vector])
        loadWeights(k + step + format.headerLines(), vector, weights);
      if (!inputs[row])
        inputs[row] = arithmetic.spread(
            input.load(input.element, rowStarts[row], element + step));
      Value &sum = next[vector * rows + row];
      sum = arithmetic.accumulate(sum, inputs[row], weights[vector]);
    }
  }
  return next;
}

SmallVector<Value> Tile::addRuns(ValueRange starts) {
  WindowTable table(builder, operands.windows);
  auto addRun = [&](Index run, ValueRange sums) {
    Index shift = table.shift(run);
    if (product.shortRun != 0) {
      Index first = run * product.shortRun;
      return addSteps(first, first + shift, product.shortRun, sums);
    }
    return buildLoop(builder, table.firstStep(run), table.firstStep(run + 1), 1,
                     sums, [&](Index k, ValueRange inner) {
                       return addSteps(k, k + shift, 1, inner);
                     });
  };
  return buildTileSums(builder, format, table.runCount(), 1,
                       product.stepsPerBlock, starts, addRun);
}

SmallVector<Value> Tile::addAllSteps(ValueRange starts) {
  if (product.rowOffsets)
    return addRuns(starts);
  bool isScarce = format.target.getScarceMemory();
  int64_t depth = getConstantIntValue(product.depth.folded()).value_or(0);
  if (depth > 0 && depth <= (isScarce ? kStepsPerTrip : kMostStepsInLine))
    return addSteps(zero, zero, depth, starts);
  // A small core overlaps nothing, so it pays for each trip in full.
  int64_t together = isScarce && depth > 0 && format.encoding == Encoding::Float
                         ? kStepsPerTrip
                         : 1;
  Index whole = product.depth - depth % together;
  SmallVector<Value> sums = buildTileSums(
      builder, format, whole, together, product.stepsPerBlock / together,
      starts, [&](Index k, ValueRange carried) {
        return addSteps(k, k, together, carried);
      });
  return addSteps(whole, whole, depth % together, sums);
}

SmallVector<Value> Tile::sum(const Prefetch *prefetch) {
  SmallVector<Value> starts;
  if (format.sumsAcross()) {
    for (int64_t vector : llvm::seq(vectors))
      starts.push_back(sumAcross(builder, product, rowStarts.front(),
                                 panelStarts[vector / kVectorsPerPanel].lines,
                                 vector % kVectorsPerPanel));
    return starts;
  }
  for (int64_t vector : llvm::seq(vectors))
    starts.append(rows, arithmetic.start(headerOf(vector)));
  // A short tile is bound by its loads, and has none to spare.
  if (prefetch && rows > format.tallestTile() / 2) {
    Index length = (product.depth + format.headerLines()) * width;
    for (int64_t panel : llvm::seq(vectors / kVectorsPerPanel))
      fetched.push_back(stored.advance(
          operands.panels, (firstPanel + panel) * length + prefetch->offset));
    fetchStride = prefetch->stride;
  }
  SmallVector<Value> sums = addAllSteps(starts);
  if (++pass == format.passes())
    return sums;
  fetched.clear();
  for (auto [first, second] : llvm::zip(sums, addAllSteps(starts)))
    first = arithmetic.joinPasses(first, second);
  return sums;
}

void Tile::store(ValueRange sums) {
  Memory scales{builder, format.hasRowZeroPoints() ? builder.getI64Type()
                                                   : format.element};
  for (int64_t row : llvm::seq(rows)) {
    Value start =
        real.advance(operands.out, (firstRow + row) * operands.outStride +
                                       firstPanel * width);
    Value scale = format.isDot()
                      ? scales.load(scales.element, operands.rowScales,
                                    (firstRow + row) * operands.scaleStride)
                      : nullptr;
    auto result = [&](int64_t vector) {
      return arithmetic.finish(sums[vector * rows + row], headerOf(vector),
                               scale);
    };
    // A panel is stored whole, since the op after it loads as much at a time,
    // and LLVM hands on in registers only what has one type.
    for (int64_t first = 0; first < vectors; first += kVectorsPerPanel) {
      Value low = result(first), high = result(first + 1);
      real.store(
          format.splitsByParity()
              ? Value(vector::InterleaveOp::create(builder, low, high))
              : vector::ShuffleOp::create(builder, low, high,
                                          llvm::to_vector(llvm::seq(width))),
          start, zero + first * lanes);
    }
  }
}

void rnnexport::buildRegisterTile(ImplicitLocOpBuilder &builder,
                                  const Product &product, Index firstRow,
                                  int64_t rows, Index firstPanel,
                                  int64_t panels, const Prefetch *prefetch) {
  Tile tile(builder, product, firstRow, rows, firstPanel, panels);
  tile.store(tile.sum(prefetch));
}

/// Whether `holds` is true for each position up to `end`, stopping at the first
/// for which it is not.
static Value buildAllOf(ImplicitLocOpBuilder &builder, Index end,
                        function_ref<Value(Index)> holds) {
  SmallVector<Value> inits = {Index(builder, 0),
                              arith::ConstantIntOp::create(builder, 1, 1)};
  auto loop = scf::WhileOp::create(builder, ValueRange(inits).getTypes(), inits,
                                   nullptr, nullptr);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(loop.getBeforeBody());
  ValueRange tested = loop.getBeforeArguments();
  Value inRange =
      arith::CmpIOp::create(builder, arith::CmpIPredicate::slt, tested[0], end);
  scf::ConditionOp::create(
      builder, arith::AndIOp::create(builder, inRange, tested[1]), tested);
  builder.setInsertionPointToStart(loop.getAfterBody());
  Index position(builder, loop.getAfterArguments()[0]);
  scf::YieldOp::create(builder, ValueRange{position + 1, holds(position)});
  return loop.getResult(1);
}

Value rnnexport::buildAreRowsZero(ImplicitLocOpBuilder &builder,
                                  const Product &product) {
  const ProductOperands &operands = product.operands;
  Memory real{builder, product.format.element};
  Value zero =
      arith::ConstantOp::create(builder, builder.getZeroAttr(real.element));
  return buildAllOf(
      builder, Index(builder, operands.rowCount), [&](Index row) -> Value {
        if (product.format.isDot())
          return arith::CmpFOp::create(builder, arith::CmpFPredicate::OEQ,
                                       real.load(real.element,
                                                 operands.rowScales,
                                                 row * operands.scaleStride),
                                       zero);
        return buildAllOf(builder, product.depth, [&](Index k) -> Value {
          Value element = real.load(real.element, operands.rows,
                                    row * operands.rowStride + k);
          return arith::CmpFOp::create(builder, arith::CmpFPredicate::OEQ,
                                       element, zero);
        });
      });
}

void rnnexport::buildBiasOnly(ImplicitLocOpBuilder &builder,
                              const Product &product) {
  const ProductOperands &operands = product.operands;
  Memory real{builder, product.format.element};
  int64_t width = product.format.width();
  Index zero(builder, 0);
  buildLoop(builder, zero, operands.rowCount, 1, [&](Index row) {
    buildLoop(builder, zero, product.panelCount, 1, [&](Index panel) {
      Value bias =
          real.load(VectorType::get(width, real.element),
                    startOfPanel(builder, product, panel).header, zero);
      real.store(bias, operands.out, row * operands.outStride + panel * width);
    });
  });
}
