// Brings every form and length of `rnnx.fft` down to the complex transforms
// that stages can take. A row is what lies along the last axis.

#include "Stages.h"
#include "Support/Index.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::rnnx;
using rnnexport::Index;

namespace {
class Fourier {
public:
  /// For tensors with as many axes as `like`, and its element type.
  Fourier(Emitter &b, Value like)
      : b(b), element(getElementTypeOrSelf(like)), last(lastAxisOf(like)),
        math(b, element) {}

  Complex ofComplex(Complex x);
  Complex ofReals(Value x);
  Value toReals(Complex x, Index length);

private:
  using Position = SmallVector<AffineExpr>;
  using Operand = std::pair<Complex, Position>;
  using Branch = function_ref<SmallVector<Value>()>;

  Complex byConvolution(Complex x);
  Complex paired(Value x, Index half);
  Complex untangled(Complex z, Index half);
  Complex tangled(Complex x, Index half);
  Complex firstHalf(Complex z, Index length);
  Complex mirrored(Complex x, Index length);
  SmallVector<Value> either(Value condition, Branch ifTrue, Branch ifFalse);
  SmallVector<Value> byParity(Index length, Branch ifEven, Branch ifOdd);
  Operand backwards(Complex x, Index count);
  Complex map(ArrayRef<Operand> operands, ArrayRef<OpFoldResult> sizes,
              function_ref<Complex(ArrayRef<Complex>)> rule);
  Complex slice(Complex x, int64_t axis, OpFoldResult first,
                OpFoldResult count) {
    return {b.sliceAxis(x.re, axis, first, count),
            b.sliceAxis(x.im, axis, first, count)};
  }
  Complex front(Complex x, OpFoldResult count) {
    return slice(x, last, b.getIndexAttr(0), count);
  }
  Position inPlace() { return b.dims(last + 1); }
  Position inOnlyRow() {
    return {b.getAffineConstantExpr(0), b.getAffineDimExpr(last)};
  }
  Index column() { return {b, b.emit<linalg::IndexOp>(last)}; }
  Value zeroInFirstColumn(Value x);

  Emitter &b;
  Type element;
  int64_t last;
  ComplexMath math;
};
} // namespace

static SmallVector<Value> partsOf(Complex x) { return {x.re, x.im}; }

Complex Fourier::map(ArrayRef<Operand> operands, ArrayRef<OpFoldResult> sizes,
                     function_ref<Complex(ArrayRef<Complex>)> rule) {
  SmallVector<Indexed> inputs;
  for (const auto &[x, position] : operands)
    inputs.append({{x.re, position}, {x.im, position}});
  ValueRange y = b.mapMany(inputs, sizes, element, 2, [&](ValueRange elements) {
    return partsOf(rule(asComplex(elements)));
  });
  return {y[0], y[1]};
}

Value Fourier::zeroInFirstColumn(Value x) {
  Value isFirst =
      b.emit<arith::CmpIOp>(arith::CmpIPredicate::eq, column(), b.index(0));
  return b.emit<arith::SelectOp>(isFirst, math.constant(0), x);
}

/// The results differ only in the length of their rows.
SmallVector<Value> Fourier::either(Value condition, Branch ifTrue,
                                   Branch ifFalse) {
  Type type;
  auto region = [&](Branch branch) {
    return [&, branch](OpBuilder &, Location) {
      SmallVector<Value> results = branch();
      SmallVector<int64_t> shape(typeOf(results.front()).getShape());
      shape.back() = ShapedType::kDynamic;
      type = type ? type : RankedTensorType::get(shape, element);
      for (Value &result : results)
        result = b.castTo(type, result);
      scf::YieldOp::create(b, results);
    };
  };
  return scf::IfOp::create(b, condition, region(ifTrue), region(ifFalse))
      .getResults();
}

SmallVector<Value> Fourier::byParity(Index length, Branch ifEven,
                                     Branch ifOdd) {
  if (std::optional<int64_t> fixed = getConstantIntValue(length.folded()))
    return *fixed % 2 == 0 && *fixed > 0 ? ifEven() : ifOdd();
  Value isEven = b.emit<arith::CmpIOp>(arith::CmpIPredicate::eq,
                                       length % length.constant(2), b.index(0));
  return either(isEven, ifEven, ifOdd);
}

