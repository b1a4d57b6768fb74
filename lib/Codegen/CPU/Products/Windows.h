// How a product finds rows that it reads in place, such as the windows of a
// convolution. A row is a few runs of neighbouring elements, which lie alike in
// every row. The caller describes both in a table on its stack.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_PRODUCTS_WINDOWS_H
#define RNNEXPORT_LIB_CODEGEN_CPU_PRODUCTS_WINDOWS_H

#include "Dialect/RNNCpu/IR/RNNCpu.h"
#include "Support/Index.h"

namespace mlir::rnnexport {

/// What the kernel for some windows is made for.
struct WindowKind {
  /// How many runs make a block of a long sum, or zero.
  int64_t runsPerBlock;
  /// The steps of each run, if they are too few for a loop. Otherwise zero.
  int64_t shortRun;
};

/// The caller's side, for a product on buffers.
class Windows {
public:
  /// The table counts in steps. Each run and stride must be whole ones.
  Windows(ImplicitLocOpBuilder &builder, rnncpu::ProductOp op,
          int64_t elementsPerStep);

  Index rowCount() const;
  /// In elements from the start of the operand.
  Index firstElement() const { return start; }

  /// Whether the rows are those of a matrix, which may overlap, and if so the
  /// distance between them.
  std::pair<Value, Index> asMatrix() const;

  WindowKind kind() const;
  Value buildTable() const;

private:
  struct Axis {
    Index size, stride;
  };

  int64_t runsPerBlock() const;

  ImplicitLocOpBuilder &builder;
  Index start;
  int64_t elementsPerStep;
  /// Innermost first.
  SmallVector<Axis> rowAxes, runAxes;
  int64_t runLength = 1, runCount = 1;
};

/// The kernel's side.
class WindowTable {
public:
  WindowTable(ImplicitLocOpBuilder &builder, Value table)
      : builder(builder), table(table) {}

  /// Makes the rows of the next call count from `row`.
  void setFirstRow(Index row) const;

  /// Writes where the rows from `begin` to `end` start to `offsets`, which
  /// `reserveIndices` gave.
  void listRows(Index begin, Index end, Value offsets) const;

  Index runCount() const;
  /// The step along a row at which a run begins, and the one before it ends.
  Index firstStep(Index run) const;
  /// What takes a step of that run to the element that it reads.
  Index shift(Index run) const;

private:
  ImplicitLocOpBuilder &builder;
  Value table;
};

/// Room for some indices on the current function's stack.
Value reserveIndices(ImplicitLocOpBuilder &builder, int64_t count);
Index loadIndex(ImplicitLocOpBuilder &builder, Value indices, Index position);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_PRODUCTS_WINDOWS_H
