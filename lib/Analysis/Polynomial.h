// Sizes, strides and offsets in a form that can be compared.

#ifndef RNNEXPORT_LIB_ANALYSIS_POLYNOMIAL_H
#define RNNEXPORT_LIB_ANALYSIS_POLYNOMIAL_H

#include "mlir/IR/Builders.h"

#include <optional>

namespace mlir::rnnexport {

/// A sum of products of `index` values.
class Polynomial {
public:
  Polynomial(int64_t constant = 0);
  static Polynomial symbol(Value value);
  static Polynomial product(ArrayRef<Polynomial> factors);

  Polynomial operator+(const Polynomial &other) const;
  Polynomial operator*(const Polynomial &other) const;
  bool operator==(const Polynomial &other) const;
  bool operator!=(const Polynomial &other) const { return !(*this == other); }

  std::optional<int64_t> constant() const;
  /// Its value if every symbol is `symbol`, up to the largest `int32_t`.
  int64_t evaluate(int64_t symbol) const;
  bool isMultipleOf(int64_t divisor) const;
  SmallVector<Value> symbols() const;
  bool isDefinedOutside(Operation *op) const;

  /// For a size: a bound from outside `op`, which takes each minimum inside it
  /// for the operand that comes from outside.
  std::optional<Polynomial> boundOutside(Operation *op) const;

  /// Computes it, with `valueOf` standing in for each symbol, if given.
  Value build(ImplicitLocOpBuilder &builder,
              function_ref<Value(Value)> valueOf = nullptr) const;

private:
  struct Term {
    int64_t coefficient;
    SmallVector<Value, 2> factors;
  };
  void add(const Term &term);

  /// In the order of their arrival, so that what is built is reproducible.
  SmallVector<Term, 1> terms;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_ANALYSIS_POLYNOMIAL_H
