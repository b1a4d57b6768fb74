// LLVM keeps loads and stores much in their order. With all loads first and all
// stores last, a body with more values than registers spills each of them.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_SCHEDULE_H
#define RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_SCHEDULE_H

#include "mlir/IR/Block.h"

namespace mlir::rnnexport {

/// Moves each load to its first use, and each store to where its value is made.
/// No store may touch what another of the ops does.
void shortenLives(Block::iterator begin, Block::iterator end);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_SCHEDULE_H
