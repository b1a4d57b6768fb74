// Rewrites of ops as other `rnnx` ops. They run beside constant folding, so
// whatever they do to weights is done at compile time.

#include "Lowering.h"

using namespace mlir;
using namespace mlir::rnnx;

/// Sums of f16 or bf16 soon stop growing, so they are taken in f32.
template <typename OpTy>
static LogicalResult widenHalfFloats(OpTy op, PatternRewriter &rewriter) {
  Type element = op.getType().getElementType();
  if (!isa<FloatType>(element) || element.getIntOrFloatBitWidth() >= 32)
    return failure();
  Emitter b(op, rewriter);
  auto widened = [&](Value tensor) {
    return typeOf(tensor).clone(b.getF32Type());
  };
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return isa<TensorType>(operand.getType())
               ? b.emit<arith::ExtFOp>(widened(operand), operand)
               : operand;
  });
  Value wide = OpTy::create(b, TypeRange(widened(op)), operands,
                            op->getAttrDictionary().getValue());
  rewriter.replaceOpWithNewOp<arith::TruncFOp>(op, op.getType(), wide);
  return success();
}

void rnnx::populateDecompositions(RewritePatternSet &patterns) {
  // These must win over the lowerings when both are in one set.
  PatternBenefit first = 2;
  patterns.add(widenHalfFloats<MatmulOp>, first);
  patterns.add(widenHalfFloats<ConvOp>, first);
  patterns.add(widenHalfFloats<PoolOp>, first);
  patterns.add(widenHalfFloats<ReduceOp>, first);
  patterns.add(widenHalfFloats<CumulateOp>, first);
  patterns.add(widenHalfFloats<SoftmaxOp>, first);
  populateTransposedConvolutions(patterns);
}
