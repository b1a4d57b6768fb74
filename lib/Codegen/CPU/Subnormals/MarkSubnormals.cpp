// Works back from the results and the comparisons to the least error that could
// be seen in each float. Where that is subnormal, flushing would show.

#include "Codegen/CPU/Passes.h"
#include "Codegen/CPU/SubnormalMarks.h"
#include "Dialect/Abi/IR/Abi.h"
#include "Dialect/RNNCpu/IR/RNNCpu.h"
#include "Recurrences.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_MARKSUBNORMALS
#include "Codegen/CPU/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

// Errors are magnitudes too.
static constexpr int kAnyError = kBeyondFloats, kNoError = -kBeyondFloats;

/// What flushing may add to a result that a recurrence or a product leads to.
/// It allows for a root or two of the number that was flushed.
static constexpr int kErrorOfFadedResult = -30;

/// Lets the usual epsilon of a norm, 1e-12, hide the root of what was flushed.
static constexpr int kSlackOfRoot = 4;

/// A constant this small is there to be seen, and its inverse to make seen.
static constexpr int kTinyConstant = -100;

namespace {
class Tolerances {
public:
  explicit Tolerances(func::FuncOp function);

  void mark();

private:
  void findFaded();
  int neededOf(const FlowNode &node, unsigned position) const;
  bool isSubnormal(const FlowNode &node, int error) const;
  bool mustKeep(const FlowNode &node) const;
  bool mustFade(const FlowNode &node) const;
  bool decidesAtZero(const FlowNode &comparison) const;
  void require(const FlowNode *node, int error);
  void requireOfComparison(const FlowNode &node, int error);
  void propagate();
  int toleranceOf(const FlowNode *node) const {
    return tolerances.lookup_or(node, kAnyError);
  }

  FlowGraph graph;
  Recurrences recurrences;
  /// What a fading recurrence or a packed product leads to.
  DenseSet<const FlowNode *> faded;
  /// While set, nothing more is asked of what is faded.
  bool sparesFaded = false;
  DenseMap<const FlowNode *, int> tolerances;
  SetVector<const FlowNode *> pending;
};
} // namespace

static bool hasConstantUnder(const FlowNode &node, int magnitude) {
  return node.op && llvm::any_of(node.inputs, [&](const FlowNode *input) {
           const auto &constant = input->asConstant();
           return constant && constant->greatest > -kBeyondFloats &&
                  constant->greatest < magnitude;
         });
}

/// The error that is lost in rounding the least float that the node can be.
static int roundingAtFloor(const FlowNode &node) {
  return std::max(node.floor, node.leastNormal() - node.precision()) -
         node.precision();
}

/// By how much the node can magnify another factor, if more than is ordinary.
/// A float of unknown size is taken to be ordinary.
static int gainOf(const FlowNode *factor) {
  factor = factor->origin();
  int gain = 0;
  if (factor->constant)
    gain = factor->constant->greatest;
  else if (isa_and_nonnull<math::RsqrtOp>(factor->op))
    gain = -roundingAtFloor(*factor->inputs[0]) / 2 - factor->precision() / 2;
  else if (isa_and_nonnull<arith::DivFOp>(factor->op) &&
           factor->inputs[0]->asConstant())
    gain = -factor->inputs[1]->floor;
  else if (isa_and_nonnull<math::PowFOp>(factor->op) &&
           isSteepAtZero(factor->op, 0))
    gain = -factor->inputs[0]->floor;
  if (factor->constant && gain > -kTinyConstant)
    return kBeyondFloats;
  return gain > kOrdinaryGain ? gain : 0;
}

Tolerances::Tolerances(func::FuncOp function)
    : graph(function), recurrences(graph) {
  findFaded();
  auto requireOfInterface = [&](int error) {
    for (const FlowNode *result : graph.getResults())
      require(result, error);
    for (const FlowNode &node : graph.getNodes())
      if (isa_and_nonnull<arith::FPToSIOp, arith::FPToUIOp>(node.op))
        require(&node, 0);
      else if (isa_and_nonnull<arith::CmpFOp>(node.op))
        requireOfComparison(node, error);
    propagate();
  };
  requireOfInterface(kErrorOfFadedResult);
  sparesFaded = true;
  requireOfInterface(kNoError);
}

void Tolerances::findFaded() {
  SmallVector<const FlowNode *> reached;
  for (const FlowNode &node : graph.getNodes())
    if (recurrences.fading.contains(&node) ||
        isa_and_nonnull<rnncpu::ProductOp>(node.op))
      reached.push_back(&node);
  while (!reached.empty())
    if (const FlowNode *node = reached.pop_back_val();
        !hasConstantUnder(*node, kTinyConstant) && faded.insert(node).second)
      llvm::append_range(reached, node->users);
}

/// Whether more depends on the comparison than the arm of a rectifier.
bool Tolerances::decidesAtZero(const FlowNode &comparison) const {
  return !llvm::all_of(comparison.op->getUsers(), [&](Operation *user) {
    const FlowNode *node =
        isa<arith::SelectOp>(user) ? graph.lookup(user->getResult(0)) : nullptr;
    return node && isRectifier(graph, *node);
  });
}

