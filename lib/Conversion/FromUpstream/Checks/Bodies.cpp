#include "Checker.h"
#include "Conversion/FromUpstream/Contract.h"
#include "Conversion/FromUpstream/Decompose/Decompositions.h"
#include "Conversion/RNNXToLinalg/Lowering.h"
#include "Support/Walks.h"
#include "rnnexport/Dialect/RNNExport/IR/Utils.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::upstream;

namespace {
/// The part of a body that computes the condition of an assertion.
struct Condition {
  Operation *check;
  /// In the order of the body.
  SmallVector<Operation *> ops;
  SmallVector<BlockArgument> elements;
};
} // namespace

static bool isCheck(Operation *op) { return isa<cf::AssertOp, AssertOp>(op); }

/// None if it depends on the order of the iterations, or has values to show.
static std::optional<Condition> findCondition(linalg::LinalgOp op,
                                              Operation *check) {
  Block *body = op.getBlock();
  if (check->getBlock() != body || check->getNumOperands() != 1)
    return std::nullopt;
  Condition found{check, {}, {}};
  SetVector<Value> needed;
  needed.insert(check->getOperand(0));
  for (Operation *at = check->getPrevNode(); at; at = at->getPrevNode()) {
    if (llvm::none_of(at->getResults(),
                      [&](Value result) { return needed.contains(result); }))
      continue;
    found.ops.push_back(at);
    needed.insert_range(at->getOperands());
    getUsedValuesDefinedAbove(at->getRegions(), needed);
  }
  std::reverse(found.ops.begin(), found.ops.end());
  for (BlockArgument element : body->getArguments()) {
    if (!needed.contains(element))
      continue;
    if (op.isDpsInit(op.getMatchingOpOperand(element)))
      return std::nullopt;
    found.elements.push_back(element);
  }
  return found;
}

/// Runs over only the loops that the condition depends on.
static Value holdsEverywhere(rnnx::Emitter &b, linalg::LinalgOp op,
                             const Condition &condition) {
  auto mapOf = [&](BlockArgument element) {
    return op.getMatchingIndexingMap(op.getMatchingOpOperand(element));
  };
  auto dependsOn = [&](unsigned loop) {
    return llvm::any_of(condition.elements,
                        [&](BlockArgument element) {
                          return mapOf(element).isFunctionOfDim(loop);
                        }) ||
           llvm::any_of(condition.ops, [&](Operation *inner) {
             auto index = dyn_cast<linalg::IndexOp>(inner);
             return index && index.getDim() == loop;
           });
  };
  SmallVector<OpFoldResult> sizes;
  SmallVector<AffineExpr> newLoops;
  SmallVector<Value> skipped;
  for (auto [loop, range] :
       llvm::enumerate(op.createLoopRanges(b, b.getLoc()))) {
    newLoops.push_back(b.getAffineDimExpr(sizes.size()));
    if (dependsOn(loop))
      sizes.push_back(range.size);
    else
      skipped.push_back(Index(b, range.size));
  }
  auto inputs =
      llvm::map_to_vector(condition.elements, [&](BlockArgument element) {
        return rnnx::Indexed{
            op.getMatchingOpOperand(element)->get(),
            llvm::map_to_vector(mapOf(element).getResults(), [&](AffineExpr e) {
              return e.replaceDims(newLoops);
            })};
      });
  auto computeFlags = [&]() -> Value {
    Value flags =
        b.map(inputs, b.empty(sizes, b.getI1Type()), [&](ValueRange elements) {
          IRMapping mapping;
          mapping.map(condition.elements, elements.drop_back());
          for (Operation *inner : condition.ops)
            if (auto index =
                    dyn_cast<linalg::IndexOp>(b.clone(*inner, mapping)))
              index.setDim(
                  cast<AffineDimExpr>(newLoops[index.getDim()]).getPosition());
          return mapping.lookupOrDefault(condition.check->getOperand(0));
        });
    return toScalar(b, b.getLoc(),
                    rnnx::ReduceOp::create(
                        b, RankedTensorType::get({}, b.getI1Type()), flags,
                        rnnx::Combiner::Min,
                        llvm::to_vector(llvm::seq<int64_t>(sizes.size()))));
  };

  // If a skipped loop is empty the body never runs, and may not be able to.
  Value yes = arith::ConstantIntOp::create(b, 1, 1), runs = yes;
  for (Value size : skipped)
    runs = b.emit<arith::AndIOp>(
        b.emit<arith::CmpIOp>(arith::CmpIPredicate::ne, size, b.index(0)),
        runs);
  if (matchPattern(runs, m_One()))
    return computeFlags();
  auto branch = scf::IfOp::create(b, b.getI1Type(), runs,
                                  /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, computeFlags());
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, yes);
  return branch.getResult(0);
}

void upstream::hoistAssertsFromBody(linalg::LinalgOp op) {
  auto checks = llvm::filter_to_vector(collectOps<Operation *>(op), isCheck);
  if (checks.empty() || containsOp(op, std::not_fn(isTaken)))
    return;
  IRRewriter rewriter(op);
  SmallVector<Condition> conditions;
  for (Operation *check : checks) {
    std::optional<Condition> condition = findCondition(op, check);
    if (!condition)
      return replaceWithLoops(rewriter, op);
    conditions.push_back(std::move(*condition));
  }
  rnnx::Emitter builder(op, rewriter);
  for (const Condition &condition : conditions) {
    condition.check->setOperand(0, holdsEverywhere(builder, op, condition));
    condition.check->moveBefore(op);
  }
  op.getBlock()->walk<WalkOrder::PostOrder, ReverseIterator>(
      [](Operation *inner) {
        if (isOpTriviallyDead(inner))
          inner->erase();
      });
}
