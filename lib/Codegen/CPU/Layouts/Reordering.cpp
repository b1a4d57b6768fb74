#include "Reordering.h"

#include "Support/Builders.h"
#include "Support/Sorting.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::rnnexport;
using linalg::GenericOp;

static RankedTensorType tensorType(Value tensor) {
  return cast<RankedTensorType>(tensor.getType());
}

static RankedTensorType reordered(RankedTensorType type,
                                  const AxisOrder &order) {
  return type.clone(applyPermutation(type.getShape(), order));
}

static AxisOrder plainOrder(int64_t rank) {
  return llvm::to_vector(llvm::seq(rank));
}

AxisOrder rnnexport::orderAlong(AffineMap map, ArrayRef<int64_t> loops) {
  // A window's axis goes by its outermost loop, and a constant one first.
  auto placeOf = [&](int64_t axis) -> int64_t {
    const int64_t *loop = llvm::find_if(loops, [&](int64_t each) {
      return map.getResult(axis).isFunctionOfDim(each);
    });
    return loop == loops.end() ? -1 : loop - loops.begin();
  };
  AxisOrder order = plainOrder(map.getNumResults());
  sortByKey(order, placeOf);
  return order;
}

/// What a copy that only moves axes reads, as a way for its result to lie.
static std::optional<Placed> asTransposition(Operation *op) {
  auto copy = dyn_cast_or_null<GenericOp>(op);
  if (!copy || !copy.isSingleInputOutput() || !copy.hasPureTensorSemantics() ||
      copy.getBody()->getTerminator()->getOperand(0) !=
          copy.getBody()->getArgument(0))
    return std::nullopt;
  SmallVector<AffineMap> maps = copy.getIndexingMapsArray();
  if (!maps[0].isPermutation() || !maps[1].isIdentity() || maps[0].isEmpty())
    return std::nullopt;
  Placed placed{copy.getInputs()[0], {}};
  for (unsigned axis : llvm::seq(maps[0].getNumResults()))
    placed.order.push_back(maps[0].getDimPosition(axis));
  return placed;
}

std::optional<Placed> Reordering::find(Value value, Operation *user) const {
  auto found = restored.find(value);
  if (found == restored.end() || value.getParentBlock() != user->getBlock())
    return std::nullopt;
  return found->second;
}

Value Reordering::copy(Value source, const AxisOrder &order, Location loc) {
  ImplicitLocOpBuilder builder(loc, rewriter);
  Value empty = tensor::EmptyOp::create(
      builder,
      applyPermutation(tensor::getMixedSizes(builder, loc, source), order),
      getElementTypeOrSelf(source));
  AffineMap map = AffineMap::getPermutationMap(invertPermutationVector(order),
                                               builder.getContext());
  return buildElementwise(builder, source, map, empty,
                          [](ValueRange elements) { return elements[0]; });
}

void Reordering::restore(Value original, const Placed &placed) {
  rewriter.setInsertionPointAfterValue(original);
  Location loc = original.getLoc();
  Placed typed{
      rewriter.createOrFold<tensor::CastOp>(
          loc, reordered(tensorType(original), placed.order), placed.tensor),
      placed.order};
  Value value = typed.tensor;
  if (!isIdentityPermutation(placed.order)) {
    value = copy(value, invertPermutationVector(placed.order), loc);
    restored[value] = typed;
  }
  original.replaceAllUsesWith(value);
}

static bool isStoredWeights(Value value) {
  auto isConstant = [](Value each) {
    DenseIntOrFPElementsAttr elements;
    return matchPattern(each, m_Constant(&elements)) && !elements.empty();
  };
  auto narrow = value.getDefiningOp<DequantizeOp>();
  return narrow ? llvm::all_of(narrow->getOperands(), isConstant)
                : isConstant(value);
}

