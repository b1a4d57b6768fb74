#include "RegisterTile.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::rnnexport;

int64_t rnnexport::panelWidth(const CpuTarget &target, Type element) {
  return kVectorsPerPanel * lanesPerVector(target, element);
}

int64_t rnnexport::panelsPerTile(const CpuTarget &target, int64_t rows) {
  // Each panel is a stream from memory, and prefetchers follow only so many.
  constexpr int64_t kMostStreams = 6;
  int64_t accumulators = target.vectorRegisters * 3 / 4;
  int64_t panels = accumulators / (rows * kVectorsPerPanel);
  // Tiles of several rows split a run of panels evenly.
  return rows == 1 ? std::min(panels, kMostStreams)
                   : std::min(llvm::bit_floor<uint64_t>(panels), uint64_t{4});
}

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
  Memory memory{builder, product.element};
  int64_t lanes = lanesPerVector(product.target, product.element);
  int64_t width = panelWidth(product.target, product.element);
  int64_t vectors = panels * kVectorsPerPanel;
  auto vectorType = VectorType::get(lanes, product.element);
  Index zero(builder, 0);

  SmallVector<Value> rowStarts, panelStarts;
  for (int64_t row : llvm::seq(rows))
    rowStarts.push_back(
        memory.advance(operands.rows, (firstRow + row) * operands.rowStride));
  for (int64_t panel : llvm::seq(panels))
    panelStarts.push_back(memory.advance(
        operands.panels, (firstPanel + panel) * (product.depth + 1) * width));
  auto loadLine = [&](Index line, int64_t vector) {
    return memory.load(vectorType, panelStarts[vector / kVectorsPerPanel],
                       line * width + vector % kVectorsPerPanel * lanes);
  };

  // Sums are ordered by vector, then by row.
  SmallVector<Value> biases;
  for (int64_t vector : llvm::seq(vectors))
    biases.append(rows, loadLine(zero, vector));
  auto accumulate = [&](Index k, ValueRange sums) {
    // A short tile is bound by its loads, and has none to spare.
    if (prefetch && rows > kTallestTile / 2)
      for (Value start : panelStarts)
        memory.prefetch(start, prefetch->offset + k * prefetch->stride);
    // Loading on first use keeps only the smaller side of the tile live.
    SmallVector<Value> inputs(rows), weights(vectors), next(sums);
    for (int64_t turn : llvm::seq(rows * vectors)) {
      int64_t row = rows < vectors ? turn % rows : turn / vectors;
      int64_t vector = rows < vectors ? turn / rows : turn % vectors;
      if (!weights[vector])
        weights[vector] = loadLine(k + 1, vector);
      if (!inputs[row])
        inputs[row] = vector::BroadcastOp::create(
            builder, vectorType,
            memory.load(product.element, rowStarts[row], k));
      Value &sum = next[vector * rows + row];
      sum = buildMultiplyAdd(builder, product.target, inputs[row],
                             weights[vector], sum);
    }
    return next;
  };
  SmallVector<Value> sums =
      buildLoop(builder, zero, product.depth, 1, biases, accumulate);

  for (int64_t row : llvm::seq(rows)) {
    Value start = memory.advance(
        operands.out,
        ((firstRow + row) * product.panelCount + firstPanel) * width);
    for (int64_t vector : llvm::seq(vectors))
      memory.store(sums[vector * rows + row], start, zero + vector * lanes);
  }
}
