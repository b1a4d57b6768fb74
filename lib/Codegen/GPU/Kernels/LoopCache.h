// What a kernel keeps on chip from one trip of its loop to the next.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_LOOPCACHE_H
#define RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_LOOPCACHE_H

#include "Codegen/GPU/Planning/Schedule.h"
#include "Kernel.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::rnnexport::rnngpu {

class LoopCache {
public:
  /// What comes ahead of the loop goes where the kernel's builder now stands.
  /// `looksAhead` promises that every trip runs to its end.
  LoopCache(Kernel &kernel, Operation *loop, int64_t registerWords,
            bool looksAhead);
  ~LoopCache() { marker->erase(); }
  LoopCache(const LoopCache &) = delete;
  LoopCache &operator=(const LoopCache &) = delete;

  void beforeLoop(function_ref<void()> build);

  /// Computes a run of weights before the loop, and returns it inside.
  SmallVector<Value> keep(function_ref<SmallVector<Value>()> compute);

  /// Whether the input can be loaded one trip before the stage needs it.
  bool canLookAhead(const Stage &stage, const Cell &cell) const;
  /// Returns such inputs, and starts to load them for the next trip. The point
  /// and the condition to load it under must be defined before the loop.
  SmallVector<Value> lookAhead(ArrayRef<const Cell *> cells, ValueRange point,
                               Value condition);

  const Effects effects;

private:
  bool followsCounter(Value value) const;
  Value onTrip(Value value, Value counter);

  Kernel &kernel;
  /// Null unless inputs may be loaded ahead.
  scf::ForOp counted;
  Operation *marker;
  int64_t freeRegisterWords;
};

} // namespace mlir::rnnexport::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_LOOPCACHE_H
