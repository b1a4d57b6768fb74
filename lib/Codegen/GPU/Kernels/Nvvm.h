// What kernels need beyond the gpu dialect. NVVM's header is slow to parse.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_NVVM_H
#define RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_NVVM_H

#include "mlir/IR/Builders.h"

namespace mlir::rnnexport::rnngpu {

void registerNvvm(DialectRegistry &registry);

/// Ends the thread.
void buildExit(ImplicitLocOpBuilder &builder);

/// The same index, of which LLVM then knows nothing. It moves no access to
/// memory across this point either.
Value buildOpaque(ImplicitLocOpBuilder &builder, Value index);

/// Adds 1 to a counter of 32 bits in a flat buffer. Whoever acquires the new
/// count also sees all that the thread has seen.
void buildReleasingIncrement(ImplicitLocOpBuilder &builder, Value counters,
                             Value index);
Value buildAcquiringLoad(ImplicitLocOpBuilder &builder, Value counters,
                         Value index);

} // namespace mlir::rnnexport::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_NVVM_H
