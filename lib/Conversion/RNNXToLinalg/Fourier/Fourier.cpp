// Brings every form and length of `rnnx.fft` down to the complex transforms
// that stages can take. All tensors here are matrices, transformed along their
// rows.

#include "Stages.h"
#include "Support/Index.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::rnnx;
using rnnexport::Index;

namespace {
using Tensors = SmallVector<Value>;

class Fourier {
public:
  Fourier(Emitter &b, Type element, bool byRows)
      : b(b), element(element), math(b, element), byRows(byRows) {}

  /// Any of the op's forms.
  Tensors transform(ValueRange inputs, OpFoldResult length, size_t outputs);

private:
  using Rule = function_ref<Complex(ArrayRef<Complex>)>;
  using Operand = std::pair<Complex, SmallVector<AffineExpr>>;

  Tensors transformAtOnce(ValueRange inputs, OpFoldResult length,
                          size_t outputs);
  Complex ofComplex(Complex x);
  Complex byConvolution(Complex x);
  Complex ofPairedReals(Value x, int64_t length);
  Value toPairedReals(Complex x, int64_t length);
  Complex ofAnyReals(Value x);
  Value toAnyReals(Complex x, Index length);

  Complex map(ArrayRef<Operand> operands, OpFoldResult rows,
              OpFoldResult columns, Rule rule);
  Complex front(Complex x, OpFoldResult columns);
  OpFoldResult rowsOf(Value matrix) { return b.mixedSizes(matrix)[0]; }
  SmallVector<AffineExpr> everyRow() {
    return {b.getAffineConstantExpr(0), b.getAffineDimExpr(1)};
  }
  SmallVector<AffineExpr> backwardsFrom(int64_t column) {
    return {b.getAffineDimExpr(0), column - b.getAffineDimExpr(1)};
  }
  Value zeroWhere(Value column, Value position, Value x);

  Emitter &b;
  Type element;
  ComplexMath math;
  bool byRows;
};
} // namespace

Complex Fourier::map(ArrayRef<Operand> operands, OpFoldResult rows,
                     OpFoldResult columns, Rule rule) {
  SmallVector<Indexed> inputs;
  for (const auto &[x, position] : operands)
    inputs.append({{x.re, position}, {x.im, position}});
  ValueRange y =
      b.mapMany(inputs, {rows, columns}, element, 2, [&](ValueRange elements) {
        SmallVector<Complex> numbers;
        for (size_t at = 0; at < elements.size(); at += 2)
          numbers.push_back({elements[at], elements[at + 1]});
        Complex result = rule(numbers);
        return Tensors{result.re, result.im};
      });
  return {y[0], y[1]};
}

Complex Fourier::front(Complex x, OpFoldResult columns) {
  return {b.sliceAxis(x.re, 1, b.getIndexAttr(0), columns),
          b.sliceAxis(x.im, 1, b.getIndexAttr(0), columns)};
}

Value Fourier::zeroWhere(Value column, Value position, Value x) {
  Value isThere =
      b.emit<arith::CmpIOp>(arith::CmpIPredicate::eq, column, position);
  return b.emit<arith::SelectOp>(isThere, math.constant(0), x);
}

/// Bluestein's method. With c[j] = exp(-pi i j^2 / n), the result is c times
/// the convolution of c x with the conjugate of c, which a longer transform
/// takes.
Complex Fourier::byConvolution(Complex x) {
  OpFoldResult rows = rowsOf(x.re);
  Index length(b, b.mixedSizes(x.re)[1]), one(b, 1);
  Value unused = b.emit<math::CountLeadingZerosOp>(b.emit<arith::IndexCastOp>(
      b.getI64Type(),
      Value((length * 2 - 2).max(one * (kShortestDynamic - 1)))));
  Index padded(
      b, b.emit<arith::ShLIOp>(one, one * 64 - b.emit<arith::IndexCastOp>(
                                                   b.getIndexType(), unused)));
  auto padAndTransform = [&](Complex y) -> Complex {
    Value zeros = b.fill(math.constant(0),
                         b.empty({rowsOf(y.re), padded.folded()}, element));
    SmallVector<OpFoldResult> corner(2, b.getIndexAttr(0));
    Tensors parts = {y.re, y.im};
    for (Value &part : parts)
      if (b.mixedSizes(part)[1] != padded.folded())
        part = b.insertSlice(part, zeros, corner);
    if (!hasShortFactors(typeOf(zeros).getDimSize(1)))
      return transformInStages(b, {parts[0], parts[1]});
    parts = transform(parts, padded.folded(), 2);
    return {parts[0], parts[1]};
  };
  auto timesConjugate = [&](ArrayRef<Complex> z) {
    return math.multiply(z[0], math.conjugate(z[1]));
  };

  Complex kernel = map({}, one.folded(), padded.folded(), [&](auto) {
    Index column(b, b.iteration(2)[1]);
    Index distance = column.min(padded - column);
    return math.conjugate(math.root(distance * distance, length * 2));
  });
  Operand chirp = {front(kernel, length.folded()), everyRow()};
  Complex spectrum = padAndTransform(
      map({{x, b.dims(2)}, chirp}, rows, length.folded(), timesConjugate));
  Value share = b.emit<arith::DivFOp>(
      math.constant(1),
      b.emit<arith::SIToFPOp>(
          element, b.emit<arith::IndexCastOp>(b.getI64Type(), Value(padded))));
  Complex filtered =
      map({{spectrum, b.dims(2)}, {padAndTransform(kernel), everyRow()}}, rows,
          padded.folded(), [&](ArrayRef<Complex> z) {
            return math.multiply(z[0], math.scale(z[1], share));
          });
  Complex convolved = padAndTransform(filtered.swapped()).swapped();
  return map({{front(convolved, length.folded()), b.dims(2)}, chirp}, rows,
             length.folded(), timesConjugate);
}

