// Brings every form and length of `rnnx.fft` down to the complex transforms
// that stages can take. A row is what lies along the last axis.

#include "Stages.h"
#include "Support/Index.h"

#include "mlir/Dialect/Math/IR/Math.h"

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
  Complex ofPairedReals(Value x, int64_t length);
  Value toPairedReals(Complex x, int64_t length);
  Complex ofAnyReals(Value x);
  Value toAnyReals(Complex x, Index length);

private:
  using Position = SmallVector<AffineExpr>;
  using Operand = std::pair<Complex, Position>;

  Complex byConvolution(Complex x);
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
  Position backwardsFrom(int64_t column) {
    Position position = inPlace();
    position.back() = column - position.back();
    return position;
  }
  Index column() { return {b, b.emit<linalg::IndexOp>(last)}; }
  Value zeroWhere(Value one, Value other, Value x);

  Emitter &b;
  Type element;
  int64_t last;
  ComplexMath math;
};
} // namespace

Complex Fourier::map(ArrayRef<Operand> operands, ArrayRef<OpFoldResult> sizes,
                     function_ref<Complex(ArrayRef<Complex>)> rule) {
  SmallVector<Indexed> inputs;
  for (const auto &[x, position] : operands)
    inputs.append({{x.re, position}, {x.im, position}});
  ValueRange y = b.mapMany(inputs, sizes, element, 2, [&](ValueRange elements) {
    Complex result = rule(asComplex(elements));
    return SmallVector<Value>{result.re, result.im};
  });
  return {y[0], y[1]};
}

Value Fourier::zeroWhere(Value one, Value other, Value x) {
  Value areEqual = b.emit<arith::CmpIOp>(arith::CmpIPredicate::eq, one, other);
  return b.emit<arith::SelectOp>(areEqual, math.constant(0), x);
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
  Index rows(b, 1);
  for (OpFoldResult size : llvm::drop_end(sizes))
    rows = rows * Index(b, size);
  x = {reshaped(b, x.re, {rows.folded(), sizes.back()}),
       reshaped(b, x.im, {rows.folded(), sizes.back()})};
  x = Fourier(b, x.re).byConvolution(x);
  return {reshaped(b, x.re, sizes), reshaped(b, x.im, sizes)};
}

/// Neighbours pass for the parts of half as many complex numbers. Symmetry then
/// tells the transforms of the even and of the odd ones apart.
Complex Fourier::ofPairedReals(Value x, int64_t length) {
  int64_t half = length / 2;
  auto everyOther = [&](int64_t first) {
    SmallVector<OpFoldResult> offsets(last + 1, b.getIndexAttr(0));
    SmallVector<OpFoldResult> strides(last + 1, b.getIndexAttr(1));
    offsets.back() = b.getIndexAttr(first);
    strides.back() = b.getIndexAttr(2);
    return b.emit<tensor::ExtractSliceOp>(
        x, offsets, rowsAnd(b, x, {b.getIndexAttr(half)}), strides);
  };
  Complex z = ofComplex({everyOther(0), everyOther(1)});
  Complex start = front(z, b.getIndexAttr(1));
  z = {b.emit<tensor::ConcatOp>(last, ValueRange{z.re, start.re}),
       b.emit<tensor::ConcatOp>(last, ValueRange{z.im, start.im})};
  OpFoldResult bins = b.getIndexAttr(half + 1);
  Complex roots = buildRoots(b, element, 1, bins, b.getIndexAttr(length));
  return map({{z, inPlace()}, {z, backwardsFrom(half)}, {roots, inOnlyRow()}},
             rowsAnd(b, x, bins), [&](ArrayRef<Complex> at) {
               Complex mirror = math.conjugate(at[1]);
               Complex even = math.add(at[0], mirror);
               Complex odd = math.timesMinusI(math.subtract(at[0], mirror));
               return math.scale(math.addProduct(even, odd, at[2]),
                                 math.constant(0.5));
             });
}

Value Fourier::toPairedReals(Complex x, int64_t length) {
  int64_t half = length / 2;
  OpFoldResult columns = b.getIndexAttr(half);
  Complex later = slice(x, last, b.getIndexAttr(1), columns);
  Complex roots = buildRoots(b, element, 1, columns, b.getIndexAttr(length));
  Complex z = map(
      {{front(x, columns), inPlace()},
       {later, backwardsFrom(half - 1)},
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
  z = ofComplex(z.swapped()).swapped();
  return mergeLast(b, b.interleave({z.re, z.im}), 2);
}

Complex Fourier::ofAnyReals(Value x) {
  Index length(b, b.mixedSizes(x).back());
  OpFoldResult bins = (length / 2 + 1).folded();
  Value zeros = b.fill(math.constant(0), b.empty(b.mixedSizes(x), element));
  // What is real must be so exactly, or its angle could be -pi for pi.
  return map({{front(ofComplex({x, zeros}), bins), inPlace()}},
             rowsAnd(b, x, bins), [&](ArrayRef<Complex> at) -> Complex {
               return {at[0].re,
                       zeroWhere(column() * 2, length,
                                 zeroWhere(column(), b.index(0), at[0].im))};
             });
}

Value Fourier::toAnyReals(Complex x, Index length) {
  // Conjugates, which turn the transform around and leave its real part.
  Complex whole =
      map({}, rowsAnd(b, x.re, length.folded()), [&](auto) -> Complex {
        SmallVector<Value> at = b.iteration(last + 1);
        at.back() = column().min(length - column());
        Value im = b.emit<tensor::ExtractOp>(x.im, at);
        im = zeroWhere(column() * 2, length,
                       zeroWhere(column(), b.index(0), im));
        Value isGiven = b.emit<arith::CmpIOp>(arith::CmpIPredicate::eq,
                                              column(), at.back());
        return {
            b.emit<tensor::ExtractOp>(x.re, at),
            b.emit<arith::SelectOp>(isGiven, b.emit<arith::NegFOp>(im), im)};
      });
  return ofComplex(whole).re;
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
  int64_t fixed = getConstantIntValue(length.folded()).value_or(1);
  bool hasPairs = fixed % 2 == 0 && fixed > 0;
  if (givesReals)
    return {hasPairs ? fourier.toPairedReals(x, fixed)
                     : fourier.toAnyReals(x, length)};
  if (op.getInputs().size() == 2)
    x = fourier.ofComplex(x);
  else
    x = hasPairs ? fourier.ofPairedReals(x.re, fixed)
                 : fourier.ofAnyReals(x.re);
  return {x.re, x.im};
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