/// The error that the node can bear in one input.
int Tolerances::neededOf(const FlowNode &node, unsigned position) const {
  Operation *op = node.op;
  if (isa_and_nonnull<arith::CmpFOp>(op)) {
    const auto &bound = node.inputs[1 - position]->asConstant();
    if (!bound || !decidesAtZero(node))
      return kAnyError;
    return bound->hasZero ? kNoError : bound->leastNonzero - node.precision();
  }
  int error = toleranceOf(&node);
  if (!op || error == kAnyError)
    return error;
  if (isSteepAtZero(op, position))
    return kNoError;
  if (isFlatAtZero(op))
    return kErrorOfFadedResult;
  if (isa<math::SqrtOp>(op))
    return 2 * error + kSlackOfRoot;
  if (isa<math::CbrtOp>(op))
    return 3 * error;
  if (FloatAttr exponent;
      isa<math::PowFOp>(op) &&
      matchPattern(op->getOperand(1), m_Constant(&exponent)))
    return static_cast<int>(std::clamp<double>(
        error / exponent.getValueAsDouble(), kNoError, kErrorOfFadedResult));
  if (isa<arith::MulFOp>(op))
    return node.inputs[0]->origin() == node.inputs[1]->origin()
               ? std::min(error / 2, kErrorOfFadedResult)
               : error - gainOf(node.inputs[1 - position]);
  if (isa<arith::DivFOp>(op) && node.inputs[1]->floor < -kOrdinaryGain)
    return error + node.inputs[1]->floor;
  return error;
}

void Tolerances::require(const FlowNode *node, int error) {
  // A place may also hold floats that are not faded.
  if (sparesFaded && node->op && faded.contains(node))
    return;
  // Each weight of a cell would be multiplied by a subnormal state, at a
  // hundred times the cost, to give mostly rounding errors.
  if (recurrences.neural.contains(node))
    error = std::max(error, node->leastNormal());
  error = std::max(error, std::min(roundingAtFloor(*node), 0));
  if (error >= toleranceOf(node))
    return;
  tolerances[node] = error;
  pending.insert(node);
}

/// A comparison of two variables is as exact as a result that they led to.
void Tolerances::requireOfComparison(const FlowNode &node, int error) {
  if (faded.contains(&node) ||
      llvm::any_of(node.inputs, [](const FlowNode *input) {
        return input->asConstant().has_value();
      }))
    error = kErrorOfFadedResult;
  for (auto [position, input] : llvm::enumerate(node.inputs))
    require(input, std::min(neededOf(node, position), error));
}

void Tolerances::propagate() {
  while (!pending.empty()) {
    const FlowNode *node = pending.pop_back_val();
    for (auto [position, input] : llvm::enumerate(node->inputs))
      require(input, neededOf(*node, position));
  }
}

bool Tolerances::isSubnormal(const FlowNode &node, int error) const {
  return std::max(error, roundingAtFloor(node)) < node.leastNormal();
}

bool Tolerances::mustKeep(const FlowNode &node) const {
  if (isSubnormal(node, toleranceOf(&node)))
    return true;
  for (auto [position, input] : llvm::enumerate(node.inputs)) {
    // A comparison must agree with whatever else sees its operand.
    const FlowNode *origin = input->origin();
    bool follows = isa<arith::CmpFOp>(node.op) &&
                   (origin->op || !faded.contains(origin)) &&
                   isSubnormal(*origin, toleranceOf(origin));
    if (follows || isSubnormal(*input, neededOf(node, position)) ||
        hasConstantUnder(node, input->leastNormal()))
      return true;
  }
  return false;
}

/// Whether the op leaves its result in memory, or to a loop's next trip.
static bool isHandedOn(Operation *op) {
  return llvm::any_of(op->getUsers(), [](Operation *user) {
    return user->hasTrait<OpTrait::IsTerminator>() || !isPure(user);
  });
}

/// With no mode that flushes, a cell needs the same help as a linear filter.
bool Tolerances::mustFade(const FlowNode &node) const {
  if (isProductOfMatrices(node.op) || node.type.getIntOrFloatBitWidth() < 32 ||
      node.op->getNumResults() != 1 ||
      node.op->getResult(0).getType() != node.type)
    return false;
  if (!recurrences.fading.contains(&node))
    return node.op->hasAttr(kFeedsProduct);
  return isScaling(node.op) || (rnnabi::targetOf(node.op).getSubnormals() ==
                                    rnnabi::Subnormals::Slow &&
                                isHandedOn(node.op));
}

void Tolerances::mark() {
  for (const FlowNode &node : graph.getNodes()) {
    // These only move bits, in any mode.
    if (!node.op || node.inputs.empty() ||
        isa<arith::NegFOp, math::AbsFOp, math::CopySignOp>(node.op))
      continue;
    UnitAttr present = UnitAttr::get(node.op->getContext());
    if (mustKeep(node))
      node.op->setAttr(kKeepsSubnormals, present);
    else if (mustFade(node))
      node.op->setAttr(kFades, present);
  }
}

namespace {
struct MarkSubnormals : rnnexport::impl::MarkSubnormalsBase<MarkSubnormals> {
  void runOnOperation() override {
    if (!rnnabi::requireTarget(getOperation()))
      return signalPassFailure();
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (function->hasAttr(rnnabi::kNextArguments))
        Tolerances(function).mark();
  }
};
} // namespace
