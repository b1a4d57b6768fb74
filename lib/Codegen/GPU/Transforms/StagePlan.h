// Decides which linalg ops can share a stage.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_TRANSFORMS_STAGEPLAN_H
#define RNNEXPORT_LIB_CODEGEN_GPU_TRANSFORMS_STAGEPLAN_H

#include "Codegen/GPU/Planning/Stage.h"
#include "Support/Remarks.h"

namespace mlir::rnnexport::rnngpu {

struct StagePlan {
  /// Adds the op, or says why not. An empty plan takes any op. After a refusal
  /// the plan is of no further use.
  std::optional<Declined> add(linalg::LinalgOp op);

  SmallVector<Nest, 4> nests;
  int64_t gates = 1;
  /// State that a product reads whole and a later op overwrites. The product
  /// must be given a copy.
  SetVector<Value> mirrored;

private:
  SmallVector<Polynomial> wideDomain() const;
  bool isWide(const Nest &nest) const;
  bool fitsDomain(const Nest &nest);
  bool fitsSchedule(const Nest &nest) const;
  bool isSafe(const Nest &writer, const Nest &other, bool writerIsLater);
  bool coincide(const Nest &writer, const Access &written, const Nest &other,
                const Access &access) const;
  bool mirror(Value view, const Nest &writer, const Access &written);
};

} // namespace mlir::rnnexport::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_TRANSFORMS_STAGEPLAN_H
