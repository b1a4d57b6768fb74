// A GPU converts NaN to the integer 0, and a number that is too large to the
// nearest. libclc counts on that, as where `sinh` makes an index into a table.

#ifndef RNNEXPORT_LIB_TARGET_BACKENDS_SATURATION_H
#define RNNEXPORT_LIB_TARGET_BACKENDS_SATURATION_H

#include "llvm/IR/Module.h"

namespace mlir::rnnexport {

/// Has each conversion from a float to an integer do so on any processor.
void saturateConversions(llvm::Module &module);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_BACKENDS_SATURATION_H
