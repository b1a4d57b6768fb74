// Makes a loop's concatenated results take linear time and memory.

#include "GrowingTensor.h"
#include "Invariants.h"
#include "Loops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "rnnexport/Dialect/RNNExport/IR/Utils.h"

using namespace mlir;
using namespace mlir::rnnexport;
using arith::CmpIPredicate;

/// Far beyond any memory, and far from overflowing a count of bytes.
constexpr int64_t kMaxElements = int64_t{1} << 48;

static Value index(ImplicitLocOpBuilder &b, int64_t number) {
  return arith::ConstantIndexOp::create(b, number);
}

static Value insertAt(ImplicitLocOpBuilder &b, Value piece, Value whole,
                      int64_t axis, OpFoldResult offset) {
  Window window(b, tensor::getMixedSizes(b, b.getLoc(), piece), axis, offset);
  return tensor::InsertSliceOp::create(b, piece, whole, window.offsets,
                                       window.sizes, window.strides);
}

//===----------------------------------------------------------------------===//
// Results of known size
//===----------------------------------------------------------------------===//

/// The sizes of every piece of the first concatenated result, or none if they
/// or their number may vary.
static SmallVector<Value> findPieceSizes(OpBuilder &builder, LoopForOp loop) {
  if (loop.getProceed())
    return {};
  Value piece = loop.getContinue().getPieces()[0];
  Invariants invariants(builder, loop);
  SmallVector<Value> sizes;
  for (int64_t axis : llvm::seq(cast<ShapedType>(piece.getType()).getRank()))
    sizes.push_back(invariants.getSize(piece, axis));
  return llvm::is_contained(sizes, Value()) ? SmallVector<Value>() : sizes;
}

static void assertTripsFit(ImplicitLocOpBuilder &b, Value trips,
                           ValueRange pieceSizes) {
  Value limit = index(b, kMaxElements);
  for (Value size : pieceSizes)
    limit = b.createOrFold<arith::DivUIOp>(
        limit, b.createOrFold<arith::MaxSIOp>(size, index(b, 1)));
  Value fits = b.createOrFold<arith::CmpIOp>(CmpIPredicate::sle, trips, limit);
  if (!matchPattern(fits, m_One()))
    AssertOp::create(b, fits, "the result of {} iterations is too large",
                     trips);
}

/// Room for the first concatenated result, with its prefix in place.
static Value preallocate(ImplicitLocOpBuilder &b, LoopForOp loop,
                         ValueRange pieceSizes) {
  Value prefix = loop.getPrefixes()[0];
  int64_t axis = loop.getAxes()[0];
  Value zero = index(b, 0);
  Value trips = b.createOrFold<arith::MaxSIOp>(loop.getTripCount(), zero);
  assertTripsFit(b, trips, pieceSizes);
  Value hasTrips =
      b.createOrFold<arith::CmpIOp>(CmpIPredicate::sgt, trips, zero);
  Value length = sizeOf(b, b.getLoc(), prefix, axis);
  Value isEmpty =
      b.createOrFold<arith::CmpIOp>(CmpIPredicate::eq, length, zero);

  SmallVector<OpFoldResult> sizes;
  for (auto [other, pieceSize] : llvm::enumerate(pieceSizes)) {
    // An assertion in the body, which has not run yet, rules out a negative.
    Value size = b.createOrFold<arith::MaxSIOp>(pieceSize, zero);
    if (static_cast<int64_t>(other) == axis) {
      size = b.createOrFold<arith::AddIOp>(
          b.createOrFold<arith::MulIOp>(trips, size), length);
    } else {
      Value prefixSize = sizeOf(b, b.getLoc(), prefix, other);
      if (!isEqualConstantIntOrValue(size, prefixSize))
        size = b.createOrFold<arith::SelectOp>(hasTrips, size, prefixSize);
      if (!isZeroInteger(length))
        assertSize(b, b.getLoc(), size, prefixSize,
                   "size of a concatenated piece along axis " + Twine(other),
                   isEmpty);
    }
    std::optional<int64_t> known = getConstantIntValue(size);
    sizes.push_back(known && *known >= 0 ? OpFoldResult(b.getIndexAttr(*known))
                                         : size);
  }
  Value whole = tensor::EmptyOp::create(b, sizes, getElementTypeOrSelf(prefix));
  if (isZeroInteger(length))
    return whole;
  return insertAt(b, prefix, whole, axis, b.getIndexAttr(0));
}

/// Returns the value of the first concatenated result.
static Value fillInPlace(RewriterBase &rewriter, ImplicitLocOpBuilder &b,
                         LoopForOp &loop, ValueRange pieceSizes) {
  int64_t axis = loop.getAxes()[0];
  Value start = sizeOf(b, b.getLoc(), loop.getPrefixes()[0], axis);
  unsigned position = loop.getInits().size();
  loop = cast<LoopForOp>(
      *appendCarried(rewriter, loop, preallocate(b, loop, pieceSizes)));

  b.setInsertionPoint(loop.getContinue());
  Value offset = b.createOrFold<arith::AddIOp>(
      b.createOrFold<arith::MulIOp>(loop.getIteration(), pieceSizes[axis]),
      start);
  setOutgoing(rewriter, loop, loop.getBody(), position,
              insertAt(b, loop.getContinue().getPieces()[0],
                       loop.getRegionIterArgs()[position], axis, offset));
  b.setInsertionPointAfter(loop);
  return castChecked(b, b.getLoc(), loop.getResult(position),
                     loop.getConcatenated()[0].getType(), "a loop's result");
}

//===----------------------------------------------------------------------===//
// Results that grow
//===----------------------------------------------------------------------===//

/// Returns the value of the first concatenated result.
static Value fillGrowing(RewriterBase &rewriter, ImplicitLocOpBuilder &b,
                         LoopForOp &loop) {
  auto type = cast<RankedTensorType>(loop.getConcatenated()[0].getType());
  CarryingLoopOpInterface carrier = loop;
  CarriedGrowth growth(
      rewriter, carrier,
      GrowingTensor::create(b, loop.getPrefixes()[0], type, loop.getAxes()[0]));
  loop = cast<LoopForOp>(*carrier);

  b.setInsertionPoint(loop.getContinue());
  Value isFirst = arith::CmpIOp::create(b, CmpIPredicate::eq,
                                        loop.getIteration(), index(b, 0));
  Value piece = loop.getContinue().getPieces()[0];
  growth.passOn(loop.getBody(),
                growth.in(loop.getBody()).append(b, piece, isFirst));
  b.setInsertionPointAfter(loop);
  return growth.after().read(b, type);
}

LoopForOp rnnexport::carryConcatenations(RewriterBase &rewriter,
                                         LoopForOp loop) {
  ImplicitLocOpBuilder b(loop.getLoc(), rewriter);
  while (!loop.getPrefixes().empty()) {
    b.setInsertionPoint(loop);
    SmallVector<Value> pieceSizes = findPieceSizes(b, loop);
    Value whole = pieceSizes.empty()
                      ? fillGrowing(rewriter, b, loop)
                      : fillInPlace(rewriter, b, loop, pieceSizes);
    rewriter.replaceAllUsesWith(loop.getConcatenated()[0], whole);
    loop = eraseConcatenated(rewriter, loop, 0);
  }
  return loop;
}
