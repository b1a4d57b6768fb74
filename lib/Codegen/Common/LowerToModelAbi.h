// The conversion to the LLVM dialect of all code that runs on the host.

#ifndef RNNEXPORT_LIB_CODEGEN_COMMON_LOWERTOMODELABI_H
#define RNNEXPORT_LIB_CODEGEN_COMMON_LOWERTOMODELABI_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir {
class ConversionTarget;
class LLVMTypeConverter;
class RewritePatternSet;
} // namespace mlir

namespace mlir::rnnexport {

/// Lets a back end add what its own ops need.
using ExtendConversion = function_ref<void(
    const LLVMTypeConverter &, RewritePatternSet &, ConversionTarget &)>;

/// The arithmetic, branches and buffers that host code and kernels both have.
void populateUpstreamToLLVMPatterns(const LLVMTypeConverter &converter,
                                    RewritePatternSet &patterns);

/// Has converted code load and store each bool as a whole byte, of which any
/// but zero is true. LLVM's own loads are defined only for 0 and 1.
void accessBoolsAsBytes(Operation *root);

/// Needs the LLVM, ub and vector dialects to be loaded.
LogicalResult lowerToModelAbi(ModuleOp module,
                              ExtendConversion extend = nullptr);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_COMMON_LOWERTOMODELABI_H
