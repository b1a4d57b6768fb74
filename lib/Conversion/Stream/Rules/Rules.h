// What each kind of op does along time. A rule that returns a bool says whether
// the op was its own. It may then still have refused it.

#ifndef RNNEXPORT_LIB_CONVERSION_STREAM_RULES_RULES_H
#define RNNEXPORT_LIB_CONVERSION_STREAM_RULES_RULES_H

#include "Planner.h"

#include "mlir/IR/DialectRegistry.h"

namespace mlir::rnnexport::stream {

/// Arithmetic on the recording's length.
bool planSize(Planner &planner, Operation *op);
/// Checks, and writes to state or to inputs.
void planEffect(Planner &planner, Operation *op);
/// Tensors that are made from sizes, and changes of shape.
bool planShape(Planner &planner, Operation *op);
/// Slices, pads and joins.
bool planCut(Planner &planner, Operation *op);
/// Gathers, scatters and transposed convolutions along time.
bool planWindow(Planner &planner, Operation *op);
/// Reductions and running sums over time.
bool planSum(Planner &planner, Operation *op);
/// Elementwise ops, and those with `StreamableOpInterface`.
void planDescribed(Planner &planner, Operation *op);
void describeElementwise(Operation *op, TimeRule &rule);
/// Attaches that interface to our ops, and to those of `tensor`.
void registerDescriptions(DialectRegistry &registry);
/// Loops and branches.
void planRegions(Planner &planner, Operation *op);
void planLoopOverTime(Planner &planner, LoopForOp loop, const Count &trips);
/// Replaces a loop over blocks of steps by its body, if their size is
/// immaterial.
bool planWithoutBlocks(Planner &planner, LoopForOp loop, const Count &trips);
void planBranchOnLength(Planner &planner, CondOp branch, const Count &holds);

/// Has resampling count its positions in floats from a recent origin.
void keepPositionsPrecise(Planner &planner);

// What those build on. The flows have plain folds.

/// A tensor with no time axis, as so many steps along one of its axes.
Flow *flowOfBlock(Planner &planner, Value block, int64_t axis,
                  const Count &steps);
/// The size of an untimed tensor, if that is a constant.
std::optional<int64_t> fixedSize(Value tensor, int64_t axis);
Flow *sliced(Planner &planner, Flow *source, const Count &offset,
             const Count &size, int64_t stride);
/// `fill` is null unless the mode is constant.
Flow *padded(Planner &planner, Flow *source, const Count &low,
             const Count &high, rnnx::PadMode mode, Value fill);
Flow *joined(Planner &planner, ArrayRef<Flow *> pieces, RankedTensorType type);
/// Builds the part of the other axes that a piece covers. Time is filled in.
using BuildPlace = std::function<SmallVector<Range>(Emitter &, Value piece)>;
Flow *inserted(Planner &planner, Flow *piece, Flow *whole, const Count &asked,
               int64_t stride, BuildPlace place = nullptr);
/// Refuses the op unless time has an axis to itself in each flow.
bool requirePlain(Planner &planner, Operation *op, ArrayRef<Flow *> flows);

/// The integer part of a float that is computed from the recording's length.
/// Null if rounding errors may have a say in it.
Count truncatedSize(const Planner &planner, Value number);

} // namespace mlir::rnnexport::stream

#endif // RNNEXPORT_LIB_CONVERSION_STREAM_RULES_RULES_H
