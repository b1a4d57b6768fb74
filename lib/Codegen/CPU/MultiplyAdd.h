// The step of every sum of products and of every polynomial.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_MULTIPLYADD_H
#define RNNEXPORT_LIB_CODEGEN_CPU_MULTIPLYADD_H

#include "Dialect/Abi/IR/Abi.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace mlir::rnnexport {

/// a * b + c, in one instruction where the target has it.
inline Value buildMultiplyAdd(ImplicitLocOpBuilder &builder,
                              rnnabi::TargetAttr target, Value a, Value b,
                              Value c) {
  if (target.getHasFma())
    return math::FmaOp::create(builder, a, b, c);
  return arith::AddFOp::create(builder, arith::MulFOp::create(builder, a, b),
                               c);
}

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_MULTIPLYADD_H