/// Rows of `count` elements, from the last to the first.
Fourier::Operand Fourier::backwards(Complex x, Index count) {
  Position position = inPlace();
  if (std::optional<int64_t> fixed = getConstantIntValue(count.folded())) {
    position.back() = *fixed - 1 - position.back();
    return {x, position};
  }
  return {map({}, rowsAnd(b, x.re, count.folded()),
              [&](auto) -> Complex {
                SmallVector<Value> at = b.iteration(last + 1);
                at.back() = count - 1 - column();
                return {b.emit<tensor::ExtractOp>(x.re, at),
                        b.emit<tensor::ExtractOp>(x.im, at)};
              }),
          position};
}

/// Bluestein's method, for a matrix. With c[j] = exp(-pi i j^2 / n), the result
/// is c times the convolution of c x with the conjugate of c, which a longer
/// transform takes.
Complex Fourier::byConvolution(Complex x) {
  SmallVector<OpFoldResult> sizes = b.mixedSizes(x.re);
  OpFoldResult rows = sizes[0], zero = b.getIndexAttr(0);
  Index length(b, sizes[1]), one(b, 1);
  Value unused = b.emit<math::CountLeadingZerosOp>(b.emit<arith::IndexCastOp>(
      b.getI64Type(),
      Value((length * 2 - 2).max(one * (kShortestDynamic - 1)))));
  Index padded(
      b, b.emit<arith::ShLIOp>(one, one * 64 - b.emit<arith::IndexCastOp>(
                                                   b.getIndexType(), unused)));
  auto timesConjugate = [&](ArrayRef<Complex> z) {
    return math.multiply(z[0], math.conjugate(z[1]));
  };

  Complex kernel = map({}, {one.folded(), padded.folded()}, [&](auto) {
    Index distance = column().min(padded - column());
    return math.conjugate(math.root(distance * distance, length * 2));
  });
  Operand chirp = {front(kernel, sizes[1]), inOnlyRow()};
  Complex signal = map({{x, inPlace()}, chirp}, sizes, timesConjugate);
  // The kernel goes along as a last row, which spares the code of a transform.
  auto stack = [&](Value top, Value bottom) {
    Value zeros = b.fill(
        math.constant(0),
        b.empty({(Index(b, rows) + 1).folded(), padded.folded()}, element));
    return b.insertSlice(bottom, b.insertSlice(top, zeros, {zero, zero}),
                         {rows, zero});
  };
  Complex spectra = transformInStages(
      b, {stack(signal.re, kernel.re), stack(signal.im, kernel.im)});
  Value share = b.emit<arith::DivFOp>(
      math.constant(1),
      b.emit<arith::SIToFPOp>(
          element, b.emit<arith::IndexCastOp>(b.getI64Type(), Value(padded))));
  Complex filtered = map({{slice(spectra, 0, zero, rows), inPlace()},
                          {slice(spectra, 0, rows, one.folded()), inOnlyRow()}},
                         {rows, padded.folded()}, [&](ArrayRef<Complex> z) {
                           return math.multiply(z[0], math.scale(z[1], share));
                         });
  Complex convolved = transformInStages(b, filtered.swapped()).swapped();
  return map({{front(convolved, sizes[1]), inPlace()}, chirp}, sizes,
             timesConjugate);
}

/// Keeps the last axis as it is.
static Value reshaped(Emitter &b, Value tensor, ArrayRef<OpFoldResult> sizes) {
  auto [shape, dynamic] = decomposeMixedValues(sizes);
  SmallVector<int64_t> sameSizeAs(sizes.size(), -1);
  sameSizeAs.back() = lastAxisOf(tensor);
  return b.emit<ReshapeOp>(typeOf(tensor).clone(shape), tensor, dynamic,
                           b.getDenseI64ArrayAttr(sameSizeAs));
}

