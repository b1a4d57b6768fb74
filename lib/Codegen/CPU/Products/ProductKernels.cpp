// Each shape of weights gets two functions. `product` decides whether threads
// pay, and `task` computes one thread's share. Several rows go to `tiles`,
// which all shapes share. A single row has code made for the shape: in `task`
// if it can use threads, and otherwise in `product`, which saves a short step a
// call. Windows always go to `tiles`.

#include "ProductKernels.h"

#include "Codegen/Common/Closure.h"
#include "Codegen/Common/LongSums.h"
#include "Codegen/Common/RuntimeCalls.h"
#include "RegisterTile.h"
#include "Support/Builders.h"
#include "Windows.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::rnnexport;
using arith::CmpIPredicate;

/// Up to this many vector multiply-adds, dividing rows into tiles costs more
/// than the loads that it saves.
static constexpr int64_t kMostWorkRowByRow = 256;

/// A block lists where its windows start, on the stack.
static constexpr int64_t kMostTilesOfWindows = 64, kFewTilesOfWindows = 8;

/// One row waits for its weights as long as two rows take to compute.
static constexpr int64_t kFewestRowsPaid = 2;

Index rnnexport::buildUsefulThreads(Index rows, int64_t work) {
  return rows.max(rows.constant(kFewestRowsPaid)) * work / kLeastWorkPerThread;
}

int64_t rnnexport::fewestRowsForThreads(int64_t work) {
  int64_t rows = llvm::divideCeilSigned(2 * kLeastWorkPerThread,
                                        std::max<int64_t>(work, 1));
  return rows <= kFewestRowsPaid ? 1 : rows;
}

SmallVector<Type> ProductOperands::types(MLIRContext *context) {
  Type pointer = LLVM::LLVMPointerType::get(context);
  Type index = IndexType::get(context);
  return {pointer,
          index,
          index,
          pointer,
          pointer,
          index,
          IntegerType::get(context, 1),
          pointer,
          index,
          pointer};
}

namespace {
struct Span {
  Index begin, end;

  Span share(Index part, Index parts) const {
    return {begin + (end - begin) * part / parts,
            begin + (end - begin) * (part + 1) / parts};
  }
};

class KernelBuilder {
public:
  KernelBuilder(ModuleOp module, const PanelFormat &format, ShapedType panels,
                std::optional<WindowKind> windows = std::nullopt)
      : builder(UnknownLoc::get(module.getContext()), module.getContext()),
        module(module), format(format), panelCount(panels.getDimSize(0)),
        depth(panels.getDimSize(1) - format.headerLines()), windows(windows) {}

  func::FuncOp getProduct();
  func::FuncOp getProductSkippingZeros();

private:
  func::FuncOp getFunction(StringRef name, TypeRange parameters,
                           function_ref<void(ValueRange)> body);
  std::string nameForFormat(StringRef role);
  std::string nameForShape(StringRef role);
  func::FuncOp getTask();
  func::FuncOp getTiles();
  /// The vector multiply-adds of one row.
  int64_t work() const { return depth * panelCount * kVectorsPerPanel; }
  bool oneRowUsesThreads() const {
    return format.target.getHasThreads() && fewestRowsForThreads(work()) == 1;
  }
  /// Weights that stay in the second-level cache need no help to get there, and
  /// the targets of 32 bits have no means to give any.
  bool prefetches() const {
    return format.target.getPointerBits() == 64 &&
           panelCount * depth * format.width() *
                   format.storage().getIntOrFloatBitWidth() / 8 >
               format.target.getCacheBytes() / 4;
  }
  /// How many panels all the tiles of a block of rows take in turn.
  int64_t panelsPerGroup() const {
    return format.panelsPerTile(std::min<int64_t>(format.tallestTile(), 2));
  }
  int64_t stepsPerBlock() const {
    if (format.isDot())
      return 0;
    return windows ? windows->runsPerBlock
                   : kProductBlocks.tripsPerBlock(depth);
  }
  Product productOf(ValueRange operands) {
    return {format, ProductOperands::from(operands), Index(builder, depth),
            Index(builder, panelCount), stepsPerBlock()};
  }

  Value compare(CmpIPredicate predicate, Value a, Value b);
  Index select(Value condition, Value a, Value b);
  void forEachGroup(Span panels, int64_t size, Value backward,
                    function_ref<void(Span)> body);
  void buildOneRow(const Product &product, Index row, Index part, Index parts);
  void buildManyRows(const Product &product, Index part, Index parts);
  void buildTileRow(const Product &product, Index firstRow, int64_t rows,
                    Span panels, const Prefetch &prefetch);
  void buildTiles(Product product, Span rows, Span panels);
  void buildTaskCall(Value context, const Product &product);

