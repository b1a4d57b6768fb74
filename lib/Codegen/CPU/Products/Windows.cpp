#include "Windows.h"

#include "Analysis/LoopNest.h"
#include "Codegen/Common/Closure.h"
#include "Codegen/Common/LongSums.h"
#include "Dialect/Abi/IR/Abi.h"
#include "Support/Builders.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::rnnexport;

/// The entries of a table. Pairs follow them: the first step and the shift of
/// each run and of one past the last, then the size and stride of each axis.
static constexpr int64_t kFirstRow = 0, kAxisCount = 1, kRunCount = 2,
                         kRuns = 3;

static Type entryType(ImplicitLocOpBuilder &builder) {
  return builder.getIntegerType(
      rnnabi::targetOf(builder.getInsertionBlock()->getParentOp())
          .getIndexBits());
}

static Value entryAddress(ImplicitLocOpBuilder &builder, Value indices,
                          Index position) {
  Type entry = entryType(builder);
  return LLVM::GEPOp::create(
      builder, indices.getType(), entry, indices,
      builder.createOrFold<arith::IndexCastOp>(entry, position));
}

static void storeIndex(ImplicitLocOpBuilder &builder, Value indices,
                       Index position, Index value) {
  LLVM::StoreOp::create(
      builder,
      builder.createOrFold<arith::IndexCastOp>(entryType(builder), value),
      entryAddress(builder, indices, position));
}

Index rnnexport::loadIndex(ImplicitLocOpBuilder &builder, Value indices,
                           Index position) {
  Value entry = LLVM::LoadOp::create(builder, entryType(builder),
                                     entryAddress(builder, indices, position));
  return {builder, builder.createOrFold<arith::IndexCastOp>(
                       builder.getIndexType(), entry)};
}

Value rnnexport::reserveIndices(ImplicitLocOpBuilder &builder, int64_t count) {
  return reserveOnStack(builder,
                        LLVM::LLVMArrayType::get(entryType(builder), count));
}

Windows::Windows(ImplicitLocOpBuilder &builder, rnncpu::ProductOp op,
                 int64_t elementsPerStep)
    : builder(builder), start(builder, 0), elementsPerStep(elementsPerStep) {
  AffineMap map = op.getWindowsAttr().getValue();
  auto layout = memref::ExtractStridedMetadataOp::create(builder, op.getRows());
  auto axisStrides = llvm::map_to_vector(
      layout.getConstifiedMixedStrides(),
      [&](OpFoldResult stride) { return Index(builder, stride); });
  SmallVector<Index> strides(map.getNumDims(), start);
  addLoopStrides<Index>(map, axisStrides, start, strides);

  SmallVector<OpFoldResult> sizes =
      memref::getMixedSizes(builder, op.getLoc(), op.getOut());
  sizes.pop_back();
  for (size_t axis : llvm::reverse(llvm::seq(sizes.size())))
    if (!isOneInteger(sizes[axis]) || (axis == 0 && rowAxes.empty()))
      rowAxes.push_back({Index(builder, sizes[axis]), strides[axis]});

  ArrayRef<int64_t> depth = op.getDepthAttr();
  for (size_t axis : llvm::reverse(llvm::seq(depth.size()))) {
    Index stride = strides[sizes.size() + axis];
    if (depth[axis] == 1)
      continue;
    if (runAxes.empty() && isConstantIntValue(stride.folded(), runLength)) {
      runLength *= depth[axis];
      continue;
    }
    runAxes.push_back({Index(builder, depth[axis]), stride / elementsPerStep});
    runCount *= depth[axis];
  }
  runLength /= elementsPerStep;
}

Index Windows::rowCount() const {
  Index count(builder, 1);
  for (const Axis &axis : rowAxes)
    count = count * axis.size;
  return count;
}

