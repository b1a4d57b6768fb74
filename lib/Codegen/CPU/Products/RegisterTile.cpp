#include "RegisterTile.h"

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
} // namespace

void rnnexport::buildRegisterTile(ImplicitLocOpBuilder &builder,
                                  const Product &product, Index firstRow,
                                  int64_t rows, Index firstPanel,
                                  int64_t panels, const Prefetch *prefetch) {
  const ProductOperands &operands = product.operands;
  const PanelFormat &format = product.format;
  TileArithmetic arithmetic(builder, format);
  Memory input{builder, arithmetic.rowUnit()},
      stored{builder, format.storage()}, real{builder, format.element};
  int64_t lanes = format.lanes(), width = format.width();
  int64_t vectors = panels * kVectorsPerPanel;
  Index zero(builder, 0);

  SmallVector<Value> rowStarts, panelStarts;
  for (int64_t row : llvm::seq(rows))
    rowStarts.push_back(input.advance(
        operands.rows, product.rowOffsets
                           ? loadIndex(builder, product.rowOffsets,
                                       firstRow - product.firstListedRow + row)
                           : (firstRow + row) * operands.rowStride));
  for (int64_t panel : llvm::seq(panels))
    panelStarts.push_back(stored.advance(
        operands.panels,
        (firstPanel + panel) * (product.depth + format.headerLines()) * width));
  auto loadVector = [&](Memory &memory, Index line, int64_t vector) {
    return memory.load(VectorType::get(lanes, memory.element),
                       panelStarts[vector / kVectorsPerPanel],
                       line * width + vector % kVectorsPerPanel * lanes);
  };
  auto headerOf = [&](int64_t vector) {
    return [&, vector](PanelFormat::Field field) {
      return loadVector(real, zero + field, vector);
    };
  };
  auto loadWeights = [&](Index line, int64_t vector) {
    Value narrow =
        format.isInterleaved()
            ? stored.load(VectorType::get(width, stored.element),
                          panelStarts[vector / kVectorsPerPanel], line * width)
            : loadVector(stored, line, vector);
    return arithmetic.widen(narrow, vector % kVectorsPerPanel,
                            headerOf(vector));
  };

  // Sums are ordered by vector, then by row.
  SmallVector<Value> starts;
  for (int64_t vector : llvm::seq(vectors))
    starts.append(rows, arithmetic.start(headerOf(vector)));
  auto accumulate = [&](Index k, Index element, ValueRange sums) {
    // A short tile is bound by its loads, and has none to spare.
    if (prefetch && rows > kTallestTile / 2)
      for (Value start : panelStarts)
        stored.prefetch(start, prefetch->offset + k * prefetch->stride);
    // Loading on first use keeps only the smaller side of the tile live.
    SmallVector<Value> inputs(rows), weights(vectors), next(sums);
    for (int64_t turn : llvm::seq(rows * vectors)) {
      int64_t row = rows < vectors ? turn % rows : turn / vectors;
      int64_t vector = rows < vectors ? turn / rows : turn % vectors;
      if (!weights[vector])
        weights[vector] = loadWeights(k + format.headerLines(), vector);
      if (!inputs[row])
        inputs[row] = arithmetic.spread(
            input.load(input.element, rowStarts[row], element));
      Value &sum = next[vector * rows + row];
      sum = arithmetic.accumulate(sum, inputs[row], weights[vector]);
    }
    return next;
  };
  WindowTable table(builder, operands.windows);
  auto addTerm = [&](Index turn, ValueRange sums) {
    if (!product.rowOffsets)
      return accumulate(turn, turn, sums);
    Index shift = table.shift(turn);
    if (product.shortRun != 0) {
      Index first = turn * product.shortRun, element = first + shift;
      SmallVector<Value> next = sums;
      for (int64_t step : llvm::seq(product.shortRun))
        next = accumulate(first + step, element + step, next);
      return next;
    }
    return buildLoop(builder, table.firstStep(turn), table.firstStep(turn + 1),
                     1, sums, [&](Index k, ValueRange inner) {
                       return accumulate(k, k + shift, inner);
                     });
  };
  SmallVector<Value> sums = starts;
  if (int64_t depth = getConstantIntValue(product.depth.folded()).value_or(0);
      depth > 0 && depth <= kMostStepsInLine)
    for (int64_t k : llvm::seq(depth))
      sums = addTerm(zero + k, sums);
  else
    sums = buildSumLoop(
        builder, zero, product.rowOffsets ? table.runCount() : product.depth, 1,
        product.stepsPerBlock, starts, starts.size(), addTerm);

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
      real.store(vector::ShuffleOp::create(builder, low, high,
                                           llvm::to_vector(llvm::seq(width))),
                 start, zero + first * lanes);
    }
  }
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
  Index zero(builder, 0), lines = product.depth + product.format.headerLines();
  buildLoop(builder, zero, operands.rowCount, 1, [&](Index row) {
    buildLoop(builder, zero, product.panelCount, 1, [&](Index panel) {
      Value bias =
          real.load(VectorType::get(width, real.element), operands.panels,
                    panel * lines * (width / product.format.linesPerField()));
      real.store(bias, operands.out, row * operands.outStride + panel * width);
    });
  });
}
