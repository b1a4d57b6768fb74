#include "Butterflies.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <numeric>

using namespace mlir;
using namespace mlir::rnnx;

SmallVector<Complex> rnnx::asComplex(ValueRange parts) {
  SmallVector<Complex> numbers;
  for (size_t at = 0; at < parts.size(); at += 2)
    numbers.push_back({parts[at], parts[at + 1]});
  return numbers;
}

std::complex<double> rnnx::rootOfUnity(int64_t power, int64_t order) {
  int64_t quarters = 4 * (power % order);
  double angle = llvm::numbers::pi / 2 * static_cast<double>(quarters % order) /
                 static_cast<double>(order);
  std::complex<double> root(std::cos(angle), -std::sin(angle));
  for (int64_t turn = 0; turn < quarters / order; ++turn)
    root = {root.imag(), -root.real()};
  return root;
}

Value ComplexMath::constant(double value) {
  return arith::ConstantOp::create(b, b.getFloatAttr(element, value));
}

Value ComplexMath::product(Value x, Value y) {
  return arith::MulFOp::create(b, x, y, arith::FastMathFlags::contract);
}

Complex ComplexMath::add(Complex x, Complex y) {
  return {arith::AddFOp::create(b, x.re, y.re),
          arith::AddFOp::create(b, x.im, y.im)};
}

Complex ComplexMath::subtract(Complex x, Complex y) {
  return {arith::SubFOp::create(b, x.re, y.re),
          arith::SubFOp::create(b, x.im, y.im)};
}

Complex ComplexMath::scale(Complex x, Value factor) {
  return {product(x.re, factor), product(x.im, factor)};
}

Complex ComplexMath::conjugate(Complex x) {
  return {x.re, arith::NegFOp::create(b, x.im)};
}

Complex ComplexMath::timesMinusI(Complex x) { return conjugate(x.swapped()); }

Complex ComplexMath::multiply(Complex x, Complex y) {
  Complex along = scale(x, y.re);
  return add(along, scale(conjugate(x).swapped(), y.im));
}

Complex ComplexMath::addProduct(Complex sum, Complex x, Complex y) {
  sum = add(scale(x, y.re), sum);
  return add(scale(conjugate(x).swapped(), y.im), sum);
}

Complex ComplexMath::root(Value power, Value order) {
  // The angle is the more exact, the nearer it is to zero.
  Value half = b.emit<arith::ShRUIOp>(order, b.index(1));
  Value rest =
      b.emit<arith::RemUIOp>(b.emit<arith::AddIOp>(power, half), order);
  auto asDouble = [&](Value index) {
    return b.emit<arith::SIToFPOp>(
        b.getF64Type(), b.emit<arith::IndexCastOp>(b.getI64Type(), index));
  };
  Value turn = ComplexMath(b, b.getF64Type()).constant(2 * llvm::numbers::pi);
  Value step = b.emit<arith::DivFOp>(turn, asDouble(order));
  Value steps = b.emit<arith::SubIOp>(half, rest);
  Value angle = b.emit<arith::MulFOp>(asDouble(steps), step);
  if (!element.isF64())
    angle = b.emit<arith::TruncFOp>(element, angle);
  // What is real must be so exactly, or its angle could be -pi for pi.
  Value isHalfTurn = b.emit<arith::CmpIOp>(
      arith::CmpIPredicate::eq, b.emit<arith::AddIOp>(steps, steps), order);
  return {b.emit<math::CosOp>(angle),
          b.emit<arith::SelectOp>(isHalfTurn, constant(0),
                                  b.emit<math::SinOp>(angle))};
}

Complex ComplexMath::rotate(Complex x, int64_t power, int64_t order) {
  if (8 * power % order != 0) {
    std::complex<double> root = rootOfUnity(power, order);
    return multiply(x, {constant(root.real()), constant(root.imag())});
  }
  int64_t eighths = 8 * power / order % 8;
  for (; eighths >= 2; eighths -= 2)
    x = timesMinusI(x);
  return eighths == 0 ? x
                      : scale(add(x, timesMinusI(x)),
                              constant(llvm::numbers::inv_sqrt2));
}

/// Outputs k and n - k share all their products, as do inputs j and n - j.
SmallVector<Complex> ComplexMath::transformPrime(ArrayRef<Complex> x) {
  auto n = static_cast<int64_t>(x.size());
  if (n == 2)
    return {add(x[0], x[1]), subtract(x[0], x[1])};
  SmallVector<Complex> sums, differences, y(n, x[0]);
  for (int64_t j = 1; 2 * j < n; ++j) {
    sums.push_back(add(x[j], x[n - j]));
    differences.push_back(subtract(x[j], x[n - j]));
    y[0] = add(y[0], sums.back());
  }
  for (int64_t k = 1; 2 * k < n; ++k) {
    Complex even = x[0], odd;
    for (int64_t j = 1; 2 * j < n; ++j) {
      std::complex<double> root = rootOfUnity(j * k, n);
      even = add(scale(sums[j - 1], constant(root.real())), even);
      Complex term = scale(differences[j - 1], constant(-root.imag()));
      odd = j == 1 ? term : add(term, odd);
    }
    odd = timesMinusI(odd);
    y[k] = add(even, odd);
    y[n - k] = subtract(even, odd);
  }
  return y;
}

/// Cooley and Tukey's step or, for lengths with no common factor, Good and
/// Thomas's, whose order of elements spares the rotations in between.
SmallVector<Complex> ComplexMath::transformInTwoSteps(ArrayRef<Complex> x,
                                                      int64_t first) {
  auto n = static_cast<int64_t>(x.size());
  int64_t second = n / first;
  bool areCoprime = std::gcd(first, second) == 1;
  SmallVector<SmallVector<Complex>> rows(first);
  for (int64_t column : llvm::seq(second)) {
    auto line = llvm::map_to_vector(llvm::seq(first), [&](int64_t j) {
      return x[(j * second + column * (areCoprime ? first : 1)) % n];
    });
    for (auto [k, value] : llvm::enumerate(transform(line)))
      rows[k].push_back(
          areCoprime ? value
                     : rotate(value, static_cast<int64_t>(k) * column, n));
  }
  for (SmallVector<Complex> &row : rows)
    row = transform(row);
  return llvm::map_to_vector(llvm::seq(n), [&](int64_t k) {
    return rows[k % first][areCoprime ? k % second : k / first];
  });
}

SmallVector<Complex> ComplexMath::transform(ArrayRef<Complex> x) {
  auto n = static_cast<int64_t>(x.size());
  if (n == 1)
    return {x[0]};
  int64_t prime = 2;
  while (n % prime != 0)
    ++prime;
  if (prime == n)
    return transformPrime(x);
  int64_t power = prime;
  while (n % (power * prime) == 0)
    power *= prime;
  if (power < n)
    return transformInTwoSteps(x, power);
  return transformInTwoSteps(x, n % 8 == 0 ? 4 : prime);
}
