// The ops and names that the GPU pipeline adds to the gpu dialect.

#ifndef RNNEXPORT_LIB_DIALECT_RNNGPU_IR_RNNGPU_H
#define RNNEXPORT_LIB_DIALECT_RNNGPU_IR_RNNGPU_H

#include "Dialect/Abi/IR/Abi.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "Dialect/RNNGpu/IR/RNNGpuDialect.h.inc"

#define GET_OP_CLASSES
#include "Dialect/RNNGpu/IR/RNNGpuOps.h.inc"

namespace mlir::rnnexport::rnngpu {

/// The one `gpu.module`. It may hold no kernel.
constexpr llvm::StringLiteral kKernelModule = "kernels";
/// On that module, an array with the message of each check that kernels make.
constexpr llvm::StringLiteral kMessages = "rnngpu.messages";
/// The global that holds the bytes of all constants. A model may have none.
constexpr llvm::StringLiteral kWeights = "rnnexport_model_weights";
/// Marks a launch whose blocks wait for each other.
constexpr llvm::StringLiteral kTogether = "rnngpu.together";

/// Marks an allocation whose elements never leave the registers of one stage.
constexpr llvm::StringLiteral kTemporary = "rnngpu.temporary";

} // namespace mlir::rnnexport::rnngpu

#endif // RNNEXPORT_LIB_DIALECT_RNNGPU_IR_RNNGPU_H
