// What every back end shares with the runtime: the target, and the ops of the
// calling convention in `Runtime/ModelAbi.h`.

#ifndef RNNEXPORT_LIB_DIALECT_ABI_IR_ABI_H
#define RNNEXPORT_LIB_DIALECT_ABI_IR_ABI_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace mlir::rnnexport::rnnabi {
struct RuntimeResource : SideEffects::Resource::Base<RuntimeResource> {
  StringRef getName() final { return "runtime"; }
};
} // namespace mlir::rnnexport::rnnabi

#include "Dialect/Abi/IR/AbiDialect.h.inc"
#include "Dialect/Abi/IR/AbiEnums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "Dialect/Abi/IR/AbiAttrs.h.inc"

#define GET_OP_CLASSES
#include "Dialect/Abi/IR/AbiOps.h.inc"

namespace mlir::rnnexport::rnnabi {

/// On the module, a `TargetAttr`.
constexpr llvm::StringLiteral kTarget = "rnnabi.target";

/// On the module, an array of strings; see `useFeature`.
constexpr llvm::StringLiteral kFeatures = "rnnabi.features";

/// On the function that runs the model, an array of integers: for each result,
/// the argument that it becomes in the next call, or -1.
constexpr llvm::StringLiteral kNextArguments = "rnnabi.next_arguments";

/// On a `memref.alloc` whose first size is at most the stream's thread limit.
/// If its other sizes are static, the memory that it needs is known when
/// compiling.
constexpr llvm::StringLiteral kPerThread = "rnnabi.per_thread";

/// The target of the module that is or holds `op`, or null.
TargetAttr targetOf(Operation *op);

/// The same, but reports an error if there is none.
TargetAttr requireTarget(Operation *op);

/// Records that code uses an LLVM feature beyond the target's `cpu`. A model
/// that has no use for one also runs where it is missing.
void useFeature(ModuleOp module, StringRef feature);
SmallVector<StringRef> usedFeatures(ModuleOp module);

/// The pointers that both entry points take.
enum EntryParameter : uint8_t { kContext, kArguments, kResults };

/// One of those pointers, for an op inside such a function.
Value getEntryParameter(Operation *op, EntryParameter parameter);

} // namespace mlir::rnnexport::rnnabi

#endif // RNNEXPORT_LIB_DIALECT_ABI_IR_ABI_H
