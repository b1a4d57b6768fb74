#include "Analysis/Steps.h"
#include "Codegen/CPU/Passes.h"
#include "Codegen/CPU/SubnormalMarks.h"
#include "Dialect/Abi/IR/Abi.h"
#include "Dialect/RNNCpu/IR/RNNCpu.h"
#include "ProductKernels.h"
#include "Support/Builders.h"
#include "Support/Bytes.h"
#include "Support/Remarks.h"
#include "Support/Walks.h"
#include "Windows.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_LOWERPRODUCTS
#include "Codegen/CPU/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// A kernel cannot be stopped, so it gets about this many vector multiply-adds
/// at a time: a tenth of a second.
static constexpr int64_t kMostWorkPerCall = 1 << 28;
/// Fewer rows would not pay for reading the weights again.
static constexpr int64_t kFewestRowsPerCall = 192;
/// With less work for each row, memory runs out before a product takes long.
static constexpr int64_t kLeastWorkToDivide = 4096;

static Value addressOf(ImplicitLocOpBuilder &builder, Value buffer,
                       Index element) {
  int64_t pointerBits =
      rnnabi::targetOf(buffer.getParentBlock()->getParentOp()).getPointerBits();
  auto layout = memref::ExtractStridedMetadataOp::create(builder, buffer);
  Index base(builder,
             memref::ExtractAlignedPointerAsIndexOp::create(builder, buffer)
                 .getResult());
  int64_t bytes = elementBytes(getElementTypeOrSelf(buffer));
  Value address =
      arith::IndexCastOp::create(builder, builder.getIntegerType(pointerBits),
                                 base + (element + layout.getOffset()) * bytes);
  return LLVM::IntToPtrOp::create(
      builder, LLVM::LLVMPointerType::get(builder.getContext()), address);
}

static Index rowStrideOf(ImplicitLocOpBuilder &builder, Value buffer) {
  auto layout = memref::ExtractStridedMetadataOp::create(builder, buffer);
  return {builder, layout.getStrides()[0]};
}

/// Every other trip of a loop reads the weights backward, and so starts with
/// those that the trip before left in the cache.
static Value isOddTrip(ImplicitLocOpBuilder &builder, Operation *op) {
  for (Value counter : countersOf(op->getBlock()))
    if (counter.getType().isIndex() && !rnnabi::targetOf(op).getScarceMemory())
      return arith::IndexCastOp::create(builder, builder.getI1Type(), counter);
  return arith::ConstantIntOp::create(builder, 0, 1);
}

static void remarkThreads(rnncpu::ProductOp op, rnnabi::TargetAttr target,
                          int64_t work) {
  constexpr StringRef kAlone = "the product stays on one thread";
  int64_t fewest = fewestRowsForThreads(work);
  ArrayRef<int64_t> shape = op.getOut().getType().getShape().drop_back();
  if (!target.getHasThreads())
    remarkDeclined(Choice::UseThreads, op.getLoc(), kAlone,
                   "the target has no threads");
  else if (ShapedType::isStaticShape(shape) && computeProduct(shape) < fewest)
    remarkDeclined(Choice::UseThreads, op.getLoc(), kAlone,
                   "it is too little work to hand over");
  else if (fewest == 1)
    remarkTaken(Choice::UseThreads, op.getLoc(),
                "threads can share the product");
  else
    remarkTaken(Choice::UseThreads, op.getLoc(),
                "threads can share the product, from " + Twine(fewest) +
                    " rows on");
}

