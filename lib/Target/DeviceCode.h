// From a program's kernels to PTX.

#ifndef RNNEXPORT_LIB_TARGET_DEVICECODE_H
#define RNNEXPORT_LIB_TARGET_DEVICECODE_H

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

/// Removes the `gpu.module` that `buildGPUToLLVMPipeline` left, and compiles it
/// for the chip `sm_<sm>`. Failures are reported as diagnostics. The context
/// needs no more than `registerCompilerDialects`.
FailureOr<DeviceCode> takeDeviceCode(ModuleOp program, unsigned sm);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_DEVICECODE_H
