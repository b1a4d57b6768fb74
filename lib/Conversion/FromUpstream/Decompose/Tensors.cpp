// Where `rnnx` has the operator, it is used: its weights fold, and it streams.

#include "Conversion/RNNXToLinalg/Lowering.h"
#include "Decompositions.h"
#include "Support/Index.h"
#include "rnnexport/Dialect/RNNExport/IR/Utils.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::upstream;
using rnnx::Emitter;
using rnnx::typeOf;

static SmallVector<Value> asValues(Emitter &b, ArrayRef<OpFoldResult> sizes) {
  return getValueOrCreateConstantIndexOp(b, b.getLoc(), sizes);
}

static Value readIndex(Emitter &b, Value tensor, ValueRange position) {
  Value number = b.emit<tensor::ExtractOp>(tensor, position);
  return number.getType().isIndex()
             ? number
             : b.emit<arith::IndexCastOp>(b.getIndexType(), number);
}

static Value reshapeTo(Emitter &b, Value input, ArrayRef<OpFoldResult> sizes) {
  auto [shape, dynamic] = decomposeMixedValues(sizes);
  return rnnx::ReshapeOp::create(b, typeOf(input).clone(shape), input, dynamic,
                                 /*same_size_as=*/nullptr);
}

static Value transposeBy(Emitter &b, Value input, ArrayRef<int64_t> order) {
  RankedTensorType type = typeOf(input);
  return b.emit<rnnx::TransposeOp>(
      type.clone(applyPermutation(type.getShape(), order)), input, order);
}

static Value padWith(Emitter &b, Value input, ArrayRef<OpFoldResult> low,
                     ArrayRef<OpFoldResult> high, Value value) {
  RankedTensorType type = tensor::PadOp::inferResultType(
      typeOf(input), decomposeMixedValues(low).first,
      decomposeMixedValues(high).first);
  return rnnx::PadOp::create(b, type, input, asValues(b, low),
                             asValues(b, high), value, rnnx::PadMode::Constant);
}

/// `body` takes the position of an element, and yields it.
static Value fillByPosition(Emitter &b, Value empty, Block &body) {
  return b.map({}, empty, [&](ValueRange) {
    return copyBlock(b, body, b.iteration(typeOf(empty).getRank())).front();
  });
}

static Value decomposePad(tensor::PadOp op, Emitter &b) {
  SmallVector<OpFoldResult> low = op.getMixedLowPad(),
                            high = op.getMixedHighPad();
  Block &body = op.getRegion().front();
  auto isNegative = [](int64_t amount) {
    return amount < 0 && ShapedType::isStatic(amount);
  };
  if (llvm::all_of(body.getArguments(),
                   [](Value position) { return position.use_empty(); }) &&
      llvm::all_of(body, [](Operation &inner) { return isPure(&inner); }) &&
      llvm::none_of(op.getStaticLow(), isNegative) &&
      llvm::none_of(op.getStaticHigh(), isNegative))
    return padWith(b, op.getSource(), low, high, copyBlock(b, body, {})[0]);

  SmallVector<OpFoldResult> inner = b.mixedSizes(op.getSource());
  SmallVector<OpFoldResult> sizes;
  for (auto [before, size, after] : llvm::zip(low, inner, high))
    sizes.push_back(Value(Index(b, before) + Index(b, size) + Index(b, after)));
  Value empty = b.empty(sizes, op.getType().getElementType());
  // The region runs only for the padding, and may be invalid elsewhere.
  return b.map({}, empty, [&](ValueRange) {
    SmallVector<Value> at = b.iteration(op.getType().getRank()), within;
    Value isInside = arith::ConstantIntOp::create(b, 1, 1);
    for (auto [position, before, size] : llvm::zip(at, low, inner)) {
      within.push_back(Index(b, position) - Index(b, before));
      isInside = b.emit<arith::AndIOp>(
          b.emit<arith::CmpIOp>(arith::CmpIPredicate::ult, within.back(),
                                Index(b, size)),
          isInside);
    }
    auto branch = scf::IfOp::create(b, op.getType().getElementType(), isInside,
                                    /*withElseRegion=*/true);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(branch.thenBlock());
    scf::YieldOp::create(b, b.emit<tensor::ExtractOp>(op.getSource(), within));
    b.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(b, copyBlock(b, body, at));
    return branch.getResult(0);
  });
}

