// `StreamableOpInterface` for the ops that leave each step where it is. Other
// rules come first, and take those ops that move steps along time.

#include "Rules.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;

constexpr StringLiteral kMeetsUntimed =
    "a tensor with a time axis meets one that has none there. If that is an "
    "input, give its axis the same name";
constexpr StringLiteral kMeetsItself =
    "each step meets every other here, as in attention, so the past would have "
    "to be kept whole";

/// The time axis that `data` share, if the op's other operands have none.
/// Otherwise the op is refused.
static std::optional<int64_t> commonAxis(Operation *op, TimeRule &rule,
                                         ValueRange data) {
  std::optional<int64_t> axis = rule.timeAxis(data.front());
  for (Value operand : op->getOperands()) {
    std::optional<int64_t> own = rule.timeAxis(operand);
    if (llvm::is_contained(data, operand) ? own && own == axis : !own)
      continue;
    rule.refuse(own && axis ? kMeetsItself
                : own && !llvm::is_contained(data, operand)
                    ? StringLiteral("the weights of a layer have a time axis")
                    : kMeetsUntimed);
    return std::nullopt;
  }
  return axis;
}

/// For an op that works along some axes of its first operands, and keeps all.
static void followUnless(Operation *op, TimeRule &rule, ValueRange data,
                         ArrayRef<int64_t> busy, const Twine &what) {
  std::optional<int64_t> axis = commonAxis(op, rule, data);
  if (axis && llvm::is_contained(busy, *axis))
    return rule.refuse(what + " over time needs the whole recording");
  for (Value result : op->getResults())
    rule.follow(result, axis.value_or(-1));
}

static void describe(rnnx::TransposeOp op, TimeRule &rule) {
  ArrayRef<int64_t> order = op.getPermutation();
  rule.follow(op,
              llvm::find(order, rule.timeAxis(op.getInput())) - order.begin());
}

static void describe(rnnx::ReverseOp op, TimeRule &rule) {
  followUnless(op, rule, op.getInput(), op.getAxes(), "a reversal");
}

static void describe(rnnx::SoftmaxOp op, TimeRule &rule) {
  followUnless(op, rule, op.getInput(), op.getAxisAttr().getInt(), "a softmax");
}

static void describe(rnnx::SortOp op, TimeRule &rule) {
  followUnless(op, rule, op.getInput(), op.getAxisAttr().getInt(), "a sort");
}

static void describe(rnnx::CumulateOp op, TimeRule &rule) {
  followUnless(op, rule, op.getInput(), op.getAxisAttr().getInt(),
               "a running sum");
}

static void describe(rnnx::AdaptivePoolOp op, TimeRule &rule) {
  followUnless(op, rule, op.getInput(), op.getAxisAttr().getInt(),
               "an adaptive pool");
}

static void describe(rnnx::NonzeroOp op, TimeRule &rule) {
  followUnless(op, rule, op.getMask(), 0, "a selection by a mask");
}

static void describe(rnnx::FftOp op, TimeRule &rule) {
  followUnless(op, rule, op.getInputs(),
               typeOf(op.getInputs().front()).getRank() - 1,
               "a Fourier transform");
}

static void describe(tensor::ConcatOp op, TimeRule &rule) {
  followUnless(op, rule, op.getInputs(), op.getDimAttr().getInt(), "a join");
}

static void describe(QuantizeOp op, TimeRule &rule) {
  followUnless(op, rule, op.getInput(), {}, "");
}

static void describe(DequantizeOp op, TimeRule &rule) {
  followUnless(op, rule, op.getInput(), {}, "");
}

static void describe(rnnx::ReduceOp op, TimeRule &rule) {
  int64_t axis = rule.timeAxis(op.getInput()).value_or(-1);
  rule.follow(op, axis - llvm::count_if(op.getAxes(), [&](int64_t dropped) {
                    return dropped < axis;
                  }));
}

static void describe(rnnx::ArgReduceOp op, TimeRule &rule) {
  int64_t axis = rule.timeAxis(op.getInput()).value_or(-1);
  rule.follow(op, axis - (op.getAxisAttr().getInt() < axis));
}

static void describe(rnnx::MatmulOp op, TimeRule &rule) {
  int64_t rank = op.getType().getRank(),
          rhsRank = op.getRhs().getType().getRank();
  std::optional<int64_t> lhs = rule.timeAxis(op.getLhs());
  std::optional<int64_t> rhs = rule.timeAxis(op.getRhs());
  if (!lhs && !op.getBias() && rhs == rhsRank - (op.getTransposeRhs() ? 2 : 1))
    return rule.follow(op, rank - 1);
  if (lhs == rank - 1 || (!lhs && rhs >= rhsRank - 2))
    return rule.refuse(
        "a product that sums over time needs the whole recording");
  SmallVector<Value> data = {op.getLhs()};
  if (rhs || (rhsRank > 2 && lhs != rank - 2))
    data.push_back(op.getRhs());
  if (rhs >= rhsRank - 2)
    return rule.refuse(kMeetsItself);
  rule.follow(op, commonAxis(op, rule, data).value_or(-1));
}

