// Vectorizes the innermost loop of a scatter, which no linalg op can express.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_SCATTERLOOPS_H
#define RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_SCATTERLOOPS_H

#include "Dialect/Abi/IR/Abi.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::rnnexport {

/// Does nothing unless each trip only computes one element and stores it.
void vectorizeScatterLoop(scf::ForOp loop, rnnabi::TargetAttr target);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_SCATTERLOOPS_H
