// Finds the ops that can run together on a band of rows: a last op, and those
// whose results only it reads, such as a convolution before its activation.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_BANDS_GROUP_H
#define RNNEXPORT_LIB_CODEGEN_CPU_BANDS_GROUP_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::rnnexport {

/// Where a band lies along one loop of an op. For `n` rows from `first` on, it
/// starts at `scale * first` and takes `scale * (n - 1) + extent` positions.
struct Reach {
  unsigned loop;
  int64_t scale = 1, extent = 1;
};

/// A linalg op or a product of windows, as loops over its operands.
struct Member {
  static std::optional<Member> describe(Operation *op);

  /// How many positions there are for each row of the band, at most.
  int64_t positionsPerRow() const;

  Operation *op = nullptr;
  /// One for each operand.
  SmallVector<AffineMap> maps;
  SmallVector<int64_t> sizes;
  SmallVector<bool> isParallel;
  /// One for each axis of rows.
  SmallVector<Reach> reaches;
};

/// A view of a buffer that keeps its axes of rows, which are the first axes
/// whose size is not 1.
struct RowView {
  /// Where they are in the view.
  SmallVector<unsigned> rowAxes;
  /// Whether it has all of each.
  bool isWhole = true;
  /// For the other axes.
  int64_t offset = 0;
  SmallVector<int64_t> sizes, strides;
};

/// A buffer that only hands values from one member to another.
struct Passage {
  memref::AllocOp buffer;
  /// The elements of one position, and the positions for each row of the band.
  int64_t elements, positions;
  SmallVector<std::pair<OpOperand *, RowView>> uses;
};

class BandGroup {
public:
  /// Fails if the op's rows may depend on each other.
  static std::optional<BandGroup> endingIn(linalg::LinalgOp last);

  const Member &last() const { return members.back(); }
  /// The buffers that are freed between the members, though one needs them.
  SmallVector<Operation *> earlyFrees() const;

  /// In the order in which they run.
  SmallVector<Member, 4> members;
  SmallVector<Passage, 2> passages;

private:
  bool addProducer(OpOperand &operand);
  bool addPassage(Value root, SmallVectorImpl<Member> &writers);
  void addInitializer();
  bool canJoin(Operation *op) const;
  bool isPassage(Value root) const;
  bool isTooLarge() const;
  /// Null unless the op is a member.
  const Member *find(Operation *op) const;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_BANDS_GROUP_H
