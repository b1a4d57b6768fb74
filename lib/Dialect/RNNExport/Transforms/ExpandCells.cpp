// Turns a cell into matrix products and an elementwise tail. The products are
// cut into gates before anything is added, so the tail has one shape and fuses.

#include "RecurrentBuilder.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h"
#include "rnnexport/Dialect/RNNX/IR/Hints.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_EXPANDCELLS
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

namespace {

class CellExpander {
public:
  CellExpander(PatternRewriter &rewriter, RecurrentOpInterface cell)
      : b(rewriter, cell), cell(cell), hidden(b.getStates()[0]),
        weights(b.widen(cell.getRecurrentWeights())),
        bias(b.widen(cell.getRecurrentBias())), fromInput(multiplyInput()) {}

  void run() {
    if (auto lstm = dyn_cast<LSTMCellOp>(*cell))
      b.replaceWith(expand(lstm));
    else if (auto gru = dyn_cast<GRUCellOp>(*cell))
      b.replaceWith(expand(gru));
    else
      b.replaceWith(expand(cast<RNNCellOp>(*cell)));
  }

private:
  Value add(Value x, Value y) { return arith::AddFOp::create(b, x, y); }
  Value sub(Value x, Value y) { return arith::SubFOp::create(b, x, y); }
  Value mul(Value x, Value y) { return arith::MulFOp::create(b, x, y); }
  Value scale(Value x, double factor) { return mul(x, b.fill(factor, x)); }
  Value shift(Value x, double term) { return add(x, b.fill(term, x)); }
  Value atLeast(Value x, double low) {
    return arith::MaximumFOp::create(b, x, b.fill(low, x));
  }
  Value clamp(Value x, double low, double high) {
    Value raised = atLeast(x, low);
    return arith::MinimumFOp::create(b, raised, b.fill(high, x));
  }
  Value expOfNegated(Value x) {
    return math::ExpOp::create(b, arith::NegFOp::create(b, x));
  }
  /// `low` where `x <= limit`, and otherwise `x`, so that NaN gets through.
  Value replaceUpTo(Value x, double limit, Value low) {
    Value isLow = arith::CmpFOp::create(b, arith::CmpFPredicate::OLE, x,
                                        b.fill(limit, x));
    return arith::SelectOp::create(b, isLow, low, x);
  }

  Value activate(Value x, ActivationAttr given, ActivationKind standard) {
    auto coefficient = [&](size_t position) {
      return given.getCoefficients()[position].getValueAsDouble();
    };
    switch (given ? given.getKind() : standard) {
    case ActivationKind::Sigmoid: {
      Value denominator = shift(expOfNegated(x), 1);
      return arith::DivFOp::create(b, b.fill(1, x), denominator);
    }
    case ActivationKind::Tanh:
      return math::TanhOp::create(b, x);
    case ActivationKind::Relu:
      return atLeast(x, 0);
    case ActivationKind::Affine:
      return shift(scale(x, coefficient(0)), coefficient(1));
    case ActivationKind::LeakyRelu:
      return replaceUpTo(x, 0, scale(x, coefficient(0)));
    case ActivationKind::ThresholdedRelu:
      return replaceUpTo(x, coefficient(0), b.fill(0, x));
    case ActivationKind::ScaledTanh:
      return scale(math::TanhOp::create(b, scale(x, coefficient(1))),
                   coefficient(0));
    case ActivationKind::HardSigmoid:
      return clamp(shift(scale(x, coefficient(0)), coefficient(1)), 0, 1);
    case ActivationKind::Elu:
      return replaceUpTo(x, 0,
                         scale(math::ExpM1Op::create(b, x), coefficient(0)));
    case ActivationKind::Softsign:
      return arith::DivFOp::create(b, x, shift(math::AbsFOp::create(b, x), 1));
    case ActivationKind::Softplus: {
      // This form cannot overflow.
      Value tail =
          math::Log1pOp::create(b, expOfNegated(math::AbsFOp::create(b, x)));
      return add(atLeast(x, 0), tail);
    }
    }
    llvm_unreachable("unknown activation");
  }

  Value clip(Value x) {
    FloatAttr limit = cell.getClipAttr();
    if (!limit)
      return x;
    return clamp(x, -limit.getValueAsDouble(), limit.getValueAsDouble());
  }

  Value gate(Value x, ActivationAttr activation) {
    return activate(clip(x), activation, ActivationKind::Sigmoid);
  }

  Value candidate(Value x, ActivationAttr activation) {
    return activate(clip(x), activation, ActivationKind::Tanh);
  }