static void describeWindows(Operation *op, TimeRule &rule,
                            ArrayRef<int64_t> taps, ArrayRef<int64_t> strides,
                            ArrayRef<int64_t> dilations) {
  std::optional<int64_t> axis = commonAxis(op, rule, op->getOperand(0));
  if (axis == 1 && !isa<rnnx::PoolOp>(op))
    return rule.refuse("a convolution takes time for its channels");
  int64_t spatial = axis.value_or(-1) + int64_t(strides.size()) -
                    typeOf(op->getResult(0)).getRank();
  if (spatial >= 0)
    rule.window((taps[spatial] - 1) * dilations[spatial] + 1, strides[spatial]);
  rule.follow(op->getResult(0), axis.value_or(-1));
}

static void describe(rnnx::ConvOp op, TimeRule &rule) {
  describeWindows(op, rule, op.getWeights().getType().getShape().drop_front(2),
                  op.getStrides(), op.getDilations());
}

static void describe(rnnx::PoolOp op, TimeRule &rule) {
  describeWindows(op, rule, op.getWindow(), op.getStrides(), op.getDilations());
}

static void describe(rnnx::ConvTransposeOp op, TimeRule &rule) {
  followUnless(op, rule, op.getInput(), 1, "a convolution with its channels");
}

static void describe(rnnx::GatherOp op, TimeRule &rule) {
  int64_t first = op.getAxisAttr().getInt();
  if (std::optional<int64_t> axis = rule.timeAxis(op.getInput())) {
    int64_t added = op.getType().getRank() - op.getInput().getType().getRank();
    if (commonAxis(op, rule, op.getInput()))
      rule.follow(op, *axis < first ? *axis : *axis + added);
  } else if (std::optional<int64_t> own =
                 commonAxis(op, rule, op.getIndices())) {
    rule.follow(op, first + *own);
  }
}

static void describe(rnnx::ScatterOp op, TimeRule &rule) {
  std::optional<int64_t> axis = rule.timeAxis(op.getInput());
  if (!axis)
    return rule.refuse("a scatter of all steps needs the whole recording");
  int64_t added = op.getUpdates().getType().getRank() - op.getType().getRank();
  if (rule.timeAxis(op.getUpdates()) !=
          (*axis < op.getAxisAttr().getInt() ? *axis : *axis + added) ||
      rule.timeAxis(op.getIndices().front()))
    return rule.refuse(kMeetsItself);
  rule.follow(op, *axis);
}

static void describe(RecurrentOpInterface op, TimeRule &rule) {
  SmallVector<Value> rows(op.getStates());
  bool isOverTime = op.isLayer() && rule.timeAxis(op.getInput()) == 0;
  if (isOverTime && op.getReverse())
    return rule.refuse("a backward layer starts at the end of the recording");
  if (isOverTime && op.getLengths())
    return rule.refuse(
        "a layer with lengths needs to know where each recording "
        "ends. Stream the layer without them");
  if (isOverTime) {
    if (!commonAxis(op, rule, op.getInput()))
      return;
    rule.follow(op->getResult(0), 0);
    for (unsigned state : llvm::seq<unsigned>(1, 1 + rows.size()))
      rule.carry(op->getOpOperand(state), op->getResult(state));
    return;
  }
  // Time is the batch.
  if (op.getLengths())
    rows.push_back(op.getLengths());
  for (Value operand : op->getOperands()) {
    std::optional<int64_t> axis;
    if (operand == op.getInput() || llvm::is_contained(rows, operand))
      axis = operand == op.getInput() && op.isLayer();
    if (rule.timeAxis(operand) != axis)
      return rule.refuse(kMeetsUntimed);
  }
  for (Value result : op->getResults())
    rule.follow(result, typeOf(result).getRank() - 2);
}

namespace {
template <typename OpT>
struct Model : StreamableOpInterface::ExternalModel<Model<OpT>, OpT> {
  void describeTime(Operation *op, TimeRule &rule) const {
    describe(cast<OpT>(op), rule);
  }
};
} // namespace

template <typename... Ops>
static void attachModels(MLIRContext *context) {
  (Ops::template attachInterface<Model<Ops>>(*context), ...);
}

void stream::registerDescriptions(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, rnnx::RNNXDialect *) {
    attachModels<rnnx::AdaptivePoolOp, rnnx::ArgReduceOp, rnnx::ConvOp,
                 rnnx::ConvTransposeOp, rnnx::CumulateOp, rnnx::FftOp,
                 rnnx::GatherOp, rnnx::MatmulOp, rnnx::NonzeroOp, rnnx::PoolOp,
                 rnnx::ReduceOp, rnnx::ReverseOp, rnnx::ScatterOp,
                 rnnx::SoftmaxOp, rnnx::SortOp, rnnx::TransposeOp>(context);
  });
  registry.addExtension(+[](MLIRContext *context, RNNExportDialect *) {
    attachModels<DequantizeOp, GRUCellOp, GRUOp, LSTMCellOp, LSTMOp, QuantizeOp,
                 RNNCellOp, RNNOp>(context);
  });
  registry.addExtension(+[](MLIRContext *context, tensor::TensorDialect *) {
    attachModels<tensor::ConcatOp>(context);
  });
}
