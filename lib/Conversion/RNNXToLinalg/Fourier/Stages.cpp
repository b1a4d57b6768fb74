#include "Stages.h"

#include "Dialect/Abi/IR/Abi.h"
#include "Support/Index.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::rnnx;
using rnnexport::Index;

/// A longer butterfly spills more than another stage would store.
static constexpr int64_t kLargestRadix = 32;
static constexpr int64_t kUsualLanes = 8;
/// A larger table of roots is computed by each call.
static constexpr int64_t kLargestTable = 1 << 16;

SmallVector<OpFoldResult> rnnx::rowsAnd(Emitter &b, Value tensor,
                                        ArrayRef<OpFoldResult> more) {
  SmallVector<OpFoldResult> sizes = b.mixedSizes(tensor);
  sizes.pop_back();
  llvm::append_range(sizes, more);
  return sizes;
}

static SmallVector<ReassociationIndices> groupLast(int64_t rank,
                                                   int64_t count) {
  SmallVector<ReassociationIndices> groups(rank - count + 1);
  for (int64_t axis : llvm::seq(rank))
    groups[std::min(axis, rank - count)].push_back(axis);
  return groups;
}

Value rnnx::mergeLast(Emitter &b, Value tensor, int64_t count) {
  return b.emit<tensor::CollapseShapeOp>(
      tensor, groupLast(typeOf(tensor).getRank(), count));
}

static int64_t largestRadixOf(int64_t length, int64_t most = kLargestRadix) {
  while (length % most != 0)
    --most;
  return most;
}

bool rnnx::hasShortFactors(int64_t length) {
  if (length < 1)
    return false;
  for (int64_t radix = 0; radix != 1; length /= radix)
    radix = largestRadixOf(length);
  return length == 1;
}

static int64_t countStages(int64_t length) {
  return length == 1 ? 0 : 1 + countStages(length / largestRadixOf(length));
}

/// The first radix is the length of the runs in all later stages, so it should
/// fill vectors. The others are as few, and then as small, as they can be.
static SmallVector<int64_t> chooseRadices(int64_t length, int64_t lanes) {
  if (length <= kLargestRadix)
    return {length};
  auto stagesAfter = [&](int64_t first) {
    return length % first == 0 && length / first >= kUsualLanes
               ? countStages(length / first)
               : INT64_MAX;
  };
  int64_t first = std::max(lanes, kUsualLanes);
  for (int64_t other : {kUsualLanes, 2 * kUsualLanes})
    if (stagesAfter(other) < stagesAfter(first))
      first = other;
  SmallVector<int64_t> radices = {
      stagesAfter(first) == INT64_MAX ? largestRadixOf(length) : first};
  for (length /= radices[0]; length > 1; length /= radices.back()) {
    int64_t best = largestRadixOf(length), later = countStages(length / best);
    for (int64_t radix = best - 1; radix > 1; --radix)
      if (length % radix == 0 && countStages(length / radix) <= later &&
          std::pow(radix, later + 1) >= static_cast<double>(length))
        best = radix;
    radices.push_back(best);
  }
  return radices;
}

Complex rnnx::buildRoots(Emitter &b, Type element, int64_t rows,
                         OpFoldResult columns, OpFoldResult order) {
  std::optional<int64_t> width = getConstantIntValue(columns);
  std::optional<int64_t> period = getConstantIntValue(order);
  if (!width || !period || rows * *width > kLargestTable) {
    ValueRange roots = b.mapMany(
        {}, {b.getIndexAttr(rows), columns}, element, 2, [&](ValueRange) {
          SmallVector<Value> at = b.iteration(2);
          Complex root =
              ComplexMath(b, element)
                  .root((Index(b, at[0]) + 1) * at[1], Index(b, order));
          return SmallVector<Value>{root.re, root.im};
        });
    return {roots[0], roots[1]};
  }
  SmallVector<Attribute> re, im;
  for (int64_t j : llvm::seq(rows))
    for (int64_t k : llvm::seq(*width)) {
      std::complex<double> root = rootOfUnity((j + 1) * k, *period);
      re.push_back(b.getFloatAttr(element, root.real()));
      im.push_back(b.getFloatAttr(element, root.imag()));
    }
  auto type = RankedTensorType::get({rows, *width}, element);
  return {arith::ConstantOp::create(b, DenseElementsAttr::get(type, re)),
          arith::ConstantOp::create(b, DenseElementsAttr::get(type, im))};
}

