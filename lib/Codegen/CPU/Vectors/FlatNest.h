// A loop nest with its sizes and strides as values.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_FLATNEST_H
#define RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_FLATNEST_H

#include "Dialect/Abi/IR/Abi.h"
#include "Starts.h"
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
  /// Added to each offset last, so that it becomes part of the instruction.
  int64_t displacement = 0;

  bool isScalar() const { return !isa<MemRefType>(elements.getType()); }
  /// Whether vectors along that loop take one load or store.
  bool isDenseAlong(unsigned loop) const;
  Index offsetAt(ArrayRef<Index> positions) const;
};

struct FlatNest {
  /// Whether every operand moves by a fixed stride along each loop, and each
  /// output element belongs to one position of the parallel loops.
  static bool canDescribe(linalg::LinalgOp op);
  static FlatNest describe(ImplicitLocOpBuilder &builder, linalg::LinalgOp op,
                           const std::optional<Start> &start);

  /// The part of the nest from `begin` to `end` along a parallel loop.
  FlatNest slice(unsigned loop, Index begin, Index end) const;

  std::optional<int64_t> staticSize(unsigned loop) const;
  /// The lanes of a register, for the numbers that the body computes with.
  int64_t lanes(rnnabi::TargetAttr target) const;

  ArrayRef<FlatAccess> inputs() const {
    return ArrayRef(accesses).drop_back(outputCount);
  }
  ArrayRef<FlatAccess> outputs() const {
    return ArrayRef(accesses).take_back(outputCount);
  }

  /// Whether one position has work enough to overlap, and fills the registers.
  bool hasManyOutputs() const { return outputCount >= 8; }

  Block *body = nullptr;
  /// As `findCombiner` gives it.
  Operation *combiner = nullptr;
  SmallVector<Index> sizes;
  /// What `linalg.index` gives at the first position of each loop.
  SmallVector<Index> starts;
  SmallVector<unsigned> parallelLoops;
  SmallVector<unsigned> reductionLoops;
  SmallVector<FlatAccess> accesses;
  size_t outputCount = 0;
  /// Whether no output shares an element with another operand.
  bool areOutputsApart = false;
  /// What a reduction starts from, if not its output.
  std::optional<FlatAccess> initial;
};

/// Roughly, the instructions that the body takes, scalar or vector alike.
int64_t bodyCost(Block &body);

/// Whether the op takes a dozen instructions or more.
bool isTranscendental(Operation &op);

/// False if the target has no true vectors, or if they would flush a subnormal
/// number that these ops must keep.
bool suitsVectors(Block &body, rnnabi::TargetAttr target);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_FLATNEST_H
