// Builds one kernel from ops of the host's function, and the launch of it.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_KERNEL_H
#define RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_KERNEL_H

#include "Codegen/GPU/Planning/Stage.h"
#include "Support/Index.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::rnnexport::rnngpu {

/// What the kernels of one model have in common.
struct KernelSet {
  gpu::GPUModuleOp module;
  /// Values that depend on the device's memory and never reach the host. Each
  /// kernel that uses one computes it again.
  DenseSet<Value> recomputed;
  /// Where an op on the device leaves each of its results.
  DenseMap<Value, Value> slots;
  /// Whether any kernel can fail a check, after which all others must return.
  bool hasChecks = false;
  SmallVector<Attribute> messages;
  int64_t count = 0;
};

class Kernel {
public:
  /// `host` inserts where the launch will be.
  Kernel(KernelSet &set, ImplicitLocOpBuilder &host, StringRef kind);

  /// The kernel's version of a value of the host's function. One from outside
  /// becomes a parameter.
  Value scalar(Value value);
  Index number(const Polynomial &polynomial);
  Index number(int64_t constant) { return {builder, constant}; }
  /// A root's memory, as a flat buffer.
  Value buffer(Value root);
  /// Has `copy` stand in for a root, with these strides.
  void relocate(Value root, Value copy, SmallVector<Polynomial> strides);
  Index address(const Access &access, ValueRange position);

  /// Memory that the block shares, aligned to 16 bytes.
  Value allocateShared(Type element, int64_t count);

  /// A variable of one thread.
  Value allocatePrivate(Type element);

  using BlockFiller = function_ref<void(Block &)>;
  /// Repeats an op of scalar code. If given, `fill` repeats its blocks' ops.
  void repeat(Operation &op, BlockFiller fill = nullptr);
  void storeResults(Operation *op);
  void barrier() { gpu::BarrierOp::create(builder); }

  Index thread();
  Index block();
  Value compare(arith::CmpIPredicate predicate, Value lhs, Value rhs);
  Value less(Value lhs, Value rhs);
  Value isZero(Value index);
  void when(Value condition, function_ref<void()> body);
  /// The values of `body` if the condition holds, and otherwise zeros.
  SmallVector<Value> orZeros(Value condition, TypeRange types,
                             function_ref<SmallVector<Value>()> body);
  /// The position, along axes of the given sizes, of a row-major index.
  SmallVector<Value> delinearize(Index linear, ArrayRef<Polynomial> sizes);

  /// Divides the grid into parts, whose sizes are values of the host. `emit`
  /// gets a block's place in its part. Parts reuse each other's shared memory.
  void sideBySide(ArrayRef<Value> blocks,
                  function_ref<void(size_t part, Index block)> emit);

  /// Ends the kernel, and launches it with `launcher`, or else with the host's
  /// builder. With `together`, its blocks can wait for each other.
  void launch(Value blocks, bool together = false,
              ImplicitLocOpBuilder *launcher = nullptr);
  /// How many blocks can be launched together, as a value of the host. It
  /// allows for all that the kernel holds by the time of its launch.
  Value residentBlocks();

  ImplicitLocOpBuilder builder;
  Layouts layouts;
  /// The kernel's version of each value that a repeated op has defined.
  IRMapping values;
  /// What `linalg.index` stands for.
  SmallVector<Value> loopIndices;

private:
  Value parameter(Value key, function_ref<Value()> buildArgument);
  Value recompute(Value value);
  Value status();
  Value locate(Value view, ValueRange indices);
  void check(Operation &op);
  SymbolRefAttr symbol();

  KernelSet &set;
  ImplicitLocOpBuilder &host;
  gpu::GPUFuncOp function;
  SmallVector<Value> arguments;
  DenseMap<Value, Value> parameters, copies;
  SmallVector<Value> recomputedNow;
  Value statusArgument;
  ResidentBlocksOp resident;
  int64_t sharedBytes = 0, mostSharedBytes = 0;
  bool isRecomputing = false, canFail = false;
};

/// `count` elements in a row. Loads several at once if they are `aligned` to as
/// many.
SmallVector<Value> loadRun(ImplicitLocOpBuilder &builder, Value buffer,
                           Index first, int64_t count, bool aligned);

} // namespace mlir::rnnexport::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_KERNEL_H
