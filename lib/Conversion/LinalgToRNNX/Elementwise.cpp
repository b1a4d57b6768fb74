// An op with only parallel loops becomes the ops of its body, on tensors.

#include "Raising.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::rnnx;

/// Fusion would take long to put a larger body together again.
static constexpr unsigned kMostOps = 48;

static bool worksOnTensors(Operation &op) {
  return isa<arith::ConstantOp>(op) ||
         (isa_and_nonnull<arith::ArithDialect, math::MathDialect>(
              op.getDialect()) &&
          OpTrait::hasElementwiseMappableTraits(&op) &&
          op.getNumResults() == 1 && isStorable(op.getResult(0).getType()) &&
          llvm::all_of(op.getOperandTypes(), isStorable));
}

/// There are vector forms of these functions only for f32.
static bool isApproximatedInF32(Operation &op) {
  return isa<math::MathDialect>(op.getDialect()) && !isa<math::FmaOp>(op) &&
         op.hasTrait<OpTrait::SameOperandsAndResultType>() &&
         isa<Float16Type, BFloat16Type>(op.getResult(0).getType());
}

/// Loops keep their counters and positions in such tensors.
static bool computesOneInteger(linalg::LinalgOp op) {
  return op.getNumLoops() == 0 &&
         llvm::all_of(op->getOpOperands(), [&](OpOperand &operand) {
           return op.getRank(&operand) == 0 &&
                  getElementTypeOrSelf(operand.get()).isSignlessInteger();
         });
}

static auto operandsAndElements(linalg::LinalgOp op) {
  return llvm::zip(op.getOpOperandsMatchingBBargs(),
                   op.getBlock()->getArguments());
}

static SmallVector<Value> computeOnScalars(ImplicitLocOpBuilder &b,
                                           linalg::LinalgOp op) {
  IRMapping scalars;
  for (auto [operand, element] : operandsAndElements(op))
    if (!element.use_empty())
      scalars.map(element, op.isScalar(operand)
                               ? operand->get()
                               : tensor::ExtractOp::create(b, operand->get(),
                                                           ValueRange()));
  for (Operation &inner : op.getBlock()->without_terminator())
    b.clone(inner, scalars);
  SmallVector<Value> results;
  for (auto [type, yielded] : llvm::zip(
           op->getResultTypes(), op.getBlock()->getTerminator()->getOperands()))
    results.push_back(tensor::FromElementsOp::create(
        b, type, scalars.lookupOrDefault(yielded)));
  return results;
}

namespace {
/// Gives every value of a body the shape of the op's results.
class Spreader {
public:
  Spreader(ImplicitLocOpBuilder &b, Value result, LoopList loops)
      : b(b), type(cast<RankedTensorType>(result.getType())),
        loops(std::move(loops)),
        sizes(tensor::createDynamicDimValues(b, b.getLoc(), result)) {}

  void read(Value element, Value tensor, ArrayRef<int64_t> present) {
    tensor = arrange(b, tensor, present, loops);
    auto arranged = cast<RankedTensorType>(tensor.getType());
    auto shape = llvm::to_vector(type.getShape());
    for (auto [size, loop] : llvm::zip(shape, loops))
      if (!llvm::is_contained(present, loop))
        size = 1;
    tensor = b.createOrFold<tensor::CastOp>(arranged.clone(shape), tensor);
    if (ArrayRef(shape) != type.getShape())
      tensor = BroadcastOp::create(b, typeOf(element), tensor, sizes);
    tensors.map(element, tensor);
  }

  void repeat(Value element, Value scalar) {
    tensors.map(element,
                tensor::SplatOp::create(b, scalar, typeOf(element), sizes));
  }

  void compute(Operation &op) {
    if (isa<arith::ConstantOp>(op))
      return repeat(op.getResult(0), b.clone(op)->getResult(0));
    for (Value operand : op.getOperands())
      tensorOf(operand);
    if (isApproximatedInF32(op))
      return computeInF32(op);
    b.clone(op, tensors)->getResult(0).setType(typeOf(op.getResult(0)));
  }

  Value tensorOf(Value element) {
    if (!tensors.contains(element))
      repeat(element, element);
    return tensors.lookup(element);
  }

private:
  void computeInF32(Operation &op) {
    Type wide = type.clone(b.getF32Type());
    auto operands = llvm::map_to_vector(op.getOperands(), [&](Value operand) {
      return Value(arith::ExtFOp::create(b, wide, tensorOf(operand)));
    });
    tensors.map(op.getResult(0),
                arith::TruncFOp::create(
                    b, typeOf(op.getResult(0)),
                    mlir::clone(b, &op, wide, operands)->getResult(0)));
  }

  RankedTensorType typeOf(Value element) {
    return type.clone(element.getType());
  }

  ImplicitLocOpBuilder &b;
  RankedTensorType type;
  LoopList loops;
  SmallVector<Value> sizes;
  IRMapping tensors;
};
} // namespace

/// The loops along every result, if they are the same for all.
static std::optional<LoopList> loopsOfResults(linalg::LinalgOp op) {
  OpOperand *first = op.getDpsInitOperand(0);
  AffineMap map = op.getMatchingIndexingMap(first);
  for (OpOperand &init : op.getDpsInitsMutable())
    if (op.getMatchingIndexingMap(&init) != map ||
        op.getShape(&init) != op.getShape(first))
      return std::nullopt;
  return map.isPermutation() ? loopsAlong(op, *first) : std::nullopt;
}

SmallVector<Value> rnnx::raiseElementwise(ImplicitLocOpBuilder &b,
                                          linalg::LinalgOp op) {
  Block *body = op.getBlock();
  if (op.getNumReductionLoops() != 0 ||
      !llvm::hasNItemsOrLess(*body, kMostOps) ||
      !llvm::all_of(body->without_terminator(), worksOnTensors))
    return {};
  if (computesOneInteger(op))
    return computeOnScalars(b, op);
  std::optional<LoopList> loops = loopsOfResults(op);
  if (!loops || !llvm::all_of(op->getOpOperands(), [&](OpOperand &operand) {
        return isStorable(getElementTypeOrSelf(operand.get())) &&
               loopsAlong(op, operand);
      }))
    return {};

  Spreader spreader(b, op.getDpsInits().front(), std::move(*loops));
  for (auto [operand, element] : operandsAndElements(op)) {
    if (element.use_empty())
      continue;
    if (op.isScalar(operand))
      spreader.repeat(element, operand->get());
    else
      spreader.read(element, operand->get(),
                    loopsAlong(op, *operand).value_or(LoopList()));
  }
  for (Operation &inner : body->without_terminator())
    spreader.compute(inner);
  return llvm::map_to_vector(
      body->getTerminator()->getOperands(),
      [&](Value yielded) { return spreader.tensorOf(yielded); });
}
