#include "Choice.h"

#include "Analysis/LoopNest.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

using namespace mlir;
using namespace mlir::rnnexport;

/// The runs of a window are listed on the stack.
static constexpr int64_t kMostRuns = 512;
/// Variants of one library choose alike for more weights than this, so that it
/// holds those in only one form.
static constexpr int64_t kMostUnsharedWeights = 4096;

/// Into how many runs a window falls at most, with its channels last.
static int64_t countRuns(Contraction &contraction) {
  SmallVector<int64_t> sizes = contraction.op.getStaticLoopRanges();
  AffineMap map = contraction.op.getMatchingIndexingMap(contraction.data);
  int64_t longest = 1;
  for (unsigned loop : contraction.depthLoops) {
    int64_t axis = axisAlong(map, loop);
    if (axis < 0)
      continue;
    if (auto terms = linearTerms(map.getResult(axis), map.getNumDims());
        terms && (*terms)[loop] == 1)
      longest = std::max(longest, sizes[loop]);
  }
  return contraction.depth() / longest;
}

OrDeclined<Contraction>
rnnexport::matchPackedProduct(linalg::LinalgOp op, rnnabi::TargetAttr target) {
  OrDeclined<Contraction> contraction = Contraction::match(op);
  if (!contraction)
    return contraction;
  // A few long columns are better served by dot products along them.
  if (contraction->hasPlainRows())
    return contraction->columns() > 2 || contraction->depth() < 16
               ? contraction
               : Declined{"one or two columns would not fill a panel"};
  bool isShared =
      target.sharesWeights() &&
      contraction->columns() * contraction->depth() > kMostUnsharedWeights;
  int64_t lanes =
      (isShared ? target.getWidestVectorBits() : target.getVectorBits()) /
      getElementTypeOrSelf(contraction->weights->get()).getIntOrFloatBitWidth();
  if (contraction->columns() <= lanes)
    return Declined{"its few filters would leave half of a panel empty"};
  if (contraction->columns() > 2 * lanes &&
      contraction->columns() <= 3 * lanes &&
      !contraction->weights->get().getDefiningOp<DequantizeOp>())
    return Declined{"its filters would leave half of the second panel empty"};
  if (countRuns(*contraction) > kMostRuns)
    return Declined{"its window falls into too many pieces"};
  return contraction;
}
