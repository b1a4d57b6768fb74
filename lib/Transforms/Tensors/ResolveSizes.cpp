// Upstream's pass follows each size back to its origin on its own, which takes
// the square of a model's depth. This goes forward once, and remembers.

#include "Support/Walks.h"
#include "Transforms/Passes.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_RESOLVESIZES
#include "Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

static bool hasDynamicSizes(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && !tensor.hasStaticShape();
}

static LogicalResult buildResultSizes(OpBuilder &builder, Operation *op,
                                      ReifiedRankedShapedTypeDims &shapes) {
  if (auto update = dyn_cast<DestinationStyleOpInterface>(op);
      update && !isa<ReifyRankedShapedTypeOpInterface>(op)) {
    for (OpResult result : op->getResults())
      shapes.push_back(tensor::getMixedSizes(
          builder, op->getLoc(), update.getTiedOpOperand(result)->get()));
    return success();
  }
  auto cast = dyn_cast<tensor::CastOp>(op);
  if (!cast || !cast.getSource().getType().hasRank())
    return reifyResultShapes(builder, op, shapes);
  shapes = {tensor::getMixedSizes(builder, op->getLoc(), cast.getSource())};
  return success();
}

namespace {
class SizeResolver {
public:
  void visit(Operation *op);
  void eraseUnused();

private:
  Value resolved(Value size) const;
  void learnSizesOf(Operation *op);

  DenseMap<std::pair<Value, int64_t>, Value> sizes;
  /// Each comes after those that it uses.
  SmallVector<Operation *> maybeUnused;
};
} // namespace

Value SizeResolver::resolved(Value size) const {
  auto op = size.getDefiningOp<tensor::DimOp>();
  std::optional<int64_t> axis = op ? op.getConstantIndex() : std::nullopt;
  return axis ? sizes.lookup_or({op.getSource(), *axis}, size) : size;
}

void SizeResolver::learnSizesOf(Operation *op) {
  Operation *next = op->getNextNode();
  OpBuilder builder(op->getContext());
  builder.setInsertionPointAfter(op);
  ReifiedRankedShapedTypeDims shapes;
  SmallVector<std::pair<std::pair<Value, int64_t>, Value>> found;
  if (succeeded(buildResultSizes(builder, op, shapes))) {
    auto shaped = llvm::make_filter_range(op->getResults(), [](Value result) {
      return isa<ShapedType>(result.getType());
    });
    for (auto [result, shape] : llvm::zip(shaped, shapes))
      for (auto [axis, size] : llvm::enumerate(shape))
        if (size && cast<ShapedType>(result.getType()).isDynamicDim(axis))
          found.push_back({{result, static_cast<int64_t>(axis)},
                           resolved(getValueOrCreateConstantIndexOp(
                               builder, op->getLoc(), size))});
  }
  for (Operation *made = op->getNextNode(); made != next;
       made = made->getNextNode()) {
    for (OpOperand &operand : made->getOpOperands())
      operand.set(resolved(operand.get()));
    maybeUnused.push_back(made);
  }
  sizes.insert_range(found);
}

void SizeResolver::visit(Operation *op) {
  if (auto size = dyn_cast<tensor::DimOp>(op)) {
    if (Value known = resolved(size); known != size.getResult()) {
      size.replaceAllUsesWith(known);
      maybeUnused.push_back(op);
    }
  } else if (llvm::any_of(op->getResultTypes(), hasDynamicSizes)) {
    learnSizesOf(op);
  }
}

void SizeResolver::eraseUnused() {
  for (Operation *op : llvm::reverse(maybeUnused))
    if (isOpTriviallyDead(op))
      op->erase();
}

static bool isArithmeticOnSizes(Operation *op) {
  // These count as pure, but trap on a zero divisor.
  if (isa<arith::FloorDivSIOp, arith::RemSIOp, arith::RemUIOp>(op))
    return matchPattern(op->getOperand(1), m_NonZero()) &&
           op->getResult(0).getType().isIntOrIndex();
  return (isa<tensor::DimOp>(op) ||
          isa_and_present<arith::ArithDialect, affine::AffineDialect>(
              op->getDialect())) &&
         isPure(op) && op->getNumResults() == 1 && op->getNumRegions() == 0 &&
         op->getResult(0).getType().isIntOrIndex();
}

static bool assertsStaticSize(Operation *op) {
  auto test = isa<AssertOp, cf::AssertOp>(op)
                  ? op->getOperand(0).getDefiningOp<arith::CmpIOp>()
                  : nullptr;
  return test && test.getPredicate() == arith::CmpIPredicate::eq &&
         test.getLhs().getType().isIndex() &&
         llvm::any_of(test->getOperands(), [](Value side) {
           return matchPattern(side, m_Constant());
         });
}

/// Upstream hands a static size back from a use to the ops that make the
/// tensor. So an assertion of that size must come before those too. The
/// assertions that move keep their order.
static void assertStaticSizesFirst(Block &block) {
  DenseSet<Value> early;
  auto isEarly = [&](Value value) {
    Operation *origin = value.getDefiningOp();
    return !origin || origin->getBlock() != &block || early.contains(value);
  };
  SmallVector<Operation *> movable;
  size_t needed = 0;
  for (Operation &op : block.without_terminator()) {
    if (!(isa<AssertOp, cf::AssertOp>(op) || isArithmeticOnSizes(&op)) ||
        !llvm::all_of(op.getOperands(), isEarly))
      continue;
    early.insert_range(op.getResults());
    movable.push_back(&op);
    if (assertsStaticSize(&op))
      needed = movable.size();
  }
  for (Operation *op : llvm::reverse(ArrayRef(movable).take_front(needed)))
    if (op != &block.front())
      op->moveBefore(&block.front());
}

namespace {
struct ResolveSizes : rnnexport::impl::ResolveSizesBase<ResolveSizes> {
  void runOnOperation() override {
    SizeResolver resolver;
    for (Operation *op : collectOps<Operation *>(getOperation()))
      resolver.visit(op);
    resolver.eraseUnused();
    getOperation()->walk([](Block *block) { assertStaticSizesFirst(*block); });
  }
};
} // namespace
