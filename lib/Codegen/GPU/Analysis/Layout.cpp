#include "Layout.h"

#include "rnnexport/Codegen/GPU/RNNGpu.h"
#include "rnnexport/Codegen/RNNCpu.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::rnngpu;

bool rnngpu::isView(Operation *op) {
  return isa_and_nonnull<memref::SubViewOp, memref::CastOp,
                         memref::ExpandShapeOp, memref::CollapseShapeOp>(op);
}

Value rnngpu::rootOf(Value view) {
  while (isView(view.getDefiningOp()))
    view = view.getDefiningOp()->getOperand(0);
  return view;
}

/// The axes of a group whose size may be other than one.
static SmallVector<int64_t> longAxes(ArrayRef<int64_t> group, MemRefType type) {
  return llvm::filter_to_vector(
      group, [&](int64_t axis) { return type.getDimSize(axis) != 1; });
}

static SmallVector<int64_t> keptAxes(memref::SubViewOp op) {
  llvm::SmallBitVector dropped = op.getDroppedDims();
  return llvm::filter_to_vector(llvm::seq(op.getSourceType().getRank()),
                                [&](int64_t axis) { return !dropped[axis]; });
}

std::optional<unsigned> rnngpu::rootAxis(Value view, unsigned axis) {
  Operation *op = view.getDefiningOp();
  if (!isView(op))
    return axis;
  Value source = op->getOperand(0);
  if (auto slice = dyn_cast<memref::SubViewOp>(op)) {
    axis = keptAxes(slice)[axis];
    if (slice.getStaticOffsets()[axis] != 0 ||
        slice.getStaticStrides()[axis] != 1)
      return std::nullopt;
  } else if (auto collapse = dyn_cast<memref::CollapseShapeOp>(op)) {
    SmallVector<int64_t> axes = longAxes(
        collapse.getReassociationIndices()[axis], collapse.getSrcType());
    if (axes.size() != 1)
      return std::nullopt;
    axis = axes.front();
  } else if (auto expand = dyn_cast<memref::ExpandShapeOp>(op)) {
    for (auto [merged, group] :
         llvm::enumerate(expand.getReassociationIndices()))
      if (longAxes(group, expand.getResultType()) == SmallVector<int64_t>{axis})
        return rootAxis(source, merged);
    return std::nullopt;
  }
  return rootAxis(source, axis);
}

bool rnngpu::isDefinedOutside(const Polynomial &polynomial, Operation *op) {
  return llvm::none_of(polynomial.symbols(), [&](Value symbol) {
    return op->isAncestor(symbol.getParentBlock()->getParentOp());
  });
}

bool rnngpu::isReadOnly(Value root) {
  return isa_and_nonnull<rnncpu::ArgumentOp, memref::GetGlobalOp>(
      root.getDefiningOp());
}

bool rnngpu::isAligned(Value root) {
  return isa_and_nonnull<memref::AllocOp, memref::GetGlobalOp>(
      root.getDefiningOp());
}

bool rnngpu::isTemporary(Value root) {
  return root.getDefiningOp() && root.getDefiningOp()->hasAttr(kTemporary);
}

/// The buffers that control flow or a cast may hand on as `value`.
static SmallVector<Value> sourcesOf(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  unsigned position = argument ? argument.getArgNumber()
                               : cast<OpResult>(value).getResultNumber();
  Operation *op =
      argument ? argument.getOwner()->getParentOp() : value.getDefiningOp();
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    position -= argument ? 1 : 0;
    return {loop.getInits()[position], loop.getYieldedValues()[position]};
  }
  if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    if (argument && argument.getOwner() == loop.getBeforeBody())
      return {loop.getInits()[position],
              loop.getYieldOp().getOperand(position)};
    return {loop.getConditionOp().getArgs()[position]};
  }
  SmallVector<Value> sources = op->getOperands();
  for (Region &branch : op->getRegions())
    for (Block &block : branch)
      llvm::append_range(sources, block.getTerminator()->getOperands());
  llvm::erase_if(sources, [](Value source) {
    return !isa<BaseMemRefType>(source.getType());
  });
  return sources;
}

static SetVector<Value> originsOf(Value root) {
  SetVector<Value> origins;
  origins.insert(root);
  for (size_t next = 0; next < origins.size(); ++next)
    origins.insert_range(sourcesOf(origins[next]));
  return origins;
}

bool rnngpu::mayAlias(Value root, Value other) {
  if (root == other)
    return true;
  SetVector<Value> origins = originsOf(root);
  return llvm::any_of(originsOf(other),
                      [&](Value origin) { return origins.contains(origin); });
}

int64_t rnngpu::bytesOf(Type element) {
  return element.isIndex()
             ? 8
             : llvm::divideCeil(element.getIntOrFloatBitWidth(), 8);
}

SmallVector<Polynomial> rnngpu::denseStrides(ArrayRef<Polynomial> sizes) {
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
  Operation *op = root.getDefiningOp();
  bool isAllocated =
      isa_and_nonnull<memref::AllocOp, rnncpu::ResultBufferOp>(op);
  Layout layout{root, 0, {}, {}};
  for (auto [axis, size] : llvm::enumerate(type.getShape())) {
    if (ShapedType::isStatic(size))
      layout.sizes.emplace_back(size);
    else if (isAllocated)
      layout.sizes.push_back(
          number(op->getOperand(type.getDynamicDimIndex(axis))));
    else
      layout.sizes.push_back(
          Polynomial::symbol(metadataOf(root).getSizes()[axis]));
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
      SmallVector<int64_t> axes = longAxes(group, collapse.getSrcType());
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
