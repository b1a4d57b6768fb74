// Reads the operands of linalg ops. An indexing map becomes a transpose and a
// reshape.

#include "Raising.h"
#include "Support/Sorting.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::rnnx;

std::optional<LoopList> rnnx::loopsAlong(linalg::LinalgOp op,
                                         OpOperand &operand) {
  LoopList loops;
  for (auto [position, size] :
       llvm::zip(op.getMatchingIndexingMap(&operand).getResults(),
                 op.getShape(&operand))) {
    auto loop = dyn_cast<AffineDimExpr>(position);
    if (loop && !llvm::is_contained(loops, loop.getPosition()))
      loops.push_back(loop.getPosition());
    else if (position == 0 && size == 1)
      loops.push_back(kNoLoop);
    else
      return std::nullopt;
  }
  return loops;
}

Value rnnx::arrange(ImplicitLocOpBuilder &b, Value tensor,
                    ArrayRef<int64_t> present, ArrayRef<int64_t> wanted) {
  auto type = cast<RankedTensorType>(tensor.getType());
  auto placeOf = [&](int64_t axis) {
    return llvm::find(wanted, present[axis]) - wanted.begin();
  };
  auto longAxes =
      llvm::filter_to_vector(llvm::seq(type.getRank()), [&](int64_t axis) {
        return type.getDimSize(axis) != 1;
      });
  auto ordered = longAxes;
  rnnexport::sortByKey(ordered, placeOf);

  auto permutation = llvm::to_vector(llvm::seq(type.getRank()));
  SmallVector<int64_t> shape(wanted.size(), 1);
  for (auto [place, axis] : llvm::zip(longAxes, ordered)) {
    permutation[place] = axis;
    shape[placeOf(axis)] = type.getDimSize(axis);
  }
  if (ordered != longAxes)
    tensor = TransposeOp::create(
        b, type.clone(applyPermutation(type.getShape(), permutation)), tensor,
        permutation);
  return reshapeAround(b, tensor, shape);
}

bool rnnx::isStorable(Type element) {
  return isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(element) ||
         (element.isSignlessInteger() &&
          llvm::is_contained({1U, 8U, 16U, 32U, 64U},
                             element.getIntOrFloatBitWidth()));
}

bool rnnx::looksLikeWeights(Value tensor) {
  for (Operation *op = tensor.getDefiningOp(); op;
       op = op->getOperand(0).getDefiningOp()) {
    if (matchPattern(op, m_Constant()) || isa<rnnexport::GetOp>(op))
      return true;
    auto computed = dyn_cast<linalg::LinalgOp>(op);
    if (op->getNumOperands() == 0 ||
        (computed ? computed.getNumDpsInputs() != 1
                  : !isa<tensor::ExtractSliceOp, tensor::CollapseShapeOp,
                         tensor::ExpandShapeOp, tensor::CastOp, arith::ExtFOp,
                         rnnexport::DequantizeOp>(op)))
      return false;
  }
  return false;
}