std::pair<Value, Index> Windows::asMatrix() const {
  auto equal = [&](Index a, Index b) {
    return builder.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, a, b);
  };
  auto either = [&](Value a, Value b) {
    return builder.createOrFold<arith::OrIOp>(a, b);
  };
  Value isEven = arith::ConstantIntOp::create(builder, runCount == 1, 1);
  Index one(builder, 1);
  Axis joined = rowAxes.front();
  for (const Axis &axis : llvm::drop_begin(rowAxes)) {
    Value isFirst = equal(joined.size, one);
    Value follows = either(either(isFirst, equal(axis.size, one)),
                           equal(axis.stride, joined.size * joined.stride));
    isEven = builder.createOrFold<arith::AndIOp>(isEven, follows);
    joined = {joined.size * axis.size,
              Index(builder, builder.createOrFold<arith::SelectOp>(
                                 isFirst, axis.stride, joined.stride))};
  }
  return {isEven, joined.stride};
}

int64_t Windows::runsPerBlock() const {
  // Sums of integers are exact.
  if (elementsPerStep > 1 ||
      runLength * runCount <= kProductBlocks.longestPlainSum)
    return 0;
  return std::max<int64_t>(kProductBlocks.termsPerBlock / runLength, 1);
}

/// The first layer of a model has runs of a few taps of one to three channels.
WindowKind Windows::kind() const {
  constexpr int64_t kLongestShortRun = 9;
  return {runsPerBlock(), runLength <= kLongestShortRun ? runLength : 0};
}

Value Windows::buildTable() const {
  // A long sum cuts its runs into pieces, none longer than a block.
  int64_t piece =
      runsPerBlock() == 0 ? runLength : kProductBlocks.termsPerBlock;
  int64_t pieces = llvm::divideCeilSigned(runLength, piece);
  int64_t runs = runCount * pieces;
  auto axes = static_cast<int64_t>(rowAxes.size());
  Value table = reserveIndices(builder, kRuns + 2 * (runs + 1 + axes));
  Index zero(builder, 0);
  storeIndex(builder, table, zero + kAxisCount, zero + axes);
  storeIndex(builder, table, zero + kRunCount, zero + runs);
  buildLoop(builder, zero, zero + runs + 1, 1, [&](Index run) {
    Index whole = run / pieces, rest = whole, offset = zero;
    for (const Axis &axis : runAxes) {
      offset = offset + rest % axis.size * axis.stride;
      rest = rest / axis.size;
    }
    storeIndex(builder, table, run * 2 + kRuns,
               whole * runLength + (run - whole * pieces) * piece);
    storeIndex(builder, table, run * 2 + kRuns + 1, offset - whole * runLength);
  });
  Index next = zero + kRuns + 2 * (runs + 1);
  for (const Axis &axis : rowAxes) {
    storeIndex(builder, table, next, axis.size);
    storeIndex(builder, table, next + 1, axis.stride / elementsPerStep);
    next = next + 2;
  }
  return table;
}

void WindowTable::setFirstRow(Index row) const {
  storeIndex(builder, table, row.constant(kFirstRow), row);
}

Index WindowTable::runCount() const {
  return loadIndex(builder, table, Index(builder, kRunCount));
}

Index WindowTable::firstStep(Index run) const {
  return loadIndex(builder, table, run * 2 + kRuns);
}

Index WindowTable::shift(Index run) const {
  return loadIndex(builder, table, run * 2 + kRuns + 1);
}

void WindowTable::listRows(Index begin, Index end, Value offsets) const {
  auto entry = [&](Index at) { return loadIndex(builder, table, at); };
  Index zero(builder, 0), axes = (runCount() + 1) * 2 + kRuns;
  Index first = begin + entry(zero + kFirstRow), last = first + (end - begin);
  Index length = entry(axes), stride = entry(axes + 1);
  // A line is all the rows along the innermost axis. Only lines take divisions.
  buildLoop(builder, first / length, last.ceilDiv(length), 1, [&](Index line) {
    auto addAxis = [&](Index axis, ValueRange carried) -> SmallVector<Value> {
      Index rest(builder, carried[0]), size = entry(axes + axis * 2);
      return {rest / size,
              rest % size * entry(axes + axis * 2 + 1) + carried[1]};
    };
    Index origin(builder, buildLoop(builder, zero + 1, entry(zero + kAxisCount),
                                    1, {line, zero}, addAxis)[1]);
    Index lineStart = line * length;
    buildLoop(builder, first.max(lineStart), last.min(lineStart + length), 1,
              [&](Index row) {
                storeIndex(builder, offsets, row - first,
                           origin + (row - lineStart) * stride);
              });
  });
}
