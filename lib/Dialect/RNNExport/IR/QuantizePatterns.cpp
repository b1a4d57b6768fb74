// Moves ops that only rearrange dequantized weights onto the stored constants,
// where they fold. A product then reads the dequantize itself.

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

using namespace mlir;
using namespace mlir::rnnexport;

/// The dequantize that gives `value`, if its shape and parameters are known.
/// Its input may be a slice of a constant that has yet to fold.
static DequantizeOp matchWeights(Value value) {
  auto op = value.getDefiningOp<DequantizeOp>();
  auto isConstant = [](Value operand) {
    DenseIntOrFPElementsAttr data;
    return matchPattern(operand, m_Constant(&data));
  };
  if (!op || !op.getType().hasStaticShape() ||
      op.getType().getNumElements() == 0 ||
      !llvm::all_of(op->getOperands().drop_front(), isConstant))
    return nullptr;
  return op;
}

static RankedTensorType resultType(Operation *op) {
  return cast<RankedTensorType>(op->getResult(0).getType());
}

/// A copy of `op` that applies to the stored data.
static Value applyToStored(PatternRewriter &rewriter, Operation *op,
                           ValueRange stored) {
  Operation *copy = rewriter.clone(*op);
  rewriter.modifyOpInPlace(copy, [&] {
    copy->setOperands(0, stored.size(), stored);
    copy->getResult(0).setType(
        resultType(op).clone(getElementTypeOrSelf(stored.front())));
  });
  return copy->getResult(0);
}

/// Appends the entries of a constant scale or zero point for some channels.
static void pickInto(SmallVectorImpl<Attribute> &picked, Value parameter,
                     ArrayRef<int64_t> channels) {
  DenseElementsAttr data;
  matchPattern(parameter, m_Constant(&data));
  auto entries = data.getValues<Attribute>();
  for (int64_t channel : channels)
    picked.push_back(entries[data.getNumElements() == 1 ? 0 : channel]);
}

/// Replaces `op` with a dequantize like `model`, but with other parameters.
static void replaceWithDequantize(PatternRewriter &rewriter, Operation *op,
                                  DequantizeOp model, Value stored,
                                  std::optional<int64_t> axis,
                                  ArrayRef<Attribute> scales,
                                  ArrayRef<Attribute> zeroPoints) {
  auto constant = [&](ArrayRef<Attribute> entries) -> Value {
    if (entries.empty())
      return {};
    auto type = RankedTensorType::get(
        SmallVector<int64_t>(axis ? 1 : 0, entries.size()),
        cast<TypedAttr>(entries.front()).getType());
    return arith::ConstantOp::create(rewriter, model.getLoc(),
                                     DenseElementsAttr::get(type, entries));
  };
  Value scale = constant(scales);
  DictionaryAttr hints = model->getDiscardableAttrDictionary();
  rewriter
      .replaceOpWithNewOp<DequantizeOp>(
          op, resultType(op), stored, scale, constant(zeroPoints),
          axis ? rewriter.getI64IntegerAttr(*axis) : nullptr,
          model.getIsUnsigned(), model.getIntegerProducts())
      ->setDiscardableAttrs(hints);
}

/// Swaps `op` with the dequantize of its first operand. Position k along `axis`
/// of the result then takes the parameters of `channels[k]`.
static LogicalResult swap(PatternRewriter &rewriter, Operation *op,
                          DequantizeOp weights,
                          std::optional<int64_t> axis = std::nullopt,
                          ArrayRef<int64_t> channels = 0) {
  if (channels.empty())
    return failure();
  SmallVector<Attribute> scales, zeroPoints;
  if (weights.getScale())
    pickInto(scales, weights.getScale(), channels);
  if (weights.getZeroPoint())
    pickInto(zeroPoints, weights.getZeroPoint(), channels);
  replaceWithDequantize(rewriter, op, weights,
                        applyToStored(rewriter, op, weights.getInput()), axis,
                        scales, zeroPoints);
  return success();
}

static int64_t axisOf(DequantizeOp op) { return op.getAxisAttr().getInt(); }

static SmallVector<int64_t> allChannels(DequantizeOp op) {
  return llvm::to_vector(llvm::seq(op.getType().getDimSize(axisOf(op))));
}

static LogicalResult swapPerChannel(PatternRewriter &rewriter,
                                    rnnx::TransposeOp op,
                                    DequantizeOp weights) {
  return swap(rewriter, op, weights,
              invertPermutationVector(op.getPermutation())[axisOf(weights)],
              allChannels(weights));
}

static LogicalResult swapPerChannel(PatternRewriter &rewriter,
                                    rnnx::ReverseOp op, DequantizeOp weights) {
  SmallVector<int64_t> channels = allChannels(weights);
  if (llvm::is_contained(op.getAxes(), axisOf(weights)))
    std::reverse(channels.begin(), channels.end());
  return swap(rewriter, op, weights, axisOf(weights), channels);
}

