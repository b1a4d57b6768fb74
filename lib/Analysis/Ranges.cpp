#include "Ranges.h"

#include "rnnexport/Dialect/RNNExport/IR/Utils.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"

using namespace mlir;
using namespace mlir::rnnexport;
using Number = Ranges::Number;
using Sum = Ranges::Sum;

/// No memory holds a longer axis, and a few sizes add up without overflow.
static constexpr int64_t kLongestAxis = int64_t{1} << 56;
/// A sum of more is no position, and would make long chains quadratic.
static constexpr size_t kMostTerms = 8;

Sum Sum::operator+(const Sum &other) const {
  Sum sum = *this;
  sum.constant += other.constant;
  for (const auto &[unknown, factor] : other.terms)
    if ((sum.terms[unknown] += factor) == 0)
      sum.terms.erase(unknown);
  return sum;
}

Sum Sum::operator*(const Number &factor) const {
  if (factor == 0)
    return {};
  Sum product = *this;
  product.constant *= factor;
  for (auto &term : product.terms)
    term.second *= factor;
  return product;
}

static unsigned bitsOf(Type type) {
  return type.isIndex() ? IndexType::kInternalStorageBitWidth
                        : type.getIntOrFloatBitWidth();
}

bool Ranges::follows(Value value) {
  Type type = value.getType();
  return type.isSignlessIntOrIndex() && bitsOf(type) > 1 && bitsOf(type) <= 64;
}

Number Ranges::lowest(const Sum &sum, unsigned depth) const {
  Number best = sum.constant;
  for (const auto &[number, factor] : sum.terms)
    best += factor *
            (factor > 0 ? unknowns[number].lowest : unknowns[number].highest);
  if (depth == 0)
    return best;
  // The latest unknown goes first, since its bounds may cancel the others.
  for (const auto &[number, factor] : llvm::reverse(sum.terms)) {
    ArrayRef<Sum> bounds =
        factor > 0 ? unknowns[number].lower : unknowns[number].upper;
    Sum rest = sum;
    rest.terms.erase(number);
    for (const Sum &bound : bounds)
      best = std::max(best, lowest(rest + bound * factor, depth - 1));
    if (!bounds.empty())
      break;
  }
  return best;
}

bool Ranges::isAtMost(const Sum &less, const Sum &greater) const {
  return lowest(greater - less) >= 0;
}

Sum Ranges::add(Unknown unknown) {
  for (const Sum &bound : unknown.lower)
    unknown.lowest = std::max(unknown.lowest, lowest(bound));
  for (const Sum &bound : unknown.upper)
    unknown.highest = std::min(unknown.highest, highest(bound));
  Sum sum;
  sum.terms[unknowns.size()] = 1;
  unknowns.push_back(std::move(unknown));
  return sum;
}

/// A tensor of the same shape that this one is made from, or null.
static Value sameShapedSource(Value tensor) {
  if (auto update = tensor.getDefiningOp<DestinationStyleOpInterface>())
    return update.getTiedOpOperand(cast<OpResult>(tensor))->get();
  return getSameSizedInit(tensor);
}

Sum Ranges::sizeOf(Value tensor, int64_t axis) {
  auto type = cast<RankedTensorType>(tensor.getType());
  if (!type.isDynamicDim(axis))
    return type.getDimSize(axis);
  while (Value source = sameShapedSource(tensor))
    tensor = source;
  if (auto empty = tensor.getDefiningOp<tensor::EmptyOp>())
    return of(empty.getDynamicSize(axis));
  auto [size, isNew] = sizes.try_emplace({tensor, axis});
  if (isNew)
    size->second = add({Number(0), Number(kLongestAxis), {}, {}});
  return size->second;
}

/// The result as if integers had no end.
std::optional<Sum> Ranges::computeExactly(Operation *op) {
  if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    auto type = dyn_cast<RankedTensorType>(dim.getSource().getType());
    int64_t axis = dim.getConstantIndex().value_or(-1);
    if (type && axis >= 0 && axis < type.getRank())
      return sizeOf(dim.getSource(), axis);
  }
  if (op->getNumOperands() == 0 || !follows(op->getOperand(0)))
    return std::nullopt;
  auto operand = [&](unsigned position) {
    return of(op->getOperand(position));
  };
  if (isa<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>(op) ||
      (isa<arith::IndexCastUIOp, arith::ExtUIOp>(op) &&
       isAtMost(0, operand(0))))
    return operand(0);
  if (isa<arith::AddIOp>(op))
    return operand(0) + operand(1);
  if (isa<arith::SubIOp>(op))
    return operand(0) - operand(1);
  if (isa<arith::MulIOp>(op) && operand(1).terms.empty())
    return operand(0) * operand(1).constant;
  return std::nullopt;
}

Ranges::Unknown Ranges::bound(Value value, Unknown ofType) {
  Unknown known = std::move(ofType);
  Operation *op = value.getDefiningOp();
  if (!op) {
    auto loop = dyn_cast<LoopForOp>(value.getParentBlock()->getParentOp());
    if (loop && value == loop.getIteration()) {
      known.lowest = 0;
      known.upper = {of(loop.getTripCount()) - 1};
    }
  } else if (isa<arith::MinSIOp, arith::MaxSIOp>(op)) {
    Sum first = of(op->getOperand(0)), second = of(op->getOperand(1));
    known.lowest = std::min(lowest(first), lowest(second));
    known.highest = std::max(highest(first), highest(second));
    (isa<arith::MinSIOp>(op) ? known.upper : known.lower) = {first, second};
  } else if (isa<arith::RemSIOp, arith::RemUIOp>(op) &&
             isAtMost(0, of(op->getOperand(0))) &&
             isAtMost(1, of(op->getOperand(1)))) {
    known.lowest = 0;
    known.upper = {of(op->getOperand(1)) - 1};
  }
  return known;
}

Sum Ranges::of(OpFoldResult integer) {
  if (std::optional<int64_t> constant = getConstantIntValue(integer))
    return *constant;
  auto value = cast<Value>(integer);
  if (auto known = sums.find(value); known != sums.end())
    return known->second;
  unsigned bits = bitsOf(value.getType());
  Unknown ofType{
      Number(llvm::minIntN(bits)), Number(llvm::maxIntN(bits)), {}, {}};
  Operation *op = value.getDefiningOp();
  std::optional<Sum> sum = op ? computeExactly(op) : std::nullopt;
  if (!sum || sum->terms.size() > kMostTerms || lowest(*sum) < ofType.lowest ||
      highest(*sum) > ofType.highest)
    sum = add(bound(value, std::move(ofType)));
  return sums[value] = *sum;
}
