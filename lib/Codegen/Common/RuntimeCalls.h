// Calls from generated code to the runtime of `Runtime/ModelAbi.h`.

#ifndef RNNEXPORT_LIB_CODEGEN_COMMON_RUNTIMECALLS_H
#define RNNEXPORT_LIB_CODEGEN_COMMON_RUNTIMECALLS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir {
class LLVMTypeConverter;
class RewritePatternSet;
class RewriterBase;
} // namespace mlir

namespace mlir::rnnexport {

/// About a millisecond's worth of operations.
constexpr int64_t kWorkPerStopCheck = 1 << 21;

/// On a private function that may be told to stop: the position of the
/// runtime's context among its parameters.
constexpr llvm::StringLiteral kStopContext = "rnnabi.stop_context";

/// Calls `rnnexport_rt_<name>`. With no result type, it returns nothing.
Value callRuntime(OpBuilder &builder, Location loc, StringRef name,
                  ValueRange arguments, Type result = nullptr);

/// Returns from the function unless `holds`, after running `report`. An entry
/// point returns failure.
void failUnless(RewriterBase &rewriter, Location loc, Value holds,
                function_ref<void()> report = nullptr);

/// Has the runtime's threads run `task`, in at most `maxParts` parts. Gives the
/// answer for an `rnnabi.stop_if`.
Value buildParallelCall(ImplicitLocOpBuilder &builder, Value context,
                        func::FuncOp task, Value closure, Value maxParts);

/// The most threads that this call may use, as an `index`.
Value buildThreadLimit(ImplicitLocOpBuilder &builder, Value context);

/// Converts arguments, results, allocations, assertions and stops. A failure
/// returns from the function at once, so control flow must already be branches.
void populateRuntimeCallPatterns(const LLVMTypeConverter &converter,
                                 RewritePatternSet &patterns);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_COMMON_RUNTIMECALLS_H
