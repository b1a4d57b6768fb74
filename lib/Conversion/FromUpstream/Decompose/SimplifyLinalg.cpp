// The back ends fuse, reorder and vectorize linalg ops. That takes a body that
// only computes numbers, strided operands, and outputs that are wholly written.

#include "Conversion/FromUpstream/Contract.h"
#include "Decompositions.h"
#include "Support/Walks.h"
#include "rnnexport/Conversion/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_SIMPLIFYLINALG
#include "rnnexport/Conversion/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;
using namespace mlir::rnnexport::upstream;

static linalg::GenericOp generalize(RewriterBase &rewriter,
                                    linalg::LinalgOp op) {
  if (auto generic = dyn_cast<linalg::GenericOp>(*op))
    return generic;
  rewriter.setInsertionPoint(op);
  auto generic = linalg::GenericOp::create(
      rewriter, op.getLoc(), op->getResultTypes(), op.getDpsInputs(),
      op.getDpsInits(), op.getIndexingMapsArray(), op.getIteratorTypesArray());
  generic.getRegion().takeBody(op->getRegion(0));
  // The parser gives the body of a named op no location.
  generic.getBody()->walk([&](Operation *inner) {
    if (isa<UnknownLoc>(inner->getLoc()))
      inner->setLoc(op.getLoc());
  });
  rewriter.replaceOp(op, generic);
  return generic;
}

static SmallVector<Value> applyMap(OpBuilder &builder, Location loc,
                                   AffineMap map, ValueRange position) {
  return llvm::map_to_vector(map.getResults(), [&](AffineExpr result) {
    return affine::expandAffineExpr(builder, loc, result, position, {});
  });
}

void upstream::replaceWithLoops(RewriterBase &rewriter, linalg::LinalgOp op) {
  rewriter.setInsertionPoint(op);
  Location loc = op.getLoc();
  auto counts = llvm::map_to_vector(
      op.createLoopRanges(rewriter, loc), [&](const Range &range) {
        return getValueOrCreateConstantIndexOp(rewriter, loc, range.size);
      });
  SmallVector<Value> zeros(counts.size(),
                           arith::ConstantIndexOp::create(rewriter, loc, 0));
  SmallVector<Value> ones(counts.size(),
                          arith::ConstantIndexOp::create(rewriter, loc, 1));
  auto buildBody = [&](OpBuilder &b, Location, ValueRange position,
                       ValueRange outputs) {
    SmallVector<Value> operands = op.getDpsInputs();
    llvm::append_range(operands, outputs);
    SmallVector<Value> elements;
    SmallVector<SmallVector<Value>> places;
    for (auto [operand, map] : llvm::zip(operands, op.getIndexingMapsArray())) {
      places.push_back(applyMap(b, loc, map, position));
      elements.push_back(
          isa<ShapedType>(operand.getType())
              ? tensor::ExtractOp::create(b, loc, operand, places.back())
              : operand);
    }
    scf::ValueVector next;
    for (auto [element, output, place] :
         llvm::zip(copyBlock(b, *op.getBlock(), elements, position), outputs,
                   ArrayRef(places).take_back(outputs.size())))
      next.push_back(tensor::InsertOp::create(b, loc, element, output, place));
    return next;
  };
  rewriter.replaceOp(op, scf::buildLoopNest(rewriter, loc, zeros, counts, ones,
                                            op.getDpsInits(), buildBody)
                             .results);
}

static bool isStrided(AffineMap map) {
  bool isLinear = true;
  map.walkExprs([&](AffineExpr part) {
    isLinear &= !isa<AffineBinaryOpExpr>(part) ||
                part.getKind() == AffineExprKind::Add ||
                part.getKind() == AffineExprKind::Mul;
  });
  return isLinear;
}

