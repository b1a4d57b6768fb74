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

/// What one variant of the code asks of a processor, as in `abi::Variant`.
struct Demands {
  int64_t level;
  bool needsDot;
};

/// Whether the generated code in `module` hands work to other threads.
bool usesThreads(const llvm::Module &module);

/// Fails if a number does not fit the target's words.
llvm::Error addDescriptor(llvm::Module &module, const Signature &signature,
                          rnnabi::TargetAttr target, ArrayRef<Demands> variants,
                          int64_t threads);

void addDeviceDescriptor(llvm::Module &module, const DeviceCode &code,
                         rnnabi::CudaAttr chip);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_BACKENDS_DESCRIPTOR_H
