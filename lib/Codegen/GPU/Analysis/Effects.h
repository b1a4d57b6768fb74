// Which buffers an op reads and writes.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_ANALYSIS_EFFECTS_H
#define RNNEXPORT_LIB_CODEGEN_GPU_ANALYSIS_EFFECTS_H

#include "mlir/IR/Operation.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::rnngpu {

/// Sets of roots. Temporaries are left out, and to free a buffer is to write
/// it.
struct Effects {
  /// Covers nested ops too.
  static Effects of(Operation *op);

  void add(const Effects &other);
  bool mayWrite(Value root) const;
  /// Whether the order of the two matters.
  bool conflictsWith(const Effects &other) const;
  bool empty() const { return reads.empty() && writes.empty(); }

  SetVector<Value> reads, writes;
};

/// Whether two ops may run in any order. Unlike `conflictsWith`, it tells the
/// pieces of a concatenation apart.
bool areIndependent(Operation *first, Operation *second);

bool isAssert(Operation *op);

/// Whether `root`, or an op in it, satisfies `test`.
bool containsOp(Operation *root, function_ref<bool(Operation *)> test);

} // namespace mlir::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_ANALYSIS_EFFECTS_H