/// Whether the op repeats smaller tensors or gathers, so that it costs the same
/// in any order.
static bool hasNoOrder(GenericOp op) {
  return op.getNumResults() == 1 && op.getNumReductionLoops() == 0 &&
         op.getIndexingMapsArray().back().isIdentity() &&
         llvm::all_of(op.getDpsInputOperands(), [&](OpOperand *input) {
           return op.getMatchingIndexingMap(input).getNumResults() < 2;
         });
}

Value Reordering::convert(Value value, const AxisOrder &order,
                          Operation *user) {
  if (isIdentityPermutation(order))
    return value;
  std::tuple<Value, Attribute, Block *> key(
      value, rewriter.getDenseI64ArrayAttr(order), user->getBlock());
  if (Value known = converted.lookup(key))
    return known;
  OpBuilder::InsertionGuard guard(rewriter);
  // As early as it can be, for all users, and to fuse with what gives it.
  if (value.getParentBlock() == user->getBlock())
    rewriter.setInsertionPointAfterValue(value);
  else
    rewriter.setInsertionPointToStart(user->getBlock());
  Value result = rebuild(value, order, user);
  result = rewriter.createOrFold<tensor::CastOp>(
      value.getLoc(), reordered(tensorType(value), order), result);
  return converted[key] = result;
}

Value Reordering::rebuild(Value value, const AxisOrder &order,
                          Operation *user) {
  Operation *op = value.getDefiningOp();
  Location loc = value.getLoc();
  // Patterns take this onto narrow weights, and fold it.
  if (isStoredWeights(value))
    return rewriter.createOrFold<rnnx::TransposeOp>(
        loc, reordered(tensorType(value), order), value, order);
  if (auto empty = dyn_cast_or_null<tensor::EmptyOp>(op))
    return tensor::EmptyOp::create(
        rewriter, loc, applyPermutation(empty.getMixedSizes(), order),
        getElementTypeOrSelf(value));
  if (!op || op->getBlock() != user->getBlock())
    return copy(value, order, user->getLoc());

  if (std::optional<Placed> source = asTransposition(op))
    return convert(
        source->tensor,
        applyPermutation(invertPermutationVector(source->order), order), op);
  if (auto cast = dyn_cast<tensor::CastOp>(op))
    return convert(cast.getSource(), order, op);
  if (auto fill = dyn_cast<linalg::FillOp>(op))
    return linalg::FillOp::create(rewriter, loc, fill.getInputs(),
                                  convert(fill.getOutputs()[0], order, op))
        .getResult(0);
  if (auto insert = dyn_cast<tensor::InsertSliceOp>(op))
    return rebuild(insert, order);
  // Other windows most likely read the rest of a padded tensor.
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op);
      slice && slice.getDroppedDims().none() &&
      slice.getSource().getDefiningOp<tensor::InsertSliceOp>())
    return rebuild(slice, {convert(slice.getSource(), order, op), order})
        .tensor;
  if (auto generic = dyn_cast<GenericOp>(op); generic && hasNoOrder(generic))
    return rebuild(generic, order, {}, /*convertsGathered=*/true)[0].tensor;
  return copy(value, order, loc);
}

