// Ops that say for themselves what they do along time.

#include "Rules.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;

/// From this size on, a window with gaps is not worth copying whole.
constexpr int64_t kLeastSparseWindow = 32;

namespace {
class Description : public TimeRule {
public:
  explicit Description(const Planner &planner) : planner(&planner) {}

  std::optional<int64_t> timeAxis(Value operand) override {
    Flow *flow = planner->flowOf(operand);
    return flow ? std::optional(flow->axis) : std::nullopt;
  }
  void follow(Value result, int64_t axis) override { axes[result] = axis; }
  void window(int64_t length, int64_t step) override {
    span = length;
    stride = step;
  }
  void carry(OpOperand &initial, Value result) override {
    states.push_back({initial.getOperandNumber(),
                      cast<OpResult>(result).getResultNumber(), nullptr});
  }
  void refuse(const Twine &why) override { reason = why.str(); }

  /// What is wrong with it, or nothing.
  std::string check(Operation *op) const;
  /// Runs a copy of the op on those steps of its results.
  Operation *build(Emitter &e, Operation *op, const Span &steps,
                   const Fold &fold) const;

  struct State {
    unsigned operand, result;
    Slot *slot;
  };
  const Planner *planner;
  DenseMap<Value, int64_t> axes;
  SmallVector<State> states;
  int64_t span = 1, stride = 1;
  std::string reason;

private:
  Value readWindows(Emitter &e, Operation *copy, Flow *flow,
                    const Span &steps) const;
};
} // namespace

std::string Description::check(Operation *op) const {
  if (!reason.empty())
    return reason;
  auto isState = [&](OpResult result) {
    return llvm::any_of(states, [&](const State &state) {
      return state.result == result.getResultNumber() &&
             isa<RankedTensorType>(result.getType()) &&
             !planner->flowOf(op->getOperand(state.operand));
    });
  };
  for (OpResult result : op->getResults()) {
    auto type = dyn_cast<RankedTensorType>(result.getType());
    int64_t axis = axes.lookup_or(result, -1);
    if (!isState(result) && (!type || axis < 0 || axis >= type.getRank()))
      return "'" + op->getName().getStringRef().str() +
             "' does not say where time lies in its results";
  }
  if (span < 1 || stride < 1)
    return "the span and the stride of a window must be positive";
  return "";
}

Value Description::readWindows(Emitter &e, Operation *copy, Flow *flow,
                               const Span &steps) const {
  Span starts = {steps.start * stride, (steps.end - 1) * stride + 1};
  Span whole = {starts.start, starts.end + (span - 1)};
  if (!isa<rnnx::ConvOp, rnnx::PoolOp>(copy))
    return e.read(flow, whole, Outside::Anything);
  if (isa<rnnx::ConvOp>(copy))
    e.prefersChannelsLast(flow);
  auto attribute = [&](StringRef name) {
    return llvm::to_vector(
        copy->getAttrOfType<DenseI64ArrayAttr>(name).asArrayRef());
  };
  SmallVector<int64_t> dilations = attribute("dilations"),
                       strides = attribute("strides");
  int64_t spatial = flow->axis - flow->type.getRank() + int64_t(strides.size());
  int64_t dilation = dilations[spatial], taps = (span - 1) / dilation + 1;
  std::optional<int64_t> count = starts.size().known();
  if (dilation == 1 || (count ? *count >= dilation : span < kLeastSparseWindow))
    return e.read(flow, whole, Outside::Anything);
  dilations[spatial] = 1;
  strides[spatial] *= taps;
  copy->setAttr("dilations", e.getDenseI64ArrayAttr(dilations));
  copy->setAttr("strides", e.getDenseI64ArrayAttr(strides));
  return e.readTaps(flow, starts, taps, dilation);
}

Operation *Description::build(Emitter &e, Operation *op, const Span &steps,
                              const Fold &fold) const {
  IRMapping operands = e.operandsOf(op);
  Operation *copy = op->clone(operands);
  for (OpOperand &operand : copy->getOpOperands())
    if (Flow *flow = e.plan.flowOf.lookup(operand.get()))
      operand.set(span == 1 && stride == 1 ? e.readAs(flow, steps, fold)
                                           : readWindows(e, copy, flow, steps));
  for (const State &state : states)
    copy->setOperand(state.operand,
                     e.castTo(op->getOperand(state.operand).getType(),
                              e.carried(state.slot, steps.start,
                                        copy->getOperand(state.operand))));
  OpFoldResult size = e.extentOf(steps.size(), fold).folded();
  for (auto [result, original] :
       llvm::zip(copy->getResults(), op->getResults()))
    if (auto found = axes.find(original); found != axes.end())
      result.setType(resized(typeOf(result), found->second, size));
  return e.insert(copy);
}

