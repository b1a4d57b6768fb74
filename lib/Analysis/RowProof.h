// Proves that rows, such as those of a batch, never meet during a loop. Threads
// or blocks can then each run the whole loop for some of them.

#ifndef RNNEXPORT_LIB_ANALYSIS_ROWPROOF_H
#define RNNEXPORT_LIB_ANALYSIS_ROWPROOF_H

#include "Views.h"

#include "llvm/ADT/MapVector.h"

namespace mlir::rnnexport {

/// Each buffer that the loop writes has an axis along which position p belongs
/// to row `p % batch`. A back end picks the rows, and claims every use of such
/// a buffer.
class RowProof {
public:
  /// Whether a size, which may be null, is that of the batch. A caller may say
  /// yes, and make sure at run time.
  using IsBatch = function_ref<bool(OpFoldResult)>;

  /// Whether rows along this axis of a view agree with all earlier claims.
  /// Without `isBatch`, position p must be row p itself: the view may neither
  /// skip whole batches nor join the rows to another axis.
  bool claim(Value view, int64_t axis, IsBatch isBatch = nullptr);

  /// Whether each claimed root is one buffer on every trip, and no other's.
  bool holdsIn(Operation *loop) const;

  llvm::MapVector<Value, unsigned> rootAxes;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_ANALYSIS_ROWPROOF_H
