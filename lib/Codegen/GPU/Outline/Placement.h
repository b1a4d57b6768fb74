// Decides which ops of the host's function go to the device.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_OUTLINE_PLACEMENT_H
#define RNNEXPORT_LIB_CODEGEN_GPU_OUTLINE_PLACEMENT_H

#include "Codegen/GPU/Planning/Routine.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::rnnexport::rnngpu {

/// Loops of stages that one launch runs whole.
struct Persistent {
  SmallVector<Routine, 2> routines;
  /// For teams: a branch that holds the loops, and otherwise copies of them
  /// for the host to run.
  scf::IfOp fits;
};

struct Placement {
  /// May move loops so that they are neighbours, and wraps those of teams.
  explicit Placement(func::FuncOp function);

  /// The outermost ops that work on device memory, in order. Checks are not
  /// among them, nor loads from memory that never changes.
  SetVector<Operation *> onDevice;
  /// By the last of their loops.
  DenseMap<Operation *, Persistent> persistent;
  /// The ops that remain, in order.
  SmallVector<Operation *> others;
  /// The values among theirs that follow from the contents of device memory.
  DenseSet<Value> dependent;

private:
  void findPersistent(Block &block);
  void place(Block &block);
  void placeOnDevice(Operation *op);
  bool movesWhole(Operation *op) const;

  DenseSet<Operation *> persistentLoops, fallbacks;
};

} // namespace mlir::rnnexport::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_OUTLINE_PLACEMENT_H
