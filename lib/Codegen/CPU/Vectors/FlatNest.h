// A loop nest with its sizes and strides as values, and its plan for vectors.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_FLATNEST_H
#define RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_FLATNEST_H

#include "Dialect/Abi/IR/Abi.h"
#include "Support/Index.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::rnnexport {

/// How the loops step through one operand.
struct FlatAccess {
  /// A flat buffer, or the operand itself if it is a scalar.
  Value elements;
  Index offset;
  /// One per loop.
  SmallVector<Index> strides;
  bool isRead;

  bool isScalar() const { return !isa<MemRefType>(elements.getType()); }
};

struct FlatNest {
  /// Whether every operand moves by a fixed stride along each loop, and each
  /// output element belongs to one position of the parallel loops.
  static bool canDescribe(linalg::LinalgOp op);
  static FlatNest describe(ImplicitLocOpBuilder &builder, linalg::LinalgOp op);

  ArrayRef<FlatAccess> inputs() const {
    return ArrayRef(accesses).drop_back(outputCount);
  }
  ArrayRef<FlatAccess> outputs() const {
    return ArrayRef(accesses).take_back(outputCount);
  }

  Block *body = nullptr;
  /// As `findCombiner` gives it.
  Operation *combiner = nullptr;
  SmallVector<Index> sizes;
  SmallVector<unsigned> parallelLoops;
  SmallVector<unsigned> reductionLoops;
  SmallVector<FlatAccess> accesses;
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

VectorPlan planVectors(const FlatNest &nest, rnnabi::TargetAttr target);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_FLATNEST_H
