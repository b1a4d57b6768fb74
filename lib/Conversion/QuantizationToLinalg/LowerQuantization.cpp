// Lowers quantize and dequantize to elementwise generics.

#include "LowerQuantization.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"
#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_LOWERQUANTIZATION
#include "rnnexport/Conversion/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

namespace {
/// One element of each operand. An absent operand is null.
struct Elements {
  Value input, scale, zeroPoint;
};
} // namespace

static Value widen(ImplicitLocOpBuilder &b, Value stored, bool isUnsigned,
                   Type type) {
  if (isUnsigned)
    return arith::ExtUIOp::create(b, type, stored);
  return stored.getType() == type ? stored
                                  : arith::ExtSIOp::create(b, type, stored);
}

static Value compute(ImplicitLocOpBuilder &b, DequantizeOp op, Elements in) {
  if (!in.scale)
    return arith::ExtFOp::create(b, b.getF32Type(), in.input);
  bool needs64 = in.zeroPoint && in.input.getType().isInteger(32);
  Type wide = b.getIntegerType(needs64 ? 64 : 32);
  Value level = widen(b, in.input, op.getIsUnsigned(), wide);
  if (in.zeroPoint)
    level = arith::SubIOp::create(
        b, level, widen(b, in.zeroPoint, op.getIsUnsigned(), wide));
  return arith::MulFOp::create(
      b, arith::SIToFPOp::create(b, b.getF32Type(), level), in.scale);
}

static Value compute(ImplicitLocOpBuilder &b, QuantizeOp op, Elements in) {
  Type storage = op.getType().getElementType();
  if (!in.scale)
    return arith::TruncFOp::create(b, storage, in.input);
  auto number = [&](double value, Value like) -> Value {
    return arith::ConstantOp::create(b, b.getFloatAttr(like.getType(), value));
  };
  Value level;
  if (op.getByReciprocal())
    level = arith::MulFOp::create(
        b, in.input, arith::DivFOp::create(b, number(1, in.scale), in.scale));
  else
    level = math::RoundEvenOp::create(
        b, arith::DivFOp::create(b, in.input, in.scale));

  // The ends of i32 are not f32 values.
  bool isWide = storage.isInteger(32);
  if (isWide)
    level = arith::ExtFOp::create(b, b.getF64Type(), level);
  if (in.zeroPoint) {
    Value offset = widen(b, in.zeroPoint, op.getIsUnsigned(), b.getI32Type());
    level = arith::AddFOp::create(
        b, level, arith::SIToFPOp::create(b, level.getType(), offset));
  }
  if (op.getByReciprocal())
    level = math::RoundEvenOp::create(b, level);

  auto [lowest, highest] = getStorageRange(storage, op.getIsUnsigned());
  auto keepIf = [&](arith::CmpFPredicate inside, double end) {
    Value bound = number(end, level);
    level = arith::SelectOp::create(
        b, arith::CmpFOp::create(b, inside, level, bound), level, bound);
  };
  keepIf(arith::CmpFPredicate::OGT, lowest);
  keepIf(arith::CmpFPredicate::OLT, highest);
  Value integer = arith::FPToSIOp::create(b, b.getI32Type(), level);
  return isWide ? integer : arith::TruncIOp::create(b, storage, integer);
}

template <typename OpTy>
static LogicalResult lower(OpTy op, PatternRewriter &rewriter) {
  // Upstream's patterns do not settle on a cast from static sizes here.
  SmallVector<Value> operands = op->getOperands();
  if (auto cast = op.getInput().template getDefiningOp<tensor::CastOp>();
      tensor::canFoldIntoConsumerOp(cast))
    operands.front() = cast.getSource();
  auto type = cast<RankedTensorType>(operands.front().getType())
                  .clone(op.getType().getElementType());
  AffineMap identity = rewriter.getMultiDimIdentityMap(type.getRank());
  AffineMap channel =
      identity.getSliceMap(op.getAxis().value_or(0), op.getAxis() ? 1 : 0);
  SmallVector<AffineMap> maps(op->getNumOperands() + 1, channel);
  maps.front() = maps.back() = identity;
  Value empty = tensor::EmptyOp::create(
      rewriter, op.getLoc(),
      tensor::getMixedSizes(rewriter, op.getLoc(), operands.front()),
      type.getElementType());
  auto generic = linalg::GenericOp::create(
      rewriter, op.getLoc(), type, operands, empty, maps,
      SmallVector<utils::IteratorType>(type.getRank(),
                                       utils::IteratorType::parallel),
      [&](OpBuilder &nested, Location loc, ValueRange values) {
        ImplicitLocOpBuilder b(loc, nested);
        Elements elements{values[0], op.getScale() ? values[1] : Value(),
                          op.getZeroPoint() ? values[2] : Value()};
        linalg::YieldOp::create(b, compute(b, op, elements));
      });
  rewriter.replaceOp(op, rewriter.createOrFold<tensor::CastOp>(
                             op.getLoc(), op.getType(), generic.getResult(0)));
  return success();
}

void rnnexport::populateQuantizationLowerings(RewritePatternSet &patterns) {
  patterns.add(lower<QuantizeOp>);
  patterns.add(lower<DequantizeOp>);
}

namespace {
struct LowerQuantizationPass
    : rnnexport::impl::LowerQuantizationBase<LowerQuantizationPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    populateQuantizationLowerings(patterns);
    walkAndApplyPatterns(getOperation(), std::move(patterns));
  }
};
} // namespace
