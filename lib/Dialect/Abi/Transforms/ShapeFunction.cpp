#include "ShapeFunction.h"

#include "Dialect/Abi/IR/Abi.h"
#include "Support/Index.h"
#include "Support/ShapeCleanup.h"
#include "Support/Simplify.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::rnnexport;

/// Has each arm of a branch yield the size that is asked of its result.
static LogicalResult yieldSize(tensor::DimOp op, PatternRewriter &rewriter) {
  auto branch = op.getSource().getDefiningOp<scf::IfOp>();
  std::optional<int64_t> axis = op.getConstantIndex();
  if (!branch || !axis)
    return failure();
  unsigned position = cast<OpResult>(op.getSource()).getResultNumber();
  for (scf::YieldOp yield : {branch.thenYield(), branch.elseYield()}) {
    rewriter.setInsertionPoint(yield);
    Value size = tensor::DimOp::create(rewriter, op.getLoc(),
                                       yield.getOperand(position), *axis);
    rewriter.modifyOpInPlace(yield,
                             [&] { yield.getResultsMutable().append(size); });
  }
  rewriter.setInsertionPoint(branch);
  auto wider = scf::IfOp::create(rewriter, branch.getLoc(),
                                 branch.thenYield().getOperandTypes(),
                                 branch.getCondition());
  for (auto [from, to] : llvm::zip(branch->getRegions(), wider->getRegions()))
    rewriter.inlineRegionBefore(from, to, to.end());
  rewriter.replaceOp(op, wider.getResults().back());
  rewriter.replaceOp(branch, wider.getResults().drop_back());
  return success();
}

/// Whether the op runs without reading or computing the contents of a tensor.
static bool needsOnlyShapes(Operation &op) {
  if (isa<rnnabi::ArgumentOp, memref::DimOp, AssertOp, cf::AssertOp>(op))
    return true;
  auto isShaped = llvm::IsaPred<ShapedType>;
  return op.getNumRegions() == 0 && isMemoryEffectFree(&op) &&
         llvm::none_of(op.getOperandTypes(), isShaped) &&
         llvm::none_of(op.getResultTypes(), isShaped);
}

namespace {
/// Copies the ops that need only shapes.
class ShapeSlicer {
public:
  ShapeSlicer(ImplicitLocOpBuilder &builder, ArrayRef<int64_t> readable)
      : builder(builder), readable(readable),
        dependsOnData(Index(builder, -1)) {}

  void copy(Block &block) {
    auto isKnown = [&](Value value) { return known.contains(value); };
    for (Operation &op : block.without_terminator()) {
      if (auto shape = dyn_cast<rnnabi::ResultShapeOp>(op))
        copy(shape);
      else if (auto extract = dyn_cast<tensor::ExtractOp>(op))
        copy(extract);
      else if (!llvm::all_of(op.getOperands(), isKnown))
        continue;
      else if (auto branch = dyn_cast<scf::IfOp>(op))
        copy(branch);
      else if (needsOnlyShapes(op))
        builder.clone(op, known);
    }
  }

private:
  void copy(rnnabi::ResultShapeOp shape) {
    auto sizes = llvm::map_to_vector(shape.getSizes(), [&](Value size) {
      return known.contains(size) ? known.lookup(size) : dependsOnData;
    });
    rnnabi::ResultShapeOp::create(builder, shape.getPosition(), sizes);
  }

  void copy(tensor::ExtractOp extract) {
    auto whole = extract.getTensor().getDefiningOp<bufferization::ToTensorOp>();
    auto argument =
        whole ? whole.getBuffer().getDefiningOp<rnnabi::ArgumentOp>() : nullptr;
    if (argument && extract.getIndices().empty() &&
        llvm::is_contained(readable, argument.getPositionAttr().getInt()))
      known.map(
          extract.getResult(),
          memref::LoadOp::create(builder, known.lookup(argument.getResult()))
              .getResult());
  }

  void copy(scf::IfOp branch) {
    if (branch.getNumResults() == 0)
      return;
    std::array<Region, 2> arms;
    OpBuilder::InsertPoint outside = builder.saveInsertionPoint();
    for (auto [arm, original] : llvm::zip(arms, branch->getRegions())) {
      builder.createBlock(&arm);
      copy(original.front());
    }
    SmallVector<Value> results, first, second;
    for (auto [result, a, b] :
         llvm::zip(branch.getResults(), branch.thenYield().getOperands(),
                   branch.elseYield().getOperands()))
      if (known.contains(a) && known.contains(b)) {
        results.push_back(result);
        first.push_back(known.lookup(a));
        second.push_back(known.lookup(b));
      }
    builder.restoreInsertionPoint(outside);
    auto made = scf::IfOp::create(builder, ValueRange(results).getTypes(),
                                  known.lookup(branch.getCondition()));
    OpBuilder::InsertionGuard guard(builder);
    for (auto [region, arm, values] :
         llvm::zip(made->getRegions(), arms, std::array{first, second})) {
      region.takeBody(arm);
      builder.setInsertionPointToEnd(&region.front());
      scf::YieldOp::create(builder, values);
    }
    known.map(results, made.getResults());
  }

  ImplicitLocOpBuilder &builder;
  ArrayRef<int64_t> readable;
  Value dependsOnData;
  IRMapping known;
};
} // namespace

void rnnexport::emitResultShapes(ImplicitLocOpBuilder &builder,
                                 func::FuncOp run, ArrayRef<int64_t> readable) {
  bool asksBranches = llvm::any_of(run.getOps<tensor::DimOp>(), [](auto op) {
    return op.getSource().template getDefiningOp<scf::IfOp>();
  });
  if (!asksBranches)
    return ShapeSlicer(builder, readable).copy(run.front());
  OwningOpRef<func::FuncOp> scratch = run.clone();
  RewritePatternSet patterns(run.getContext());
  populateShapeCleanupPatterns(patterns);
  patterns.add(yieldSize);
  // Short of a fixed point, some sizes merely stay unknown.
  simplifyGreedily(*scratch, std::move(patterns));
  ShapeSlicer(builder, readable).copy(scratch->front());
}