static LogicalResult swapPerChannel(PatternRewriter &rewriter,
                                    tensor::ExtractSliceOp op,
                                    DequantizeOp weights) {
  int64_t axis = axisOf(weights);
  auto offset = getConstantIntValue(op.getMixedOffsets()[axis]);
  auto stride = getConstantIntValue(op.getMixedStrides()[axis]);
  if (!offset || !stride || op.isDynamicSize(axis))
    return failure();
  SmallVector<int64_t> channels;
  for (int64_t step : llvm::seq(op.getStaticSize(axis))) {
    channels.push_back(*offset + step * *stride);
    // A slice that is out of bounds may lie behind a failing assertion.
    if (channels.back() < 0 ||
        channels.back() >= weights.getType().getDimSize(axis))
      return failure();
  }
  llvm::SmallBitVector dropped = op.getDroppedDims();
  if (dropped[axis])
    return swap(rewriter, op, weights, std::nullopt, channels);
  dropped.resize(axis);
  return swap(rewriter, op, weights, axis - dropped.count(), channels);
}

/// A reshape of any kind. One axis of its result must span the channels.
static LogicalResult swapPerChannel(PatternRewriter &rewriter, Operation *op,
                                    DequantizeOp weights) {
  RankedTensorType type = resultType(op);
  if (!type.hasStaticShape() || type.getNumElements() == 0)
    return failure();
  int64_t count = weights.getType().getDimSize(axisOf(weights));
  int64_t run =
      computeSuffixProduct(weights.getType().getShape())[axisOf(weights)];
  SmallVector<int64_t> strides = computeSuffixProduct(type.getShape());
  for (auto [axis, size, stride] : llvm::enumerate(type.getShape(), strides)) {
    if (run % stride != 0 || size * stride % (count * run) != 0)
      continue;
    SmallVector<int64_t> channels;
    for (int64_t position : llvm::seq(size))
      channels.push_back(position * stride / run % count);
    return swap(rewriter, op, weights, axis, channels);
  }
  return failure();
}

/// `value`, of the shape of a gather's indices, repeated over its result.
static Value spreadOverRows(ImplicitLocOpBuilder &b, Value value, Value rows,
                            int64_t trailingAxes) {
  auto type = cast<RankedTensorType>(value.getType());
  SmallVector<int64_t> shape(type.getShape());
  shape.append(trailingAxes, 1);
  auto same = llvm::to_vector(llvm::seq(type.getRank()));
  same.append(trailingAxes, -1);
  SmallVector<Value> sizes =
      tensor::createDynamicDimValues(b, b.getLoc(), value);
  Value column = rnnx::ReshapeOp::create(b, type.clone(shape), value, sizes,
                                         b.getDenseI64ArrayAttr(same));
  return rnnx::BroadcastOp::create(b, rows.getType(), column, sizes);
}

static LogicalResult swapPerChannel(PatternRewriter &rewriter,
                                    rnnx::GatherOp op, DequantizeOp weights) {
  int64_t axis = axisOf(weights), first = op.getAxisAttr().getInt();
  int64_t count = op.getIndices().size();
  int64_t trailingAxes = weights.getType().getRank() - first - count;
  if (axis < first || axis >= first + count) {
    if (axis >= first)
      axis += op.getType().getRank() - weights.getType().getRank();
    if (op.getType().isDynamicDim(axis))
      return failure();
    return swap(rewriter, op, weights, axis, allChannels(weights));
  }

  // Each row that is read has parameters of its own.
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Value index = op.getIndices()[axis - first];
  auto indexType = cast<RankedTensorType>(index.getType());
  if (op.getType().getShape().slice(first, indexType.getRank()) !=
          indexType.getShape() ||
      op.getType().getNumDynamicDims() != indexType.getNumDynamicDims() ||
      !getElementTypeOrSelf(weights.getInput()).isInteger(8))
    return failure();
  auto toFloat = [&](Value stored) -> Value {
    Type type = cast<RankedTensorType>(stored.getType()).clone(b.getF32Type());
    if (weights.getIsUnsigned())
      return arith::UIToFPOp::create(b, type, stored);
    return arith::SIToFPOp::create(b, type, stored);
  };
  Value rows = toFloat(applyToStored(rewriter, op, weights.getInput()));
  auto perRow = [&](Value parameter) {
    Value picked = rnnx::GatherOp::create(b, indexType.clone(b.getF32Type()),
                                          parameter, index, 0);
    return spreadOverRows(b, picked, rows, trailingAxes);
  };
  if (weights.getZeroPoint())
    rows =
        arith::SubFOp::create(b, rows, perRow(toFloat(weights.getZeroPoint())));
  rewriter.replaceOpWithNewOp<arith::MulFOp>(op, rows,
                                             perRow(weights.getScale()));
  return success();
}

