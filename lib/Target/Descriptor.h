// Emits the tables of `Runtime/ModelDescriptor.h`.

#ifndef RNNEXPORT_LIB_TARGET_DESCRIPTOR_H
#define RNNEXPORT_LIB_TARGET_DESCRIPTOR_H

#include "Signature.h"
#include "rnnexport/Codegen/CpuTarget.h"

namespace llvm {
class Module;
} // namespace llvm

namespace mlir::rnnexport {

void addDescriptor(llvm::Module &module, const Signature &signature,
                   const CpuTarget &target, int64_t threads);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_DESCRIPTOR_H
