// A loop nest with its sizes and strides as polynomials, so that the accesses
// of several can be compared.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_PLANNING_NEST_H
#define RNNEXPORT_LIB_CODEGEN_GPU_PLANNING_NEST_H

#include "Analysis/Layout.h"
#include "Buffers.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/ADT/SmallBitVector.h"

namespace mlir::rnnexport::rnngpu {

/// The element of `root` that each position of some loops stands for.
struct Access {
  bool operator==(const Access &other) const {
    return root == other.root && offset == other.offset &&
           strides == other.strides;
  }

  /// Null for a scalar operand.
  Value root;
  Polynomial offset;
  SmallVector<Polynomial> strides;
};

/// What it takes to compute one value of an op's body.
struct Slice {
  Value value;
  /// In their order in the body.
  SmallVector<Operation *> ops;
  SmallVector<unsigned> operands;
  /// The loops along which the value varies.
  llvm::SmallBitVector loops;
};

/// Loops that take one trip are left out of `parallel` and `reduction`. An op
/// with no other reduction loop counts as elementwise.
struct Nest {
  /// Whether each operand moves by fixed strides, each output element belongs
  /// to one position, and a reduction can take its terms in any order.
  static bool canDescribe(linalg::LinalgOp op);
  Nest(linalg::LinalgOp op, const Layouts &layouts);

  Block &body() const { return op->getRegion(0).front(); }
  bool isReduction() const { return !reduction.empty(); }
  bool isOutput(unsigned operand) const { return operand >= inputCount; }
  bool isRead(unsigned operand) const;
  SmallVector<Polynomial> sizesOf(ArrayRef<unsigned> loops) const;
  /// How many terms a reduction has.
  Polynomial depth() const { return Polynomial::product(sizesOf(reduction)); }
  /// An operand's access in terms of the parallel loops.
  Access pointAccess(unsigned operand) const;
  Slice slice(Value value) const;

  /// The op by which a reduction takes in each term, and that term.
  Operation *combiner() const;
  Value term() const;
  /// The two factors of each term, if the reduction is a sum of products.
  SmallVector<Slice, 2> factors() const;
  /// Whether the operands that vary along the innermost reduction loop lie in
  /// order along it, for some run.
  bool runsAlongDepth(const Slice &slice) const;

  Operation *op;
  unsigned inputCount;
  SmallVector<Polynomial> sizes;
  SmallVector<unsigned> parallel, reduction;
  SmallVector<Access> accesses;
};

/// Which factors of a product vary along a parallel loop. The last loop that
/// only one of them follows makes that one the columns.
enum class Role : uint8_t { Row, Column, Batch };

struct Product {
  static std::optional<Product> match(const Nest &nest);

  Slice rows, columns;
  /// One per entry of `Nest::parallel`.
  SmallVector<Role> roles;
};

} // namespace mlir::rnnexport::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_PLANNING_NEST_H
