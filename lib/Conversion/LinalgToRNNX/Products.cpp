// A sum of products of floats becomes `rnnx.matmul`, with the weights second.

#include "Analysis/Contraction.h"
#include "Raising.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::rnnx;

namespace {
struct Factor {
  Value tensor;
  LoopList loops;
};

/// The loops of a product, by the operands that they run along.
struct Roles {
  LoopList batch, rows, columns, depth;
};
} // namespace

static std::optional<Roles> findRoles(linalg::LinalgOp op, const Factor &data,
                                      const Factor &weights,
                                      ArrayRef<int64_t> result) {
  Roles roles;
  for (int64_t loop : result) {
    bool inData = llvm::is_contained(data.loops, loop);
    bool inWeights = llvm::is_contained(weights.loops, loop);
    if (loop == kNoLoop || (!inData && !inWeights))
      return std::nullopt;
    (!inData     ? roles.columns
     : inWeights ? roles.batch
                 : roles.rows)
        .push_back(loop);
  }
  for (int64_t loop : data.loops)
    if (llvm::is_contained(weights.loops, loop) && loop != kNoLoop &&
        !llvm::is_contained(result, loop))
      roles.depth.push_back(loop);
  if (result.size() != op.getNumParallelLoops() ||
      roles.depth.size() != op.getNumReductionLoops())
    return std::nullopt;
  return roles;
}

static bool startsFromZero(Value init) {
  if (auto fill = init.getDefiningOp<linalg::FillOp>())
    init = fill.getInputs().front();
  return matchPattern(init, m_AnyZeroFloat());
}

static Value widen(ImplicitLocOpBuilder &b, Value tensor, Type element) {
  auto type = cast<ShapedType>(tensor.getType());
  if (type.getElementType() == element)
    return tensor;
  return arith::ExtFOp::create(b, type.clone(element), tensor);
}

namespace {
/// Gives each group of loops one axis.
class Flattener {
public:
  Flattener(ImplicitLocOpBuilder &b, linalg::LinalgOp op)
      : b(b), sizes(op.getNumLoops(), ShapedType::kDynamic) {
    for (OpOperand &operand : op->getOpOperands())
      for (auto [loop, size] :
           llvm::zip(loopsAlong(op, operand).value_or(LoopList()),
                     op.getShape(&operand)))
        if (loop != kNoLoop && ShapedType::isStatic(size))
          sizes[loop] = size;
  }

  bool canMerge(const LoopList &group) const {
    return group.size() < 2 ||
           llvm::all_of(shapeOf(group), [](int64_t size) { return size > 0; });
  }

  SmallVector<int64_t> shapeOf(ArrayRef<int64_t> loops) const {
    return llvm::map_to_vector(
        loops, [&](int64_t loop) { return loop == kNoLoop ? 1 : sizes[loop]; });
  }

  SmallVector<int64_t> mergedShape(ArrayRef<LoopList> groups) const {
    return llvm::map_to_vector(groups, [&](const LoopList &group) {
      return llvm::product_of(shapeOf(group));
    });
  }

  Value flatten(const Factor &factor, ArrayRef<LoopList> groups, Type element) {
    auto type = cast<ShapedType>(factor.tensor.getType());
    Value tensor = b.createOrFold<tensor::CastOp>(
        type.clone(shapeOf(factor.loops)), factor.tensor);
    tensor = arrange(b, tensor, factor.loops, joined(groups));
    return widen(b, reshapeAround(b, tensor, mergedShape(groups)), element);
  }

  Value restore(Value product, ArrayRef<LoopList> groups,
                ArrayRef<int64_t> wanted) {
    LoopList loops = joined(groups);
    return arrange(b, reshapeAround(b, product, shapeOf(loops)), loops, wanted);
  }

private:
  static LoopList joined(ArrayRef<LoopList> groups) {
    LoopList loops;
    for (const LoopList &group : groups)
      loops.append(group);
    return loops;
  }

  ImplicitLocOpBuilder &b;
  SmallVector<int64_t> sizes;
};
} // namespace

/// A group for each loop of `separate`, and then the others.
static SmallVector<LoopList> groupsOf(const LoopList &separate,
                                      ArrayRef<LoopList> others) {
  auto groups = llvm::map_to_vector(
      separate, [](int64_t loop) { return LoopList{loop}; });
  llvm::append_range(groups, others);
  return groups;
}

SmallVector<Value> rnnx::raiseProduct(ImplicitLocOpBuilder &b,
                                      linalg::LinalgOp op) {
  if (!rnnexport::isProduct(op, /*mayWiden=*/true) ||
      op.getNumReductionLoops() == 0 || !isMemoryEffectFree(op))
    return {};
  SmallVector<Factor> operands;
  for (OpOperand &operand : op->getOpOperands()) {
    std::optional<LoopList> loops = loopsAlong(op, operand);
    if (!loops || op.isScalar(&operand) ||
        !isStorable(getElementTypeOrSelf(operand.get())))
      return {};
    operands.push_back({operand.get(), *loops});
  }
  if (looksLikeWeights(operands[0].tensor) &&
      !looksLikeWeights(operands[1].tensor))
    std::swap(operands[0], operands[1]);
  const Factor &data = operands[0], &weights = operands[1], &init = operands[2];
  std::optional<Roles> roles = findRoles(op, data, weights, init.loops);
  if (!roles)
    return {};

  // Only a plain matrix of weights may have rows with several axes.
  LoopList leading = roles->batch, lastRows = roles->rows;
  if (leading.empty() && lastRows.size() > 1) {
    leading.assign(lastRows.begin(), lastRows.end() - 1);
    lastRows = {roles->rows.back()};
  }
  Flattener flattener(b, op);
  if (!flattener.canMerge(lastRows) || !flattener.canMerge(roles->columns) ||
      !flattener.canMerge(roles->depth))
    return {};

  // Sums of narrower floats are taken in f32, as in an imported model.
  auto type = cast<RankedTensorType>(init.tensor.getType());
  RankedTensorType wide =
      type.getElementTypeBitWidth() < 32 ? type.clone(b.getF32Type()) : type;
  Value lhs = flattener.flatten(
      data, groupsOf(leading, {lastRows, roles->depth}), wide.getElementType());
  Value rhs = flattener.flatten(
      weights, groupsOf(roles->batch, {roles->depth, roles->columns}),
      wide.getElementType());
  SmallVector<LoopList> groups = groupsOf(leading, {lastRows, roles->columns});
  Value product = MatmulOp::create(b, wide.clone(flattener.mergedShape(groups)),
                                   lhs, rhs, /*bias=*/Value());
  product = b.createOrFold<tensor::CastOp>(
      wide, flattener.restore(product, groups, init.loops));
  if (!startsFromZero(init.tensor))
    product = arith::AddFOp::create(
        b, product, widen(b, init.tensor, wide.getElementType()));
  return {wide == type ? product : arith::TruncFOp::create(b, type, product)};
}
