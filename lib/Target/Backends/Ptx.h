// From a program's kernels to PTX.

#ifndef RNNEXPORT_LIB_TARGET_BACKENDS_PTX_H
#define RNNEXPORT_LIB_TARGET_BACKENDS_PTX_H

#include "Dialect/Abi/IR/Abi.h"

#include "mlir/IR/BuiltinOps.h"

#include <string>
#include <vector>

namespace mlir::rnnexport {

struct DeviceCode {
  /// Empty if there are no kernels.
  std::string ptx;
  /// The name of each kernel in the PTX, in the order that the host counts in.
  std::vector<std::string> kernels;
  /// The message of each check that kernels make.
  std::vector<std::string> messages;
};

/// Removes the `gpu.module` that `addCudaLLVMStage` left, and compiles it.
/// Failures are reported as diagnostics.
LogicalResult takeKernels(ModuleOp program, rnnabi::CudaAttr chip,
                          DeviceCode &code);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_BACKENDS_PTX_H
