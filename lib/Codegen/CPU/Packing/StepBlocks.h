// Products with the steps of a sequence, computed a block of steps at a time.
//
// Taken inside a loop, such a product reads all its weights for the few rows of
// one step. Taken before the loop, it needs memory in proportion to the length,
// and has left the cache by the time it is used. A block avoids both.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_PACKING_STEPBLOCKS_H
#define RNNEXPORT_LIB_CODEGEN_CPU_PACKING_STEPBLOCKS_H

#include "Panels.h"
#include "Support/Remarks.h"

namespace mlir::rnnexport {

/// Replaces the contraction if a loop takes its rows, or its result, one step
/// at a time. Otherwise says why not, and changes nothing.
std::optional<Declined> computeInStepBlocks(RewriterBase &rewriter,
                                            Contraction &contraction,
                                            const Panels &panels);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_PACKING_STEPBLOCKS_H
