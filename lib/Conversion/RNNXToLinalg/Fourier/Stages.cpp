#include "Stages.h"

#include "Support/Index.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::rnnx;
using rnnexport::Index;

/// A longer butterfly spills more than another stage would store.
static constexpr int64_t kLargestRadix = 32;
/// A larger table of roots is computed by each call.
static constexpr int64_t kLargestTable = 1 << 16;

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
static SmallVector<int64_t> chooseRadices(int64_t length) {
  if (length <= kLargestRadix)
    return {length};
  SmallVector<int64_t> radices;
  for (int64_t first : {16, 8})
    if (radices.empty() && length % first == 0 && length / first >= 8)
      radices.push_back(first);
  if (radices.empty())
    radices.push_back(largestRadixOf(length));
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
/// leaves it as [rest, radix, run], rotated for a transform along the first.
struct Stage {
  Complex apply(Complex x) const;

  Emitter &b;
  int64_t radix;
  OpFoldResult rest, run;

private:
  SmallVector<Indexed> readLegs(Complex x) const;
  Value joinLegs(ValueRange legs, Type type) const;
};

/// One position along an axis, and all of the others.
struct Leg {
  Leg(Emitter &b, Value whole, int64_t axis, int64_t position)
      : sizes(b.mixedSizes(whole)), offsets(sizes.size(), b.getIndexAttr(0)),
        strides(sizes.size(), b.getIndexAttr(1)),
        type(RankedTensorType::Builder(typeOf(whole)).dropDim(axis)) {
    offsets[axis] = b.getIndexAttr(position);
    sizes[axis] = b.getIndexAttr(1);
  }

  SmallVector<OpFoldResult> sizes, offsets, strides;
  RankedTensorType type;
};
} // namespace

SmallVector<Indexed> Stage::readLegs(Complex x) const {
  SmallVector<Indexed> legs;
  auto read = [&](Complex whole, int64_t axis, int64_t count,
                  const SmallVector<AffineExpr> &position) {
    for (int64_t k : llvm::seq(count))
      for (Value part : {whole.re, whole.im}) {
        Leg leg(b, part, axis, k);
        legs.push_back(
            {tensor::ExtractSliceOp::create(b, leg.type, part, leg.offsets,
                                            leg.sizes, leg.strides),
             position});
      }
  };
  auto unfold = [&](Value part) {
    SmallVector<OpFoldResult> sizes = {b.mixedSizes(part)[0],
                                       b.getIndexAttr(radix), rest, run};
    return b.emit<tensor::ExpandShapeOp>(
        typeOf(part).clone(decomposeMixedValues(sizes).first), part,
        ArrayRef<ReassociationIndices>{{0}, {1, 2, 3}}, sizes);
  };
  read({unfold(x.re), unfold(x.im)}, 1, radix, b.dims(3));
  if (!isOneInteger(rest))
    read(buildRoots(b, typeOf(x.re).getElementType(), radix - 1, rest,
                    (Index(b, rest) * radix).folded()),
         0, radix - 1, b.dims(1, 1));
  return legs;
}

Value Stage::joinLegs(ValueRange legs, Type type) const {
  // Runs of one element are written side by side, and then transposed.
  int64_t axis = isOneInteger(run) && !isOneInteger(rest) ? 1 : 2;
  SmallVector<OpFoldResult> sizes = b.mixedSizes(legs.front());
  sizes.insert(sizes.begin() + axis, b.getIndexAttr(radix));
  Type element = getElementTypeOrSelf(type);
  Value whole = b.empty(sizes, element);
  for (auto [k, piece] : llvm::enumerate(legs)) {
    Leg leg(b, whole, axis, static_cast<int64_t>(k));
    leg.sizes = sizes;
    leg.sizes[axis] = b.getIndexAttr(1);
    whole = tensor::InsertSliceOp::create(b, piece, whole, leg.offsets,
                                          leg.sizes, leg.strides);
  }
  if (axis == 1) {
    SmallVector<AffineExpr> position = b.dims(4);
    std::swap(position[1], position[2]);
    std::swap(sizes[1], sizes[2]);
    whole = b.copy({whole, position}, b.empty(sizes, element));
  }
  return b.castTo(type,
                  b.emit<tensor::CollapseShapeOp>(
                      whole, ArrayRef<ReassociationIndices>{{0}, {1, 2, 3}}));
}

Complex Stage::apply(Complex x) const {
  Type element = typeOf(x.re).getElementType();
  auto body = [&](ValueRange elements) {
    ComplexMath math(b, element);
    SmallVector<Complex> numbers;
    for (size_t at = 0; at < elements.size(); at += 2)
      numbers.push_back({elements[at], elements[at + 1]});
    SmallVector<Complex> y =
        math.transform(ArrayRef(numbers).take_front(radix));
    for (auto [value, root] :
         llvm::zip(llvm::drop_begin(y), llvm::drop_begin(numbers, radix)))
      value = math.multiply(value, root);
    SmallVector<Value> results;
    for (Value Complex::*part : {&Complex::re, &Complex::im})
      for (const Complex &value : y)
        results.push_back(value.*part);
    return results;
  };
  ValueRange legs = b.mapMany(readLegs(x), {b.mixedSizes(x.re)[0], rest, run},
                              element, 2 * radix, body);
  return {joinLegs(legs.take_front(radix), x.re.getType()),
          joinLegs(legs.drop_front(radix), x.im.getType())};
}

/// A loop of stages of one radix, from runs of `2^done` on.
static Complex repeatStage(Emitter &b, Complex x, int64_t bits, Index done,
                           Index count) {
  Index length(b, b.size(x.re, 1));
  auto body = [&](OpBuilder &, Location, Value trip, ValueRange carried) {
    Value shift = done + Index(b, trip) * bits;
    Value run = b.emit<arith::ShLIOp>(b.index(1), shift);
    Value rest = b.emit<arith::ShRUIOp>(length, Index(b, shift) + bits);
    Complex y = Stage{b, 1 << bits, rest, run}.apply({carried[0], carried[1]});
    scf::YieldOp::create(b, ValueRange{y.re, y.im});
  };
  Value zero = b.index(0), one = b.index(1);
  auto loop =
      scf::ForOp::create(b, zero, count, one, ValueRange{x.re, x.im}, body);
  return {loop.getResult(0), loop.getResult(1)};
}

Complex rnnx::transformInStages(Emitter &b, Complex x) {
  OpFoldResult run = b.getIndexAttr(1);
  if (int64_t length = typeOf(x.re).getDimSize(1);
      ShapedType::isStatic(length)) {
    int64_t done = 1;
    for (int64_t radix : chooseRadices(length)) {
      done *= radix;
      x = Stage{b, radix, b.getIndexAttr(length / done), run}.apply(x);
      run = b.getIndexAttr(done);
    }
    return x;
  }
  Index length(b, b.size(x.re, 1));
  x = Stage{b, kShortestDynamic, (length / kShortestDynamic).folded(), run}
          .apply(x);
  Index done(b, llvm::Log2_64(kShortestDynamic));
  Value bits = b.emit<math::CountTrailingZerosOp>(
      b.emit<arith::IndexCastOp>(b.getI64Type(), Value(length)));
  Index left =
      Index(b, b.emit<arith::IndexCastOp>(b.getIndexType(), bits)) - done;
  Index odd = left % left.constant(2);
  x = repeatStage(b, x, /*bits=*/1, done, odd);
  return repeatStage(b, x, /*bits=*/2, done + odd, left / 2);
}