namespace {
/// Takes each row as [radix, rest, run], transforms along the first axis, and
/// leaves it as [rest, radix, run], rotated for a transform along the first. A
/// leg is what lies at one position along the radix.
struct Stage {
  Complex apply() const;

  Emitter &b;
  Complex x;
  int64_t radix;
  OpFoldResult rest, run;

private:
  /// Runs of one element are written side by side, and then transposed.
  bool transposes() const { return isOneInteger(run) && !isOneInteger(rest); }
  int64_t rowAxes() const { return lastAxisOf(x.re); }
  int64_t radixAxis() const { return rowAxes() + (transposes() ? 0 : 1); }
  SmallVector<OpFoldResult> sizesOfLegs(int64_t count) const;
  SmallVector<Indexed> readLegs() const;
  SmallVector<Value> buildBody(ValueRange elements) const;
  Value joinLegs(ValueRange legs) const;
  Value asRows(Value whole) const;
};
} // namespace

SmallVector<OpFoldResult> Stage::sizesOfLegs(int64_t count) const {
  SmallVector<OpFoldResult> sizes = rowsAnd(b, x.re, {rest, run});
  sizes.insert(sizes.begin() + radixAxis(), b.getIndexAttr(count));
  return sizes;
}

/// The loops are those of a leg of the result.
SmallVector<Indexed> Stage::readLegs() const {
  SmallVector<Indexed> legs;
  auto read = [&](Complex whole, int64_t axis, int64_t count,
                  ArrayRef<AffineExpr> position) {
    for (int64_t k : llvm::seq(count))
      for (Value part : {whole.re, whole.im})
        legs.push_back(
            {b.sliceAxis(part, axis, b.getIndexAttr(k), b.getIndexAttr(1)),
             llvm::to_vector(position)});
  };
  auto unfold = [&](Value part) {
    auto sizes = rowsAnd(b, part, {b.getIndexAttr(radix), rest, run});
    return b.emit<tensor::ExpandShapeOp>(
        typeOf(part).clone(decomposeMixedValues(sizes).first), part,
        groupLast(rowAxes() + 3, 3), sizes);
  };
  SmallVector<AffineExpr> position = b.dims(rowAxes() + 3);
  std::swap(position[rowAxes()], position[radixAxis()]);
  read({unfold(x.re), unfold(x.im)}, rowAxes(), radix, position);
  if (!isOneInteger(rest))
    read(buildRoots(b, getElementTypeOrSelf(x.re), radix - 1, rest,
                    (Index(b, rest) * radix).folded()),
         0, radix - 1, ArrayRef(position).slice(rowAxes(), 2));
  return legs;
}

SmallVector<Value> Stage::buildBody(ValueRange elements) const {
  ComplexMath math(b, elements.front().getType());
  SmallVector<Complex> numbers = asComplex(elements);
  SmallVector<Complex> y = math.transform(ArrayRef(numbers).take_front(radix));
  for (auto [value, root] :
       llvm::zip(llvm::drop_begin(y), llvm::drop_begin(numbers, radix))) {
    // As soon as it is ready, so that it can leave its registers.
    OpBuilder::InsertionGuard guard(b);
    Operation *re = value.re.getDefiningOp(), *im = value.im.getDefiningOp();
    b.setInsertionPointAfter(re->isBeforeInBlock(im) ? im : re);
    value = math.multiply(value, root);
  }
  SmallVector<Value> results;
  for (Value Complex::*part : {&Complex::re, &Complex::im})
    for (const Complex &value : y)
      results.push_back(value.*part);
  return results;
}

