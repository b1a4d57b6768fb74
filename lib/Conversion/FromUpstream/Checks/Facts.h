// What is known of sizes and integers at a point of a walk in program order. A
// check that follows from it need not be made.

#ifndef RNNEXPORT_LIB_CONVERSION_FROMUPSTREAM_CHECKS_FACTS_H
#define RNNEXPORT_LIB_CONVERSION_FROMUPSTREAM_CHECKS_FACTS_H

#include "mlir/IR/Builders.h"
#include "mlir/Interfaces/InferIntRangeInterface.h"
#include "llvm/ADT/ScopedHashTable.h"

namespace mlir::rnnexport::upstream {

class Facts : OpBuilder::Listener {
public:
  /// Equalities hold until the end of the region in which they were checked.
  class Scope {
  public:
    explicit Scope(Facts &facts) : scope(facts.equals) {}

  private:
    llvm::ScopedHashTableScope<Value, OpFoldResult> scope;
  };

  /// Notes the ranges and the sizes of the op's results. Each `tensor.dim`
  /// gives way to where its size comes from.
  void learn(Operation *op);
  /// `counter` is at least `first`, and less than `end`.
  void learnCounter(Value counter, OpFoldResult first, OpFoldResult end);
  void learnEqual(OpFoldResult first, OpFoldResult second);

  /// It is available wherever the tensor is.
  OpFoldResult sizeOf(Value tensor, int64_t axis);
  SmallVector<OpFoldResult> sizesOf(Value tensor);

  /// For a tensor, that of all its elements.
  ConstantIntRanges rangeOf(OpFoldResult number) const;
  /// Whether a caller may choose the number, other than by a size.
  bool comesFromData(OpFoldResult number) const;
  bool areEqual(OpFoldResult first, OpFoldResult second) const;
  /// Whether `low + gap <= high`, as signed numbers.
  bool isAtMost(OpFoldResult low, OpFoldResult high, int64_t gap = 0,
                int depth = 0) const;

  /// For ops that only a check or a size may need.
  OpBuilder builderAt(Operation *op);
  void learnOfNewOps();
  /// Erases those that nothing came to need.
  void eraseUnusedOps();

private:
  void notifyOperationInserted(Operation *op,
                               OpBuilder::InsertPoint previous) override;
  OpFoldResult leaderOf(OpFoldResult number) const;
  void learnRanges(Operation *op);
  void learnSizes(Operation *op);

  DenseMap<std::pair<Value, int64_t>, OpFoldResult> sizes;
  /// The sizes that others have replaced.
  DenseMap<Value, OpFoldResult> replaced;
  DenseMap<Value, ConstantIntRanges> ranges;
  /// The scalars that are computed from sizes and constants alone.
  DenseSet<Value> fromSizes;
  /// For each counter, the bound that it stays below.
  DenseMap<Value, OpFoldResult> ends;
  llvm::ScopedHashTable<Value, OpFoldResult> equals;
  SmallVector<Operation *> created, unlearned;
};

} // namespace mlir::rnnexport::upstream

#endif // RNNEXPORT_LIB_CONVERSION_FROMUPSTREAM_CHECKS_FACTS_H