static void lowerProduct(ModuleOp module, rnnabi::TargetAttr target,
                         rnncpu::ProductOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  PanelFormat format{target, op.getEncoding(),
                     getElementTypeOrSelf(op.getOut()),
                     target.getSubnormals() == rnnabi::Subnormals::ScalarOnly &&
                         op->hasAttr(kKeepsSubnormals),
                     op.getAccumulates()};
  // Shared weights may end in panels that only a wider processor needs.
  auto stored = cast<ShapedType>(op.getPanels().getType());
  ShapedType panels =
      stored.clone({op.getOut().getType().getShape().back() / format.width(),
                    stored.getDimSize(1), format.width()});
  int64_t work = panels.getDimSize(0) * panels.getDimSize(1) * kVectorsPerPanel;
  remarkThreads(op, target, work);
  if (StringRef feature = target.getDots().getBytesFeature();
      format.isDot() && format.rowBits() == 8 && !feature.empty())
    rnnabi::useFeature(module, feature);
  Value scales = op.getRowScales(), backward = isOddTrip(builder, op);
  Value null = LLVM::ZeroOp::create(
      builder, LLVM::LLVMPointerType::get(op.getContext()));
  std::optional<Windows> windows;
  if (op.getWindows())
    windows.emplace(builder, op, format.elementsPerStep());
  Index zero(builder, 0), start = windows ? windows->firstElement() : zero;
  Index rows =
      windows ? windows->rowCount()
              : Index(builder,
                      builder.createOrFold<memref::DimOp>(op.getRows(), 0));
  Index outStride = windows ? zero + op.getOut().getType().getShape().back()
                            : rowStrideOf(builder, op.getOut());
  Index scaleStride = scales && op.getRowScales().getType().getRank() > 0
                          ? rowStrideOf(builder, scales)
                          : zero;

  auto buildCalls = [&](func::FuncOp kernel, Index rowStride, Value table) {
    auto buildCall = [&](Index first, Index count) {
      if (table)
        WindowTable(builder, table).setFirstRow(first);
      ProductOperands operands{
          addressOf(builder, op.getRows(), start + first * rowStride),
          rowStride / format.elementsPerStep(),
          count,
          addressOf(builder, op.getPanels(), zero),
          addressOf(builder, op.getOut(), first * outStride),
          outStride,
          backward,
          scales ? addressOf(builder, scales, first * scaleStride) : null,
          scaleStride,
          table ? table : null};
      SmallVector<Value> arguments = operands.list();
      arguments.insert(arguments.begin(),
                       rnnabi::getEntryParameter(op, rnnabi::kContext));
      rnnabi::WorkOp::create(builder, count * work);
      func::CallOp::create(builder, kernel, arguments);
    };
    int64_t most = std::max(kMostWorkPerCall / std::max<int64_t>(work, 1),
                            kFewestRowsPerCall);
    if (work < kLeastWorkToDivide ||
        getConstantIntValue(rows.folded()).value_or(most + 1) <= most)
      return buildCall(zero, rows);
    buildLoop(builder, zero, rows, most, [&](Index first) {
      buildCall(first, (rows - first).min(zero + most));
    });
  };

  std::pair<Value, Index> matrix =
      windows ? windows->asMatrix()
              : std::pair(Value(), rowStrideOf(builder, op.getRows()));
  auto multiplyMatrix = [&] {
    buildCalls(getProductKernel(module, format, panels, op.getSkipsZeros()),
               matrix.second, nullptr);
  };
  auto multiplyWindows = [&] {
    buildCalls(getWindowKernel(module, format, panels, windows->kind()), zero,
               windows->buildTable());
  };
  if (!windows || matchPattern(matrix.first, m_One()))
    multiplyMatrix();
  else if (matchPattern(matrix.first, m_Zero()))
    multiplyWindows();
  else
    buildIf(builder, matrix.first, multiplyMatrix, multiplyWindows);
  op.erase();
}

namespace {
struct LowerProducts : rnnexport::impl::LowerProductsBase<LowerProducts> {
  void runOnOperation() override {
    rnnabi::TargetAttr target = rnnabi::requireTarget(getOperation());
    if (!target)
      return signalPassFailure();
    for (auto op : collectOps<rnncpu::ProductOp>(getOperation()))
      lowerProduct(getOperation(), target, op);
  }
};
} // namespace
