// A batch norm after a convolution or a linear layer is a chain of constant
// scales and shifts, one for each channel. Each link moves into the weights and
// the bias.

#include "Dialect/RNNX/Transforms/Passes.h"
#include "Support/Remarks.h"
#include "Support/Simplify.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"

#include <cmath>
#include <vector>

namespace mlir::rnnexport {
#define GEN_PASS_DEF_FOLDSCALES
#include "Dialect/RNNX/Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

namespace {
/// An op that takes an input, constant weights and maybe a constant bias.
struct AffineLayer {
  static constexpr unsigned kWeights = 1, kBias = 2;

  Operation *op = nullptr;
  DenseFPElementsAttr weights, bias;
  /// Where the channels lie in the weights, and in the value that was matched.
  int64_t weightAxis = 0, resultAxis = 1;

  LogicalResult match(Value value);
  int64_t channels() const { return weights.getType().getDimSize(weightAxis); }
};
} // namespace

/// Looks through transposes. Nothing else may see the values on the way.
LogicalResult AffineLayer::match(Value value) {
  if (!value.hasOneUse())
    return failure();
  if (auto transpose = value.getDefiningOp<rnnx::TransposeOp>()) {
    if (failed(match(transpose.getInput())))
      return failure();
    resultAxis =
        invertPermutationVector(transpose.getPermutation())[resultAxis];
    return success();
  }
  op = value.getDefiningOp();
  if (auto matmul = dyn_cast_or_null<rnnx::MatmulOp>(op)) {
    if (matmul.getRhs().getType().getRank() != 2)
      return failure();
    weightAxis = matmul.getTransposeRhs() ? 0 : 1;
    resultAxis = matmul.getType().getRank() - 1;
  } else if (!isa_and_nonnull<rnnx::ConvOp>(op)) {
    return failure();
  }
  return success(matchPattern(op->getOperand(kWeights), m_Constant(&weights)) &&
                 !weights.empty() &&
                 (op->getNumOperands() <= kBias ||
                  matchPattern(op->getOperand(kBias), m_Constant(&bias))));
}

/// The value for each channel, if `operand` is a constant that varies only by
/// channel. Otherwise empty.
static std::vector<float> valuesPerChannel(Value operand,
                                           const AffineLayer &layer) {
  int64_t rank = cast<ShapedType>(operand.getType()).getRank();
  while (auto broadcast = operand.getDefiningOp<rnnx::BroadcastOp>())
    operand = broadcast.getInput();
  DenseFPElementsAttr constant;
  if (!matchPattern(operand, m_Constant(&constant)) || constant.empty())
    return {};
  std::vector<float> values;
  int64_t axis = layer.resultAxis - (rank - constant.getType().getRank());
  if (constant.isSplat())
    values.assign(layer.channels(), constant.getSplatValue<float>());
  else if (axis >= 0 && constant.size() == layer.channels() &&
           constant.getType().getDimSize(axis) == layer.channels())
    llvm::append_range(values, constant.getValues<float>());
  return values;
}

/// Whether the values are of a size that a product takes no special care of. It
/// may flush a subnormal weight, bias or input.
static bool areOrdinary(ArrayRef<float> values) {
  float largest = 0;
  for (float value : values)
    largest = std::max(largest, std::abs(value));
  return largest == 0 || (largest > 0x1p-60F && largest < 0x1p60F);
}

/// Combines each element with the value for its channel, where a channel lasts
/// for `run` elements. Null if a result is not finite.
template <typename Combine>
static DenseElementsAttr combineByChannel(DenseElementsAttr elements,
                                          int64_t run, ArrayRef<float> values) {
  std::vector<float> results;
  results.reserve(elements.size());
  for (auto [position, element] : llvm::enumerate(elements.getValues<float>()))
    results.push_back(
        Combine()(element, values[position / run % values.size()]));
  if (!llvm::all_of(results, [](float each) { return std::isfinite(each); }))
    return nullptr;
  return DenseElementsAttr::get(elements.getType(), ArrayRef(results));
}

using Links = SmallVector<const void *>;

/// Adds all that might be folded into the layer with this result.
static void listLinks(Value value, Links &links) {
  for (; value.hasOneUse(); value = value.user_begin()->getResult(0)) {
    OpOperand &use = *value.use_begin();
    Operation *user = use.getOwner();
    if (isa<rnnx::TransposeOp>(user))
      continue;
    if (!isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::DivFOp>(user))
      return;
    Value operand = user->getOperand(1 - use.getOperandNumber());
    while (auto broadcast = operand.getDefiningOp<rnnx::BroadcastOp>())
      operand = broadcast.getInput();
    Attribute constant;
    if (!matchPattern(operand, m_Constant(&constant)))
      return;
    links.append(
        {user->getName().getAsOpaquePointer(), constant.getAsOpaquePointer()});
  }
}

/// The weights that functions share, and would fold different things into.
static DenseSet<Attribute> findDisputedWeights(Operation *root) {
  DenseMap<Attribute, Links> first;
  DenseSet<Attribute> disputed;
  root->walk([&](arith::ConstantOp constant) {
    Links links;
    for (Operation *user : constant->getUsers())
      if (isa<rnnx::MatmulOp, rnnx::ConvOp>(user))
        listLinks(user->getResult(0), links);
    if (first.try_emplace(constant.getValue(), links).first->second != links)
      disputed.insert(constant.getValue());
  });
  return disputed;
}

template <typename OpT, typename Combine>
static LogicalResult foldIntoLayer(OpT op, PatternRewriter &rewriter,
                                   const DenseSet<Attribute> &disputed) {
  constexpr bool kScales = llvm::is_one_of<OpT, arith::MulFOp, arith::DivFOp>();
  Value result = op.getLhs(), operand = op.getRhs();
  AffineLayer layer;
  if (failed(layer.match(result))) {
    std::swap(result, operand);
    layer = {};
    if (!OpT::template hasTrait<OpTrait::IsCommutative>() ||
        failed(layer.match(result)))
      return failure();
  }
  if (!layer.weights.getElementType().isF32())
    return failure();
  std::vector<float> values = valuesPerChannel(operand, layer);
  if (values.empty())
    return failure();
  auto decline = [&](StringRef reason) {
    remarkDeclined(Choice::Fuse, op.getLoc(),
                   "the constant is not folded into the layer before", reason);
    return failure();
  };
  if (!areOrdinary(values))
    return decline("it is so large or small that results would change");
  if (disputed.contains(layer.weights) ||
      (kScales && !layer.op->getOperand(AffineLayer::kWeights).hasOneUse()))
    return decline("the weights are shared, and would be held twice");

  ShapedType type = layer.weights.getType();
  DenseElementsAttr bias = combineByChannel<Combine>(
      layer.bias ? layer.bias
                 : DenseElementsAttr::get(type.clone(layer.channels()), 0.0F),
      1, values);
  DenseElementsAttr weights = layer.weights;
  if (kScales)
    weights = combineByChannel<Combine>(
        weights, computeSuffixProduct(type.getShape())[layer.weightAxis],
        values);
  if (!bias || !weights)
    return decline("a weight or a bias would not be finite");
  remarkTaken(Choice::Fuse, op.getLoc(),
              "the constant is folded into the layer before");

  rewriter.setInsertionPoint(layer.op);
  auto constant = [&](DenseElementsAttr elements) -> Value {
    return arith::ConstantOp::create(rewriter, layer.op->getLoc(), elements);
  };
  SmallVector<Value> operands = {
      layer.op->getOperand(0),
      kScales ? constant(weights) : layer.op->getOperand(AffineLayer::kWeights),
      constant(bias)};
  rewriter.modifyOpInPlace(layer.op, [&] { layer.op->setOperands(operands); });
  rewriter.replaceOp(op, result);
  return success();
}

namespace {
template <typename OpT, typename Combine>
struct FoldLink : OpRewritePattern<OpT> {
  FoldLink(MLIRContext *context, const DenseSet<Attribute> &disputed)
      : OpRewritePattern<OpT>(context), disputed(disputed) {}

  LogicalResult matchAndRewrite(OpT op,
                                PatternRewriter &rewriter) const override {
    return foldIntoLayer<OpT, Combine>(op, rewriter, disputed);
  }

  const DenseSet<Attribute> &disputed;
};

struct FoldScales : rnnexport::impl::FoldScalesBase<FoldScales> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    DenseSet<Attribute> disputed = findDisputedWeights(getOperation());
    patterns.add<FoldLink<arith::AddFOp, std::plus<>>,
                 FoldLink<arith::SubFOp, std::minus<>>,
                 FoldLink<arith::MulFOp, std::multiplies<>>,
                 FoldLink<arith::DivFOp, std::divides<>>>(&getContext(),
                                                          disputed);
    simplifyGreedily(getOperation(), std::move(patterns));
  }
};
} // namespace
