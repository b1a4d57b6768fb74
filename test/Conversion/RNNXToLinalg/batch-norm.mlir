// RUN: rnnexport-opt %s --convert-rnnx-to-linalg | FileCheck %s --implicit-check-not=math.

// CHECK: arith.constant dense<[1.500000e+00, 1.000000e+00]>
func.func @factor_is_a_constant() -> tensor<2xf32> {
  %variance = arith.constant dense<[4.0, 0.25]> : tensor<2xf32>
  %scale = arith.constant dense<[3.0, 0.5]> : tensor<2xf32>
  %inverse = math.rsqrt %variance : tensor<2xf32>
  %factor = arith.mulf %scale, %inverse : tensor<2xf32>
  return %factor : tensor<2xf32>
}
