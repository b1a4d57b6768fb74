// Written by write_examples.py, with results from ONNX Runtime and NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @signed(%q: tensor<3x4xi8>) -> (tensor<3x4xf32>) {
  %s = arith.constant dense<0.03> : tensor<f32>
  %z = arith.constant dense<-5> : tensor<i8>
  %result0 = rnnexport.dequantize %q scale(%s) zero_point(%z)
      : (tensor<3x4xi8>, tensor<f32>, tensor<i8>) -> (tensor<3x4xf32>)
  return %result0 : tensor<3x4xf32>
}
// CALL: @signed
// WITH: dense<[[-66, 106, -13, 53], [-114, 113, -29, 118], [-11, -77, -72, 36]]> : tensor<3x4xi8>
// CHECK: @signed
// CHECK-NEXT: tensor<3x4xf32>: -1.830 3.330 -0.240 1.740 -3.270 3.540 -0.720 3.690 -0.180 -2.160 -2.010 1.230

func.func @unsigned(%q: tensor<3x4xi8>) -> (tensor<3x4xf32>) {
  %s = arith.constant dense<0.03> : tensor<f32>
  %z = arith.constant dense<-125> : tensor<i8>
  %result0 = rnnexport.dequantize %q scale(%s) zero_point(%z) {is_unsigned}
      : (tensor<3x4xi8>, tensor<f32>, tensor<i8>) -> (tensor<3x4xf32>)
  return %result0 : tensor<3x4xf32>
}
// CALL: @unsigned
// WITH: dense<[[-66, 106, -13, 53], [-114, 113, -29, 118], [-11, -77, -72, 36]]> : tensor<3x4xi8>
// CHECK: @unsigned
// CHECK-NEXT: tensor<3x4xf32>: 1.770 -0.750 3.360 -2.340 0.330 -0.540 2.880 -0.390 3.420 1.440 1.590 -2.850

func.func @per_channel(%q: tensor<3x4xi8>) -> (tensor<3x4xf32>) {
  %s = arith.constant dense<[0.011, 0.023, 0.037]> : tensor<3xf32>
  %z = arith.constant dense<[3, -7, 20]> : tensor<3xi8>
  %result0 = rnnexport.dequantize %q scale(%s) zero_point(%z) {axis = 0}
      : (tensor<3x4xi8>, tensor<3xf32>, tensor<3xi8>) -> (tensor<3x4xf32>)
  return %result0 : tensor<3x4xf32>
}
// CALL: @per_channel
// WITH: dense<[[-66, 106, -13, 53], [-114, 113, -29, 118], [-11, -77, -72, 36]]> : tensor<3x4xi8>
// CHECK: @per_channel
// CHECK-NEXT: tensor<3x4xf32>: -0.759 1.133 -0.176 0.550 -2.461 2.760 -0.506 2.875 -1.147 -3.589 -3.404 0.592

func.func @i32(%q: tensor<2xi32>) -> (tensor<2xf32>) {
  %s = arith.constant dense<0.001> : tensor<f32>
  %result0 = rnnexport.dequantize %q scale(%s)
      : (tensor<2xi32>, tensor<f32>) -> (tensor<2xf32>)
  return %result0 : tensor<2xf32>
}
// CALL: @i32
// WITH: dense<[70001, -3]> : tensor<2xi32>
// CHECK: @i32
// CHECK-NEXT: tensor<2xf32>: 70.001 -0.003

func.func @f16(%q: tensor<3xf16>) -> (tensor<3xf32>) {
  %result0 = rnnexport.dequantize %q
      : (tensor<3xf16>) -> (tensor<3xf32>)
  return %result0 : tensor<3xf32>
}
// CALL: @f16
// WITH: dense<[-0.1500244140625, 0.5, 0.239990234375]> : tensor<3xf16>
// CHECK: @f16
// CHECK-NEXT: tensor<3xf32>: -0.150 0.500 0.240

func.func @integer_products(%x: tensor<?x4xf32>) -> tensor<?x3xf32> {
  %q = arith.constant dense<[[-66, 106, -13, 53], [-114, 113, -29, 118], [-11, -77, -72, 36]]> : tensor<3x4xi8>
  %s = arith.constant dense<[0.0011, 0.0023, 0.0037]> : tensor<3xf32>
  %w = rnnexport.dequantize %q scale(%s) {axis = 0, integer_products}
      : (tensor<3x4xi8>, tensor<3xf32>) -> tensor<3x4xf32>
  %y = rnnx.matmul %x, %w {transpose_rhs}
      : (tensor<?x4xf32>, tensor<3x4xf32>) -> tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}
// CALL: @integer_products
// WITH: dense<[[-0.2, -0.96, -0.15, 0.93], [-0.27, 0.87, -0.8, 0.1]]> : tensor<2x4xf32>
// CHECK: @integer_products
// CHECK-NEXT: tensor<2x3xf32>: {{-0.044|-0.043|-0.042|-0.041|-0.040|-0.039|-0.038}} {{0.062|0.063|0.064|0.065|0.066|0.067|0.068|0.069}} {{0.442|0.443|0.444|0.445|0.446|0.447|0.448|0.449}} {{0.135|0.136|0.137|0.138|0.139|0.140|0.141|0.142}} {{0.374|0.375|0.376|0.377|0.378|0.379|0.380|0.381}} {{-0.014|-0.013|-0.012|-0.011|-0.010|-0.009|-0.008|-0.007}}
