// An op that copies rows of a table becomes `rnnx.gather`, after an op that
// computes which rows.

#include "Raising.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::rnnx;

/// The read that the op yields, if only its column moves with the last loop.
static tensor::ExtractOp findRowRead(linalg::GenericOp op) {
  Block *body = op.getBody();
  unsigned last = op.getNumLoops() - 1;
  auto read =
      body->getTerminator()->getOperand(0).getDefiningOp<tensor::ExtractOp>();
  if (!read || read->getBlock() != body || !read->hasOneUse() ||
      read.getIndices().size() != 2 || !looksLikeWeights(read.getTensor()))
    return nullptr;
  int64_t width = read.getTensor().getType().getDimSize(1);
  auto column = read.getIndices()[1].getDefiningOp<linalg::IndexOp>();
  auto isApartFromColumn = [&](Operation &inner) {
    auto index = dyn_cast<linalg::IndexOp>(inner);
    return index ? index.getDim() != last || index == column
                 : isMemoryEffectFree(&inner) && inner.getNumRegions() == 0;
  };
  if (!column || column.getDim() != last || !column->hasOneUse() ||
      ShapedType::isDynamic(width) ||
      op.getShape(op.getDpsInitOperand(0)).back() != width ||
      !llvm::all_of(*body, isApartFromColumn))
    return nullptr;
  return read;
}

SmallVector<Value> rnnx::raiseLookup(ImplicitLocOpBuilder &b,
                                     linalg::LinalgOp nest) {
  auto op = dyn_cast<linalg::GenericOp>(*nest);
  if (!op || op.getNumLoops() < 2 || op.getNumDpsInits() != 1 ||
      op.getNumReductionLoops() != 0 ||
      !op.getRegionOutputArgs().front().use_empty())
    return {};
  unsigned loops = op.getNumLoops() - 1;
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  tensor::ExtractOp read = findRowRead(op);
  if (!read || !maps.pop_back_val().isIdentity() ||
      llvm::any_of(maps,
                   [&](AffineMap map) { return map.isFunctionOfDim(loops); }))
    return {};

  for (AffineMap &map : maps)
    map = AffineMap::get(loops, 0, map.getResults(), b.getContext());
  maps.push_back(b.getMultiDimIdentityMap(loops));
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(b, b.getLoc(), op.getOutputs().front());
  sizes.pop_back();
  Value empty = tensor::EmptyOp::create(b, sizes, b.getI64Type());
  auto computeRow = [&](OpBuilder &inside, Location loc, ValueRange elements) {
    IRMapping values;
    values.map(op.getRegionInputArgs(), elements);
    for (Operation &inner : op.getBody()->without_terminator())
      if (&inner != read && &inner != read.getIndices()[1].getDefiningOp())
        inside.clone(inner, values);
    Value row = arith::IndexCastOp::create(
        inside, loc, inside.getI64Type(),
        values.lookupOrDefault(read.getIndices()[0]));
    linalg::YieldOp::create(inside, loc, row);
  };
  auto rows = linalg::GenericOp::create(
      b, empty.getType(), op.getInputs(), empty, maps,
      ArrayRef(op.getIteratorTypesArray()).drop_back(), computeRow);
  return {GatherOp::create(b, op.getResult(0).getType(), read.getTensor(),
                           rows.getResults(), /*axis=*/0)};
}
