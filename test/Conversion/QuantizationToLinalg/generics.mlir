// RUN: rnnexport-opt %s --rnnexport-lower-quantization | FileCheck %s

// CHECK: affine_map<(d0, d1) -> (d1)>
// CHECK-LABEL: @round_trip
// CHECK: linalg.generic
// CHECK: arith.divf
// CHECK-NEXT: math.roundeven
// CHECK: arith.trunci
// CHECK: linalg.generic
// CHECK: arith.extui
// CHECK: arith.mulf
// CHECK-NOT: linalg.generic
func.func @round_trip(%x: tensor<?x3xf32>, %s: tensor<3xf32>, %z: tensor<3xi8>) -> tensor<?x3xf32> {
  %q = rnnexport.quantize %x scale(%s) zero_point(%z) {axis = 1, is_unsigned} : (tensor<?x3xf32>, tensor<3xf32>, tensor<3xi8>) -> tensor<?x3xi8>
  %y = rnnexport.dequantize %q scale(%s) zero_point(%z) {axis = 1, is_unsigned} : (tensor<?x3xi8>, tensor<3xf32>, tensor<3xi8>) -> tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}

// CHECK-LABEL: @halves
// CHECK: arith.truncf {{.*}} f32 to f16
// CHECK: arith.extf {{.*}} f16 to f32
func.func @halves(%x: tensor<f32>) -> tensor<f32> {
  %q = rnnexport.quantize %x : (tensor<f32>) -> tensor<f16>
  %y = rnnexport.dequantize %q : (tensor<f16>) -> tensor<f32>
  return %y : tensor<f32>
}

// The clamp needs a type that holds the largest i32.
// CHECK-LABEL: @wide
// CHECK: arith.fptosi {{.*}} f64 to i32
func.func @wide(%x: tensor<4xf32>, %s: tensor<f32>) -> tensor<4xi32> {
  %q = rnnexport.quantize %x scale(%s) {by_reciprocal} : (tensor<4xf32>, tensor<f32>) -> tensor<4xi32>
  return %q : tensor<4xi32>
}
