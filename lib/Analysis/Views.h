// Which memory a buffer looks into, and which other buffers may share it.

#ifndef RNNEXPORT_LIB_ANALYSIS_VIEWS_H
#define RNNEXPORT_LIB_ANALYSIS_VIEWS_H

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::rnnexport {

/// Whether the op is a slice, a reshape or a cast of its first operand.
bool isView(Operation *op);

/// The buffer at the start of a chain of such views.
Value rootOf(Value view);

/// The same, but only through views that keep every element where it is.
Value wholeBuffer(Value view);

/// The uses of a buffer and of its views, but for those that make views.
SmallVector<OpOperand *> usesThroughViews(Value buffer);

/// Whether the operand is one of many slices of a buffer that its op takes.
/// Made beside the op, they all need only one address.
bool isOneOfManySlices(OpOperand &operand);

/// Whether the root is an argument or a constant.
bool isReadOnly(Value root);

/// The buffers that an op may hand on as `value`. None if that is not known.
SmallVector<Value> sourcesOf(Value value);

/// Follows both roots back through control flow. One that leads to an op of
/// unknown meaning may share memory with any other.
bool mayAlias(Value root, Value other);

/// The axes of a slice's source that the slice still has.
SmallVector<int64_t> keptAxes(memref::SubViewOp slice);

/// The axes in one group of a reshape whose size may be other than one.
SmallVector<int64_t> longAxes(ArrayRef<int64_t> group, Value split);

/// A size of a buffer, as its type or the op that made it states it. Null if
/// neither does.
OpFoldResult statedSize(Value buffer, int64_t axis);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_ANALYSIS_VIEWS_H
