// What kernels need beyond the gpu dialect. NVVM's header is slow to parse.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_NVVM_H
#define RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_NVVM_H

#include "mlir/IR/Builders.h"

namespace mlir::rnnexport::rnngpu {

void registerNvvm(DialectRegistry &registry);

/// Ends the thread.
void buildExit(ImplicitLocOpBuilder &builder);

/// Orders the thread's accesses to memory as the whole device sees them.
void buildFence(ImplicitLocOpBuilder &builder);

} // namespace mlir::rnnexport::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_NVVM_H
