// Decides which linalg ops can share a stage.

#ifndef RNNEXPORT_LIB_CODEGEN_GPU_TRANSFORMS_STAGEPLAN_H
#define RNNEXPORT_LIB_CODEGEN_GPU_TRANSFORMS_STAGEPLAN_H

#include "../Analysis/Stage.h"

namespace mlir::rnngpu {

struct StagePlan {
  /// Adds the op if no point would then depend on another. An empty plan takes
  /// any op. After a refusal the plan is of no further use.
  bool add(linalg::LinalgOp op);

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

} // namespace mlir::rnngpu

#endif // RNNEXPORT_LIB_CODEGEN_GPU_TRANSFORMS_STAGEPLAN_H
