// What each point of an `rnngpu.stage` reads, computes and writes.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_PLANNING_STAGE_H
#define RNNEXPORT_LIB_CODEGEN_GPU_PLANNING_STAGE_H

#include "Dialect/RNNGpu/IR/RNNGpu.h"
#include "Nest.h"

namespace mlir::rnnexport::rnngpu {

/// The threads of every block.
constexpr int64_t kThreads = 256;
constexpr int64_t kWarp = 32;

/// One element in memory, of which each point has its own.
struct Cell {
  Access access;
  /// Whether the point reads it before writing it.
  bool isInput = false;
  bool isWritten = false;
};

/// An access to the part of a wide op that starts `columns` further on.
Access shifted(Access access, int64_t columns);

struct Stage {
  Stage(StageOp op, const Layouts &layouts);

  /// How many positions of an op's loops each point covers.
  int64_t gatesOf(const Nest &nest) const;
  /// Where a gate starts, along the last axis.
  int64_t firstColumn(int64_t gate) const;
  size_t cellOf(const Nest &nest, unsigned operand, int64_t gate) const;
  SmallVector<const Nest *> reductions() const;

  SmallVector<Polynomial> domainAlong(ArrayRef<unsigned> axes) const;
  SmallVector<Polynomial> domainWithout(ArrayRef<unsigned> axes) const;
  /// The points, or those at one position of `rowAxes`.
  Polynomial points(ArrayRef<unsigned> rowAxes = {}) const;
  /// How many such positions there are.
  Polynomial rows(ArrayRef<unsigned> rowAxes) const;
  /// The terms that those points take in, where any other op counts as one.
  Polynomial work(ArrayRef<unsigned> rowAxes = {}) const;

  StageOp op;
  SmallVector<Nest, 4> nests;
  int64_t gates;
  /// The sizes of the axes that the points span.
  SmallVector<Polynomial> domain;
  SmallVector<Cell> cells;
};

/// A size, where one that is not known counts as fairly long.
int64_t estimate(const Polynomial &size);

} // namespace mlir::rnnexport::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_PLANNING_STAGE_H
