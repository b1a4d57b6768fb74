// How elements lie in a buffer.

#ifndef RNNEXPORT_LIB_SUPPORT_BYTES_H
#define RNNEXPORT_LIB_SUPPORT_BYTES_H

#include "mlir/IR/BuiltinAttributes.h"

#include <string>

namespace mlir::rnnexport {

/// A bool takes a whole byte.
int64_t elementBytes(Type element, int64_t indexBits = 64);

/// All the elements in order, where an attribute packs bools and splats.
std::string rawBytes(DenseElementsAttr elements);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_SUPPORT_BYTES_H