  ImplicitLocOpBuilder builder;
  ModuleOp module;
  const PanelFormat &format;
  int64_t panelCount, depth;
  /// Set if the rows are windows.
  std::optional<WindowKind> windows;
};
} // namespace

func::FuncOp KernelBuilder::getFunction(StringRef name, TypeRange parameters,
                                        function_ref<void(ValueRange)> body) {
  // Kernels are at the end, after a global and a function for each layer.
  for (Operation &op : llvm::reverse(*module.getBody()))
    if (auto existing = dyn_cast<func::FuncOp>(op);
        existing && existing.getSymName() == name)
      return existing;
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(module.getBody());
  auto function = func::FuncOp::create(builder, name,
                                       builder.getFunctionType(parameters, {}));
  function.setPrivate();
  builder.setInsertionPointToStart(function.addEntryBlock());
  body(function.getArguments());
  func::ReturnOp::create(builder);
  return function;
}

std::string KernelBuilder::nameForFormat(StringRef role) {
  std::string rows;
  if (windows)
    rows = "_windows" + std::to_string(windows->runsPerBlock);
  if (windows && windows->shortRun != 0)
    rows += "_runs" + std::to_string(windows->shortRun);
  if (format.avoidsVectors)
    rows += "_scalar";
  if (format.accumulates)
    rows += "_adding";
  return llvm::formatv("{0}{1}_{2}_{3}", role, rows,
                       stringifyEncoding(format.encoding), format.element);
}

std::string KernelBuilder::nameForShape(StringRef role) {
  return llvm::formatv("{0}_{1}x{2}", nameForFormat(role), depth,
                       panelCount * format.width());
}

Value KernelBuilder::compare(CmpIPredicate predicate, Value a, Value b) {
  return builder.createOrFold<arith::CmpIOp>(predicate, a, b);
}

Index KernelBuilder::select(Value condition, Value a, Value b) {
  return {builder, builder.createOrFold<arith::SelectOp>(condition, a, b)};
}

void KernelBuilder::forEachGroup(Span panels, int64_t size, Value backward,
                                 function_ref<void(Span)> body) {
  Index groups = (panels.end - panels.begin).ceilDiv(Index(builder, size));
  buildLoop(builder, Index(builder, 0), groups, 1, [&](Index turn) {
    Index first =
        panels.begin + select(backward, groups - 1 - turn, turn) * size;
    body({first, (first + size).min(panels.end)});
  });
}

/// The tile width that wastes the least. A tile of fewer than four panels has
/// too few sums to hide the latency of a multiply-add, so it costs as much.
static int64_t panelsPerRowTile(const PanelFormat &format, int64_t panelCount) {
  int64_t widest = format.panelsPerTile(1);
  if (widest < 4)
    return std::min(widest, panelCount);
  constexpr int64_t kNarrowest = 4;
  auto cost = [&](int64_t size) {
    int64_t rest = panelCount % size;
    return panelCount - rest + (rest == 0 ? 0 : std::max(rest, kNarrowest));
  };
  int64_t best = kNarrowest;
  for (int64_t size = best; size <= widest; size += format.panelsTogether())
    if (cost(size) < cost(best))
      best = size;
  return std::min(best, panelCount);
}

void KernelBuilder::buildOneRow(const Product &product, Index row, Index part,
                                Index parts) {
  // LLVM loads all of a tile with no loop first, and a small core would spill.
  int64_t size = format.target.getScarceMemory() && depth <= kStepsPerTrip
                     ? 1
                     : panelsPerRowTile(format, panelCount);
  Index zero(builder, 0), groups = product.panelCount.ceilDiv(zero + size);
  Span own = Span{zero, groups}.share(part, parts);
  auto tile = [&](Index first, int64_t panels) {
    buildRegisterTile(builder, product, row, 1, first, panels);
  };
  auto buildGroup = [&](Span group) {
    if (panelCount % size == 0)
      return tile(group.begin, size);
    buildIf(
        builder, compare(CmpIPredicate::sle, group.end, product.panelCount),
        [&] { tile(group.begin, size); },
        [&] { tile(group.begin, panelCount % size); });
  };
  forEachGroup({own.begin * size, own.end * size}, size,
               product.operands.backward, buildGroup);
}

void KernelBuilder::buildTileRow(const Product &product, Index firstRow,
                                 int64_t rows, Span panels,
                                 const Prefetch &prefetch) {
  auto sweep = [&](Index begin, Index end, int64_t size) {
    buildLoop(builder, begin, end, size, [&](Index first) {
      buildRegisterTile(builder, product, firstRow, rows, first, size,
                        prefetches() ? &prefetch : nullptr);
    });
  };
  int64_t size = std::min(format.panelsPerTile(rows), panelsPerGroup());
  Index split = panels.begin + (panels.end - panels.begin) / size * size;
  sweep(panels.begin, split, size);
  if (size > 1)
    sweep(split, panels.end, 1);
}

