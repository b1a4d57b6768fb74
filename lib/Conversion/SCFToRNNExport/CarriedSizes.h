// What a raised loop can say about the dynamic sizes of what it carries.

#ifndef RNNEXPORT_LIB_CONVERSION_SCFTORNNEXPORT_CARRIEDSIZES_H
#define RNNEXPORT_LIB_CONVERSION_SCFTORNNEXPORT_CARRIEDSIZES_H

#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

namespace mlir::rnnexport {

/// Lists the positions at which a region may pass on another size than it took.
void markResized(CarryingLoopOpInterface loop);

/// Where a trip needs the batch of a state to equal that of an input, checks so
/// ahead of the loop, and gives both one value. A back end can then see that
/// the loop works row by row.
void unifyCarriedSizes(LoopForOp loop);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CONVERSION_SCFTORNNEXPORT_CARRIEDSIZES_H
