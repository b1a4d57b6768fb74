// The cost model that fits a loop nest to vector registers.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_VECTORPLAN_H
#define RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_VECTORPLAN_H

#include "FlatNest.h"

namespace mlir::rnnexport {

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
  /// The unrolled loop whose outputs are shuffled together and stored as one.
  std::optional<unsigned> interleaved;
};

VectorPlan planVectors(const FlatNest &nest, rnnabi::TargetAttr target);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_VECTORPLAN_H
