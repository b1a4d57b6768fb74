// How the host's types look in the LLVM dialect.

#ifndef RNNEXPORT_LIB_CODEGEN_COMMON_HOSTTYPES_H
#define RNNEXPORT_LIB_CODEGEN_COMMON_HOSTTYPES_H

#include "Dialect/Abi/IR/Abi.h"

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"

namespace mlir::rnnexport {

inline LLVMTypeConverter hostTypeConverter(rnnabi::TargetAttr target) {
  LowerToLLVMOptions options(target.getContext());
  options.overrideIndexBitwidth(target.getIndexBits());
  return {target.getContext(), options};
}

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_COMMON_HOSTTYPES_H
