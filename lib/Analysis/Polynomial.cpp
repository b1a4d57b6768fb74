#include "Polynomial.h"

#include "Support/Index.h"
#include "Support/Walks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::rnnexport;

Polynomial::Polynomial(int64_t constant) { add({constant, {}}); }

Polynomial Polynomial::symbol(Value value) {
  Polynomial result;
  result.add({1, {value}});
  return result;
}

Polynomial Polynomial::product(ArrayRef<Polynomial> factors) {
  Polynomial result = 1;
  for (const Polynomial &factor : factors)
    result = result * factor;
  return result;
}

void Polynomial::add(const Term &term) {
  auto *like = llvm::find_if(terms, [&](const Term &known) {
    return std::is_permutation(known.factors.begin(), known.factors.end(),
                               term.factors.begin(), term.factors.end());
  });
  // A size that overflows is refused when its buffer is allocated.
  if (like == terms.end())
    terms.push_back(term);
  else
    llvm::AddOverflow(like->coefficient, term.coefficient, like->coefficient);
  llvm::erase_if(terms, [](const Term &known) { return !known.coefficient; });
}

Polynomial Polynomial::operator+(const Polynomial &other) const {
  Polynomial sum = *this;
  for (const Term &term : other.terms)
    sum.add(term);
  return sum;
}

Polynomial Polynomial::operator*(const Polynomial &other) const {
  Polynomial result;
  for (const Term &left : terms) {
    for (const Term &right : other.terms) {
      Term term = left;
      llvm::MulOverflow(left.coefficient, right.coefficient, term.coefficient);
      term.factors.append(right.factors);
      result.add(term);
    }
  }
  return result;
}

bool Polynomial::operator==(const Polynomial &other) const {
  return (*this + other * -1).terms.empty();
}

std::optional<int64_t> Polynomial::constant() const {
  if (terms.empty())
    return 0;
  if (terms.size() == 1 && terms.front().factors.empty())
    return terms.front().coefficient;
  return std::nullopt;
}

int64_t Polynomial::evaluate(int64_t symbol) const {
  double sum = 0;
  for (const Term &term : terms)
    sum += static_cast<double>(term.coefficient) *
           std::pow(symbol, term.factors.size());
  return static_cast<int64_t>(std::clamp<double>(sum, 0, INT32_MAX));
}

bool Polynomial::isMultipleOf(int64_t divisor) const {
  return llvm::all_of(
      terms, [&](const Term &term) { return term.coefficient % divisor == 0; });
}

SmallVector<Value> Polynomial::symbols() const {
  SmallVector<Value> all;
  for (const Term &term : terms)
    all.append(term.factors);
  return all;
}

bool Polynomial::isDefinedOutside(Operation *op) const {
  return llvm::all_of(symbols(), [&](Value symbol) {
    return rnnexport::isDefinedOutside(symbol, op);
  });
}

std::optional<Polynomial> Polynomial::boundOutside(Operation *op) const {
  auto isOutside = [&](Value value) {
    return rnnexport::isDefinedOutside(value, op);
  };
  Polynomial bound;
  for (Term term : terms) {
    for (Value &factor : term.factors) {
      auto smaller = factor.getDefiningOp<arith::MinSIOp>();
      if (!isOutside(factor) && smaller && term.coefficient > 0)
        factor = smaller.getOperand(isOutside(smaller.getLhs()) ? 0 : 1);
    }
    if (!llvm::all_of(term.factors, isOutside))
      return std::nullopt;
    bound.add(term);
  }
  return bound;
}

Value Polynomial::build(ImplicitLocOpBuilder &builder,
                        function_ref<Value(Value)> valueOf) const {
  Index sum(builder, 0);
  for (const Term &term : terms) {
    Index value(builder, term.coefficient);
    for (Value factor : term.factors)
      value = value * (valueOf ? valueOf(factor) : factor);
    sum = sum + value;
  }
  return sum;
}