  /// `count` gates from `first` on, along an axis. Null stays null.
  Value cut(Value tensor, int64_t axis, int64_t first, int64_t count = 1) {
    if (!tensor)
      return {};
    SmallVector<OpFoldResult> sizes;
    for (int64_t size : typeOf(tensor).getShape())
      sizes.push_back(ShapedType::isStatic(size) ? b.getIndexAttr(size)
                                                 : b.getBatch());
    SmallVector<OpFoldResult> offsets(sizes.size(), b.getIndexAttr(0));
    SmallVector<OpFoldResult> strides(sizes.size(), b.getIndexAttr(1));
    offsets[axis] = b.getIndexAttr(first * cell.getGateSize());
    sizes[axis] = b.getIndexAttr(count * cell.getGateSize());
    return tensor::ExtractSliceOp::create(b, tensor, offsets, sizes, strides);
  }

  /// One gate of the input's product plus that gate of `fromHidden`.
  Value sum(Value fromHidden, int64_t position) {
    Value inputPart = cut(fromInput, 1, position);
    return add(inputPart, cut(fromHidden, 1, position));
  }

  Value multiplyState(Value state, Value matrix, Value addend) {
    Value product = b.multiply(state, matrix, addend);
    if (hasBoundedState())
      product.getDefiningOp()->setAttr(rnnx::kMultipliesState, b.getUnitAttr());
    return product;
  }

  /// Whether the state comes straight from the standard activations.
  bool hasBoundedState() {
    return !cell.getProjection() &&
           llvm::all_of(cell->getAttrs(), [](NamedAttribute named) {
             auto given = dyn_cast<ActivationAttr>(named.getValue());
             return !given || given.getKind() == ActivationKind::Tanh ||
                    given.getKind() == ActivationKind::Sigmoid;
           });
  }

  /// The recurrent product for some of the gates only.
  Value multiplyGates(Value state, int64_t first, int64_t count) {
    Value rows = cut(weights, 0, first, count);
    return multiplyState(state, rows, cut(bias, 0, first, count));
  }

  Value multiplyInput() {
    Value input = b.getInput();
    Value inputBias = b.widen(cell.getInputBias());
    if (cell.getInputWeights())
      return b.multiply(input, b.widen(cell.getInputWeights()), inputBias);
    return inputBias ? add(input, b.spread(inputBias, input)) : input;
  }

  SmallVector<Value> expand(LSTMCellOp op) {
    Value fromHidden = multiplyState(hidden, weights, bias);
    Value peepholes = b.widen(op.getPeepholes());
    auto gateAt = [&](int64_t position, int64_t peephole, Value state) {
      Value x = sum(fromHidden, position);
      if (peepholes)
        x = add(x, mul(b.spread(cut(peepholes, 0, peephole), state), state));
      return gate(x, op.getGateActivationAttr());
    };

    Value old = b.getStates()[1];
    Value input = gateAt(0, 0, old);
    Value forget = op.getCoupleInputForget() ? sub(b.fill(1, input), input)
                                             : gateAt(1, 1, old);
    Value kept = mul(forget, old);
    Value offered =
        candidate(sum(fromHidden, 2), op.getCandidateActivationAttr());
    Value nextCell = add(kept, mul(input, offered));
    Value output = gateAt(3, 2, nextCell);
    Value nextHidden =
        mul(output, activate(nextCell, op.getCellActivationAttr(),
                             ActivationKind::Tanh));
    if (op.getProjection())
      nextHidden = b.multiply(nextHidden, b.widen(op.getProjection()));
    return {nextHidden, nextCell};
  }

  Value expand(GRUCellOp op) {
    bool resetFirst = op.getResetBeforeProduct();
    Value fromHidden = resetFirst ? multiplyGates(hidden, 0, 2)
                                  : multiplyState(hidden, weights, bias);
    Value reset = gate(sum(fromHidden, 0), op.getGateActivationAttr());
    Value recalled = resetFirst ? multiplyGates(mul(reset, hidden), 2, 1)
                                : mul(reset, cut(fromHidden, 1, 2));
    Value update = gate(sum(fromHidden, 1), op.getGateActivationAttr());
    Value fresh = candidate(add(cut(fromInput, 1, 2), recalled),
                            op.getCandidateActivationAttr());
    return add(fresh, mul(update, sub(hidden, fresh)));
  }

  Value expand(RNNCellOp op) {
    return candidate(add(fromInput, multiplyState(hidden, weights, bias)),
                     op.getActivationAttr());
  }

  RecurrentBuilder b;
  RecurrentOpInterface cell;
  Value hidden, weights, bias, fromInput;
};

struct ExpandCell : OpInterfaceRewritePattern<RecurrentOpInterface> {
  using OpInterfaceRewritePattern::OpInterfaceRewritePattern;

  LogicalResult matchAndRewrite(RecurrentOpInterface op,
                                PatternRewriter &rewriter) const override {
    if (op.isLayer())
      return failure();
    CellExpander(rewriter, op).run();
    return success();
  }
};

struct ExpandCellsPass : rnnexport::impl::ExpandCellsBase<ExpandCellsPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    populateExpandCellsPatterns(patterns);
    walkAndApplyPatterns(getOperation(), std::move(patterns));
  }
};

} // namespace

void rnnexport::populateExpandCellsPatterns(RewritePatternSet &patterns) {
  patterns.add<ExpandCell>(patterns.getContext());
}