static Value decomposeReshape(tensor::ReshapeOp op, Emitter &b) {
  SmallVector<OpFoldResult> sizes;
  for (auto [axis, size] : llvm::enumerate(typeOf(op).getShape())) {
    Value given = readIndex(b, op.getShape(), b.index(axis));
    if (ShapedType::isDynamic(size)) {
      sizes.push_back(given);
      continue;
    }
    sizes.push_back(b.getIndexAttr(size));
    assertSize(b, b.getLoc(), given, b.index(size),
               "entry " + Twine(axis) + " of a reshape's shape");
  }
  return reshapeTo(b, op.getSource(), sizes);
}

/// Where in the `whole` tensor of a gather or a scatter the element lies that
/// is `at` this position of its slices.
static SmallVector<Value> positionInWhole(Emitter &b, Value whole,
                                          Value indices, ArrayRef<int64_t> axes,
                                          ArrayRef<Value> at) {
  int64_t rank = typeOf(whole).getRank();
  size_t leading = typeOf(indices).getRank() - 1;
  ArrayRef<Value> rest = at.drop_front(leading);
  bool keepsUnitAxes = static_cast<int64_t>(rest.size()) == rank;
  SmallVector<Value> position;
  for (int64_t axis : llvm::seq(rank)) {
    const int64_t *found = llvm::find(axes, axis);
    if (found == axes.end() || keepsUnitAxes)
      position.push_back(rest.consume_front());
    if (found == axes.end())
      continue;
    SmallVector<Value> entry(at.take_front(leading));
    entry.push_back(b.index(found - axes.begin()));
    position.resize(axis);
    position.push_back(readIndex(b, indices, entry));
  }
  return position;
}

/// The sizes of the slices that a gather gives, or a scatter takes.
static SmallVector<OpFoldResult> sizesOfSlices(Emitter &b, Value whole,
                                               Value indices,
                                               ArrayRef<int64_t> axes,
                                               Value slices) {
  SmallVector<OpFoldResult> sizes = b.mixedSizes(indices);
  sizes.pop_back();
  bool keepsUnitAxes = typeOf(slices).getRank() ==
                       typeOf(indices).getRank() - 1 + typeOf(whole).getRank();
  for (auto [axis, size] : llvm::enumerate(b.mixedSizes(whole)))
    if (!llvm::is_contained(axes, axis))
      sizes.push_back(size);
    else if (keepsUnitAxes)
      sizes.push_back(b.getIndexAttr(1));
  return sizes;
}

static Value decomposeGather(tensor::GatherOp op, Emitter &b) {
  Value source = op.getSource(), indices = op.getIndices();
  Value empty =
      b.empty(sizesOfSlices(b, source, indices, op.getGatherDims(), op),
              op.getType().getElementType());
  return b.map({}, empty, [&](ValueRange) {
    return b.emit<tensor::ExtractOp>(
        source, positionInWhole(b, source, indices, op.getGatherDims(),
                                b.iteration(op.getType().getRank())));
  });
}

static Value decomposeScatter(tensor::ScatterOp op, Emitter &b) {
  Value slices = op.getSource(), indices = op.getIndices();
  SmallVector<Value> sizes = asValues(
      b, sizesOfSlices(b, op.getDest(), indices, op.getScatterDims(), slices));
  for (auto [axis, size] : llvm::enumerate(sizes))
    assertSize(b, b.getLoc(), b.size(slices, axis), size,
               "size of a scatter's source along axis " + Twine(axis));
  return b.loop(sizes, op.getDest(), [&](ValueRange at, Value whole) {
    return b.emit<tensor::InsertOp>(
        b.emit<tensor::ExtractOp>(slices, at), whole,
        positionInWhole(b, whole, indices, op.getScatterDims(),
                        llvm::to_vector(at)));
  });
}

namespace {
/// A packed tensor, seen with each tile's axis right after its outer axis.
struct Tiling {
  template <typename OpT>
  Tiling(Emitter &b, OpT op, Value packed) {
    auto tiled = op.getInnerDimsPos();
    auto rank = static_cast<int64_t>(typeOf(packed).getRank() - tiled.size());
    SmallVector<int64_t> outer = llvm::to_vector(llvm::seq(rank));
    if (!op.getOuterDimsPerm().empty())
      outer = invertPermutationVector(op.getOuterDimsPerm());
    SmallVector<OpFoldResult> sizes = b.mixedSizes(packed);
    for (int64_t axis : llvm::seq(rank)) {
      order.push_back(outer[axis]);
      Index whole(b, sizes[outer[axis]]);
      if (auto found = llvm::find(tiled, axis); found != tiled.end()) {
        order.push_back(rank + (found - tiled.begin()));
        Index tile(b, sizes[order.back()]);
        assertSize(b, b.getLoc(), tile,
                   Index(b, op.getMixedTiles()[found - tiled.begin()]),
                   "size of a tile along axis " + Twine(axis));
        whole = whole * tile;
      }
      padded.push_back(whole.folded());
    }
    split = applyPermutation(sizes, order);
  }