Complex Fourier::ofComplex(Complex x) {
  if (hasShortFactors(typeOf(x.re).getShape().back()))
    return transformInStages(b, x);
  SmallVector<OpFoldResult> sizes = b.mixedSizes(x.re);
  auto convolved = [&]() -> SmallVector<Value> {
    Index rows(b, 1);
    for (OpFoldResult size : llvm::drop_end(sizes))
      rows = rows * Index(b, size);
    Complex y = {reshaped(b, x.re, {rows.folded(), sizes.back()}),
                 reshaped(b, x.im, {rows.folded(), sizes.back()})};
    y = Fourier(b, y.re).byConvolution(y);
    return {reshaped(b, y.re, sizes), reshaped(b, y.im, sizes)};
  };
  if (!typeOf(x.re).isDynamicDim(last))
    return asComplex(convolved()).front();
  Index length(b, sizes.back());
  Value lowerBits = b.emit<arith::AndIOp>(
      length, (length.max(length.constant(kShortestDynamic)) - 1));
  Value isPowerOfTwo = b.emit<arith::AndIOp>(
      b.emit<arith::CmpIOp>(arith::CmpIPredicate::eq, lowerBits, b.index(0)),
      b.emit<arith::CmpIOp>(arith::CmpIPredicate::ne, length, b.index(0)));
  auto inStages = [&] { return partsOf(transformInStages(b, x)); };
  return asComplex(either(isPowerOfTwo, inStages, convolved)).front();
}

/// Neighbours pass for the parts of half as many complex numbers.
Complex Fourier::paired(Value x, Index half) {
  auto everyOther = [&](int64_t first) {
    SmallVector<OpFoldResult> offsets(last + 1, b.getIndexAttr(0));
    SmallVector<OpFoldResult> strides(last + 1, b.getIndexAttr(1));
    offsets.back() = b.getIndexAttr(first);
    strides.back() = b.getIndexAttr(2);
    return b.emit<tensor::ExtractSliceOp>(
        x, offsets, rowsAnd(b, x, half.folded()), strides);
  };
  return {everyOther(0), everyOther(1)};
}

/// Symmetry tells the transforms of the even and of the odd elements apart.
Complex Fourier::untangled(Complex z, Index half) {
  Complex start = front(z, b.getIndexAttr(1));
  z = {b.emit<tensor::ConcatOp>(last, ValueRange{z.re, start.re}),
       b.emit<tensor::ConcatOp>(last, ValueRange{z.im, start.im})};
  Index bins = half + 1;
  Complex roots = buildRoots(b, element, 1, bins.folded(), (half * 2).folded());
  return map({{z, inPlace()}, backwards(z, bins), {roots, inOnlyRow()}},
             rowsAnd(b, z.re, bins.folded()), [&](ArrayRef<Complex> at) {
               Complex mirror = math.conjugate(at[1]);
               Complex even = math.add(at[0], mirror);
               Complex odd = math.timesMinusI(math.subtract(at[0], mirror));
               return math.scale(math.addProduct(even, odd, at[2]),
                                 math.constant(0.5));
             });
}

/// The reverse, up to a factor.
Complex Fourier::tangled(Complex x, Index half) {
  OpFoldResult columns = half.folded();
  Complex later = slice(x, last, b.getIndexAttr(1), columns);
  Complex roots = buildRoots(b, element, 1, columns, (half * 2).folded());
  return map(
      {{front(x, columns), inPlace()},
       backwards(later, half),
       {roots, inOnlyRow()}},
      rowsAnd(b, x.re, columns), [&](ArrayRef<Complex> at) {
        // Only the first root is real, and floats compare faster than indices.
        Value isEnd = b.emit<arith::CmpFOp>(arith::CmpFPredicate::OEQ, at[2].im,
                                            math.constant(0));
        auto realAtEnd = [&](Complex y) -> Complex {
          return {y.re, b.emit<arith::SelectOp>(isEnd, math.constant(0), y.im)};
        };
        Complex own = realAtEnd(at[0]);
        Complex mirror = math.conjugate(realAtEnd(at[1]));
        return math.addProduct(math.add(own, mirror),
                               math.subtract(own, mirror), at[2].swapped());
      });
}