/// A block of rows stays in the second-level cache while the weights stream
/// past it, a few panels at a time.
void KernelBuilder::buildTiles(Product product, Span rows, Span panels) {
  int64_t tallest = format.tallestTile();
  int64_t tileBytes = tallest * format.element.getIntOrFloatBitWidth() / 8;
  Index tilesPerBlock =
      Index(builder, format.target.getCacheBytes() / 2 / tileBytes)
          .ceilDiv(product.depth);
  if (windows) {
    product.shortRun = windows->shortRun;
    int64_t most = format.target.getScarceMemory() ? kFewTilesOfWindows
                                                   : kMostTilesOfWindows;
    tilesPerBlock = Index(builder, most).min(tilesPerBlock * 2);
    product.rowOffsets = reserveIndices(builder, most * tallest);
  }
  Index tiles = (rows.end - rows.begin).ceilDiv(Index(builder, tallest));
  Index blocks = tiles.ceilDiv(tilesPerBlock);
  // Heights differ by one at most, since a short tile wastes the most.
  Index shorter = (rows.end - rows.begin) / tiles.max(Index(builder, 1));
  Index tallerTiles = rows.end - rows.begin - shorter * tiles;
  auto firstRowOf = [&](Index tile) {
    return rows.begin + tile * shorter + tile.min(tallerTiles);
  };
  auto heights = llvm::to_vector(llvm::seq<int64_t>(1, tallest));

  int64_t groupSize = panelsPerGroup();
  Index zero(builder, 0), width(builder, format.width());
  Index groupLength =
      (product.depth + format.headerLines()) * width * groupSize;

  // The tiles that use one group of panels each fetch a part of the next. They
  // stay within the weights, since each fetch from a page that is not mapped
  // walks the page tables again.
  auto buildColumn = [&](Span block, Index fetchStride, Span group) {
    Value backward = product.operands.backward;
    Index room = select(backward, group.begin, product.panelCount - group.end);
    Index toNextGroup = select(backward, zero - groupLength, groupLength) *
                        (room / groupSize).min(zero + 1);
    buildLoop(builder, block.begin, block.end, 1, [&](Index tile) {
      Index part =
          ((tile - block.begin) * fetchStride).min(width - fetchStride);
      Prefetch prefetch{toNextGroup + part * product.depth, fetchStride};
      Index first = firstRowOf(tile);
      auto choice = scf::IndexSwitchOp::create(builder, TypeRange(),
                                               firstRowOf(tile + 1) - first,
                                               heights, heights.size());
      OpBuilder::InsertionGuard guard(builder);
      for (Region *region : choice.getRegions()) {
        builder.createBlock(region);
        int64_t height = region == &choice.getDefaultRegion()
                             ? tallest
                             : region->getRegionNumber();
        buildTileRow(product, first, height, group, prefetch);
        scf::YieldOp::create(builder);
      }
    });
  };
  buildLoop(builder, zero, blocks, 1, [&](Index number) {
    // An even share would take a product that 32 bits may not hold.
    Span block = format.target.getIndexBits() == 64
                     ? Span{zero, tiles}.share(number, blocks)
                     : Span{number * tilesPerBlock,
                            ((number + 1) * tilesPerBlock).min(tiles)};
    Index fetchStride = width.ceilDiv(block.end - block.begin);
    if (windows) {
      Index first = firstRowOf(block.begin);
      WindowTable(builder, product.operands.windows)
          .listRows(first, firstRowOf(block.end), product.rowOffsets);
      product.firstListedRow = first;
    }
    forEachGroup(panels, groupSize, product.operands.backward,
                 [&](Span group) { buildColumn(block, fetchStride, group); });
  });
}

func::FuncOp KernelBuilder::getTiles() {
  SmallVector<Type> parameters = ProductOperands::types(builder.getContext());
  size_t firstSize = parameters.size();
  parameters.append(6, builder.getIndexType());
  func::FuncOp tiles =
      getFunction(nameForFormat(std::string(prefetches() ? "" : "cached_") +
                                (stepsPerBlock() ? "deep_tiles" : "tiles")),
                  parameters, [&](ValueRange arguments) {
                    auto size = [&](size_t position) {
                      return Index(builder, arguments[firstSize + position]);
                    };
                    buildTiles({format, ProductOperands::from(arguments),
                                size(0), size(1), stepsPerBlock()},
                               {size(2), size(3)}, {size(4), size(5)});
                  });
  tiles.setNoInline(true);
  return tiles;
}

