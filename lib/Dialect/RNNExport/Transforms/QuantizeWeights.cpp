// Rounds large constant weights to int8, symmetrically and per output channel.

#include "FilterBanks.h"
#include "Support/Simplify.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h"
#include "rnnexport/Dialect/RNNX/IR/Hints.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

#include <cmath>
#include <limits>
#include <vector>

namespace mlir::rnnexport {
#define GEN_PASS_DEF_QUANTIZEWEIGHTS
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

constexpr float kLargestLevel = 127;
/// Smaller weights would add error and save next to nothing.
constexpr int64_t kFewestElements = 4096;
constexpr int64_t kFewestPerChannel = 16;

namespace {
/// A constant operand, and its axis that has a scale per position.
struct Weights {
  OpOperand *operand;
  DenseFPElementsAttr data;
  int64_t axis;
};
} // namespace

static std::optional<Weights> constantAt(OpOperand &operand, int64_t axis) {
  DenseFPElementsAttr data;
  if (!matchPattern(operand.get(), m_Constant(&data)))
    return std::nullopt;
  return Weights{&operand, data, axis};
}

static std::optional<Weights> findWeights(Operation *op) {
  if (auto matmul = dyn_cast<rnnx::MatmulOp>(op)) {
    if (matmul.getRhs().getType().getRank() != 2)
      return std::nullopt;
    auto right =
        constantAt(matmul.getRhsMutable(), matmul.getTransposeRhs() ? 0 : 1);
    if (right || matmul.getLhs().getType().getRank() != 2)
      return right;
    return constantAt(matmul.getLhsMutable(), 0);
  }
  if (auto conv = dyn_cast<rnnx::ConvOp>(op))
    return constantAt(conv.getWeightsMutable(), 0);
  auto gather = dyn_cast<rnnx::GatherOp>(op);
  if (gather && gather.getAxis() == 0 && gather.getIndices().size() == 1 &&
      gather.getInput().getType().getRank() == 2)
    return constantAt(gather.getInputMutable(), 0);
  return std::nullopt;
}

static bool isWorthRounding(const Weights &weights) {
  ShapedType type = weights.data.getType();
  // Over one channel, a convolution is usually a filter bank such as a DFT,
  // whose rounding error would drown the quiet bands.
  if (auto conv = dyn_cast<rnnx::ConvOp>(weights.operand->getOwner()))
    if (conv.getGroups() != 1 || type.getDimSize(1) == 1)
      return false;
  return !weights.data.isSplat() && type.getNumElements() >= kFewestElements &&
         type.getNumElements() >=
             kFewestPerChannel * type.getDimSize(weights.axis);
}

static std::vector<float> readFloats(DenseFPElementsAttr data) {
  std::vector<float> values;
  if (data.getElementType().isF32())
    llvm::append_range(values, data.getValues<float>());
  else
    for (const APFloat &value : data)
      values.push_back(static_cast<float>(value.convertToDouble()));
  return values;
}

static Value createDequantize(ImplicitLocOpBuilder &b, const Weights &weights,
                              ArrayRef<float> values) {
  ShapedType type = weights.data.getType();
  int64_t channels = type.getDimSize(weights.axis);
  int64_t run = computeSuffixProduct(type.getShape())[weights.axis];
  std::vector<float> scales(channels);
  for (auto [position, value] : llvm::enumerate(values)) {
    float &scale = scales[position / run % channels];
    scale = std::max(scale, std::abs(value) / kLargestLevel);
  }
  for (float &scale : scales)
    if (scale < std::numeric_limits<float>::min())
      scale = 1;
  std::vector<int8_t> levels;
  for (auto [position, value] : llvm::enumerate(values))
    levels.push_back(static_cast<int8_t>(
        std::rint(value / scales[position / run % channels])));

  Value stored = arith::ConstantOp::create(
      b, DenseElementsAttr::get(type.clone(b.getI8Type()), ArrayRef(levels)));
  Value scale = arith::ConstantOp::create(
      b, DenseElementsAttr::get(type.clone(channels, b.getF32Type()),
                                ArrayRef(scales)));
  Operation *user = weights.operand->getOwner();
  auto widened = DequantizeOp::create(
      b, type.clone(b.getF32Type()), stored, scale, /*zero_point=*/Value(),
      b.getI64IntegerAttr(weights.axis), /*is_unsigned=*/false,
      /*integer_products=*/isa<rnnx::MatmulOp>(user));
  if (Attribute hint = user->getAttr(rnnx::kMultipliesState))
    widened->setAttr(rnnx::kMultipliesState, hint);
  return widened;
}

static Value castFloats(ImplicitLocOpBuilder &b, Value tensor, Type element) {
  auto type = cast<ShapedType>(tensor.getType());
  if (type.getElementTypeBitWidth() < element.getIntOrFloatBitWidth())
    return arith::ExtFOp::create(b, type.clone(element), tensor);
  return arith::TruncFOp::create(b, type.clone(element), tensor);
}

/// Makes an op on floats of another width fit its dequantized weights.
static void computeInF32(ImplicitLocOpBuilder &b, Operation *op) {
  Value result = op->getResult(0);
  auto type = cast<ShapedType>(result.getType());
  if (type.getElementType().isF32())
    return;
  for (OpOperand &operand : op->getOpOperands())
    if (getElementTypeOrSelf(operand.get()) == type.getElementType())
      operand.set(castFloats(b, operand.get(), b.getF32Type()));
  result.setType(type.clone(b.getF32Type()));
  b.setInsertionPointAfter(op);
  Value restored = castFloats(b, result, type.getElementType());
  result.replaceAllUsesExcept(restored, restored.getDefiningOp());
}

static WalkResult quantizeWeightsOf(Operation *op) {
  std::optional<Weights> weights = findWeights(op);
  if (!weights)
    return WalkResult::advance();
  std::vector<float> values = readFloats(weights->data);
  if (!llvm::all_of(values, [](float value) { return std::isfinite(value); })) {
    // A table may be a mask, which holds infinities on purpose.
    if (isa<rnnx::GatherOp>(op))
      return WalkResult::advance();
    InFlightDiagnostic error =
        emitError(op->getLoc(), "cannot quantize weights that are not finite");
    // Their names are folded away by now. The code lets a caller add them.
    error.getUnderlyingDiagnostic()->getMetadata().emplace_back(
        StringRef("weights-not-finite"));
    return error;
  }
  if (isWorthRounding(*weights) &&
      !isFilterBank(values, weights->data.getType().getShape())) {
    ImplicitLocOpBuilder b(op->getLoc(), op);
    weights->operand->set(createDequantize(b, *weights, values));
    computeInF32(b, op);
  }
  return WalkResult::advance();
}

namespace {
struct QuantizeWeightsPass
    : rnnexport::impl::QuantizeWeightsBase<QuantizeWeightsPass> {
  void runOnOperation() override {
    // Weights that are cut up or joined become plain constants.
    RewritePatternSet patterns(&getContext());
    rnnx::populateConstantFoldingPatterns(patterns);
    simplifyGreedily(getOperation(), std::move(patterns));
    if (getOperation()->walk(quantizeWeightsOf).wasInterrupted())
      signalPassFailure();
  }
};
} // namespace