  /// The axis of the packed tensor for each axis of that view, and its size.
  SmallVector<int64_t> order;
  SmallVector<OpFoldResult> split;
  /// The sizes of the plain tensor, in whole tiles.
  SmallVector<OpFoldResult> padded;
};
} // namespace

static Value decomposePack(linalg::PackOp op, Emitter &b) {
  Tiling tiling(b, op, op.getDest());
  Value whole = op.getSource();
  SmallVector<OpFoldResult> high;
  for (auto [axis, size] : llvm::enumerate(tiling.padded)) {
    Value actual = b.size(whole, axis);
    high.push_back((Index(b, size) - actual).folded());
    if (!op.getPaddingValue() ||
        !llvm::is_contained(op.getInnerDimsPos(), axis))
      assertSize(b, b.getLoc(), actual, Index(b, size),
                 "size of a tensor to pack along axis " + Twine(axis));
  }
  if (op.getPaddingValue())
    whole = padWith(b, whole,
                    SmallVector<OpFoldResult>(high.size(), b.getIndexAttr(0)),
                    high, op.getPaddingValue());
  return transposeBy(b, reshapeTo(b, whole, tiling.split),
                     invertPermutationVector(tiling.order));
}

static Value decomposeUnpack(linalg::UnPackOp op, Emitter &b) {
  Tiling tiling(b, op, op.getSource());
  Value whole =
      reshapeTo(b, transposeBy(b, op.getSource(), tiling.order), tiling.padded);
  size_t rank = tiling.padded.size();
  return b.emit<tensor::ExtractSliceOp>(
      whole, SmallVector<OpFoldResult>(rank, b.getIndexAttr(0)),
      b.mixedSizes(op.getDest()),
      SmallVector<OpFoldResult>(rank, b.getIndexAttr(1)));
}

/// Upstream's verifier for buffers takes only static ones around a rank of 0.
static Value reshapeSingleElement(Value source, RankedTensorType type,
                                  ValueRange sizes, Emitter &b) {
  if ((type.getRank() != 0 || typeOf(source).hasStaticShape()) &&
      (typeOf(source).getRank() != 0 || type.hasStaticShape()))
    return nullptr;
  return rnnx::ReshapeOp::create(b, type, source, sizes,
                                 /*same_size_as=*/nullptr);
}

static Value decompose(Operation *op, Emitter &b) {
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case([&](tensor::PadOp op) { return decomposePad(op, b); })
      .Case([&](tensor::ReshapeOp op) { return decomposeReshape(op, b); })
      .Case([&](tensor::GatherOp op) { return decomposeGather(op, b); })
      .Case([&](tensor::ScatterOp op) { return decomposeScatter(op, b); })
      .Case([&](linalg::PackOp op) { return decomposePack(op, b); })
      .Case([&](linalg::UnPackOp op) { return decomposeUnpack(op, b); })
      .Case([&](tensor::CollapseShapeOp op) {
        return reshapeSingleElement(op.getSrc(), op.getResultType(), {}, b);
      })
      .Case([&](tensor::ExpandShapeOp op) {
        return reshapeSingleElement(op.getSrc(), op.getResultType(),
                                    op.getOutputShape(), b);
      })
      .Case([&](tensor::GenerateOp op) {
        return fillByPosition(
            b, tensor::EmptyOp::create(b, op.getType(), op.getDynamicExtents()),
            op.getBody().front());
      })
      .Case([&](tensor::RankOp op) {
        return b.index(typeOf(op.getTensor()).getRank());
      })
      .Case([&](tensor::BitcastOp op) {
        Type type =
            typeOf(op.getSource()).clone(getElementTypeOrSelf(op.getType()));
        return b.emit<arith::BitcastOp>(type, op.getSource());
      })
      .Case([&](linalg::SoftmaxOp op) {
        return rnnx::SoftmaxOp::create(b, op.getInput().getType(),
                                       op.getInput(), op.getDimension());
      })
      .Case([&](bufferization::AllocTensorOp op) -> Value {
        if (op.getCopy())
          return op.getCopy();
        return tensor::EmptyOp::create(b, op.getType(), op.getDynamicSizes());
      })
      .Case([&](ub::PoisonOp op) {
        return arith::ConstantOp::create(b, b.getZeroAttr(op.getType()));
      })
      .Default(Value());
}

bool upstream::decomposeTensorOp(RewriterBase &rewriter, Operation *op) {
  Emitter b(op, rewriter);
  Value result = decompose(op, b);
  if (result)
    rewriter.replaceOp(op, b.castTo(op->getResult(0).getType(), result));
  return result != nullptr;
}
