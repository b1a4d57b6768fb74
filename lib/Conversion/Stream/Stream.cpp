#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "rnnexport/Dialect/RNNX/IR/RNNX.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_STREAM
#include "rnnexport/Conversion/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;
using namespace mlir::rnnexport;

namespace {
struct StreamPass : rnnexport::impl::StreamBase<StreamPass> {
  using Base::Base;

  void runOnOperation() override {
    emitError(getOperation().getLoc(), "no op has a rule for streaming");
    signalPassFailure();
  }
};
} // namespace
