#include "Dialect/Abi/IR/Abi.h"
#include "Dialect/Abi/Transforms/Passes.h"
#include "KnownTargets.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_SETTARGET
#include "Dialect/Abi/Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

namespace {
struct SetTarget : rnnexport::impl::SetTargetBase<SetTarget> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    rnnabi::TargetAttr target = rnnabi::targetOf(module);
    if (!name.empty() || !target) {
      if (llvm::Error error =
              rnnabi::getKnownTarget(&getContext(), name.empty() ? kind : name)
                  .moveInto(target)) {
        emitError(module.getLoc(), llvm::toString(std::move(error)));
        return signalPassFailure();
      }
    }
    if (target.getKind() != kind) {
      emitError(module.getLoc()) << "these passes generate code for " << kind
                                 << ", but the target is " << target.getName();
      return signalPassFailure();
    }
    module->setAttr(rnnabi::kTarget, target);
    module->removeAttr(rnnabi::kFeatures);
  }
};
} // namespace
