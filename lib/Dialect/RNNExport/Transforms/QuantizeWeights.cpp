// Rounds large constant weights to 16-bit floats, or to int8, symmetrically and
// per output channel.

#include "FilterBanks.h"
#include "Support/Halves.h"
#include "Support/Remarks.h"
#include "Support/Simplify.h"
#include "WeightOperands.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h"
#include "rnnexport/Dialect/RNNX/IR/Hints.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"
#include "llvm/ADT/StringSwitch.h"

#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

namespace mlir::rnnexport {
#define GEN_PASS_DEF_QUANTIZEWEIGHTS
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

constexpr float kLargestLevel = 127;
/// With fewer, the scales would take what the levels save.
constexpr int64_t kFewestPerChannel = 16;
/// A little below this, float16 is subnormal and has few digits.
constexpr float kLeastPeakOfFloat16 = 0x1p-12F;

static bool isWorthRounding(const WeightOperand &weights, Type storage) {
  ShapedType type = weights.data.getType();
  Operation *user = weights.operand->getOwner();
  // Over one channel, a convolution is usually a filter bank such as a DFT,
  // whose rounding error would drown the quiet bands.
  if (!weights.isWorthNarrowing() || weights.convolvesOneChannel)
    return false;
  if (storage.isFloat())
    return type.getElementTypeBitWidth() > 16;
  return !isa<rnnx::ConvTransposeOp>(user) &&
         type.getNumElements() >=
             kFewestPerChannel * type.getDimSize(weights.axis);
}

static std::vector<float> readFloats(DenseFPElementsAttr data) {
  std::vector<float> values;
  Type element = data.getElementType();
  if (element.isF32()) {
    llvm::append_range(values, data.getValues<float>());
  } else if (isa<Float16Type, BFloat16Type>(element) && !data.isSplat()) {
    std::vector<uint16_t> bits(data.size());
    std::memcpy(bits.data(), data.getRawData().data(),
                data.getRawData().size());
    llvm::transform(bits, std::back_inserter(values),
                    element.isF16() ? fromFloat16 : fromBFloat16);
  } else {
    for (const APFloat &value : data)
      values.push_back(static_cast<float>(value.convertToDouble()));
  }
  return values;
}

/// Null if the weights do not fit the type.
static Value roundToHalves(ImplicitLocOpBuilder &b, ShapedType type,
                           ArrayRef<float> values) {
  bool isFloat16 = type.getElementType().isF16();
  auto narrow = isFloat16 ? toFloat16 : toBFloat16;
  auto widen = isFloat16 ? fromFloat16 : fromBFloat16;
  float peak = 0;
  for (float value : values)
    if (std::isfinite(value))
      peak = std::max(peak, std::abs(value));
  if (std::isinf(widen(narrow(peak))) ||
      (isFloat16 && peak < kLeastPeakOfFloat16)) {
    remarkDeclined(Choice::Pack, b.getLoc(), "the weights are not rounded",
                   "they are too large or too small for 16 bits");
    return nullptr;
  }
  std::vector<uint16_t> bits(values.size());
  llvm::transform(values, bits.begin(), narrow);
  Value stored = arith::ConstantOp::create(
      b, DenseElementsAttr::getFromRawBuffer(
             type, ArrayRef(reinterpret_cast<const char *>(bits.data()),
                            bits.size() * sizeof(uint16_t))));
  return DequantizeOp::create(b, type.clone(b.getF32Type()), stored);
}

static Value roundToBytes(ImplicitLocOpBuilder &b, const WeightOperand &weights,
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

static WalkResult quantizeWeightsOf(Operation *op, Type storage) {
  std::optional<WeightOperand> weights = WeightOperand::of(op);
  if (!weights)
    return WalkResult::advance();
  std::vector<float> values = readFloats(weights->data);
  if (storage.isInteger() && !isa<rnnx::ConvTransposeOp>(op) &&
      !llvm::all_of(values, [](float value) { return std::isfinite(value); })) {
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
  ShapedType type = weights->data.getType();
  if (!isWorthRounding(*weights, storage) ||
      isFilterBank(values, type.getShape()))
    return WalkResult::advance();
  ImplicitLocOpBuilder b(op->getLoc(), op);
  if (Value rounded = storage.isInteger()
                          ? roundToBytes(b, *weights, values)
                          : roundToHalves(b, type.clone(storage), values)) {
    weights->operand->set(rounded);
    computeInF32(op);
  }
  return WalkResult::advance();
}

namespace {
struct QuantizeWeightsPass
    : rnnexport::impl::QuantizeWeightsBase<QuantizeWeightsPass> {
  using Base::Base;

  void runOnOperation() override {
    Builder b(&getContext());
    Type storage = StringSwitch<Type>(format)
                       .Case("int8", b.getI8Type())
                       .Case("float16", b.getF16Type())
                       .Case("bfloat16", b.getBF16Type())
                       .Default(nullptr);
    if (!storage) {
      emitError(getOperation()->getLoc())
          << "cannot quantize to '" << format
          << "', expected int8, float16 or bfloat16";
      return signalPassFailure();
    }
    // Weights that are cut up or joined become plain constants.
    RewritePatternSet patterns(&getContext());
    rnnx::populateConstantFoldingPatterns(patterns);
    simplifyGreedily(getOperation(), std::move(patterns));
    auto quantize = [&](Operation *op) {
      return quantizeWeightsOf(op, storage);
    };
    if (getOperation()->walk(quantize).wasInterrupted())
      signalPassFailure();
  }
};
} // namespace
