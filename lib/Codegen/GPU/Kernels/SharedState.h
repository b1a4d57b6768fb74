// Keeps the state of a loop in shared memory while one block runs it.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_SHAREDSTATE_H
#define RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_SHAREDSTATE_H

#include "Codegen/GPU/Planning/Routine.h"
#include "Kernel.h"

namespace mlir::rnnexport::rnngpu {

class SharedState {
public:
  /// Picks the small roots that the routine both reads and writes, and copies
  /// the row's part of each in. A barrier must follow, and precede `copyOut`.
  SharedState(Kernel &kernel, const Routine &routine, Value row);
  void copyOut();
  bool empty() const { return parts.empty(); }

private:
  struct Part {
    Part(Value root, std::optional<unsigned> rowAxis);
    int64_t bytes() const;

    Layout home;
    Value global, shared;
    /// The sizes of the part, which has one position on the axis of the rows.
    SmallVector<Polynomial> sizes;
    std::optional<unsigned> rowAxis;
    /// Whether every block has a copy, which is of no use after the loop.
    bool isReplica = false;
  };
  void add(Part part);
  void copy(const Part &part, bool inwards);

  Kernel &kernel;
  Value row;
  SmallVector<Part, 2> parts;
};

} // namespace mlir::rnnexport::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_KERNELS_SHAREDSTATE_H
