// Float sums whose error does not grow with their length. The terms are added
// plainly in short blocks, and the blocks by Kahan's method, which keeps what
// each addition rounds away. The order is fixed, whatever the threads.

#ifndef RNNEXPORT_LIB_CODEGEN_COMMON_LONGSUMS_H
#define RNNEXPORT_LIB_CODEGEN_COMMON_LONGSUMS_H

#include "Support/Builders.h"

namespace mlir::rnnexport {

struct SumBlocks {
  /// How many trips of a loop make a block, if each adds `termsPerTrip` terms
  /// to one register. Zero if the loop is short enough to need no blocks.
  int64_t tripsPerBlock(std::optional<int64_t> trips,
                        int64_t termsPerTrip = 1) const;

  int64_t longestPlainSum, termsPerBlock;
};

/// As short as those of PyTorch's cascade.
constexpr SumBlocks kSumBlocks = {64, 32};
/// As long as those of a BLAS, since a product has no cycle to spare.
constexpr SumBlocks kProductBlocks = {2048, 256};

/// Like `buildLoop`, for a `body` that adds to the first `sumCount` of the
/// carried values. They are floats or vectors of floats, unless `tripsPerBlock`
/// is zero.
SmallVector<Value> buildSumLoop(ImplicitLocOpBuilder &builder, Value begin,
                                Value end, int64_t step, int64_t tripsPerBlock,
                                ValueRange inits, size_t sumCount,
                                LoopBody body);

/// The same with sums only, but one that turns out to be short takes a second,
/// plain copy of the loop, and so pays nothing for joining blocks. `isTile` is
/// for all sums of an op of which some share registers, so that they round
/// alike.
SmallVector<Value> buildSumLoopOfAnyLength(ImplicitLocOpBuilder &builder,
                                           Index begin, Index end, int64_t step,
                                           int64_t tripsPerBlock,
                                           ValueRange inits, bool isTile,
                                           LoopBody body);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_COMMON_LONGSUMS_H
