// An op is evaluated by lowering a copy of it to linalg, with the patterns that
// would lower it anyway, and interpreting that. No operator needs code here.

#include "Conversion/QuantizationToLinalg/LowerQuantization.h"
#include "Interpreter.h"
#include "Plan.h"
#include "Support/Remarks.h"
#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Conversion/RNNXToLinalg.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_EVALUATECONSTANTS
#include "rnnexport/Conversion/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::constants;

/// About two seconds, and enough for each weight to take part in a product of
/// low rank.
static constexpr double kLeastWork = 1U << 31;
static constexpr double kWorkPerElement = 256;

namespace {
class Evaluator {
public:
  Evaluator(Operation *root, const FrozenRewritePatternSet &lowerings)
      : root(root), lowerings(lowerings),
        work{kLeastWork + kWorkPerElement * countLiteralElements(root)} {}

  /// Returns whether an op was left to run time. Another round then evaluates
  /// what leads to it.
  bool runRound();

private:
  FailureOr<Arrays> evaluate(Operation *op, ArrayRef<Value> inputs,
                             Arrays arguments);

  Operation *root;
  const FrozenRewritePatternSet &lowerings;
  Budget work;
  DenseSet<Operation *> refused;
};
} // namespace

/// The inputs are arguments of the copy, or upstream's slow folders would see
/// them.
FailureOr<Arrays> Evaluator::evaluate(Operation *op, ArrayRef<Value> inputs,
                                      Arrays arguments) {
  OpBuilder builder(op->getContext());
  OwningOpRef<func::FuncOp> copy = func::FuncOp::create(
      op->getLoc(), "constant",
      builder.getFunctionType(ValueRange(inputs), op->getResultTypes()));
  Block *body = copy->addEntryBlock();
  builder.setInsertionPointToStart(body);
  IRMapping mapping;
  mapping.map(inputs, body->getArguments());
  func::ReturnOp::create(builder, op->getLoc(),
                         builder.clone(*op, mapping)->getResults());
  if (failed(applyPatternsGreedily(*copy, lowerings)))
    return failure();
  FailureOr<Arrays> results = interpret(*body, std::move(arguments), work);
  if (failed(results))
    return failure();
  // Sizes that disagree may lie behind a failing assertion.
  for (auto [type, result] : llvm::zip(op->getResultTypes(), *results))
    if (auto shaped = dyn_cast<ShapedType>(type);
        shaped && shaped.getShape() != ArrayRef(result.shape))
      return failure();
  return results;
}

bool Evaluator::runRound() {
  Plan plan(root, refused);
  DenseMap<Value, int64_t> readers;
  for (Operation *op : plan.steps)
    for (Value input : inputsOf(op))
      ++readers[input];

  Bindings known;
  SmallVector<std::pair<Value, TypedAttr>> replacements;
  bool hasRefused = false;
  for (Operation *op : plan.steps) {
    SetVector<Value> inputs = inputsOf(op);
    Arrays arguments;
    for (Value input : inputs) {
      if (TypedAttr literal = literalOf(input))
        arguments.emplace_back(literal);
      else if (known.contains(input))
        arguments.push_back(known.at(input));
      if (--readers[input] == 0)
        known.erase(input);
    }
    if (arguments.size() != inputs.size())
      continue;
    int64_t refusals = work.refusals;
    FailureOr<Arrays> results =
        evaluate(op, inputs.getArrayRef(), std::move(arguments));
    if (failed(results)) {
      remarkLeftToRunTime(op, work.refusals > refusals
                                  ? "it would take too long when compiling"
                                  : "it would fail, or cannot be interpreted");
      refused.insert(op);
      hasRefused = true;
      continue;
    }
    for (auto [result, array] : llvm::zip(op->getResults(), *results)) {
      if (plan.kept.contains(result))
        replacements.emplace_back(result, array.toAttribute(result.getType()));
      if (readers.contains(result))
        known[result] = std::move(array);
    }
  }

  for (auto [value, literal] : replacements) {
    if (isa<ShapedType>(value.getType()))
      remarkTaken(Choice::Fuse, value.getLoc(),
                  "what depends only on weights is computed when compiling");
    OpBuilder builder(value.getDefiningOp());
    value.replaceAllUsesWith(
        arith::ConstantOp::create(builder, value.getLoc(), literal));
  }
  return hasRefused;
}

/// Upstream would fold an op before it saw that nothing reads it.
static void eraseUnusedOps(Operation *root) {
  root->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != root && isOpTriviallyDead(op))
      op->erase();
  });
}

namespace {
struct EvaluateConstants
    : rnnexport::impl::EvaluateConstantsBase<EvaluateConstants> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    populateRNNXToLinalgPatterns(patterns);
    populateQuantizationLowerings(patterns);
    linalg::populateDecomposePadPatterns(patterns);
    FrozenRewritePatternSet lowerings(std::move(patterns));
    Evaluator evaluator(getOperation(), lowerings);
    while (evaluator.runRound())
      ;
    eraseUnusedOps(getOperation());
  }
};
} // namespace
