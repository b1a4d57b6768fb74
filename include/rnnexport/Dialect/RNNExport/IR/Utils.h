// IR surgery and run-time checks that the dialect's patterns and passes share.

#ifndef RNNEXPORT_DIALECT_RNNEXPORT_IR_UTILS_H
#define RNNEXPORT_DIALECT_RNNEXPORT_IR_UTILS_H

#include "mlir/IR/PatternMatch.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

namespace mlir::rnnexport {

/// Whether every tensor of type `value` is also one of type `declared`.
bool fits(Type value, Type declared);

/// The name under which callers know an entry function.
StringRef methodNameOf(Operation *entry);

/// The element of a rank-0 tensor. A scalar is returned as it is.
Value toScalar(OpBuilder &builder, Location loc, Value value);

/// The size of a tensor along an axis.
Value sizeOf(OpBuilder &builder, Location loc, Value tensor, int64_t axis);

/// Fails the call unless two sizes agree, or `excuse` is given and holds.
/// `what` names the size in the message.
void assertSize(OpBuilder &builder, Location loc, Value actual, Value expected,
                const Twine &what, Value excuse = {});

/// Casts a tensor to a compatible type, checking each size that turns static.
Value castChecked(OpBuilder &builder, Location loc, Value tensor, Type type,
                  const Twine &what);

/// The initial value behind a loop's argument or result, if that is a carried
/// value that keeps its size; otherwise null.
Value getSameSizedInit(Value carried);

/// Replaces a loop with one that also carries `init`, last, and for now passes
/// it on unchanged.
CarryingLoopOpInterface appendCarried(RewriterBase &rewriter,
                                      CarryingLoopOpInterface loop, Value init,
                                      bool resizes = false);

/// Replaces a loop with one that does not carry the value at `position`. Only
/// the terminators may still use it, to pass it on.
CarryingLoopOpInterface eraseCarried(RewriterBase &rewriter,
                                     CarryingLoopOpInterface loop,
                                     unsigned position);

/// Makes a region of a loop pass on `value` at `position`.
void setOutgoing(RewriterBase &rewriter, CarryingLoopOpInterface loop,
                 Region &region, unsigned position, Value value);

/// Replaces a loop with one that lacks an unused concatenated result.
LoopForOp eraseConcatenated(RewriterBase &rewriter, LoopForOp loop,
                            unsigned position);

/// Replaces an op with one that has another result, and the same regions.
Operation *insertResult(RewriterBase &rewriter, Operation *op,
                        unsigned position, Type type);

/// Replaces an op with one that lacks an unused result.
Operation *eraseResult(RewriterBase &rewriter, Operation *op,
                       unsigned position);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_DIALECT_RNNEXPORT_IR_UTILS_H
