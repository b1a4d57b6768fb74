#include "Checker.h"

#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::upstream;
using arith::CmpIPredicate;

/// Sums of sizes, and offsets in bytes, are then far from an overflow.
constexpr float kMostElements = 0x1p56F;

Checker::Checker(Facts &facts, Operation *op)
    : ImplicitLocOpBuilder(op->getLoc(), facts.builderAt(op)), facts(facts),
      op(op) {}

Value Checker::constantLike(Value like, const APInt &number) {
  Value scalar = arith::ConstantOp::create(
      *this, getIntegerAttr(getElementTypeOrSelf(like), number));
  auto type = dyn_cast<RankedTensorType>(like.getType());
  if (!type)
    return scalar;
  SmallVector<Value> sizes;
  for (int64_t axis : llvm::seq(type.getRank()))
    if (type.isDynamicDim(axis))
      sizes.push_back(size(like, axis));
  return tensor::SplatOp::create(*this, scalar, type, sizes);
}

Value Checker::compare(CmpIPredicate predicate, Value lhs, Value rhs) {
  return arith::CmpIOp::create(*this, predicate, lhs, rhs);
}

Value Checker::isAnyZero(ArrayRef<OpFoldResult> sizes) {
  Value any;
  for (OpFoldResult size : sizes) {
    if (facts.isAtMost(getIndexAttr(1), size))
      continue;
    Value isZero = compare(CmpIPredicate::eq, index(size), index(0));
    any = any ? arith::OrIOp::create(*this, any, isZero) : isZero;
  }
  return any;
}

Index Checker::product(ArrayRef<OpFoldResult> factors) {
  facts.learnOfNewOps();
  Index total = index(1);
  for (OpFoldResult factor : factors)
    total = total * index(factor);
  // The sizes of tensors that exist have a product.
  double most = 1;
  for (OpFoldResult factor : factors)
    most *= facts.rangeOf(factor).smax().signedRoundToDouble();
  if (most < kMostElements ||
      llvm::none_of(
          factors,
          [&](OpFoldResult factor) { return facts.comesFromData(factor); }))
    return total;
  Value rough = arith::ConstantOp::create(*this, getF32FloatAttr(1));
  for (OpFoldResult factor : factors)
    rough = arith::MulFOp::create(
        *this, rough,
        arith::SIToFPOp::create(
            *this, getF32Type(),
            arith::IndexCastOp::create(*this, getI64Type(), index(factor))));
  require(arith::CmpFOp::create(
              *this, arith::CmpFPredicate::OLT, rough,
              arith::ConstantOp::create(*this, getF32FloatAttr(kMostElements))),
          "the sizes are too large");
  return total;
}

std::string Checker::place() {
  auto line = getLoc()->findInstanceOf<FileLineColLoc>();
  if (!line || line.getFilename() == "<stdin>")
    return "";
  std::string file = llvm::sys::path::filename(line.getFilename()).str();
  // A brace would stand for a value.
  llvm::replace_copy_if(
      file, file.begin(), [](char c) { return c == '{' || c == '}'; }, '_');
  return (file + ":" + Twine(line.getLine()) + ": ").str();
}

void Checker::require(Value holds, const Twine &message, ValueRange values) {
  if (auto type = dyn_cast<RankedTensorType>(holds.getType()))
    holds = rnnx::ReduceOp::create(*this, type.clone(ArrayRef<int64_t>()),
                                   holds, rnnx::Combiner::Min,
                                   llvm::to_vector(llvm::seq(type.getRank())));
  AssertOp::create(*this, holds, (place() + message).str(), values);
}

void Checker::requireEqual(OpFoldResult actual, OpFoldResult expected,
                           const Twine &what) {
  facts.learnOfNewOps();
  if (facts.areEqual(actual, expected))
    return;
  Value got = index(actual), wanted = index(expected);
  require(compare(CmpIPredicate::eq, got, wanted),
          what + ": expected {}, got {}", {wanted, got});
  facts.learnEqual(actual, expected);
}

void Checker::requireSameSizes(Value actual, Value expected,
                               const Twine &what) {
  for (auto [axis, size] : llvm::enumerate(facts.sizesOf(actual)))
    requireEqual(size, facts.sizeOf(expected, axis),
                 "size of " + what + " along axis " + Twine(axis));
}

/// In a loop, upstream's plain assertion leaves the values free to fold away.
void Checker::requireOfPosition(Value holds, Value excuse, const Twine &what,
                                const Twine &details, ValueRange values) {
  if (excuse)
    holds = arith::OrIOp::create(*this, holds, excuse);
  if (op->getParentOfType<scf::ForOp>() ||
      op->getParentOfType<scf::WhileOp>() ||
      op->getParentOfType<linalg::LinalgOp>())
    cf::AssertOp::create(*this, holds, (place() + what).str());
  else
    require(holds, what + ": " + details, values);
}

void Checker::requireAtLeast(OpFoldResult actual, OpFoldResult least,
                             const Twine &what, Value excuse) {
  facts.learnOfNewOps();
  if (facts.isAtMost(least, actual))
    return;
  Value got = index(actual), bound = index(least);
  requireOfPosition(compare(CmpIPredicate::sge, got, bound), excuse,
                    what + " is too small", "expected at least {}, got {}",
                    {bound, got});
}

void Checker::requireWithin(OpFoldResult first, OpFoldResult length,
                            OpFoldResult size, const Twine &what,
                            Value excuse) {
  facts.learnOfNewOps();
  std::optional<int64_t> known = getConstantIntValue(length);
  bool startsWithin = facts.isAtMost(getIndexAttr(0), first);
  bool endsWithin = known ? facts.isAtMost(first, size, *known)
                          : facts.areEqual(first, getIndexAttr(0)) &&
                                facts.isAtMost(length, size);
  if (startsWithin && endsWithin)
    return;
  Index from = index(first), count = index(length), all = index(size);
  auto check = [&](CmpIPredicate predicate, Value bound) {
    bool isOne = known == 1;
    requireOfPosition(compare(predicate, from, bound), excuse,
                      what + " is out of bounds",
                      isOne ? "got {} for a size of {}"
                            : "got {} from {} on, for a size of {}",
                      isOne ? SmallVector<Value>{from, all}
                            : SmallVector<Value>{count, from, all});
  };
  // Each check in a body costs a pass over the elements.
  if (known == 1 && op->getParentOfType<linalg::LinalgOp>())
    return check(CmpIPredicate::ult, all);
  if (!startsWithin)
    check(CmpIPredicate::sge, index(0));
  if (!endsWithin && known == 1)
    check(CmpIPredicate::slt, all);
  else if (!endsWithin)
    check(CmpIPredicate::sle, all - count);
}
