// What kernels need to know of a buffer, beyond the shared analyses.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_PLANNING_BUFFERS_H
#define RNNEXPORT_LIB_CODEGEN_GPU_PLANNING_BUFFERS_H

#include "Analysis/Effects.h"
#include "Dialect/RNNGpu/IR/RNNGpu.h"

namespace mlir::rnnexport::rnngpu {

/// Whether the root is known to start at a multiple of 16 bytes.
inline bool isAligned(Value root) {
  return isa_and_nonnull<memref::AllocOp, memref::GetGlobalOp>(
      root.getDefiningOp());
}

inline bool isTemporary(Value root) {
  return root.getDefiningOp() && root.getDefiningOp()->hasAttr(kTemporary);
}

/// Leaves out the temporaries, which stay in registers.
inline Effects effectsOnMemory(Operation *op) {
  Effects effects = Effects::of(op);
  effects.reads.remove_if(isTemporary);
  effects.writes.remove_if(isTemporary);
  return effects;
}

} // namespace mlir::rnnexport::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_PLANNING_BUFFERS_H