void stream::describeElementwise(Operation *op, TimeRule &rule) {
  std::optional<int64_t> axis;
  for (Value operand : op->getOperands()) {
    std::optional<int64_t> own = rule.timeAxis(operand);
    if (isa<ShapedType>(operand.getType()) && (!own || (axis && axis != own)))
      return rule.refuse(
          "a tensor with a time axis meets one that has none "
          "there. If that is an input, give its axis the same name");
    axis = own ? own : axis;
  }
  for (Value result : op->getResults())
    rule.follow(result, axis.value_or(-1));
}

/// Exporters give a layer lengths even where each row is the whole recording.
static void dropFullLengths(Planner &planner, Operation *op) {
  auto layer = dyn_cast<RecurrentOpInterface>(op);
  Flow *input =
      layer && layer.getLengths() ? planner.flowOf(layer.getInput()) : nullptr;
  if (!input || input->axis != 0)
    return;
  std::optional<Reach> lengths =
      planner.reaches.of(layer.getLengths(), input->length);
  if (lengths && lengths->isExact() && lengths->divisor == 1 &&
      planner.agree(lengths->length + lengths->lower, input->length))
    TypeSwitch<Operation *>(op).Case<LSTMOp, GRUOp, RNNOp>(
        [](auto each) { each.getLengthsMutable().clear(); });
}

void stream::planDescribed(Planner &planner, Operation *op) {
  dropFullLengths(planner, op);
  SmallVector<Flow *> sources = planner.flowsIn(op->getOperands());
  auto own = std::make_shared<Description>(planner);
  if (isa<rnnx::RandomBitsOp>(op))
    own->refuse("random numbers are drawn for the whole recording at once. "
                "Draw them in a loop over time, or pass them as an input");
  else if (sources.empty())
    own->refuse("a size here depends on how long the recording is");
  else if (auto streamable = dyn_cast<StreamableOpInterface>(op))
    streamable.describeTime(*own);
  else if (op->hasTrait<OpTrait::Elementwise>())
    describeElementwise(op, *own);
  else
    own->refuse("'" + op->getName().getStringRef() +
                "' does not implement StreamableOpInterface");
  if (std::string fault = own->check(op); !fault.empty())
    return planner.refuse(op, fault);
  bool isPointwise = own->span == 1 && own->stride == 1 && own->states.empty();
  if (!isPointwise && !requirePlain(planner, op, sources))
    return;

  Untimed needs = planner.needs(op->getOperands());
  Flow common =
      planner.align(sources, sources.front()->type, sources.front()->axis);
  for (Count *steps : {&common.length, &common.ready})
    *steps = ((*steps - own->span).floorDiv(own->stride) + 1).max(0);
  common.isPointwise = isPointwise;
  bool isPure = own->states.empty() && isMemoryEffectFree(op);
  if (!isPointwise || !isPure)
    common.kind = Flow::Kind::Computed;
  Fold fold = common.kind == Flow::Kind::Uniform ? Fold() : common.fold;
  if (!isPure) {
    common.length = common.length * planner.context.isActive;
    common.ready = planner.limited(common.ready, common.length,
                                   std::max(needs.from, common.from));
  }

  SmallVector<std::pair<OpResult, Flow *>> flows;
  for (OpResult result : op->getResults()) {
    if (!own->axes.contains(result))
      continue;
    Flow flow = common;
    flow.type = typeOf(result);
    flow.axis = own->axes[result];
    // Equal copies for several results are merged later.
    if (isPure)
      flow.produce = [=](Emitter &e, const Span &span) {
        return own->build(e, op, span, fold)
            ->getResult(result.getResultNumber());
      };
    flows.emplace_back(result, planner.add(std::move(flow), needs));
  }
  if (!isPure) {
    Flow *steps =
        flows.empty() ? planner.add(common, needs) : flows.front().second;
    for (Description::State &state : own->states) {
      Value last = op->getResult(state.result);
      state.slot = planner.addSlot("state", typeOf(last));
      planner.plan.untimed[last] = planner.summaryOf(
          steps, "this layer's final state is known only when the recording "
                 "ends, but other steps depend on it");
    }
    planner.addStep([=](Emitter &e) {
      Span span = e.spanOf(steps);
      Operation *copy = own->build(e, op, span, fold);
      for (auto [result, flow] : flows)
        e.give(flow, span, copy->getResult(result.getResultNumber()));
      for (const Description::State &state : own->states) {
        e.keep(state.slot, copy->getResult(state.result));
        e.define(op->getResult(state.result), copy->getResult(state.result));
      }
    });
  }
  for (auto [result, flow] : flows)
    planner.bind(result, flow);
}
