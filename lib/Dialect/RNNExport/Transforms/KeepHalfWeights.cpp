// Products of 16-bit floats are taken in f32. A folder would widen their
// weights along with the cast, but leaves a `dequantize` to the back ends.

#include "WeightOperands.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h"
#include "rnnexport/Dialect/RNNX/IR/Hints.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_KEEPHALFWEIGHTS
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

static bool holdsHalves(DenseElementsAttr data) {
  return isa<Float16Type, BFloat16Type>(data.getElementType());
}

static void widenProduct(Operation *op) {
  std::optional<WeightOperand> weights = WeightOperand::of(op);
  if (weights && holdsHalves(weights->data) && weights->isWorthNarrowing() &&
      !isa<rnnx::GatherOp>(op))
    computeInF32(op);
}

static void protectCast(arith::ExtFOp op) {
  DenseFPElementsAttr data;
  if (!matchPattern(op.getIn(), m_Constant(&data)) || !holdsHalves(data) ||
      !getElementTypeOrSelf(op).isF32() || data.isSplat() ||
      data.size() < kFewestNarrowed || !isa<RankedTensorType>(op.getType()))
    return;
  IRRewriter rewriter(op);
  rewriter.replaceOpWithNewOp<DequantizeOp>(op, op.getType(), op.getIn())
      ->setAttr(rnnx::kStandsForCast, rewriter.getUnitAttr());
}

namespace {
struct KeepHalfWeightsPass
    : rnnexport::impl::KeepHalfWeightsBase<KeepHalfWeightsPass> {
  void runOnOperation() override {
    getOperation()->walk(widenProduct);
    getOperation()->walk(protectCast);
  }
};
} // namespace
