// Both back ends take an element to fill the same 1, 2, 4 or 8 bytes in a
// constant, in a buffer and in a vector. Other types would be misread.

#include "Transforms/Passes.h"

#include "mlir/IR/BuiltinTypes.h"

namespace mlir::rnnexport {
#define GEN_PASS_DEF_CHECKTYPES
#include "Transforms/Passes.h.inc"
} // namespace mlir::rnnexport

using namespace mlir;

static bool isMachineNumber(Type type) {
  if (auto integer = dyn_cast<IntegerType>(type))
    return llvm::is_contained({1U, 8U, 16U, 32U, 64U}, integer.getWidth());
  return isa<IndexType, Float16Type, BFloat16Type, Float32Type, Float64Type>(
      type);
}

static WalkResult checkResultTypes(Operation *op) {
  for (Type type : op->getResultTypes()) {
    if (auto shaped = dyn_cast<ShapedType>(type))
      type = shaped.getElementType();
    else if (!isa<IntegerType, FloatType, ComplexType>(type))
      continue;
    if (!isMachineNumber(type))
      return emitError(op->getLoc())
             << "the type " << type << " is not supported; use i1, i8, i16, "
             << "i32, i64, index, f16, bf16, f32 or f64";
  }
  return WalkResult::advance();
}

namespace {
struct CheckTypes : rnnexport::impl::CheckTypesBase<CheckTypes> {
  void runOnOperation() override {
    if (getOperation()->walk(checkResultTypes).wasInterrupted())
      signalPassFailure();
    markAllAnalysesPreserved();
  }
};
} // namespace
