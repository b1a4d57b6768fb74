// Written by write_examples.py, with results from ONNX Runtime and NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @ties_and_limits(%x: tensor<?xf32>) -> (tensor<?xi8>) {
  %s = arith.constant dense<0.25> : tensor<f32>
  %z = arith.constant dense<3> : tensor<i8>
  %result0 = rnnexport.quantize %x scale(%s) zero_point(%z)
      : (tensor<?xf32>, tensor<f32>, tensor<i8>) -> (tensor<?xi8>)
  return %result0 : tensor<?xi8>
}
// CALL: @ties_and_limits
// WITH: dense<[-0.375, -0.125, 0.125, 0.375, 0.625, 0.3, 50.0, -50.0]> : tensor<8xf32>
// CHECK: @ties_and_limits
// CHECK-NEXT: tensor<8xi8>: 1 3 3 5 5 4 127 -128

func.func @unsigned(%x: tensor<?xf32>) -> (tensor<?xi8>) {
  %s = arith.constant dense<0.25> : tensor<f32>
  %z = arith.constant dense<-125> : tensor<i8>
  %result0 = rnnexport.quantize %x scale(%s) zero_point(%z) {is_unsigned}
      : (tensor<?xf32>, tensor<f32>, tensor<i8>) -> (tensor<?xi8>)
  return %result0 : tensor<?xi8>
}
// CALL: @unsigned
// WITH: dense<[-0.375, -0.125, 0.125, 0.375, 0.625, 0.3, 50.0, -50.0]> : tensor<8xf32>
// CHECK: @unsigned
// CHECK-NEXT: tensor<8xi8>: -127 -125 -125 -123 -123 -124 -1 0

func.func @per_channel(%x: tensor<?x3xf32>) -> (tensor<?x3xi8>) {
  %s = arith.constant dense<[0.011, 0.023, 0.037]> : tensor<3xf32>
  %z = arith.constant dense<[3, -7, 20]> : tensor<3xi8>
  %result0 = rnnexport.quantize %x scale(%s) zero_point(%z) {axis = 1}
      : (tensor<?x3xf32>, tensor<3xf32>, tensor<3xi8>) -> (tensor<?x3xi8>)
  return %result0 : tensor<?x3xi8>
}
// CALL: @per_channel
// WITH: dense<[[0.51, 0.87, 0.34], [-0.59, 0.56, 0.95]]> : tensor<2x3xf32>
// CHECK: @per_channel
// CHECK-NEXT: tensor<2x3xi8>: 49 31 29 -51 17 46

func.func @by_reciprocal(%x: tensor<8xf32>, %s: tensor<f32>, %z: tensor<i8>) -> (tensor<8xi8>) {
  %result0 = rnnexport.quantize %x scale(%s) zero_point(%z) {by_reciprocal}
      : (tensor<8xf32>, tensor<f32>, tensor<i8>) -> (tensor<8xi8>)
  return %result0 : tensor<8xi8>
}
// CALL: @by_reciprocal
// WITH: dense<[-0.375, -0.125, 0.125, 0.375, 0.625, 0.3, 50.0, -50.0]> : tensor<8xf32>
// WITH: dense<0.25> : tensor<f32>
// WITH: dense<3> : tensor<i8>
// CHECK: @by_reciprocal
// CHECK-NEXT: tensor<8xi8>: 2 2 4 4 6 4 127 -128

func.func @i32_and_nan(%x: tensor<3xf32>) -> (tensor<3xi32>) {
  %s = arith.constant dense<0.001> : tensor<f32>
  %result0 = rnnexport.quantize %x scale(%s)
      : (tensor<3xf32>, tensor<f32>) -> (tensor<3xi32>)
  return %result0 : tensor<3xi32>
}
// CALL: @i32_and_nan
// WITH: dense<[0.3, 0x7FC00000, -1.7]> : tensor<3xf32>
// CHECK: @i32_and_nan
// CHECK-NEXT: tensor<3xi32>: 300 -2147483648 -1700

func.func @f16(%x: tensor<2x3xf32>) -> (tensor<2x3xf16>) {
  %result0 = rnnexport.quantize %x
      : (tensor<2x3xf32>) -> (tensor<2x3xf16>)
  return %result0 : tensor<2x3xf16>
}
// CALL: @f16
// WITH: dense<[[50.489998, 86.13, 33.66], [-58.409996, 55.44, 94.049995]]> : tensor<2x3xf32>
// CHECK: @f16
// CHECK-NEXT: tensor<2x3xf16>: 50.500 86.125 33.656 -58.406 {{55.437|55.438}} {{94.062|94.063}}

func.func @bf16(%x: tensor<2x3xf32>) -> (tensor<2x3xbf16>) {
  %result0 = rnnexport.quantize %x
      : (tensor<2x3xf32>) -> (tensor<2x3xbf16>)
  return %result0 : tensor<2x3xbf16>
}
// CALL: @bf16
// WITH: dense<[[50.489998, 86.13, 33.66], [-58.409996, 55.44, 94.049995]]> : tensor<2x3xf32>
// CHECK: @bf16
// CHECK-NEXT: tensor<2x3xbf16>: 50.500 86.000 33.750 -58.500 55.500 94.000
