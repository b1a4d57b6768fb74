// Any pass may make two operands equal, and upstream folds some ops wrongly
// then. So they become linalg before the first such pass runs.

#include "Support/Elementwise.h"
#include "Transforms/Passes.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_SHIELDDYNAMICOPS
#include "Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

namespace {
struct ShieldDynamicOps
    : rnnexport::impl::ShieldDynamicOpsBase<ShieldDynamicOps> {
  void runOnOperation() override {
    SmallVector<Operation *> ops = findUnsafeToFold(getOperation());
    llvm::for_each(ops, moveIntoGeneric);
    if (ops.empty())
      markAllAnalysesPreserved();
  }
};
} // namespace
