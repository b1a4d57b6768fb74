// Decides which control flow runs inside a kernel, and on how many blocks.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_PLANNING_ROUTINE_H
#define RNNEXPORT_LIB_CODEGEN_GPU_PLANNING_ROUTINE_H

#include "Rows.h"
#include "Schedule.h"
#include "Support/Remarks.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::rnnexport::rnngpu {

/// Marks a loop that no kernel may take.
constexpr llvm::StringLiteral kStaysOnHost = "rnngpu.on_host";

/// Ops that a block, or a team of blocks, runs in order.
struct Routine {
  /// For a loop or a branch. Declines what is better left to the host.
  static OrDeclined<Routine> plan(Operation *op);

  Crew crewOf(StageOp stage) const;
  /// Whether the device or the sizes may leave the ops to the host after all.
  bool mayFallBack() const { return team > 1 || isBounded; }
  /// For a bounded routine, whether its work is little enough.
  Value buildBoundTest(ImplicitLocOpBuilder &builder) const;

  SmallVector<Operation *> ops;
  /// Set if the rows are independent, so that each can have a team of its own.
  std::optional<Rows> rows;
  /// Set if one block runs sizes that are not yet known.
  bool isBounded = false;
  int64_t team = 1;
  /// How many words of weights a thread may keep in registers.
  int64_t registerWords = kRegisterWords;
  /// The shared memory that each block needs for the rest.
  int64_t sharedWeightBytes = 0;
  /// The weights that the team holds on chip, in registers and shared memory.
  int64_t residentBytes = 0;
  /// Zeros, by which the blocks of each team wait for each other.
  Value counters;
};

/// How far apart the teams' counters are, so that each has a cache line.
constexpr int64_t kCounterSpacing = 32;

/// Says nothing of the ops inside `op`.
bool canRunInKernel(Operation *op);
bool hasStages(Operation *op);
bool hasStores(Operation *op);

/// The ops behind those values of `among` that `op` uses, directly or not.
SetVector<Operation *> sourcesOf(Operation *op, const DenseSet<Value> &among);

/// At most how many parameters a kernel needs for these ops.
int64_t countParameters(ArrayRef<Operation *> ops);
/// A kernel can have 512: this many for its ops, and for each of two of them
/// the second number for the values that it computes again.
constexpr int64_t kMostParameters = 256;
constexpr int64_t kMostRecomputedParameters = 120;

/// In a nest of scalar code, the loops whose trips touch separate elements.
SmallVector<scf::ForOp> findParallelLoops(Operation *op);

} // namespace mlir::rnnexport::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_PLANNING_ROUTINE_H