SmallVector<Placed> Reordering::rebuild(GenericOp op, ArrayRef<int64_t> loops,
                                        const WantedOrders &wanted,
                                        bool convertsGathered) {
  AxisOrder placeOfLoop = invertPermutationVector(loops);
  AffineMap toOldLoops =
      AffineMap::getPermutationMap(placeOfLoop, op.getContext());
  SmallVector<Placed> operands;
  SmallVector<AffineMap> maps;
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    AxisOrder order = plainOrder(map.getNumResults());
    if (op.isDpsInit(&operand) ||
        (op.getNumReductionLoops() == 0 && isStoredWeights(operand.get())))
      order = orderAlong(map, loops);
    else if (wanted.count(operand.getOperandNumber()) != 0)
      order = wanted.at(operand.getOperandNumber());
    else if (std::optional<Placed> placed = find(operand.get(), op))
      order = placed->order;
    operands.push_back({convert(operand.get(), order, op), order});
    maps.push_back(AffineMap::get(map.getNumDims(), 0,
                                  applyPermutation(map.getResults(), order),
                                  op.getContext())
                       .compose(toOldLoops));
  }

  auto copy = cast<GenericOp>(rewriter.clone(*op));
  for (auto [operand, placed] : llvm::zip(copy->getOpOperands(), operands))
    operand.set(placed.tensor);
  copy.setIndexingMapsAttr(rewriter.getAffineMapArrayAttr(maps));
  copy.setIteratorTypesAttr(rewriter.getArrayAttr(
      applyPermutation(op.getIteratorTypes().getValue(), loops)));
  for (auto index : copy.getBody()->getOps<linalg::IndexOp>())
    index.setDim(placeOfLoop[index.getDim()]);
  for (auto read : copy.getBody()->getOps<tensor::ExtractOp>()) {
    AxisOrder order = plainOrder(tensorType(read.getTensor()).getRank());
    if (convertsGathered && order.size() == loops.size())
      order.assign(loops.begin(), loops.end());
    else if (std::optional<Placed> placed = find(read.getTensor(), op))
      order = placed->order;
    read.getTensorMutable().set(convert(read.getTensor(), order, op));
    read.getIndicesMutable().assign(
        applyPermutation(llvm::to_vector_of<Value>(read.getIndices()), order));
  }

  operands.erase(operands.begin(), operands.begin() + op.getNumDpsInputs());
  for (auto [result, placed] : llvm::zip(copy.getResults(), operands)) {
    result.setType(placed.tensor.getType());
    placed.tensor = result;
  }
  return operands;
}

void Reordering::reorder(GenericOp op, ArrayRef<int64_t> loops,
                         const WantedOrders &wanted) {
  rewriter.setInsertionPoint(op);
  for (auto [result, placed] :
       llvm::zip(op.getResults(),
                 rebuild(op, loops, wanted, /*convertsGathered=*/false)))
    restore(result, placed);
}

/// The order of a slice's axes, where the whole tensor has `order`.
static AxisOrder orderOfSlice(const AxisOrder &order,
                              const llvm::SmallBitVector &dropped) {
  AxisOrder kept;
  for (int64_t axis : order)
    if (!dropped[axis])
      kept.push_back(llvm::count_if(
          llvm::seq(axis), [&](int64_t each) { return !dropped[each]; }));
  return kept;
}

Value Reordering::rebuild(tensor::InsertSliceOp op, const AxisOrder &order) {
  return tensor::InsertSliceOp::create(
      rewriter, op.getLoc(),
      convert(op.getSource(), orderOfSlice(order, op.getDroppedDims()), op),
      convert(op.getDest(), order, op),
      applyPermutation(op.getMixedOffsets(), order),
      applyPermutation(op.getMixedSizes(), order),
      applyPermutation(op.getMixedStrides(), order));
}

Placed Reordering::rebuild(tensor::ExtractSliceOp op, const Placed &source) {
  AxisOrder order = orderOfSlice(source.order, op.getDroppedDims());
  return {tensor::ExtractSliceOp::create(
              rewriter, op.getLoc(), reordered(op.getType(), order),
              source.tensor,
              applyPermutation(op.getMixedOffsets(), source.order),
              applyPermutation(op.getMixedSizes(), source.order),
              applyPermutation(op.getMixedStrides(), source.order)),
          order};
}

/// For groups of axes in a new order: the order of those axes, and the groups
/// as they then lie.
static std::pair<AxisOrder, SmallVector<ReassociationIndices>>
spreadOut(ArrayRef<ReassociationIndices> groups, const AxisOrder &order) {
  AxisOrder axes;
  SmallVector<ReassociationIndices> placed;
  for (int64_t group : order) {
    placed.emplace_back();
    for (int64_t axis : groups[group]) {
      placed.back().push_back(static_cast<int64_t>(axes.size()));
      axes.push_back(axis);
    }
  }
  return {axes, placed};
}

