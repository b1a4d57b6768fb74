// An op in a function of its own is compiled once however many layers have it,
// and has a name in a profile. A call costs a few nanoseconds, so short ops
// stay where they are unless there are many.

#include "Analysis/Steps.h"
#include "Analysis/Views.h"
#include "Codegen/CPU/Passes.h"
#include "Codegen/Common/Functions/Outline.h"
#include "Codegen/Common/RuntimeCalls.h"
#include "Dialect/Abi/IR/Abi.h"
#include "Dialect/RNNCpu/IR/RNNCpu.h"
#include "Roles.h"
#include "Support/Index.h"
#include "Support/Walks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_OUTLINEOPS
#include "Codegen/CPU/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// Beside this many operations on single numbers, a call cannot be measured.
static constexpr double kLongOp = 16384;
/// Fewer take no more code than a call does.
static constexpr double kTinyOp = 32;
/// Up to this many ops compile quickly enough in one function.
static constexpr int64_t kFewOps = 48;
/// What a dynamic size is taken for, outside the steps of a short loop.
static constexpr double kUsualSize = 64;

static bool holdsManyOps(Operation *root) {
  int64_t count = 0;
  return containsOp(
      root, [&](Operation *op) { return (count += isTensorOp(op)) > kFewOps; });
}

/// The operations on single numbers, if each unknown size or count is `guess`.
static double operationsOf(Operation *op, double guess) {
  auto volume = [&](ArrayRef<int64_t> sizes) {
    double product = 1;
    for (int64_t size : sizes)
      product *= ShapedType::isStatic(size) ? static_cast<double>(size) : guess;
    return product;
  };
  if (auto product = dyn_cast<rnncpu::ProductOp>(op))
    return volume(product.getOut().getType().getShape().drop_back()) *
           volume(product.getPanels().getType().getShape());
  if (auto copy = dyn_cast<memref::CopyOp>(op))
    return volume(cast<ShapedType>(copy.getTarget().getType()).getShape());
  if (isa<rnnabi::WorkOp>(op))
    return guess;
  double inner = op->getNumRegions() == 0 ? 1 : 0;
  for (Region &region : op->getRegions())
    for (Operation &nested : region.getOps())
      inner += operationsOf(&nested, guess);
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return inner * volume(structured.getStaticLoopRanges());
  auto loop = dyn_cast<LoopLikeOpInterface>(op);
  if (!loop)
    return inner;
  std::optional<APInt> trips = loop.getStaticTripCount();
  return inner * (trips ? trips->roundToDouble() : guess);
}

/// Whether the loop only works on the buffers around it.
static bool isSelfContained(Operation *loop) {
  return llvm::none_of(loop->getResultTypes(), llvm::IsaPred<ShapedType>) &&
         !containsOp(loop, [](Operation *op) {
           return isa<memref::AllocOp, memref::DeallocOp>(op) ||
                  (isa<rnnabi::AbiDialect>(op->getDialect()) &&
                   !isa<rnnabi::WorkOp, rnnabi::StopIfOp>(op));
         });
}

static void outlineOp(Operation *op, SymbolTable &symbols) {
  // The function counts its own work, but may end just short of a check.
  constexpr double kMostPaid = kWorkPerStopCheck / 16.0, kLanes = 8;
  double paid =
      std::min(operationsOf(op, kMostPaid * kLanes) / kLanes, kMostPaid);
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  rnnabi::WorkOp::create(builder, Index(builder, static_cast<int64_t>(paid)));
  SmallVector<Operation *> ops;
  auto slices = llvm::make_filter_range(op->getOpOperands(), isOneOfManySlices);
  for (OpOperand *slice : llvm::to_vector(llvm::make_pointer_range(slices))) {
    ops.push_back(builder.clone(*slice->get().getDefiningOp()));
    slice->set(ops.back()->getResult(0));
  }
  ops.push_back(op);
  outline(ops, Outlined::Kernel, roleOf(op), op->getLoc(), symbols);
}

namespace {
/// The innermost loop around some ops, or else their function.
struct Surroundings {
  bool isLoop, hasManyOps;

  bool mayOutline(Operation *op) const {
    if (hasManyOps)
      return operationsOf(op, kUsualSize) >= kTinyOp;
    return operationsOf(op, isLoop ? 1 : kUsualSize) >= kLongOp;
  }
};
} // namespace

static void outlineIn(Operation *parent, Surroundings around,
                      SymbolTable &symbols) {
  SmallVector<Operation *> ops;
  for (Region &region : parent->getRegions())
    llvm::append_range(ops, llvm::make_pointer_range(region.getOps()));
  for (Operation *op : ops) {
    if (isTensorOp(op)) {
      // A product in a loop looks at the loop's counter.
      bool needsLoop =
          isa<rnncpu::ProductOp>(op) && !countersOf(op->getBlock()).empty();
      if (!needsLoop && around.mayOutline(op))
        outlineOp(op, symbols);
    } else if (!isa<LoopLikeOpInterface>(op)) {
      outlineIn(op, around, symbols);
    } else if (bool isLong = holdsManyOps(op); isLong || !isSelfContained(op)) {
      outlineIn(op, {/*isLoop=*/true, isLong}, symbols);
    } else if (around.mayOutline(op)) {
      outlineOp(op, symbols);
    }
  }
}

namespace {
struct OutlineOps : rnnexport::impl::OutlineOpsBase<OutlineOps> {
  void runOnOperation() override {
    if (!rnnabi::requireTarget(getOperation()))
      return signalPassFailure();
    SymbolTable symbols(getOperation());
    for (auto function : collectOps<func::FuncOp>(getOperation()))
      if (function.isPublic())
        outlineIn(function, {/*isLoop=*/false, holdsManyOps(function)},
                  symbols);
  }
};
} // namespace
