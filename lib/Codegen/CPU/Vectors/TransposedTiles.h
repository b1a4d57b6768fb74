// An elementwise op whose operands lie in two different orders would take some
// of them lane by lane. Tiles that turn in registers take all as vectors.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_TRANSPOSEDTILES_H
#define RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_TRANSPOSEDTILES_H

#include "FlatNest.h"

namespace mlir::rnnexport {

/// Builds as much of the nest as such tiles cover, which may be nothing, and
/// returns the rest.
SmallVector<FlatNest, 2> buildTransposedTiles(ImplicitLocOpBuilder &builder,
                                              const FlatNest &nest,
                                              rnnabi::TargetAttr target);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_TRANSPOSEDTILES_H
