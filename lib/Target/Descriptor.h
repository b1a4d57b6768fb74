// Emits the tables of `Runtime/ModelDescriptor.h`.

#ifndef RNNEXPORT_LIB_TARGET_DESCRIPTOR_H
#define RNNEXPORT_LIB_TARGET_DESCRIPTOR_H

#include "DeviceCode.h"
#include "Signature.h"
#include "Target.h"

namespace llvm {
class Module;
} // namespace llvm

namespace mlir::rnnexport {

void addDescriptor(llvm::Module &module, const Signature &signature,
                   const Target &target, int64_t threads);

void addDeviceDescriptor(llvm::Module &module, const DeviceCode &code,
                         unsigned sm);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_DESCRIPTOR_H
