// A linalg op on buffers, seen as loops that step through flat memory.

#ifndef RNNEXPORT_LIB_CODEGEN_KERNELS_LOOPNEST_H
#define RNNEXPORT_LIB_CODEGEN_KERNELS_LOOPNEST_H

#include "../Support.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::rnnexport {

/// How the loops step through one operand.
struct Access {
  /// A flat buffer, or the operand itself if it is a scalar.
  Value elements;
  Index offset;
  /// One per loop.
  SmallVector<Index> strides;
  bool isRead;

  bool isScalar() const { return !isa<MemRefType>(elements.getType()); }
};

struct LoopNest {
  /// Whether every operand moves by a fixed stride along each loop, and each
  /// output element belongs to one position of the parallel loops.
  static bool canDescribe(linalg::LinalgOp op);
  static LoopNest describe(ImplicitLocOpBuilder &builder, linalg::LinalgOp op);

  ArrayRef<Access> inputs() const {
    return ArrayRef(accesses).drop_back(outputCount);
  }
  ArrayRef<Access> outputs() const {
    return ArrayRef(accesses).take_back(outputCount);
  }

  Block *body = nullptr;
  SmallVector<Index> sizes;
  SmallVector<unsigned> parallelLoops;
  SmallVector<unsigned> reductionLoops;
  SmallVector<Access> accesses;
  size_t outputCount = 0;
};

/// Which loop runs in vector lanes, and how many positions at a time.
struct VectorPlan {
  unsigned loop = 0;
  /// The lanes of one register, or 1 to stay scalar.
  int64_t lanes = 1;
  /// A multiple of `lanes`. Independent registers hide each other's latency.
  int64_t width = 1;
  /// Parallel loops that also take several positions at a time, and how many.
  /// The sums at those positions share their loads.
  llvm::SmallDenseMap<unsigned, int64_t, 2> unrolled;
};

/// Roughly, the instructions that the body takes, scalar or vector alike.
int64_t bodyCost(Block &body);

VectorPlan planVectors(const LoopNest &nest, const CpuTarget &target);

/// The op that folds each new element into a single output, if the order in
/// which it does so is free. Otherwise null.
Operation *findCombiner(const LoopNest &nest);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_KERNELS_LOOPNEST_H
