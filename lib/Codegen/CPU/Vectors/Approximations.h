// Functions of float32 as arithmetic, which vectors can do.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_APPROXIMATIONS_H
#define RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_APPROXIMATIONS_H

#include "Codegen/CPU/MultiplyAdd.h"
#include "Dialect/Abi/IR/Abi.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::rnnexport {

/// Builds arithmetic on floating-point scalars or vectors of one type.
struct Arithmetic {
  Value tanh(Value x);
  Value exp(Value x);
  Value expm1(Value x);
  Value sin(Value x) { return wave(x, /*isCosine=*/false); }
  Value cos(Value x) { return wave(x, /*isCosine=*/true); }
  Value erfc(Value x);
  Value logOfSubnormal(Value x);
  Value log2(Value x);
  Value log10(Value x);
  Value pow(Value x, Value y);
  Value atan2(Value y, Value x);
  Value atan(Value x) { return atan2(x, constant(1)); }
  Value maximum(Value a, Value b) { return extreme(a, b, /*isMaximum=*/true); }
  Value minimum(Value a, Value b) { return extreme(a, b, /*isMaximum=*/false); }

  Value splat(TypedAttr scalar);
  Value constant(double value) {
    return splat(builder.getFloatAttr(getElementTypeOrSelf(type), value));
  }
  Value multiplyAdd(Value a, Value b, Value c) {
    return buildMultiplyAdd(builder, target, a, b, c);
  }
  Value integer(int64_t value) {
    unsigned bits = getElementTypeOrSelf(type).getIntOrFloatBitWidth();
    return splat(builder.getIntegerAttr(builder.getIntegerType(bits), value));
  }
  Value bitsOf(Value x) {
    return arith::BitcastOp::create(builder, integer(0).getType(), x);
  }
  Value isBelow(Value x, float limit) {
    return arith::CmpFOp::create(builder, arith::CmpFPredicate::OLT, x,
                                 constant(limit));
  }
  Value select(Value condition, Value a, Value b) {
    return arith::SelectOp::create(builder, condition, a, b);
  }
  Value wave(Value x, bool isCosine);
  Value extreme(Value a, Value b, bool isMaximum);
  template <typename OpT>
  Value logarithm(Value x, double scale);
  /// The same number of lanes, in float64.
  Arithmetic widened();
  Value wideLog2(Value x);
  Value isPositiveNormal(Value x);
  Value orElse(Value isUsual, Value usual, function_ref<Value()> rare);
  Value reduceByLn2(Value x, Value n);
  Value powerOfTwo(Value exponentField);
  Value clamp(Value x, float lowest, float highest);
  Value polynomial(Value x, ArrayRef<double> highestFirst);
  bool isOnScalarUnit() const {
    return target.getLacksVectors() && type.isF32();
  }

  ImplicitLocOpBuilder builder;
  rnnabi::TargetAttr target;
  Type type;
  bool keepsSubnormals;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_VECTORS_APPROXIMATIONS_H
