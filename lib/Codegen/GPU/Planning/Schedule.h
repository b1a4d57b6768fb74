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

/// The threads that run a stage, beside those of other rows.
struct Crew {
  /// Null for a grid with as many threads as the stage can use.
  std::optional<int64_t> threads;
  /// The axis of the stage's points of which they take only one position.
  std::optional<unsigned> rowAxis;
};

/// How many neighbouring threads share the reductions of one point.
int64_t chooseLanes(const Stage &stage, const Crew &crew);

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