/// Of a whole transform of odd length.
Complex Fourier::firstHalf(Complex z, Index length) {
  OpFoldResult bins = (length / 2 + 1).folded();
  // The first bin is real, and must be so exactly.
  return map({{front(z, bins), inPlace()}}, rowsAnd(b, z.re, bins),
             [&](ArrayRef<Complex> at) -> Complex {
               return {at[0].re, zeroInFirstColumn(at[0].im)};
             });
}

/// The whole transform of odd length.
Complex Fourier::mirrored(Complex x, Index length) {
  return map({}, rowsAnd(b, x.re, length.folded()), [&](auto) -> Complex {
    SmallVector<Value> at = b.iteration(last + 1);
    at.back() = column().min(length - column());
    Value im = zeroInFirstColumn(b.emit<tensor::ExtractOp>(x.im, at));
    Value isGiven =
        b.emit<arith::CmpIOp>(arith::CmpIPredicate::eq, column(), at.back());
    return {b.emit<tensor::ExtractOp>(x.re, at),
            b.emit<arith::SelectOp>(isGiven, im, b.emit<arith::NegFOp>(im))};
  });
}

Complex Fourier::ofReals(Value x) {
  Index length(b, b.mixedSizes(x).back()), half = length / 2;
  SmallVector<Value> parts = byParity(
      length, [&] { return partsOf(paired(x, half)); },
      [&]() -> SmallVector<Value> {
        return {x, b.fill(math.constant(0), b.empty(b.mixedSizes(x), element))};
      });
  Complex z = ofComplex(asComplex(parts).front());
  parts = byParity(
      length, [&] { return partsOf(untangled(z, half)); },
      [&] { return partsOf(firstHalf(z, length)); });
  return asComplex(parts).front();
}

Value Fourier::toReals(Complex x, Index length) {
  SmallVector<Value> parts = byParity(
      length, [&] { return partsOf(tangled(x, length / 2)); },
      [&] { return partsOf(mirrored(x, length)); });
  Complex z = ofComplex(asComplex(parts).front().swapped()).swapped();
  parts = byParity(
      length,
      [&]() -> SmallVector<Value> {
        return {mergeLast(b, b.interleave({z.re, z.im}), 2)};
      },
      [&]() -> SmallVector<Value> { return {z.re}; });
  return parts.front();
}

static SmallVector<Value> transform(FftOp op, Emitter &b) {
  SmallVector<OpFoldResult> sizes = b.resultSizes();
  if (llvm::any_of(sizes, isZeroInteger))
    return SmallVector<Value>(op.getNumResults(), b.emptyResult());
  bool givesReals = op.getNumResults() == 1;
  Value first = op.getInputs().front();
  Index length(b, givesReals ? sizes.back() : b.mixedSizes(first).back());
  // Both parts get the same type, which shows all that is known.
  sizes.back() = (givesReals ? length / 2 + 1 : length).folded();
  SmallVector<int64_t> shape =
      llvm::map_to_vector(sizes, [](OpFoldResult size) {
        return getConstantIntValue(size).value_or(ShapedType::kDynamic);
      });
  Type type = typeOf(first).clone(shape);
  Complex x = {b.castTo(type, first), b.castTo(type, op.getInputs().back())};

  Fourier fourier(b, first);
  if (givesReals)
    return {fourier.toReals(x, length)};
  return partsOf(op.getInputs().size() == 2 ? fourier.ofComplex(x)
                                            : fourier.ofReals(x.re));
}

static LogicalResult lowerFft(FftOp op, PatternRewriter &rewriter) {
  Emitter b(op, rewriter);
  SmallVector<Value> results = transform(op, b);
  for (Value &result : results)
    result = b.castTo(op.getResult(0).getType(), result);
  rewriter.replaceOp(op, results);
  return success();
}

void rnnx::populateFourierLowerings(RewritePatternSet &patterns) {
  patterns.add(lowerFft);
}
