// What is settled about a model's memory when compiling.

#ifndef RNNEXPORT_LIB_DIALECT_ABI_IR_MEMORYPLAN_H
#define RNNEXPORT_LIB_DIALECT_ABI_IR_MEMORYPLAN_H

#include "Abi.h"

#include "mlir/IR/BuiltinOps.h"
#include "rnnexport/Runtime/Layout.h"

namespace mlir::rnnexport::rnnabi {

/// On a `memref.alloc`, its offset in the arena. With `kPerThread`, it counts
/// within one thread's share of the second arena.
constexpr llvm::StringLiteral kOffset = "rnnabi.offset";

/// On an `rnnabi.result_buffer` whose memory is found before the model runs.
constexpr llvm::StringLiteral kFixed = "rnnabi.fixed";

/// On an `rnnabi.result_buffer` that starts with the contents of the argument
/// that it updates. An `rnnabi.will_write` comes before each write to it.
constexpr llvm::StringLiteral kPatched = "rnnabi.patched";

/// On the function that runs the model: how many of its first arguments are
/// state, which the stream holds, and not the caller.
constexpr llvm::StringLiteral kStateCount = "rnnabi.state_count";

/// On a module whose buffers must each be allocated, so that a sanitizer knows
/// where they end.
constexpr llvm::StringLiteral kSeparateBuffers = "rnnabi.separate_buffers";

/// A larger buffer is allocated only when it is reached, so that a failure is
/// that of a call, and not of making a stream.
constexpr int64_t kLargestFixedBuffer = int64_t{1} << 30;

/// The bytes of a tensor that is given its memory in advance, or nothing.
std::optional<int64_t> fixedBytes(ArrayRef<int64_t> shape, int64_t width);

inline model_runtime::abi::Layout layoutOf(TargetAttr target) {
  return model_runtime::abi::layoutFor(target.getPointerBits() / 8,
                                       target.getScarceMemory());
}

/// Kept as an attribute of the module.
struct MemoryPlan {
  static MemoryPlan of(ModuleOp module);
  void attachTo(ModuleOp module) const;

  int64_t arenaBytes = 0;
  int64_t threadBytes = 0;
  /// Whether any buffer is still allocated during a call.
  bool needsHeap = false;
  /// For each result, its size if it is `kFixed`, and otherwise -1.
  SmallVector<int64_t> resultBytes;
  /// The positions of the results that are `kPatched`.
  SmallVector<int64_t> patched;
};

} // namespace mlir::rnnexport::rnnabi

#endif // RNNEXPORT_LIB_DIALECT_ABI_IR_MEMORYPLAN_H
