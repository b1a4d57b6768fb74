// Upstream folds `x ^ x`, `x == x` and `(x - y) - x` to a constant of the
// result's type, which is invalid if that has a dynamic size. Any pass may make
// two operands equal, so such ops become linalg before the first one runs.

#include "Support/Elementwise.h"
#include "Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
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
    bool hasChanged = false;
    getOperation().walk([&](Operation *op) {
      if (!isa<arith::CmpIOp, arith::SubIOp, arith::XOrIOp>(op))
        return;
      auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
      if (type && !type.hasStaticShape()) {
        moveIntoGeneric(op);
        hasChanged = true;
      }
    });
    if (!hasChanged)
      markAllAnalysesPreserved();
  }
};
} // namespace
