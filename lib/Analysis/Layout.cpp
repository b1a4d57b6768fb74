#include "Layout.h"

#include "Views.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::rnnexport;

SmallVector<Polynomial> rnnexport::denseStrides(ArrayRef<Polynomial> sizes) {
  return llvm::map_to_vector(llvm::seq(sizes.size()), [&](size_t axis) {
    return Polynomial::product(sizes.drop_front(axis + 1));
  });
}

/// The one op, right after a root, whose results stand for its unknown layout.
static memref::ExtractStridedMetadataOp metadataOf(Value root) {
  OpBuilder builder(root.getContext());
  builder.setInsertionPointAfterValue(root);
  for (Operation &op : llvm::make_range(builder.getInsertionPoint(),
                                        root.getParentBlock()->end())) {
    auto metadata = dyn_cast<memref::ExtractStridedMetadataOp>(op);
    if (!metadata)
      break;
    if (metadata.getSource() == root)
      return metadata;
  }
  return memref::ExtractStridedMetadataOp::create(builder, root.getLoc(), root);
}

Layout Layouts::ofRoot(Value root) const {
  auto type = cast<MemRefType>(root.getType());
  Layout layout{root, 0, {}, {}};
  for (int64_t axis : llvm::seq(type.getRank())) {
    OpFoldResult size = statedSize(root, axis);
    layout.sizes.push_back(
        size ? number(size)
             : Polynomial::symbol(metadataOf(root).getSizes()[axis]));
  }
  if (isRelocated(root)) {
    layout.strides = relocated.at(root);
  } else if (type.getLayout().isIdentity()) {
    layout.strides = denseStrides(layout.sizes);
  } else {
    memref::ExtractStridedMetadataOp metadata = metadataOf(root);
    auto known = [](int64_t fixed, Value value) {
      return ShapedType::isStatic(fixed) ? fixed : Polynomial::symbol(value);
    };
    auto [strides, offset] = type.getStridesAndOffset();
    layout.offset = known(offset, metadata.getOffset());
    for (auto [fixed, value] : llvm::zip(strides, metadata.getStrides()))
      layout.strides.push_back(known(fixed, value));
  }
  return layout;
}

Layout Layouts::of(Value view) const {
  Operation *op = view.getDefiningOp();
  if (!isView(op))
    return ofRoot(view);
  Layout source = of(op->getOperand(0));
  Layout layout{source.root, source.offset, {}, {}};
  if (auto slice = dyn_cast<memref::SubViewOp>(op)) {
    for (auto [start, stride] :
         llvm::zip(slice.getMixedOffsets(), source.strides))
      layout.offset = layout.offset + number(start) * stride;
    for (int64_t axis : keptAxes(slice)) {
      layout.sizes.push_back(number(slice.getMixedSizes()[axis]));
      layout.strides.push_back(source.strides[axis] *
                               number(slice.getMixedStrides()[axis]));
    }
  } else if (auto collapse = dyn_cast<memref::CollapseShapeOp>(op)) {
    for (ArrayRef<int64_t> group : collapse.getReassociationIndices()) {
      SmallVector<int64_t> axes = longAxes(group, collapse.getSrc());
      layout.sizes.push_back(Polynomial::product(
          ArrayRef(source.sizes).slice(group.front(), group.size())));
      layout.strides.push_back(axes.empty() ? 0 : source.strides[axes.back()]);
    }
  } else if (auto expand = dyn_cast<memref::ExpandShapeOp>(op)) {
    for (OpFoldResult size : expand.getMixedOutputShape())
      layout.sizes.push_back(number(size));
    for (auto [group, stride] :
         llvm::zip(expand.getReassociationIndices(), source.strides))
      for (const Polynomial &step : denseStrides(
               ArrayRef(layout.sizes).slice(group.front(), group.size())))
        layout.strides.push_back(step * stride);
    // A buffer of rank 0 has no group.
    layout.strides.resize(layout.sizes.size());
  } else {
    layout = source;
  }
  for (auto [size, fixed] :
       llvm::zip(layout.sizes, cast<MemRefType>(view.getType()).getShape()))
    if (ShapedType::isStatic(fixed))
      size = fixed;
  return layout;
}

Polynomial Layouts::number(OpFoldResult value) const {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return *constant;
  auto size = cast<Value>(value).getDefiningOp<memref::DimOp>();
  if (size && size.getConstantIndex())
    return of(size.getSource()).sizes[size.getConstantIndex().value_or(0)];
  if (auto product = cast<Value>(value).getDefiningOp<arith::MulIOp>())
    return number(product.getLhs()) * number(product.getRhs());
  return Polynomial::symbol(cast<Value>(value));
}

void Layouts::relocate(Value root, SmallVector<Polynomial> strides) {
  relocated[root] = std::move(strides);
}
