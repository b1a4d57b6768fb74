#include "Support/Walks.h"

#include "Codegen/GPU/Passes.h"
#include "Codegen/GPU/Planning/Routine.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::rnnexport::rnngpu {
#define GEN_PASS_DEF_PREPAREBUFFERS
#include "Codegen/GPU/Passes.h.inc"
} // namespace mlir::rnnexport::rnngpu

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::rnngpu;

static void moveToEntry(Operation *op) {
  Block &entry = op->getParentOfType<func::FuncOp>().front();
  op->moveBefore(&entry, entry.begin());
}

/// Deallocation passes lists of addresses to a helper, which the host runs.
static void keepListsOnHost(RewriterBase &rewriter, func::CallOp call) {
  for (Value list : llvm::to_vector(call.getOperands())) {
    auto alloc = rootOf(list).getDefiningOp<memref::AllocOp>();
    if (!alloc || !alloc.getType().hasStaticShape())
      continue;
    for (Operation *user : llvm::to_vector(alloc->getUsers()))
      if (isa<memref::DeallocOp>(user))
        rewriter.eraseOp(user);
    rewriter.setInsertionPoint(alloc);
    moveToEntry(
        rewriter.replaceOpWithNewOp<memref::AllocaOp>(alloc, alloc.getType()));
  }
}

/// Each size of a view then comes from its root, in the one way.
static void resolveSize(RewriterBase &rewriter, memref::DimOp op) {
  if (!op.getConstantIndex())
    return;
  Polynomial size = Layouts().number(op.getResult());
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  rewriter.replaceOp(op, size.build(builder));
}

/// After a check that two sizes are equal, uses the earlier for both. Ops fuse
/// only if their sizes are the same value.
static void unifySizes(Operation *check, Value holds) {
  if (auto both = holds.getDefiningOp<arith::AndIOp>()) {
    unifySizes(check, both.getLhs());
    return unifySizes(check, both.getRhs());
  }
  auto compare = holds.getDefiningOp<arith::CmpIOp>();
  if (!compare || compare.getPredicate() != arith::CmpIPredicate::eq)
    return;
  Value kept = compare.getLhs(), dropped = compare.getRhs();
  if (!kept.getType().isIndex() || !kept.getDefiningOp() ||
      !dropped.getDefiningOp() ||
      kept.getParentBlock() != dropped.getParentBlock())
    return;
  if (dropped.getDefiningOp()->isBeforeInBlock(kept.getDefiningOp()))
    std::swap(kept, dropped);
  if (getConstantIntValue(dropped))
    return;
  dropped.replaceUsesWithIf(kept, [&](OpOperand &use) {
    Operation *user = check->getBlock()->findAncestorOpInBlock(*use.getOwner());
    return user && check->isBeforeInBlock(user);
  });
}

static LogicalResult prepareNest(RewriterBase &rewriter, linalg::LinalgOp op) {
  if (Nest::canDescribe(op)) {
    Nest nest(op, Layouts());
    if (llvm::is_contained(nest.sizes, 0))
      rewriter.eraseOp(op);
    return success();
  }
  rewriter.setInsertionPoint(op);
  if (failed(linalg::linalgOpToLoops(rewriter, op)))
    return op.emitOpError("cannot be turned into loops");
  rewriter.eraseOp(op);
  return success();
}

/// Buffers are device memory, so each op that touches one needs a kernel.
static bool isSupported(Operation *op) {
  auto isBuffer = llvm::IsaPred<BaseMemRefType>;
  if (isa<linalg::LinalgOp>(op))
    return llvm::none_of(op->getOperands(), [&](Value operand) {
      return isBuffer(operand.getType()) &&
             rootOf(operand).getDefiningOp<memref::AllocaOp>();
    });
  if (op->getParentOfType<linalg::LinalgOp>())
    return canRunInKernel(op) ||
           isa<affine::AffineApplyOp, affine::AffineMinOp, affine::AffineMaxOp>(
               op);
  if (auto call = dyn_cast<func::CallOp>(op))
    return llvm::all_of(call.getOperands(), [](Value operand) {
      return rootOf(operand).getDefiningOp<memref::AllocaOp>();
    });
  return llvm::none_of(op->getOperandTypes(), isBuffer) ||
         isa<memref::LoadOp, memref::StoreOp, memref::DeallocOp>(op) ||
         isa<scf::SCFDialect>(op->getDialect()) ||
         (isMemoryEffectFree(op) && !isa<memref::ReshapeOp>(op));
}

namespace {
struct PrepareBuffers : rnngpu::impl::PrepareBuffersBase<PrepareBuffers> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    IRRewriter rewriter(&getContext());
    for (auto call : collectOps<func::CallOp>(module))
      keepListsOnHost(rewriter, call);
    for (auto constant : collectOps<memref::GetGlobalOp>(module))
      moveToEntry(constant);
    for (auto size : collectOps<memref::DimOp>(module))
      resolveSize(rewriter, size);
    for (auto check : collectOps<AssertOp>(module))
      unifySizes(check, check.getPredicate());
    for (auto copy : collectOps<memref::CopyOp>(module)) {
      rewriter.setInsertionPoint(copy);
      linalg::makeMemRefCopyOp(rewriter, copy.getLoc(), copy.getSource(),
                               copy.getTarget());
      rewriter.eraseOp(copy);
    }
    for (auto op : collectOps<linalg::LinalgOp>(module))
      if (failed(prepareNest(rewriter, op)))
        return signalPassFailure();
    module.walk([&](Operation *op) {
      if (isSupported(op))
        return WalkResult::advance();
      op->emitOpError("cannot run on a GPU");
      signalPassFailure();
      return WalkResult::interrupt();
    });
  }
};
} // namespace
