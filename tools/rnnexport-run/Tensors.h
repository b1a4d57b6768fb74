// Tensors of the C interface, from attributes and to text.

#ifndef RNNEXPORT_TOOLS_RNNEXPORT_RUN_TENSORS_H
#define RNNEXPORT_TOOLS_RNNEXPORT_RUN_TENSORS_H

#include "mlir/IR/BuiltinAttributes.h"
#include "rnnexport/Runtime/CInterface.h"
#include "llvm/Support/Allocator.h"
#include "llvm/Support/Error.h"

namespace mlir::rnnexport {

/// A copy of the elements, in `memory`.
llvm::Expected<rnnexport_tensor> toTensor(DenseElementsAttr elements,
                                          llvm::BumpPtrAllocator &memory);

/// Prints one line, such as `tensor<2xf32>: 0.500 -1.000`.
llvm::Error printTensor(const rnnexport_tensor &tensor, MLIRContext *context,
                        raw_ostream &out);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_TOOLS_RNNEXPORT_RUN_TENSORS_H
