// Turns a layer into one input product and a loop over its cell.

#include "RecurrentBuilder.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"
#include "rnnexport/Dialect/RNNExport/IR/Utils.h"
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_DECOMPOSERNN
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;
using arith::CmpIPredicate;

namespace {

class LayerDecomposer {
public:
  LayerDecomposer(PatternRewriter &rewriter, RecurrentOpInterface layer)
      : b(rewriter, layer), layer(layer), zero(index(0)), one(index(1)),
        steps(sizeOf(b, b.getLoc(), b.getInput(), 0)),
        recurrentWeights(b.widen(layer.getRecurrentWeights())),
        recurrentBias(b.widen(layer.getRecurrentBias())),
        projection(b.widen(layer.getProjection())),
        peepholes(b.widen(layer.getPeepholes())) {}

  void run() {
    if (b.getLengths())
      checkLengths();
    Value product = multiplyInput();

    SmallVector<Value> inits{zero, createOutput()};
    llvm::append_range(inits, b.getStates());
    auto loop = WhileOp::create(b, TypeRange(ValueRange(inits)), inits,
                                /*resizes=*/DenseI64ArrayAttr());
    ValueRange tested = startRegion(loop.getTest(), inits);
    ConditionOp::create(
        b, arith::CmpIOp::create(b, CmpIPredicate::slt, tested[0], steps),
        tested);
    buildStep(product, startRegion(loop.getBody(), inits));
    b.setInsertionPointAfter(loop);
    b.replaceWith(loop.getResults().drop_front());
  }

private:
  Value index(int64_t number) {
    return arith::ConstantIndexOp::create(b, number);
  }

  ValueRange startRegion(Region &region, ValueRange like) {
    SmallVector<Location> locations(like.size(), b.getLoc());
    return b.createBlock(&region, {}, like.getTypes(), locations)
        ->getArguments();
  }

  void checkLengths() {
    OpBuilder::InsertionGuard guard(b);
    auto loop = LoopForOp::create(
        b, TypeRange(), sizeOf(b, b.getLoc(), b.getLengths(), 0),
        /*proceed=*/Value(), /*inits=*/ValueRange(), /*prefixes=*/ValueRange(),
        b.getDenseI64ArrayAttr({}), /*resizes=*/DenseI64ArrayAttr());
    Value row = startRegion(loop.getBody(), zero)[0];
    Value length = arith::IndexCastOp::create(
        b, b.getIndexType(), tensor::ExtractOp::create(b, b.getLengths(), row));
    // Read as unsigned, a negative length is too large.
    AssertOp::create(
        b, arith::CmpIOp::create(b, CmpIPredicate::ule, length, steps),
        "length of sequence {}: expected 0 to {}, got {}",
        ValueRange{row, steps, length});
    ContinueOp::create(b, Value(), ValueRange(), ValueRange());
  }

  /// Takes the recurrent bias along, unless a GRU's reset gate scales it.
  Value multiplyInput() {
    Value bias = b.widen(layer.getInputBias());
    auto gru = dyn_cast<GRUOp>(*layer);
    if (recurrentBias && (!gru || gru.getResetBeforeProduct())) {
      bias =
          bias ? arith::AddFOp::create(b, bias, recurrentBias) : recurrentBias;
      recurrentBias = nullptr;
    }
    return b.multiply(b.getInput(), b.widen(layer.getInputWeights()), bias);
  }

  Value createOutput() {
    RankedTensorType hidden = typeOf(b.getStates()[0]);
    SmallVector<OpFoldResult> sizes{
        tensor::getMixedSize(b, b.getLoc(), b.getInput(), 0), b.getBatch(),
        b.getIndexAttr(hidden.getDimSize(1))};
    return tensor::EmptyOp::create(b, sizes, hidden.getElementType());
  }

