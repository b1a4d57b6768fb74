// Integers that depend on the recording's length and on nothing else.

#include "Rules.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::stream;

bool Planner::isLength(OpFoldResult size) const {
  auto found = plan.extents.find(dyn_cast<Value>(size));
  return found != plan.extents.end() && !found->second.count.constant();
}

std::optional<Extent> Planner::extentOf(OpFoldResult number) const {
  auto value = dyn_cast<Value>(number);
  if (std::optional<int64_t> known = getConstantIntValue(number))
    return Extent{value && value.getType().isInteger(1) ? *known & 1 : *known,
                  {}};
  if (auto found = plan.extents.find(value); found != plan.extents.end())
    return found->second;
  if (!value.getType().isIndex() || plan.untimed.lookup(value).from != 0)
    return std::nullopt;
  auto product = value.getDefiningOp<arith::MulIOp>();
  std::optional<Extent> a = product ? extentOf(product.getLhs()) : std::nullopt;
  std::optional<Extent> b = product ? extentOf(product.getRhs()) : std::nullopt;
  if (!a || !b)
    return Extent{1, {value}};
  a->count = a->count * b->count;
  a->factors.append(b->factors);
  return a;
}

Count Planner::countOf(OpFoldResult number) const {
  std::optional<Extent> extent = extentOf(number);
  return extent && extent->factors.empty() ? extent->count : Count();
}

static Count compare(arith::CmpIPredicate predicate, const Count &a,
                     const Count &b) {
  using P = arith::CmpIPredicate;
  if (predicate == P::eq || predicate == P::ne)
    return predicate == P::eq ? a.equals(b) : 1 - a.equals(b);
  Count holds =
      llvm::is_contained({P::sge, P::uge}, predicate)   ? a.atLeast(b)
      : llvm::is_contained({P::sgt, P::ugt}, predicate) ? a.atLeast(b + 1)
      : llvm::is_contained({P::sle, P::ule}, predicate) ? b.atLeast(a)
                                                        : b.atLeast(a + 1);
  // Read as unsigned, a negative number is beyond any other.
  return predicate < P::ult
             ? holds
             : a.atLeast(0).equals(b.atLeast(0)).select(holds, 1 - holds);
}

static Count evaluate(Operation *op, ArrayRef<Count> operands) {
  const Count &a = operands.front(), &b = operands.back();
  bool isTruth = op->getOperand(0).getType().isInteger(1);
  int64_t by = b.constant().value_or(0);
  auto truncated = [&] {
    return a.atLeast(0).select(a.floorDiv(by), a.ceilDiv(by));
  };
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp,
          arith::FloorDivSIOp, arith::CeilDivSIOp>(op) &&
      by <= 0)
    return {};
  return TypeSwitch<Operation *, Count>(op)
      .Case([&](arith::IndexCastOp) { return isTruth ? a * -1 : a; })
      .Case<arith::IndexCastUIOp, arith::ExtUIOp>([&](auto) { return a; })
      .Case([&](arith::AddIOp) { return a + b; })
      .Case([&](arith::SubIOp) { return a - b; })
      .Case([&](arith::MulIOp) { return a * b; })
      .Case<arith::DivSIOp, arith::DivUIOp>([&](auto) { return truncated(); })
      .Case<arith::RemSIOp, arith::RemUIOp>(
          [&](auto) { return a - truncated() * by; })
      .Case([&](arith::FloorDivSIOp) { return a.floorDiv(by); })
      .Case([&](arith::CeilDivSIOp) { return a.ceilDiv(by); })
      .Case([&](arith::MinSIOp) { return a.min(b); })
      .Case([&](arith::MaxSIOp) { return a.max(b); })
      .Case([&](arith::AndIOp) { return isTruth ? a * b : Count(); })
      .Case([&](arith::OrIOp) { return isTruth ? a.max(b) : Count(); })
      .Case([&](arith::XOrIOp) { return isTruth ? 1 - a.equals(b) : Count(); })
      .Case([&](arith::SelectOp) { return a.select(operands[1], b); })
      .Case([&](arith::CmpIOp each) {
        return compare(each.getPredicate(), a, b);
      })
      .Default(Count());
}

/// Products, and sums of terms with the same other sizes.
static Extent evaluateExtents(Operation *op, ArrayRef<Extent> operands) {
  Extent result = {
      evaluate(op, llvm::map_to_vector(operands, std::mem_fn(&Extent::count))),
      operands.front().factors};
  ArrayRef<Value> others = operands.back().factors;
  if (isa<arith::MulIOp>(op) ||
      (isa<arith::SubIOp>(op) && operands.front().count == 0 &&
       result.factors.empty()))
    llvm::append_range(result.factors, others);
  else if (isa<arith::AddIOp, arith::SubIOp>(op)
               ? !std::is_permutation(others.begin(), others.end(),
                                      result.factors.begin(),
                                      result.factors.end())
               : llvm::any_of(operands, [](const Extent &operand) {
                   return !operand.factors.empty();
                 }))
    return {};
  return result;
}

static void record(Planner &planner, Value value, Extent extent) {
  extent.count = extent.count.within(planner.plan.lessons.limit);
  planner.plan.untimed[value].from =
      extent.count.eventual() ? extent.count.settled() : kAtEnd;
  planner.plan.extents[value] = std::move(extent);
}

static bool planDim(Planner &planner, tensor::DimOp op) {
  Flow *flow = planner.flowOf(op.getSource());
  std::optional<int64_t> axis = op.getConstantIndex();
  if (!flow || !axis)
    return false;
  if (*axis == flow->axis) {
    Extent extent = {flow->length * flow->fold.outer, flow->fold.outerSizes};
    extent.factors.append(flow->fold.innerSizes);
    record(planner, op, std::move(extent));
    return true;
  }
  planner.addStep([op, flow, axis = *axis](Emitter &e) {
    Value none = e.read(flow, e.currentSpanOf(flow));
    e.define(op->getResult(0), e.index(e.sizeOf(none, axis)));
  });
  return true;
}

bool stream::planSize(Planner &planner, Operation *op) {
  if (auto size = dyn_cast<tensor::DimOp>(op))
    return planDim(planner, size);
  if (isa<arith::FPToSIOp>(op) && op->getResult(0).getType().isInteger(64)) {
    Count size = truncatedSize(planner, op->getOperand(0));
    if (size)
      record(planner, op->getResult(0), {size, {}});
    return bool(size);
  }
  auto isWide = [](Type type) {
    return type.isIndex() || type.isInteger(64) || type.isInteger(1);
  };
  if (!isa<arith::ArithDialect>(op->getDialect()) || op->getNumResults() != 1 ||
      !isWide(op->getResult(0).getType()) ||
      (op->getResult(0).getType().isInteger(1) &&
       isa<arith::IndexCastOp, arith::IndexCastUIOp, arith::AddIOp,
           arith::SubIOp>(op)) ||
      llvm::none_of(op->getOperands(), [&](Value operand) {
        return planner.plan.extents.contains(operand);
      }))
    return false;
  SmallVector<Extent> operands;
  for (Value operand : op->getOperands()) {
    std::optional<Extent> extent = planner.extentOf(operand);
    if (!extent)
      return false;
    operands.push_back(std::move(*extent));
  }
  Extent result = evaluateExtents(op, operands);
  if (!result.count)
    return false;
  record(planner, op->getResult(0), std::move(result));
  return true;
}
