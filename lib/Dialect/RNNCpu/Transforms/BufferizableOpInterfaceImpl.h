// Lets one-shot bufferization handle `rnncpu.product`.

#ifndef RNNEXPORT_LIB_DIALECT_RNNCPU_TRANSFORMS_BUFFERIZABLEOPINTERFACEIMPL_H
#define RNNEXPORT_LIB_DIALECT_RNNCPU_TRANSFORMS_BUFFERIZABLEOPINTERFACEIMPL_H

#include "mlir/IR/DialectRegistry.h"

namespace mlir::rnnexport::rnncpu {

void registerBufferizableOpInterfaceExternalModels(DialectRegistry &registry);

} // namespace mlir::rnnexport::rnncpu

#endif // RNNEXPORT_LIB_DIALECT_RNNCPU_TRANSFORMS_BUFFERIZABLEOPINTERFACEIMPL_H