/// Whether each point of the parallel loops has an element to itself, and each
/// element has such a point.
static bool isWhollyWritten(linalg::LinalgOp op, OpOperand &output) {
  AffineMap map = op.getMatchingIndexingMap(&output);
  if (!map.isProjectedPermutation(/*allowZeroInResults=*/true) &&
      !llvm::all_of(map.getResults(), [](AffineExpr e) { return e == 0; }))
    return false;
  for (auto [result, size] : llvm::zip(map.getResults(), op.getShape(&output)))
    if (result == 0 && size != 1)
      return false;
  SmallVector<int64_t> counts = op.getStaticLoopRanges();
  for (auto [loop, kind] : llvm::enumerate(op.getIteratorTypesArray()))
    if (counts[loop] != 1 && !map.isFunctionOfDim(loop) &&
        kind == utils::IteratorType::parallel)
      return false;
  return true;
}

static bool onlyComputesNumbers(linalg::LinalgOp op) {
  return !containsOp(op, [&](Operation *inner) {
    if (inner == op || isa<cf::AssertOp, AssertOp>(inner))
      return false;
    return llvm::any_of(inner->getResultTypes(), llvm::IsaPred<ShapedType>) ||
           isa<func::CallOp, func::CallIndirectOp>(inner) ||
           (inner->getNumRegions() == 0 && !isMemoryEffectFree(inner));
  });
}

/// Has the body read the inputs that are not strided. Fails if only those give
/// the length of a loop.
static LogicalResult gatherInBody(RewriterBase &rewriter,
                                  linalg::GenericOp op) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  auto kept = llvm::filter_to_vector(maps, isStrided);
  if (!inversePermutation(concatAffineMaps(kept, op.getContext())))
    return failure();
  Block *body = op.getBody();
  rewriter.setInsertionPointToStart(body);
  SmallVector<Value> position;
  for (unsigned loop : llvm::seq(op.getNumLoops()))
    position.push_back(linalg::IndexOp::create(rewriter, op.getLoc(), loop));
  for (unsigned input : llvm::reverse(llvm::seq<unsigned>(maps.size()))) {
    if (isStrided(maps[input]))
      continue;
    body->getArgument(input).replaceAllUsesWith(tensor::ExtractOp::create(
        rewriter, op.getLoc(), op->getOperand(input),
        applyMap(rewriter, op.getLoc(), maps[input], position)));
    body->eraseArgument(input);
    op.getInputsMutable().erase(input);
  }
  op.setIndexingMapsAttr(rewriter.getAffineMapArrayAttr(kept));
  return success();
}

static bool simplifyNest(RewriterBase &rewriter, linalg::LinalgOp op) {
  bool hasChanged =
      !isa<linalg::FillOp, linalg::GenericOp, linalg::TransposeOp>(*op);
  if (hasChanged)
    op = generalize(rewriter, op);
  for (auto constant : collectOps<arith::ConstantOp>(op))
    if (isa<ShapedType>(constant.getType())) {
      constant->moveBefore(op);
      hasChanged = true;
    }
  bool isRegular =
      onlyComputesNumbers(op) &&
      llvm::all_of(op.getDpsInitsMutable(), [&](OpOperand &output) {
        return isWhollyWritten(op, output);
      });
  if (isRegular && llvm::all_of(op.getIndexingMapsArray(), isStrided))
    return hasChanged;
  linalg::GenericOp generic = generalize(rewriter, op);
  if (!isRegular || failed(gatherInBody(rewriter, generic)))
    replaceWithLoops(rewriter, generic);
  return true;
}

namespace {
struct SimplifyLinalg : rnnexport::impl::SimplifyLinalgBase<SimplifyLinalg> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    bool hasChanged = false;
    for (auto op : collectOps<linalg::LinalgOp>(getOperation()))
      if (!containsOp(op, std::not_fn(isTaken)))
        hasChanged |= simplifyNest(rewriter, op);
    if (!hasChanged)
      markAllAnalysesPreserved();
  }
};
} // namespace