Value Stage::joinLegs(ValueRange legs) const {
  Value whole = b.empty(sizesOfLegs(radix), getElementTypeOrSelf(x.re));
  SmallVector<OpFoldResult> offsets(rowAxes() + 3, b.getIndexAttr(0));
  for (auto [k, leg] : llvm::enumerate(legs)) {
    offsets[radixAxis()] = b.getIndexAttr(static_cast<int64_t>(k));
    whole = b.insertSlice(leg, whole, offsets);
  }
  return whole;
}

Value Stage::asRows(Value whole) const {
  if (transposes()) {
    SmallVector<AffineExpr> position = b.dims(rowAxes() + 3);
    std::swap(position[rowAxes()], position[rowAxes() + 1]);
    whole = b.copy({whole, position},
                   b.empty(rowsAnd(b, x.re, {rest, b.getIndexAttr(radix), run}),
                           getElementTypeOrSelf(whole)));
  }
  return b.castTo(x.re.getType(), mergeLast(b, whole, 3));
}

Complex Stage::apply() const {
  ValueRange legs =
      b.mapMany(readLegs(), sizesOfLegs(1), getElementTypeOrSelf(x.re),
                2 * radix, [&](ValueRange at) { return buildBody(at); });
  Complex y = {joinLegs(legs.take_front(radix)),
               joinLegs(legs.drop_front(radix))};
  return {asRows(y.re), asRows(y.im)};
}

/// A loop of stages of one radix, from runs of `2^done` on.
static Complex repeatStage(Emitter &b, Complex x, int64_t bits, Index done,
                           Index count) {
  Index length(b, b.size(x.re, lastAxisOf(x.re)));
  auto body = [&](OpBuilder &, Location, Value trip, ValueRange carried) {
    Value shift = done + Index(b, trip) * bits;
    Value run = b.emit<arith::ShLIOp>(b.index(1), shift);
    Value rest = b.emit<arith::ShRUIOp>(length, Index(b, shift) + bits);
    Complex y =
        Stage{b, {carried[0], carried[1]}, 1 << bits, rest, run}.apply();
    scf::YieldOp::create(b, ValueRange{y.re, y.im});
  };
  Value zero = b.index(0), one = b.index(1);
  auto loop =
      scf::ForOp::create(b, zero, count, one, ValueRange{x.re, x.im}, body);
  return {loop.getResult(0), loop.getResult(1)};
}

Complex rnnx::transformInStages(Emitter &b, Complex x) {
  OpFoldResult run = b.getIndexAttr(1);
  if (int64_t length = typeOf(x.re).getShape().back();
      ShapedType::isStatic(length)) {
    auto target = rnnexport::rnnabi::targetOf(b.getBlock()->getParentOp());
    int64_t bits = getElementTypeOrSelf(x.re).getIntOrFloatBitWidth(), done = 1;
    for (int64_t radix :
         chooseRadices(length, target ? std::min(target.getVectorBits() / bits,
                                                 2 * kUsualLanes)
                                      : 0)) {
      done *= radix;
      x = Stage{b, x, radix, b.getIndexAttr(length / done), run}.apply();
      run = b.getIndexAttr(done);
    }
    return x;
  }
  Index length(b, b.size(x.re, lastAxisOf(x.re)));
  x = Stage{b, x, kShortestDynamic, (length / kShortestDynamic).folded(), run}
          .apply();
  Index done(b, llvm::Log2_64(kShortestDynamic));
  Value bits = b.emit<math::CountTrailingZerosOp>(
      b.emit<arith::IndexCastOp>(b.getI64Type(), Value(length)));
  Index left =
      Index(b, b.emit<arith::IndexCastOp>(b.getIndexType(), bits)) - done;
  Index odd = left % left.constant(2);
  x = repeatStage(b, x, /*bits=*/1, done, odd);
  return repeatStage(b, x, /*bits=*/2, done + odd, left / 2);
}
