// The internal dialect of the tensor operators around the recurrence.

#ifndef RNNEXPORT_DIALECT_RNNX_IR_RNNX_H
#define RNNEXPORT_DIALECT_RNNX_IR_RNNX_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace mlir::rnnx {

/// Adds the patterns that, with the ops' own folders, reduce weights that are
/// only rearranged to one constant: slices and concatenations.
void populateConstantFoldingPatterns(RewritePatternSet &patterns);

/// The type of the real parts of a complex scalar or tensor. Null for any
/// other.
Type partType(Type type);

/// Whether the op of this dialect does to complex numbers what it would do to
/// their real parts, and to their imaginary ones.
bool treatsPartsAlike(Operation *op);

namespace detail {

/// Reads the sizes of an op's operands, so that one rule per op serves both
/// the verifier and the lowering. With no builder, a dynamic size is null.
class SizeReader {
public:
  SizeReader(Operation *op, OpBuilder *builder) : op(op), builder(builder) {}

  OpFoldResult constant(int64_t size) const;
  OpFoldResult index(Value size) const;
  OpFoldResult axis(Value tensor, int64_t axis) const;
  SmallVector<OpFoldResult> shape(Value tensor) const;
  /// The result's declared shape, given its dynamic sizes.
  SmallVector<OpFoldResult> declared(ValueRange dynamicSizes) const;
  OpFoldResult apply(AffineExpr expr, ArrayRef<OpFoldResult> dims) const;
  /// Makes each size static or dynamic as the result's type has it.
  SmallVector<OpFoldResult> conform(SmallVector<OpFoldResult> sizes) const;

private:
  Operation *op;
  OpBuilder *builder;
};

} // namespace detail
} // namespace mlir::rnnx

#include "rnnexport/Dialect/RNNX/IR/RNNXDialect.h.inc"
#include "rnnexport/Dialect/RNNX/IR/RNNXEnums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "rnnexport/Dialect/RNNX/IR/RNNXAttrs.h.inc"

#define GET_OP_CLASSES
#include "rnnexport/Dialect/RNNX/IR/RNNXOps.h.inc"

#endif // RNNEXPORT_DIALECT_RNNX_IR_RNNX_H
