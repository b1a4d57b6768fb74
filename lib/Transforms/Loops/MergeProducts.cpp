// A cell that multiplies once for each gate loads its input as often, and keeps
// too few sums in flight to hide their latency.

#include "Cells.h"
#include "Dialect/RNNX/IR/ConstantBytes.h"
#include "Support/Remarks.h"
#include "rnnexport/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_MERGEPRODUCTS
#include "rnnexport/Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

using Siblings = SmallVector<ConstantMatrix, 1>;

static void merge(RewriterBase &rewriter, Siblings &siblings) {
  ConstantMatrix &first = siblings.front();
  Type element = first.op.getType().getElementType();
  SmallVector<DenseIntOrFPElementsAttr> weights, biases;
  auto shape = llvm::to_vector(first.values.getType().getShape());
  int64_t &columns = shape[first.columnAxis] = 0;
  for (const ConstantMatrix &sibling : siblings) {
    weights.push_back(sibling.values);
    biases.push_back(
        sibling.bias ? sibling.bias
                     : cast<DenseIntOrFPElementsAttr>(rewriter.getZeroAttr(
                           RankedTensorType::get(sibling.columns(), element))));
    columns += sibling.columns();
  }

  rewriter.setInsertionPoint(first.op);
  Value rows = first.op.getLhs();
  Value merged = first.multiply(
      rewriter, rows,
      rnnx::concatenate(
          weights, first.columnAxis,
          RankedTensorType::get(shape, first.values.getElementType())),
      rnnx::concatenate(biases, 0, RankedTensorType::get(columns, element)));
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(rewriter, first.op.getLoc(), rows);
  SmallVector<OpFoldResult> offsets(sizes.size(), rewriter.getIndexAttr(0));
  SmallVector<OpFoldResult> strides(sizes.size(), rewriter.getIndexAttr(1));
  int64_t start = 0;
  for (ConstantMatrix &sibling : siblings) {
    Location loc = sibling.op.getLoc();
    remarkTaken(Choice::Fuse, loc,
                "the product is merged with others of the same rows");
    offsets.back() = rewriter.getIndexAttr(start);
    sizes.back() = rewriter.getIndexAttr(sibling.columns());
    start += sibling.columns();
    rewriter.setInsertionPoint(sibling.op);
    rewriter.replaceOp(
        sibling.op, rewriter.createOrFold<tensor::CastOp>(
                        loc, sibling.op.getType(),
                        tensor::ExtractSliceOp::create(
                            rewriter, loc, merged, offsets, sizes, strides)));
  }
}

static SmallVector<Siblings> findSiblings(Operation *root) {
  llvm::MapVector<std::tuple<Block *, Value, Type, Attribute, Attribute>,
                  Siblings>
      found;
  SmallVector<Siblings> alone;
  root->walk([&](rnnx::MatmulOp op) {
    std::optional<ConstantMatrix> matrix = ConstantMatrix::of(op);
    if (!matrix)
      return;
    if (!belongsToStep(op))
      return alone.push_back({*matrix});
    found[{op->getBlock(), op.getLhs(), matrix->values.getElementType(),
           op->getAttrDictionary(),
           matrix->widening ? matrix->widening->getAttrDictionary() : nullptr}]
        .push_back(*matrix);
  });
  llvm::append_range(alone, llvm::make_second_range(found));
  return alone;
}

namespace {
struct MergeProducts : rnnexport::impl::MergeProductsBase<MergeProducts> {
  void runOnOperation() override {
    SmallVector<Siblings> groups = findSiblings(getOperation());
    // Weights that are merged in two ways would be held twice.
    DenseMap<Attribute, const Siblings *> firstGroup;
    DenseSet<Attribute> disputed;
    auto haveSameWeights = [](const auto &left, const auto &right) {
      return left.values == right.values;
    };
    for (const Siblings &group : groups)
      for (const ConstantMatrix &matrix : group)
        if (!llvm::equal(
                *firstGroup.try_emplace(matrix.values, &group).first->second,
                group, haveSameWeights))
          disputed.insert(matrix.values);

    IRRewriter rewriter(&getContext());
    for (Siblings &group : groups) {
      llvm::erase_if(group, [&](const ConstantMatrix &matrix) {
        return disputed.contains(matrix.values);
      });
      if (group.size() > 1)
        merge(rewriter, group);
    }
  }
};
} // namespace
