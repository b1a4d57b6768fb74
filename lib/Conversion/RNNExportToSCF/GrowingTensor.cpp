#include "GrowingTensor.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "rnnexport/Dialect/RNNExport/IR/Utils.h"

using namespace mlir;
using namespace mlir::rnnexport;
using arith::CmpIPredicate;

Window::Window(Builder &builder, ArrayRef<OpFoldResult> sizes, int64_t axis,
               OpFoldResult offset)
    : offsets(sizes.size(), builder.getIndexAttr(0)), sizes(sizes),
      strides(sizes.size(), builder.getIndexAttr(1)) {
  offsets[axis] = offset;
}

static Value viewOf(ImplicitLocOpBuilder &b, Value storage,
                    const Window &window) {
  return memref::SubViewOp::create(b, storage, window.offsets, window.sizes,
                                   window.strides);
}

/// Allocates twice the `length` along `axis`, and the other sizes of `like`.
static Value allocate(ImplicitLocOpBuilder &b, MemRefType type, int64_t axis,
                      Value length, Value like) {
  SmallVector<Value> sizes;
  for (int64_t other : llvm::seq(type.getRank())) {
    if (other == axis)
      sizes.push_back(b.createOrFold<arith::AddIOp>(length, length));
    else if (type.isDynamicDim(other))
      sizes.push_back(sizeOf(b, b.getLoc(), like, other));
  }
  return memref::AllocOp::create(b, type, sizes);
}

static void write(ImplicitLocOpBuilder &b, Value piece, Value storage,
                  int64_t axis, OpFoldResult offset) {
  Window window(b, tensor::getMixedSizes(b, b.getLoc(), piece), axis, offset);
  bufferization::MaterializeInDestinationOp::create(
      b, Type(), piece, viewOf(b, storage, window), /*restrict=*/false,
      /*writable=*/true);
}

static Window usedPart(ImplicitLocOpBuilder &b, const GrowingTensor &tensor) {
  SmallVector<OpFoldResult> sizes =
      memref::getMixedSizes(b, b.getLoc(), tensor.storage);
  sizes[tensor.axis] = tensor.length;
  return Window(b, sizes, tensor.axis, b.getIndexAttr(0));
}

GrowingTensor GrowingTensor::create(ImplicitLocOpBuilder &b, Value initial,
                                    RankedTensorType type, int64_t axis) {
  SmallVector<int64_t> shape(type.getShape());
  shape[axis] = cast<ShapedType>(initial.getType()).getDimSize(axis);
  Value length = sizeOf(b, b.getLoc(), initial, axis);
  initial = castChecked(b, b.getLoc(), initial, type.clone(shape), "a prefix");
  shape[axis] = ShapedType::kDynamic;
  Value storage = allocate(b, MemRefType::get(shape, type.getElementType()),
                           axis, length, initial);
  if (!isZeroInteger(length))
    write(b, initial, storage, axis, b.getIndexAttr(0));
  return {storage, length, axis};
}

GrowingTensor GrowingTensor::append(ImplicitLocOpBuilder &b, Value piece,
                                    Value isFirst) const {
  auto type = cast<MemRefType>(storage.getType());
  Location loc = b.getLoc();
  Value needed = arith::AddIOp::create(b, length, sizeOf(b, loc, piece, axis));
  Value mustMove = arith::CmpIOp::create(
      b, CmpIPredicate::sgt, needed, memref::DimOp::create(b, storage, axis));
  Value isBlank;
  if (isFirst) {
    Value zero = arith::ConstantIndexOp::create(b, 0);
    isBlank = arith::AndIOp::create(
        b, isFirst, arith::CmpIOp::create(b, CmpIPredicate::eq, length, zero));
    mustMove = arith::OrIOp::create(b, mustMove, isBlank);
  }
  for (int64_t other : llvm::seq(type.getRank())) {
    if (other == axis)
      continue;
    Value expected = b.createOrFold<memref::DimOp>(storage, other);
    assertSize(b, loc, sizeOf(b, loc, piece, other), expected,
               "size of a concatenated piece along axis " + Twine(other),
               type.isDynamicDim(other) ? isBlank : Value());
  }

  auto move = scf::IfOp::create(b, type, mustMove, /*withElseRegion=*/true);
  b.setInsertionPointToStart(move.thenBlock());
  Value larger = allocate(b, type, axis, needed, piece);
  Window used = usedPart(b, *this);
  Value source = viewOf(b, storage, used);
  memref::CopyOp::create(b, source, viewOf(b, larger, used));
  scf::YieldOp::create(b, larger);
  b.setInsertionPointToStart(move.elseBlock());
  scf::YieldOp::create(b, storage);
  b.setInsertionPointAfter(move);

  write(b, piece, move.getResult(0), axis, length);
  return {move.getResult(0), needed, axis};
}

Value GrowingTensor::read(ImplicitLocOpBuilder &b, Type type) const {
  Value all = bufferization::ToTensorOp::create(
      b, memref::getTensorTypeFromMemRefType(storage.getType()), storage,
      /*restrict=*/true, /*writable=*/false);
  Window used = usedPart(b, *this);
  Value contents = tensor::ExtractSliceOp::create(b, all, used.offsets,
                                                  used.sizes, used.strides);
  return castChecked(b, b.getLoc(), contents, type, "a loop's result");
}

CarriedGrowth::CarriedGrowth(RewriterBase &rewriter,
                             CarryingLoopOpInterface &loop,
                             const GrowingTensor &initial)
    : rewriter(rewriter), position(loop.getNumCarried()), axis(initial.axis) {
  loop = appendCarried(rewriter, loop, initial.storage);
  loop = appendCarried(rewriter, loop, initial.length);
  carrier = loop;
}

GrowingTensor CarriedGrowth::in(Region &region) {
  ValueRange arguments = carrier.getCarriedArguments(region);
  return {arguments[position], arguments[position + 1], axis};
}

GrowingTensor CarriedGrowth::after() {
  return {carrier->getResult(position), carrier->getResult(position + 1), axis};
}

void CarriedGrowth::passOn(Region &region, const GrowingTensor &next) {
  setOutgoing(rewriter, carrier, region, position, next.storage);
  setOutgoing(rewriter, carrier, region, position + 1, next.length);
}
