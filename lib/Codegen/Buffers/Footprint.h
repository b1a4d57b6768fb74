// Which buffers an op touches, and so which ops may change places.

#ifndef RNNEXPORT_LIB_CODEGEN_BUFFERS_FOOTPRINT_H
#define RNNEXPORT_LIB_CODEGEN_BUFFERS_FOOTPRINT_H

#include "mlir/IR/Operation.h"
#include "llvm/ADT/DenseSet.h"

namespace mlir::rnnexport {

/// The buffer that `view` looks into.
Value rootBuffer(Value view);

/// The whole buffers that some ops, and those inside them, read and write.
class Footprint {
public:
  Footprint() = default;
  explicit Footprint(Operation *op) { add(op); }

  void add(Operation *op);

  /// False if a buffer comes out of a branch or a loop, and so could be any.
  bool isKnown() const { return !hasUnknownBuffer; }
  bool writes(Value view) const { return written.contains(rootBuffer(view)); }
  /// Whether the order of the two could matter.
  bool conflictsWith(const Footprint &other) const;

private:
  /// What is written or freed counts as touched too.
  llvm::SmallDenseSet<Value> touched, written;
  bool hasUnknownBuffer = false;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_BUFFERS_FOOTPRINT_H
