// How the threads of a block or a grid share a stage.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_PLANNING_SCHEDULE_H
#define RNNEXPORT_LIB_CODEGEN_GPU_PLANNING_SCHEDULE_H

#include "Analysis/Effects.h"
#include "Stage.h"

namespace mlir::rnnexport::rnngpu {

/// What a thread has for weights that stay on chip, in words of four bytes.
constexpr int64_t kRegisterWords = 160;
constexpr int64_t kSharedWords = 96;
/// The most that every device from sm_80 on gives one block.
constexpr int64_t kMostSharedBytes = int64_t(99) * 1024;

/// The threads that run a stage for one row, or one group of rows.
struct Crew {
  /// Null for a grid with as many threads as the stage can use.
  std::optional<int64_t> threads;
  /// The axes of the stage's points along which the rows lie, in order.
  SmallVector<unsigned> rowAxes;
};

/// How many neighbouring threads share the reductions of one point.
int64_t chooseLanes(const Stage &stage, const Crew &crew);

/// Rows of a product that the same threads take together, so that they load
/// each weight once for all of them.
struct RowGroup {
  /// Declines a stage that has too few weights for it to matter, or one row.
  static std::optional<RowGroup> choose(const Stage &stage);

  /// The axes of the stage's points along which the weights stay the same.
  SmallVector<unsigned> axes;
  /// Powers of two. Each row is finished by a lane of its own.
  int64_t size = 1, lanes = 1;
};

/// How many successive terms a thread takes at a time.
int64_t runLength(const Nest &nest);

/// Which factor of a product is the same on every trip of a loop with these
/// effects, and for every row.
std::optional<unsigned> residentFactor(const Stage &stage, const Nest &nest,
                                       const Crew &crew, const Effects &loop);

/// The words that each thread needs to hold all such factors.
int64_t residentWords(const Stage &stage, const Crew &crew,
                      const Effects &loop);

/// Whether one block does about as well as a grid, given what a launch costs.
bool suitsOneBlock(const Stage &stage);

} // namespace mlir::rnnexport::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_PLANNING_SCHEDULE_H
