// `[x, h] * W` is `x * W1 + h * W2`, and the first need not wait for the state.

#include "Cells.h"
#include "Dialect/RNNX/IR/ConstantBytes.h"
#include "Support/Remarks.h"
#include "Support/Walks.h"
#include "rnnexport/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_SPLITPRODUCTS
#include "rnnexport/Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

/// With fewer rows of weights, a product of its own costs more than it saves.
static constexpr int64_t kLeastDepth = 8;

/// The values in a loop's body that the trip before has no part in. A carried
/// integer is taken for a counter.
static DenseSet<Value> findStateFree(Block &body) {
  DenseSet<Value> free;
  for (Value argument : body.getArguments())
    if (argument.getType().isIntOrIndex())
      free.insert(argument);
  for (Operation &op : body)
    if (op.getNumRegions() == 0 && isMemoryEffectFree(&op) &&
        (isa<tensor::DimOp>(op) ||
         llvm::all_of(op.getOperands(), [&](Value operand) {
           return operand.getParentBlock() != &body || free.contains(operand);
         })))
      free.insert_range(op.getResults());
  return free;
}

static void split(RewriterBase &rewriter, ConstantMatrix matrix,
                  function_ref<bool(Value)> isFree) {
  auto join = matrix.op.getLhs().getDefiningOp<tensor::ConcatOp>();
  // The sum of the two parts must round no more than the product does.
  if (!join || join.getDimAttr().getInt() != join.getRank() - 1 ||
      matrix.op.getType().getElementTypeBitWidth() < 32)
    return;
  struct Part {
    SmallVector<Value> pieces;
    SmallVector<DenseIntOrFPElementsAttr> weights;
    int64_t depth = 0;
  } early, late;
  RankedTensorType type = cast<RankedTensorType>(matrix.values.getType());
  int64_t depthAxis = 1 - matrix.columnAxis;
  auto typeOfDepth = [&](int64_t depth) -> RankedTensorType {
    auto shape = llvm::to_vector(type.getShape());
    shape[depthAxis] = depth;
    return type.clone(shape);
  };
  SmallVector<int64_t> depths;
  for (Value piece : join.getInputs()) {
    depths.push_back(cast<ShapedType>(piece.getType()).getShape().back());
    if (depths.back() <= 0)
      return;
    (isFree(piece) ? early : late).depth += depths.back();
  }
  if (early.depth < kLeastDepth || late.depth == 0 ||
      early.depth + late.depth != type.getDimSize(depthAxis))
    return;

  auto view = rnnx::StridedView::whole(type.getShape());
  for (auto [piece, depth] : llvm::zip(join.getInputs(), depths)) {
    Part &part = isFree(piece) ? early : late;
    view.sizes[depthAxis] = depth;
    part.pieces.push_back(piece);
    part.weights.push_back(cast<DenseIntOrFPElementsAttr>(
        rnnx::copyView(matrix.values, view, typeOfDepth(depth))));
    view.offset += depth * view.strides[depthAxis];
  }
  Location loc = matrix.op.getLoc();
  rewriter.setInsertionPoint(matrix.op);
  auto multiply = [&](const Part &part, DenseElementsAttr bias) {
    Value rows = rewriter.createOrFold<tensor::ConcatOp>(loc, join.getDim(),
                                                         part.pieces);
    return rewriter.createOrFold<tensor::CastOp>(
        loc, matrix.op.getType(),
        matrix.multiply(
            rewriter, rows,
            rnnx::concatenate(part.weights, depthAxis, typeOfDepth(part.depth)),
            bias));
  };
  remarkTaken(Choice::Hoist, loc,
              "the input is multiplied apart from the state");
  Value fromInput = multiply(early, matrix.bias);
  rewriter.replaceOpWithNewOp<arith::AddFOp>(matrix.op, fromInput,
                                             multiply(late, nullptr));
}

namespace {
struct SplitProducts : rnnexport::impl::SplitProductsBase<SplitProducts> {
  void runOnOperation() override {
    // Weights that are also used whole would be held twice.
    DenseSet<Attribute> usedWhole;
    getOperation()->walk([&](rnnx::MatmulOp op) {
      if (std::optional<ConstantMatrix> matrix = ConstantMatrix::of(op);
          matrix && !isa<CarryingLoopOpInterface>(op->getParentOp()))
        usedWhole.insert(matrix->values);
    });
    IRRewriter rewriter(&getContext());
    for (auto loop : collectOps<CarryingLoopOpInterface>(getOperation())) {
      Block &body = loop->getRegions().back().front();
      DenseSet<Value> free = findStateFree(body);
      for (auto op : llvm::to_vector(body.getOps<rnnx::MatmulOp>()))
        if (std::optional<ConstantMatrix> matrix = ConstantMatrix::of(op);
            matrix && !usedWhole.contains(matrix->values))
          split(rewriter, *matrix, [&](Value piece) {
            return piece.getParentBlock() != &body || free.contains(piece);
          });
    }
  }
};
} // namespace