  /// `carried` holds the counter, the output and the states.
  void buildStep(Value product, ValueRange carried) {
    Value next = arith::AddIOp::create(b, carried[0], one);
    Value time =
        layer.getReverse() ? arith::SubIOp::create(b, steps, next) : carried[0];
    OpFoldResult unit = b.getIndexAttr(1);
    SmallVector<OpFoldResult> offsets{time, b.getIndexAttr(0),
                                      b.getIndexAttr(0)};
    SmallVector<OpFoldResult> strides(3, unit);
    auto stepOf = [&](Value sequence) -> SmallVector<OpFoldResult> {
      return {unit, b.getBatch(),
              b.getIndexAttr(typeOf(sequence).getDimSize(2))};
    };

    Value input = tensor::ExtractSliceOp::create(
        b, RankedTensorType::Builder(typeOf(product)).dropDim(0), product,
        offsets, stepOf(product), strides);
    ValueRange oldStates = carried.drop_front(2);
    SmallVector<Value> states(createCell(input, oldStates)->getResults());
    Value output = states[0];
    if (b.getLengths()) {
      output = arith::SelectOp::create(b, isActive(time, output), output,
                                       b.fill(0, output));
      for (auto [state, old] : llvm::zip_equal(states, oldStates))
        state = arith::SelectOp::create(b, isActive(time, old), state, old);
    }
    Value written = tensor::InsertSliceOp::create(
        b, output, carried[1], offsets, stepOf(carried[1]), strides);
    states.insert(states.begin(), {next, written});
    YieldOp::create(b, states);
  }

  /// A mask of the shape of `like`, true in the rows that take this step.
  Value isActive(Value time, Value like) {
    Value lengths = b.getLengths();
    RankedTensorType type = typeOf(lengths);
    Value column = tensor::ExpandShapeOp::create(
        b, type.clone({type.getDimSize(0), 1}), lengths,
        ArrayRef<ReassociationIndices>{{0, 1}},
        ArrayRef<OpFoldResult>{b.getBatch(), b.getIndexAttr(1)});
    Value now = arith::IndexCastOp::create(b, type.getElementType(), time);
    Value nows = b.spread(now, like);
    return arith::CmpIOp::create(b, CmpIPredicate::slt, nows,
                                 b.spread(column, like));
  }

  Operation *createCell(Value input, ValueRange states) {
    TypeRange types(states);
    Value none;
    if (auto lstm = dyn_cast<LSTMOp>(*layer))
      return LSTMCellOp::create(
          b, types, input, states[0], states[1], none, recurrentWeights, none,
          recurrentBias, projection, peepholes, lstm.getClipAttr(),
          lstm.getCoupleInputForgetAttr(), lstm.getGateActivationAttr(),
          lstm.getCandidateActivationAttr(), lstm.getCellActivationAttr());
    if (auto gru = dyn_cast<GRUOp>(*layer))
      return GRUCellOp::create(
          b, types, input, states[0], none, recurrentWeights, none,
          recurrentBias, gru.getClipAttr(), gru.getResetBeforeProductAttr(),
          gru.getGateActivationAttr(), gru.getCandidateActivationAttr());
    auto rnn = cast<RNNOp>(*layer);
    return RNNCellOp::create(b, types, input, states[0], none, recurrentWeights,
                             none, recurrentBias, rnn.getClipAttr(),
                             rnn.getActivationAttr());
  }

  RecurrentBuilder b;
  RecurrentOpInterface layer;
  Value zero, one, steps;
  Value recurrentWeights, recurrentBias, projection, peepholes;
};

struct DecomposeLayer : OpInterfaceRewritePattern<RecurrentOpInterface> {
  using OpInterfaceRewritePattern::OpInterfaceRewritePattern;

  LogicalResult matchAndRewrite(RecurrentOpInterface op,
                                PatternRewriter &rewriter) const override {
    if (!op.isLayer())
      return failure();
    LayerDecomposer(rewriter, op).run();
    return success();
  }
};

struct DecomposeRNNPass : rnnexport::impl::DecomposeRNNBase<DecomposeRNNPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    populateDecomposeRNNPatterns(patterns);
    walkAndApplyPatterns(getOperation(), std::move(patterns));
  }
};

} // namespace

void rnnexport::populateDecomposeRNNPatterns(RewritePatternSet &patterns) {
  patterns.add<DecomposeLayer>(patterns.getContext());
}
