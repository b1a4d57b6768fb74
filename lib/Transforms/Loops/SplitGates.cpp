// `chunk(a + b)` stores the sum and loads it again, while the sum of the chunks
// fuses with what follows.

#include "Cells.h"
#include "Support/Walks.h"
#include "rnnexport/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_SPLITGATES
#include "rnnexport/Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;
using tensor::ExtractSliceOp;

/// An activation over narrower gates would leave lanes of its vectors idle.
static constexpr int64_t kNarrowestActivation = 16;
static constexpr size_t kMostGates = 16;

static bool areApart(ExtractSliceOp first, ExtractSliceOp second) {
  auto endsBefore = [](ExtractSliceOp left, ExtractSliceOp right,
                       int64_t axis) {
    return !left.isDynamicSize(axis) &&
           left.getStaticOffset(axis) + left.getStaticSize(axis) <=
               right.getStaticOffset(axis);
  };
  return llvm::any_of(llvm::seq(first.getType().getRank()), [&](int64_t axis) {
    return endsBefore(first, second, axis) || endsBefore(second, first, axis);
  });
}

/// The slices that are all the uses of a tensor's elements, if no two overlap.
/// Equal ones become one.
static SmallVector<ExtractSliceOp> findGates(RewriterBase &rewriter,
                                             Operation *op) {
  SmallVector<ExtractSliceOp> slices, gates;
  for (Operation *user : op->getUsers()) {
    auto slice = dyn_cast<ExtractSliceOp>(user);
    if (isa<tensor::DimOp>(user))
      continue;
    if (!slice || slice->getBlock() != op->getBlock() ||
        !slice.getOffsets().empty() || !slice.hasUnitStride() ||
        slice.getDroppedDims().any())
      return {};
    slices.push_back(slice);
  }
  llvm::sort(slices, [](Operation *first, Operation *second) {
    return first->isBeforeInBlock(second);
  });
  for (ExtractSliceOp slice : slices) {
    auto *other = llvm::find_if(
        gates, [&](ExtractSliceOp gate) { return !areApart(gate, slice); });
    if (other == gates.end() && gates.size() < kMostGates)
      gates.push_back(slice);
    else if (other != gates.end() &&
             OperationEquivalence::isEquivalentTo(
                 *other, slice, OperationEquivalence::IgnoreLocations))
      rewriter.replaceOp(slice, *other);
    else
      return {};
  }
  return gates;
}

static Value cutLike(OpBuilder &builder, ExtractSliceOp gate, Value tensor,
                     ArrayRef<OpFoldResult> offsets,
                     ArrayRef<OpFoldResult> sizes) {
  return ExtractSliceOp::create(
      builder, gate.getLoc(), tensor, offsets, sizes,
      SmallVector<OpFoldResult>(sizes.size(), builder.getIndexAttr(1)));
}

static Value cutBroadcast(OpBuilder &builder, rnnx::BroadcastOp op,
                          ExtractSliceOp gate) {
  ArrayRef<int64_t> shape = op.getInput().getType().getShape();
  auto ofInput = [&](SmallVector<OpFoldResult> all, int64_t ifRepeated) {
    all.erase(all.begin(), all.end() - shape.size());
    for (auto [each, size] : llvm::zip(all, shape))
      if (size == 1)
        each = builder.getIndexAttr(ifRepeated);
    return all;
  };
  Value input = op.getInput();
  if (!shape.empty())
    input = cutLike(builder, gate, input, ofInput(gate.getMixedOffsets(), 0),
                    ofInput(gate.getMixedSizes(), 1));
  return rnnx::BroadcastOp::create(builder, op.getLoc(), gate.getType(), input,
                                   gate.getSizes());
}

/// Computes only one gate of the op's result.
static Value computeGate(OpBuilder &builder, Operation *op,
                         ExtractSliceOp gate) {
  if (auto broadcast = dyn_cast<rnnx::BroadcastOp>(op))
    return cutBroadcast(builder, broadcast, gate);
  if (auto splat = dyn_cast<tensor::SplatOp>(op))
    return tensor::SplatOp::create(builder, op->getLoc(), splat.getInput(),
                                   gate.getType(), gate.getSizes());
  SmallVector<OpFoldResult> offsets = gate.getMixedOffsets();
  SmallVector<OpFoldResult> sizes = gate.getMixedSizes();
  if (auto transpose = dyn_cast<rnnx::TransposeOp>(op)) {
    auto back = invertPermutationVector(transpose.getPermutation());
    applyPermutationToVector(offsets, back);
    applyPermutationToVector(sizes, back);
  }
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return isa<ShapedType>(operand.getType())
               ? cutLike(builder, gate, operand, offsets, sizes)
               : operand;
  });
  return mlir::clone(builder, op, gate.getType(), operands)->getResult(0);
}

static void splitIntoGates(RewriterBase &rewriter, Operation *op) {
  SmallVector<ExtractSliceOp> gates = findGates(rewriter, op);
  bool isCostly = isa<arith::DivFOp>(op) ||
                  isa_and_nonnull<math::MathDialect>(op->getDialect());
  if (gates.size() < 2 ||
      (isCostly && llvm::any_of(gates, [](ExtractSliceOp gate) {
         return gate.getType().getShape().back() < kNarrowestActivation;
       })))
    return;
  for (ExtractSliceOp gate : gates) {
    rewriter.setInsertionPoint(gate);
    rewriter.replaceOp(gate, computeGate(rewriter, op, gate));
  }
  if (op->use_empty())
    rewriter.eraseOp(op);
}

namespace {
struct SplitGates : rnnexport::impl::SplitGatesBase<SplitGates> {
  void runOnOperation() override {
    SmallVector<Operation *> candidates;
    getOperation()->walk([&](Operation *op) {
      if ((isElementwise(op) ||
           isa<rnnx::BroadcastOp, rnnx::TransposeOp, tensor::SplatOp>(op)) &&
          isa<RankedTensorType>(op->getResult(0).getType()) &&
          belongsToStep(op->getResult(0)))
        candidates.push_back(op);
    });
    // Backward, since each leaves slices of its operands.
    IRRewriter rewriter(&getContext());
    for (Operation *op : llvm::reverse(candidates))
      splitIntoGates(rewriter, op);
  }
};
} // namespace