template <typename OpTy>
static LogicalResult moveOntoStored(OpTy op, PatternRewriter &rewriter) {
  DequantizeOp weights = matchWeights(op->getOperand(0));
  if (!weights)
    return failure();
  if (!weights.getAxis())
    return swap(rewriter, op, weights);
  return swapPerChannel(rewriter, op, weights);
}

/// Importers reorder gates by cutting weights up and joining them again.
static LogicalResult joinStored(tensor::ConcatOp op,
                                PatternRewriter &rewriter) {
  auto pieces = llvm::map_to_vector(op.getInputs(), matchWeights);
  if (llvm::is_contained(pieces, nullptr) || !op.getType().hasStaticShape() ||
      op.getType().getNumElements() == 0)
    return failure();
  int64_t joined = op.getDimAttr().getInt();
  DequantizeOp first = pieces.front();
  bool isUniform = true, runsAlong = true;
  SmallVector<Value> stored;
  for (DequantizeOp piece : pieces) {
    if (getElementTypeOrSelf(piece.getInput()) !=
            getElementTypeOrSelf(first.getInput()) ||
        piece.getIsUnsigned() != first.getIsUnsigned() ||
        piece.getIntegerProducts() != first.getIntegerProducts())
      return failure();
    bool isAlong = piece.getAxis() && axisOf(piece) == joined;
    runsAlong &= isAlong || !piece.getAxis();
    isUniform &= !isAlong && piece.getAxis() == first.getAxis() &&
                 piece.getScale() == first.getScale() &&
                 piece.getZeroPoint() == first.getZeroPoint();
    stored.push_back(piece.getInput());
  }
  if (isUniform) {
    rewriter
        .replaceOpWithNewOp<DequantizeOp>(
            op, op.getType(), applyToStored(rewriter, op, stored),
            first.getScale(), first.getZeroPoint(), first.getAxisAttr(),
            first.getIsUnsigned(), first.getIntegerProducts())
        ->setDiscardableAttrs(first->getDiscardableAttrDictionary());
    return success();
  }
  if (!runsAlong)
    return failure();
  SmallVector<Attribute> scales, zeroPoints;
  for (DequantizeOp piece : pieces) {
    auto channels =
        llvm::to_vector(llvm::seq(piece.getType().getDimSize(joined)));
    pickInto(scales, piece.getScale(), channels);
    if (piece.getZeroPoint())
      pickInto(zeroPoints, piece.getZeroPoint(), channels);
    zeroPoints.resize(scales.size(), rewriter.getZeroAttr(getElementTypeOrSelf(
                                         piece.getInput())));
  }
  replaceWithDequantize(rewriter, op, first,
                        applyToStored(rewriter, op, stored), joined, scales,
                        zeroPoints);
  return success();
}

/// A transposed convolution pads its weights with zeros, which any float holds.
static LogicalResult padStored(tensor::ConcatOp op, PatternRewriter &rewriter) {
  DequantizeOp weights = matchWeights(op.getInputs().front());
  if (!weights || weights.getScale() || op.getInputs().size() != 2 ||
      !matchPattern(op.getInputs().back(), m_PosZeroFloat()))
    return failure();
  Type missing = cast<ShapedType>(op.getInputs().back().getType())
                     .clone(getElementTypeOrSelf(weights.getInput()));
  Value zeros = arith::ConstantOp::create(rewriter, op.getLoc(),
                                          rewriter.getZeroAttr(missing));
  replaceWithDequantize(
      rewriter, op, weights,
      applyToStored(rewriter, op, {weights.getInput(), zeros}), std::nullopt,
      {}, {});
  return success();
}

static LogicalResult dropZeroPoint(DequantizeOp op, PatternRewriter &rewriter) {
  if (!op.getZeroPoint() || !matchPattern(op.getZeroPoint(), m_Zero()))
    return failure();
  rewriter.modifyOpInPlace(op, [&] { op.getZeroPointMutable().clear(); });
  return success();
}

void DequantizeOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                               MLIRContext *) {
  patterns.add(dropZeroPoint);
  patterns.add(joinStored);
  patterns.add(padStored);
  patterns.add(moveOntoStored<rnnx::GatherOp>);
  patterns.add(moveOntoStored<rnnx::ReshapeOp>);
  patterns.add(moveOntoStored<rnnx::ReverseOp>);
  patterns.add(moveOntoStored<rnnx::TransposeOp>);
  patterns.add(moveOntoStored<tensor::CollapseShapeOp>);
  patterns.add(moveOntoStored<tensor::ExpandShapeOp>);
  patterns.add(moveOntoStored<tensor::ExtractSliceOp>);
}