Complex Fourier::ofComplex(Complex x) {
  return hasShortFactors(typeOf(x.re).getDimSize(1)) ? transformInStages(b, x)
                                                     : byConvolution(x);
}

/// Neighbours pass for the parts of half as many complex numbers. Symmetry then
/// tells the transforms of the even and of the odd ones apart.
Complex Fourier::ofPairedReals(Value x, int64_t length) {
  int64_t half = length / 2;
  OpFoldResult rows = rowsOf(x), bins = b.getIndexAttr(half + 1);
  auto everyOther = [&](int64_t first) {
    return b.emit<tensor::ExtractSliceOp>(
        x, getAsIndexOpFoldResult(b.getContext(), {0, first}),
        ArrayRef<OpFoldResult>{rows, b.getIndexAttr(half)},
        getAsIndexOpFoldResult(b.getContext(), {1, 2}));
  };
  Complex z = ofComplex({everyOther(0), everyOther(1)});
  Complex start = front(z, b.getIndexAttr(1));
  z = {b.emit<tensor::ConcatOp>(1, ValueRange{z.re, start.re}),
       b.emit<tensor::ConcatOp>(1, ValueRange{z.im, start.im})};
  Complex roots = buildRoots(b, element, 1, bins, b.getIndexAttr(length));
  return map({{z, b.dims(2)}, {z, backwardsFrom(half)}, {roots, everyRow()}},
             rows, bins, [&](ArrayRef<Complex> at) {
               Complex mirror = math.conjugate(at[1]);
               Complex even = math.add(at[0], mirror);
               Complex odd = math.timesMinusI(math.subtract(at[0], mirror));
               return math.scale(math.add(even, math.multiply(odd, at[2])),
                                 math.constant(0.5));
             });
}

Value Fourier::toPairedReals(Complex x, int64_t length) {
  int64_t half = length / 2;
  OpFoldResult rows = rowsOf(x.re), columns = b.getIndexAttr(half);
  Complex later = {b.sliceAxis(x.re, 1, b.getIndexAttr(1), columns),
                   b.sliceAxis(x.im, 1, b.getIndexAttr(1), columns)};
  Complex roots = buildRoots(b, element, 1, columns, b.getIndexAttr(length));
  Complex z = map(
      {{front(x, columns), b.dims(2)},
       {later, backwardsFrom(half - 1)},
       {roots, everyRow()}},
      rows, columns, [&](ArrayRef<Complex> at) {
        Value column =
            b.emit<arith::IndexCastOp>(b.getI32Type(), b.iteration(2)[1]);
        auto realAtEnd = [&](Complex y) -> Complex {
          return {y.re,
                  zeroWhere(column, b.emit<arith::ConstantIntOp>(0, 32), y.im)};
        };
        Complex own = realAtEnd(at[0]);
        Complex mirror = math.conjugate(realAtEnd(at[1]));
        Complex odd =
            math.multiply(math.subtract(own, mirror), math.conjugate(at[2]));
        return math.add(math.add(own, mirror), math.conjugate(odd).swapped());
      });
  z = ofComplex(z.swapped()).swapped();
  Value pairs = b.map(
      {{z.re, b.dims(2)}, {z.im, b.dims(2)}},
      b.empty({rows, columns, b.getIndexAttr(2)}, element), [&](ValueRange at) {
        Value isEven = b.emit<arith::CmpIOp>(arith::CmpIPredicate::eq,
                                             b.iteration(3)[2], b.index(0));
        return b.emit<arith::SelectOp>(isEven, at[0], at[1]);
      });
  return b.mergeAxes(pairs, 1);
}

Complex Fourier::ofAnyReals(Value x) {
  Index length(b, b.mixedSizes(x)[1]);
  OpFoldResult bins = (length / 2 + 1).folded();
  Value zeros = b.fill(math.constant(0), b.empty(b.mixedSizes(x), element));
  // What is real must be so exactly, or its angle could be -pi for pi.
  return map({{front(ofComplex({x, zeros}), bins), b.dims(2)}}, rowsOf(x), bins,
             [&](ArrayRef<Complex> at) -> Complex {
               Index column(b, b.iteration(2)[1]);
               return {at[0].re,
                       zeroWhere(column * 2, length,
                                 zeroWhere(column, b.index(0), at[0].im))};
             });
}