/// Threads split the panels, so that each keeps its own weights cached. Weights
/// that are small anyway are shared, and the rows are split instead.
void KernelBuilder::buildManyRows(const Product &product, Index part,
                                  Index parts) {
  Index zero(builder, 0);
  Span rows{zero, Index(builder, product.operands.rowCount)};
  Span panels{zero, product.panelCount};
  Value byRows = compare(CmpIPredicate::sge, rows.end,
                         product.panelCount * format.width());
  auto choose = [&](Span ifByRows, Span otherwise) {
    return SmallVector<Value>{select(byRows, ifByRows.begin, otherwise.begin),
                              select(byRows, ifByRows.end, otherwise.end)};
  };
  SmallVector<Value> arguments = product.operands.list();
  arguments.append({product.depth, product.panelCount});
  arguments.append(choose(rows.share(part, parts), rows));
  arguments.append(choose(panels, panels.share(part, parts)));
  func::CallOp::create(builder, getTiles(), arguments);
}

func::FuncOp KernelBuilder::getTask() {
  Type index = builder.getIndexType();
  Type pointer = LLVM::LLVMPointerType::get(builder.getContext());
  return getFunction(
      nameForShape("task"), {pointer, index, index}, [&](ValueRange arguments) {
        Product product = productOf(
            unpackClosure(builder, arguments[0],
                          ProductOperands::types(builder.getContext())));
        Index part(builder, arguments[1]), parts(builder, arguments[2]);
        if (windows || !oneRowUsesThreads())
          return buildManyRows(product, part, parts);
        buildIf(
            builder,
            compare(CmpIPredicate::eq, product.operands.rowCount,
                    Index(builder, 1)),
            [&] { buildOneRow(product, Index(builder, 0), part, parts); },
            [&] { buildManyRows(product, part, parts); });
      });
}

void KernelBuilder::buildTaskCall(Value context, const Product &product) {
  Value closure = packClosure(builder, product.operands.list());
  Index one(builder, 1);
  auto runAlone = [&] {
    func::CallOp::create(builder, getTask(), ValueRange{closure, one - 1, one});
  };
  if (!format.target.getHasThreads())
    return runAlone();
  Index parts =
      buildUsefulThreads(Index(builder, product.operands.rowCount), work());
  Value isInTask =
      LLVM::ICmpOp::create(builder, LLVM::ICmpPredicate::eq, context,
                           LLVM::ZeroOp::create(builder, context.getType()));
  func::FuncOp task = getTask();
  buildIf(builder,
          arith::OrIOp::create(builder, isInTask,
                               compare(CmpIPredicate::sle, parts, one)),
          runAlone,
          [&] { buildParallelCall(builder, context, task, closure, parts); });
}

func::FuncOp KernelBuilder::getProduct() {
  SmallVector<Type> parameters = ProductOperands::types(builder.getContext());
  parameters.insert(parameters.begin(),
                    LLVM::LLVMPointerType::get(builder.getContext()));
  return getFunction(
      nameForShape("product"), parameters, [&](ValueRange arguments) {
        Product product = productOf(arguments.drop_front());
        if (windows || oneRowUsesThreads())
          return buildTaskCall(arguments[0], product);
        Index zero(builder, 0), rows(builder, product.operands.rowCount);
        Index few(builder, std::max<int64_t>(kMostWorkRowByRow / work(), 1));
        auto buildRow = [&](Index row) {
          buildOneRow(product, row, zero, zero + 1);
        };
        if (format.tallestTile() == 1)
          return buildLoop(builder, zero, rows, 1, buildRow);
        buildIf(
            builder, compare(CmpIPredicate::ule, rows, few),
            [&] { buildLoop(builder, zero, rows, 1, buildRow); },
            [&] { buildTaskCall(arguments[0], product); });
      });
}

func::FuncOp KernelBuilder::getProductSkippingZeros() {
  func::FuncOp full = getProduct();
  return getFunction(
      nameForShape("nonzero_product"), full.getArgumentTypes(),
      [&](ValueRange arguments) {
        Product product = productOf(arguments.drop_front());
        buildIf(
            builder, buildAreRowsZero(builder, product),
            [&] { buildBiasOnly(builder, product); },
            [&] { func::CallOp::create(builder, full, arguments); });
      });
}

func::FuncOp rnnexport::getProductKernel(ModuleOp module,
                                         const PanelFormat &format,
                                         ShapedType panels, bool skipsZeros) {
  KernelBuilder builder(module, format, panels);
  return skipsZeros ? builder.getProductSkippingZeros() : builder.getProduct();
}

func::FuncOp rnnexport::getWindowKernel(ModuleOp module,
                                        const PanelFormat &format,
                                        ShapedType panels, WindowKind kind) {
  return KernelBuilder(module, format, panels, kind).getProduct();
}
