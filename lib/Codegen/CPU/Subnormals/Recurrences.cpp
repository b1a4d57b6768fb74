#include "Recurrences.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/SCCIterator.h"

using namespace mlir;
using namespace mlir::rnnexport;

bool rnnexport::isScaling(Operation *op) {
  if (!isa<arith::MulFOp, arith::DivFOp>(op))
    return false;
  auto parent = dyn_cast<linalg::LinalgOp>(op->getParentOp());
  return !parent || parent.getNumReductionLoops() == 0 ||
         llvm::none_of(op->getOperands(), [&](Value operand) {
           return llvm::is_contained(parent.getRegionOutputArgs(), operand);
         });
}

bool rnnexport::isFlatAtZero(Operation *op) {
  return isa<arith::FPToSIOp, arith::FPToUIOp, math::AcosOp, math::AcoshOp,
             math::CosOp, math::CoshOp, math::ErfcOp, math::ExpOp, math::Exp2Op,
             math::RoundOp, math::RoundEvenOp, math::TruncOp>(op);
}

bool rnnexport::isSteepAtZero(Operation *op, unsigned operand) {
  if (isa<arith::DivFOp, arith::RemFOp>(op))
    return operand == 1;
  if (isa<math::PowFOp>(op)) {
    FloatAttr exponent;
    return !matchPattern(op->getOperand(1), m_Constant(&exponent)) ||
           !(exponent.getValueAsDouble() > 0);
  }
  return isa<math::Atan2Op, math::CeilOp, math::FloorOp, math::FPowIOp,
             math::LogOp, math::Log2Op, math::Log10Op, math::RsqrtOp>(op);
}

static bool vanishesWith(const FlowNode *node, const FlowNode *x, int depth) {
  node = node->origin();
  if (node == x || (node->constant && node->floor == kBeyondFloats &&
                    node->constant->hasZero))
    return true;
  return depth > 0 &&
         isa_and_nonnull<arith::MulFOp, arith::NegFOp, arith::ExtFOp,
                         arith::TruncFOp, math::ExpM1Op>(node->op) &&
         llvm::any_of(node->inputs, [&](const FlowNode *input) {
           return vanishesWith(input, x, depth - 1);
         });
}

bool rnnexport::isRectifier(const FlowGraph &graph, const FlowNode &node) {
  auto select = dyn_cast_or_null<arith::SelectOp>(node.op);
  auto test =
      select ? select.getCondition().getDefiningOp<arith::CmpFOp>() : nullptr;
  if (!test || !matchPattern(test.getRhs(), m_AnyZeroFloat()))
    return false;
  const FlowNode *x = graph.lookup(test.getLhs())->origin();
  return llvm::all_of(node.inputs, [&](const FlowNode *input) {
    return vanishesWith(input, x, /*depth=*/4);
  });
}

namespace {
/// A node with only the inputs whose fading makes it fade.
struct Follower {
  const FlowNode *node = nullptr;
  SmallVector<Follower *, 2> followed;
};
} // namespace

template <>
struct llvm::GraphTraits<Follower *> {
  using NodeRef = Follower *;
  using ChildIteratorType = Follower **;
  static NodeRef getEntryNode(NodeRef root) { return root; }
  // NOLINTBEGIN(readability-identifier-naming)
  static Follower **child_begin(NodeRef n) { return n->followed.begin(); }
  static Follower **child_end(NodeRef n) { return n->followed.end(); }
  // NOLINTEND(readability-identifier-naming)
};

static bool fadesWithInput(const FlowNode &node, unsigned position) {
  if (!node.op)
    return true;
  // Dividing by something that may be as small restores the scale.
  if (isa<arith::DivFOp>(node.op) && node.inputs[1]->floor < -2 * kOrdinaryGain)
    return false;
  return !isFlatAtZero(node.op) && !isSteepAtZero(node.op, position);
}

Recurrences::Recurrences(FlowGraph &graph) {
  std::deque<Follower> followers;
  DenseMap<const FlowNode *, Follower *> followerOf;
  Follower root;
  for (const FlowNode &node : graph.getNodes()) {
    followerOf[&node] = &followers.emplace_back(Follower{&node, {}});
    root.followed.push_back(&followers.back());
  }
  for (Follower &follower : followers)
    for (auto [position, input] : llvm::enumerate(follower.node->inputs))
      if (fadesWithInput(*follower.node, position))
        follower.followed.push_back(followerOf[input]);

  for (auto cycle = llvm::scc_begin(&root); !cycle.isAtEnd(); ++cycle) {
    if (!cycle.hasCycle())
      continue;
    bool scales = false, hasProduct = false, hasActivation = false;
    for (const Follower *member : *cycle)
      if (Operation *op = member->node->op) {
        scales |= isScaling(op);
        hasProduct |= isProductOfMatrices(op);
        hasActivation |= isa<math::TanhOp, arith::MaximumFOp>(op) ||
                         isRectifier(graph, *member->node);
      }
    for (const Follower *member : *cycle) {
      if (scales || hasProduct)
        fading.insert(member->node);
      if (hasProduct && hasActivation)
        neural.insert(member->node);
    }
  }
}
