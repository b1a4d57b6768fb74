// Which buffers an op reads and writes, and so which ops may change places.

#ifndef RNNEXPORT_LIB_ANALYSIS_EFFECTS_H
#define RNNEXPORT_LIB_ANALYSIS_EFFECTS_H

#include "Views.h"

#include "llvm/ADT/SetVector.h"

namespace mlir::rnnexport {

/// Sets of roots, from MLIR's effect interfaces. To free a buffer is to write
/// it.
struct Effects {
  /// Covers nested ops too.
  static Effects of(Operation *op);

  void add(const Effects &other);
  bool mayWrite(Value root) const;
  /// Whether the order of the two matters.
  bool conflictsWith(const Effects &other) const;
  bool empty() const { return !isOpaque && reads.empty() && writes.empty(); }

  SetVector<Value> reads, writes;
  /// Set if an op does not say what it touches, which may then be any buffer.
  bool isOpaque = false;
};

/// Marks a linalg op none of whose outputs shares an element with what it
/// reads, or with another. That cannot be told once it has a function of its
/// own.
constexpr llvm::StringLiteral kOutputsApart = "outputs_apart";

/// Whether two views are sure to share no element.
bool areApart(Value view, Value other);

/// Whether two ops may run in any order. Unlike `conflictsWith`, it tells the
/// pieces of a concatenation apart.
bool areIndependent(Operation *first, Operation *second);

bool isAssert(Operation *op);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_ANALYSIS_EFFECTS_H
