// Complex arithmetic on scalars, and short transforms as straight-line code.

#ifndef RNNEXPORT_LIB_CONVERSION_RNNXTOLINALG_FOURIER_BUTTERFLIES_H
#define RNNEXPORT_LIB_CONVERSION_RNNXTOLINALG_FOURIER_BUTTERFLIES_H

#include "Conversion/RNNXToLinalg/Lowering.h"

#include <complex>

namespace mlir::rnnx {

/// Two scalars, or two tensors.
struct Complex {
  Complex swapped() const { return {im, re}; }

  Value re, im;
};

/// From real and imaginary parts in turn.
SmallVector<Complex> asComplex(ValueRange parts);

/// exp(-2 pi i power / order), exact on the axes.
std::complex<double> rootOfUnity(int64_t power, int64_t order);

class ComplexMath {
public:
  ComplexMath(Emitter &b, Type element) : b(b), element(element) {}

  Value constant(double value);
  Complex add(Complex x, Complex y);
  Complex subtract(Complex x, Complex y);
  Complex multiply(Complex x, Complex y);
  /// `sum + x * y`, in fused steps.
  Complex addProduct(Complex sum, Complex x, Complex y);
  Complex scale(Complex x, Value factor);
  Complex conjugate(Complex x);
  Complex timesMinusI(Complex x);
  /// As `rootOfUnity`, for indices that are not negative.
  Complex root(Value power, Value order);

  /// The transform of all of `x`.
  SmallVector<Complex> transform(ArrayRef<Complex> x);

private:
  /// A product that may fuse with the sum that takes it.
  Value product(Value x, Value y);
  Complex rotate(Complex x, int64_t power, int64_t order);
  SmallVector<Complex> transformPrime(ArrayRef<Complex> x);
  SmallVector<Complex> transformInTwoSteps(ArrayRef<Complex> x, int64_t first);

  Emitter &b;
  Type element;
};

} // namespace mlir::rnnx

#endif // RNNEXPORT_LIB_CONVERSION_RNNXTOLINALG_FOURIER_BUTTERFLIES_H
