// What a host compiler needs to run our passes on a `builtin.module`.

#ifndef RNNEXPORT_PIPELINES_PIPELINES_H
#define RNNEXPORT_PIPELINES_PIPELINES_H

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/StringRef.h"

namespace mlir::rnnexport {

/// Brings a module of upstream dialects on tensors to our form. It leaves what
/// is outside the input contract, which `createCheckContract` then reports.
void buildFromUpstreamPipeline(OpPassManager &pm);

/// The same with that verifier. Whatever compiles a program starts with it.
void buildContractPipeline(OpPassManager &pm);

/// Leaves a pure function in upstream dialects on tensors: mutated buffers are
/// lifted, and all other symbols become constants.
void buildLowerToLinalgPipeline(OpPassManager &pm);

/// Adds our dialects, and the upstream dialects and interface implementations
/// that the pipelines use.
void registerDialects(DialectRegistry &registry);

/// Registers our passes and pipelines under their command-line names.
void registerPasses();

} // namespace mlir::rnnexport

#endif // RNNEXPORT_PIPELINES_PIPELINES_H