Value Fourier::toAnyReals(Complex x, Index length) {
  // Conjugates, which turn the transform around and leave its real part.
  Complex whole = map({}, rowsOf(x.re), length.folded(), [&](auto) -> Complex {
    SmallVector<Value> at = b.iteration(2);
    Index column(b, at[1]);
    at[1] = column.min(length - column);
    Value im = b.emit<tensor::ExtractOp>(x.im, at);
    im = zeroWhere(column * 2, length, zeroWhere(column, b.index(0), im));
    Value isGiven =
        b.emit<arith::CmpIOp>(arith::CmpIPredicate::eq, column, at[1]);
    return {b.emit<tensor::ExtractOp>(x.re, at),
            b.emit<arith::SelectOp>(isGiven, b.emit<arith::NegFOp>(im), im)};
  });
  return ofComplex(whole).re;
}

Tensors Fourier::transformAtOnce(ValueRange inputs, OpFoldResult length,
                                 size_t outputs) {
  int64_t fixed = getConstantIntValue(length).value_or(1);
  bool hasPairs = fixed % 2 == 0 && fixed <= INT32_MAX;
  Complex x = {inputs.front(), inputs.back()};
  if (outputs == 1)
    return {hasPairs ? toPairedReals(x, fixed)
                     : toAnyReals(x, Index(b, length))};
  if (inputs.size() == 2)
    x = ofComplex(x);
  else
    x = hasPairs ? ofPairedReals(x.re, fixed) : ofAnyReals(x.re);
  return {x.re, x.im};
}

/// Row by row, what passes between the stages stays in the first-level cache.
Tensors Fourier::transform(ValueRange inputs, OpFoldResult length,
                           size_t outputs) {
  OpFoldResult rows = rowsOf(inputs.front());
  int64_t fixed = getConstantIntValue(length).value_or(0);
  if (!byRows || isOneInteger(rows) || !hasShortFactors(fixed))
    return transformAtOnce(inputs, length, outputs);
  int64_t columns = inputs.size() == 1 ? fixed / 2 + 1 : fixed;
  Tensors results;
  while (results.size() < outputs)
    results.push_back(b.empty({rows, b.getIndexAttr(columns)}, element));
  auto body = [&](OpBuilder &, Location, Value row, ValueRange before) {
    Tensors own = llvm::map_to_vector(inputs, [&](Value input) {
      return b.sliceAxis(input, 0, row, b.getIndexAttr(1));
    });
    own = transformAtOnce(own, length, outputs);
    for (auto [piece, whole] : llvm::zip(own, before))
      piece = b.insertSlice(piece, whole, {row, b.getIndexAttr(0)});
    scf::YieldOp::create(b, own);
  };
  Value zero = b.index(0), one = b.index(1);
  return scf::ForOp::create(b, zero, Index(b, rows), one, results, body)
      .getResults();
}

static Value reshaped(Emitter &b, Value tensor, ArrayRef<OpFoldResult> sizes) {
  auto [shape, dynamic] = decomposeMixedValues(sizes);
  SmallVector<int64_t> sameSizeAs(sizes.size(), -1);
  sameSizeAs.back() = typeOf(tensor).getRank() - 1;
  return b.emit<ReshapeOp>(typeOf(tensor).clone(shape), tensor, dynamic,
                           b.getDenseI64ArrayAttr(sameSizeAs));
}

template <bool byRows>
static LogicalResult lowerFft(FftOp op, PatternRewriter &rewriter) {
  Emitter b(op, rewriter);
  RankedTensorType type = typeOf(op.getResult(0));
  SmallVector<OpFoldResult> sizes = b.resultSizes();
  Index rows(b, 1);
  for (OpFoldResult size : llvm::drop_end(sizes))
    rows = rows * Index(b, size);
  if (isZeroInteger(rows.folded())) {
    rewriter.replaceOp(
        op, Tensors(op.getNumResults(), b.castTo(type, b.emptyResult())));
    return success();
  }

  bool givesReals = op.getNumResults() == 1;
  Index length(b, givesReals ? sizes.back()
                             : b.mixedSizes(op.getInputs().front()).back());
  Index columns = givesReals ? length / 2 + 1 : length;
  Tensors parts = llvm::map_to_vector(op.getInputs(), [&](Value input) {
    return reshaped(b, input, {rows.folded(), columns.folded()});
  });
  parts = Fourier(b, type.getElementType(), byRows)
              .transform(parts, length.folded(), op.getNumResults());
  for (Value &part : parts)
    part = b.castTo(type, reshaped(b, part, sizes));
  rewriter.replaceOp(op, parts);
  return success();
}

void rnnx::populateFourierLowerings(RewritePatternSet &patterns, bool byRows) {
  patterns.add(byRows ? lowerFft<true> : lowerFft<false>);
}