Placed Reordering::rebuild(tensor::ExpandShapeOp op, const Placed &source) {
  auto [order, groups] = spreadOut(op.getReassociationIndices(), source.order);
  return {tensor::ExpandShapeOp::create(
              rewriter, op.getLoc(), reordered(op.getResultType(), order),
              source.tensor, groups,
              applyPermutation(op.getMixedOutputShape(), order)),
          order};
}

/// A group goes where its longest axis lies. If its axes lie apart, they
/// are copied together.
Placed Reordering::rebuild(tensor::CollapseShapeOp op, const Placed &source) {
  SmallVector<ReassociationIndices> groups = op.getReassociationIndices();
  AxisOrder places = invertPermutationVector(source.order);
  auto placeOf = [&](int64_t group) {
    // As unsigned, a dynamic size is the longest.
    auto sizeOf = [&](int64_t axis) {
      return static_cast<uint64_t>(op.getSrcType().getDimSize(axis));
    };
    return places[*llvm::max_element(groups[group], [&](int64_t a, int64_t b) {
      return sizeOf(a) < sizeOf(b);
    })];
  };
  AxisOrder order = plainOrder(op.getResultType().getRank());
  sortByKey(order, placeOf);
  auto [axes, placed] = spreadOut(groups, order);
  return {tensor::CollapseShapeOp::create(
              rewriter, op.getLoc(), convert(op.getSrc(), axes, op), placed),
          order};
}

template <typename OpT>
static Value requantize(RewriterBase &rewriter, OpT op, const Placed &source) {
  auto copy = cast<OpT>(rewriter.clone(*op));
  copy.getInputMutable().set(source.tensor);
  copy.getResult().setType(reordered(op.getType(), source.order));
  if (auto axis = op.getAxis())
    copy.setAxis(invertPermutationVector(source.order)[*axis]);
  return copy;
}

LogicalResult Reordering::follow(Operation *op) {
  rewriter.setInsertionPoint(op);
  if (auto insert = dyn_cast<tensor::InsertSliceOp>(op)) {
    std::optional<Placed> leader = find(insert.getDest(), op);
    // What is already there would have to be copied.
    Operation *made = insert.getDest().getDefiningOp();
    if (!leader && insert.getDroppedDims().none() &&
        isa_and_nonnull<tensor::EmptyOp, linalg::FillOp, tensor::InsertSliceOp>(
            made))
      leader = find(insert.getSource(), op);
    if (leader)
      restore(insert, {rebuild(insert, leader->order), leader->order});
    return success();
  }
  std::optional<Placed> transposed = asTransposition(op);
  if (!transposed &&
      !isa<QuantizeOp, DequantizeOp, tensor::ExtractSliceOp,
           tensor::ExpandShapeOp, tensor::CollapseShapeOp, tensor::CastOp>(op))
    return failure();
  std::optional<Placed> source = find(op->getOperand(0), op);
  Value result = op->getResult(0);
  if (!source || tensorType(result).getRank() == 0)
    return success();
  if (transposed)
    source->order = applyPermutation(transposed->order, source->order);
  else if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op))
    source = rebuild(slice, *source);
  else if (auto expand = dyn_cast<tensor::ExpandShapeOp>(op))
    source = rebuild(expand, *source);
  else if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(op))
    source = rebuild(collapse, *source);
  else if (auto quantize = dyn_cast<QuantizeOp>(op))
    source->tensor = requantize(rewriter, quantize, *source);
  else if (auto dequantize = dyn_cast<DequantizeOp>(op))
    source->tensor = requantize(rewriter, dequantize, *source);
  restore(result, *source);
  return success();
}
