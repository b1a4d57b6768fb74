// Emits the tables of `Runtime/ModelDescriptor.h`.

#ifndef RNNEXPORT_LIB_TARGET_BACKENDS_DESCRIPTOR_H
#define RNNEXPORT_LIB_TARGET_BACKENDS_DESCRIPTOR_H

#include "Dialect/Abi/IR/Abi.h"
#include "Ptx.h"
#include "Signature.h"

namespace llvm {
class Module;
} // namespace llvm

namespace mlir::rnnexport {

void addDescriptor(llvm::Module &module, const Signature &signature,
                   rnnabi::TargetAttr target, ArrayRef<StringRef> features,
                   int64_t threads);

void addDeviceDescriptor(llvm::Module &module, const DeviceCode &code,
                         rnnabi::CudaAttr chip);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_BACKENDS_DESCRIPTOR_H
