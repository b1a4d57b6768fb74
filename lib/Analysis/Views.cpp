#include "Views.h"

#include "Dialect/Abi/IR/Abi.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::rnnexport;

bool rnnexport::isView(Operation *op) {
  return isa_and_nonnull<memref::SubViewOp, memref::CastOp,
                         memref::ExpandShapeOp, memref::CollapseShapeOp>(op);
}

Value rnnexport::rootOf(Value view) {
  while (isView(view.getDefiningOp()))
    view = view.getDefiningOp()->getOperand(0);
  return view;
}

Value rnnexport::wholeBuffer(Value view) {
  while (isView(view.getDefiningOp()) &&
         !view.getDefiningOp<memref::SubViewOp>())
    view = view.getDefiningOp()->getOperand(0);
  return view;
}

SmallVector<OpOperand *> rnnexport::usesThroughViews(Value buffer) {
  SmallVector<OpOperand *> uses;
  for (SmallVector<Value> pending = {buffer}; !pending.empty();)
    for (OpOperand &use : pending.pop_back_val().getUses()) {
      if (isView(use.getOwner()))
        pending.push_back(use.getOwner()->getResult(0));
      else
        uses.push_back(&use);
    }
  return uses;
}

bool rnnexport::isReadOnly(Value root) {
  auto access = root.getDefiningOp<memref::GetGlobalOp>();
  if (!access)
    return isa_and_nonnull<rnnabi::ArgumentOp>(root.getDefiningOp());
  return SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
             access, access.getNameAttr())
      .getConstant();
}

/// Whether the buffer is memory that no earlier value leads to.
static bool isOrigin(Value buffer) {
  return isa_and_nonnull<memref::AllocOp, memref::AllocaOp, memref::GetGlobalOp,
                         rnnabi::ArgumentOp, rnnabi::ResultBufferOp>(
      buffer.getDefiningOp());
}

/// A global is the same memory, whichever op names it.
static const void *identityOf(Value buffer) {
  if (auto access = buffer.getDefiningOp<memref::GetGlobalOp>())
    return access.getNameAttr().getAsOpaquePointer();
  return buffer.getAsOpaquePointer();
}

SmallVector<Value> rnnexport::sourcesOf(Value value) {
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
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return {branch.thenYield().getOperand(position),
            branch.elseYield().getOperand(position)};
  if (auto select = dyn_cast<arith::SelectOp>(op))
    return {select.getTrueValue(), select.getFalseValue()};
  if (auto view = dyn_cast<ViewLikeOpInterface>(op))
    return {view.getViewSource()};
  return {};
}

/// All that `root` may stand for, or nothing if that could be any buffer.
static SetVector<Value> ancestryOf(Value root) {
  SetVector<Value> ancestry;
  ancestry.insert(root);
  for (size_t next = 0; next < ancestry.size(); ++next) {
    if (isOrigin(ancestry[next]))
      continue;
    SmallVector<Value> sources = sourcesOf(ancestry[next]);
    if (sources.empty())
      return {};
    ancestry.insert_range(sources);
  }
  return ancestry;
}

bool rnnexport::mayAlias(Value root, Value other) {
  if (root == other || (isOrigin(root) && isOrigin(other)))
    return identityOf(root) == identityOf(other);
  SetVector<Value> first = ancestryOf(root), second = ancestryOf(other);
  DenseSet<const void *> known(llvm::from_range,
                               llvm::map_range(first, identityOf));
  return first.empty() || second.empty() ||
         llvm::any_of(second, [&](Value each) {
           return known.contains(identityOf(each));
         });
}

SmallVector<int64_t> rnnexport::keptAxes(memref::SubViewOp slice) {
  llvm::SmallBitVector dropped = slice.getDroppedDims();
  return llvm::filter_to_vector(llvm::seq(slice.getSourceType().getRank()),
                                [&](int64_t axis) { return !dropped[axis]; });
}

SmallVector<int64_t> rnnexport::longAxes(ArrayRef<int64_t> group, Value split) {
  auto type = cast<ShapedType>(split.getType());
  return llvm::filter_to_vector(
      group, [&](int64_t axis) { return type.getDimSize(axis) != 1; });
}

OpFoldResult rnnexport::statedSize(Value buffer, int64_t axis) {
  auto type = cast<MemRefType>(buffer.getType());
  if (!type.isDynamicDim(axis))
    return Builder(type.getContext()).getIndexAttr(type.getDimSize(axis));
  Operation *op = buffer.getDefiningOp();
  if (auto alloc = dyn_cast_or_null<memref::AllocOp>(op))
    return alloc.getDynamicSizes()[type.getDynamicDimIndex(axis)];
  if (auto result = dyn_cast_or_null<rnnabi::ResultBufferOp>(op))
    return result.getDynamicSizes()[type.getDynamicDimIndex(axis)];
  if (auto expand = dyn_cast_or_null<memref::ExpandShapeOp>(op))
    return expand.getMixedOutputShape()[axis];
  if (auto slice = dyn_cast_or_null<memref::SubViewOp>(op))
    return slice.getMixedSizes()[keptAxes(slice)[axis]];
  if (auto cast = dyn_cast_or_null<memref::CastOp>(op))
    return statedSize(cast.getSource(), axis);
  return nullptr;
}

bool rnnexport::isOneOfManySlices(OpOperand &operand) {
  constexpr int64_t kMany = 7;
  auto sourceOf = [](Value view) -> Value {
    auto slice = view.getDefiningOp<memref::SubViewOp>();
    return slice ? slice.getSource() : nullptr;
  };
  Value source = sourceOf(operand.get());
  return source &&
         llvm::count_if(operand.getOwner()->getOperands(), [&](Value other) {
           return sourceOf(other) == source;
         }) >= kMany;
}
