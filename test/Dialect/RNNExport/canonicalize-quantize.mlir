// RUN: rnnexport-opt %s --canonicalize | FileCheck %s
// RUN: rnnexport-opt %s --canonicalize --convert-rnnx-to-linalg \
// RUN:   | FileCheck %s --check-prefix=FOLDED

// The two roundings differ at ties. Both clamp.
// CHECK-LABEL: @fold_quantize
// CHECK-DAG: %[[DIVIDED:.*]] = arith.constant dense<[1, 3, 3, 127]>
// CHECK-DAG: %[[MULTIPLIED:.*]] = arith.constant dense<[2, 2, 4, -1]>
// CHECK: return %[[DIVIDED]], %[[MULTIPLIED]]
func.func @fold_quantize() -> (tensor<4xi8>, tensor<4xi8>) {
  %x = arith.constant dense<[-1.5, -0.5, 0.5, 300.0]> : tensor<4xf32>
  %s = arith.constant dense<1.0> : tensor<f32>
  %z = arith.constant dense<3> : tensor<i8>
  %a = rnnexport.quantize %x scale(%s) zero_point(%z) : (tensor<4xf32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  %b = rnnexport.quantize %x scale(%s) zero_point(%z) {by_reciprocal, is_unsigned} : (tensor<4xf32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  return %a, %b : tensor<4xi8>, tensor<4xi8>
}

// CHECK-LABEL: @fold_only_biases
// CHECK: %[[BIAS:.*]] = arith.constant dense<[1.275000e+02, 1.000000e+00]>
// CHECK: %[[WEIGHTS:.*]] = rnnexport.dequantize %{{.*}} : (tensor<1x2xi8>, tensor<f32>)
// CHECK: return %[[BIAS]], %[[WEIGHTS]]
func.func @fold_only_biases() -> (tensor<2xf32>, tensor<1x2xf32>) {
  %b = arith.constant dense<[-1, 2]> : tensor<2xi8>
  %w = arith.constant dense<[[-1, 2]]> : tensor<1x2xi8>
  %s = arith.constant dense<0.5> : tensor<f32>
  %z = arith.constant dense<0> : tensor<i8>
  %0 = rnnexport.dequantize %b scale(%s) {is_unsigned} : (tensor<2xi8>, tensor<f32>) -> tensor<2xf32>
  %1 = rnnexport.dequantize %w scale(%s) zero_point(%z) : (tensor<1x2xi8>, tensor<f32>, tensor<i8>) -> tensor<1x2xf32>
  return %0, %1 : tensor<2xf32>, tensor<1x2xf32>
}

// FOLDED-LABEL: @reorder_gates
// FOLDED-DAG: %[[Q:.*]] = arith.constant dense<{{\[}}[5, 1, 3], [6, 2, 4]]>
// FOLDED-DAG: %[[S:.*]] = arith.constant dense<[3.{{.*}}, 1.{{.*}}, 2.{{.*}}]>
// FOLDED-DAG: %[[Z:.*]] = arith.constant dense<[0, 7, 8]>
// FOLDED: %[[W:.*]] = rnnexport.dequantize %[[Q]] scale(%[[S]]) zero_point(%[[Z]]) {axis = 1 : i64, integer_products}
// FOLDED-NEXT: return %[[W]]
func.func @reorder_gates() -> tensor<2x3xf32> {
  %q = arith.constant dense<[[[1, 2], [3, 4], [5, 6]]]> : tensor<1x3x2xi8>
  %s = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %z = arith.constant dense<[7, 8, 0]> : tensor<3xi8>
  %w = rnnexport.dequantize %q scale(%s) zero_point(%z) {axis = 1, integer_products} : (tensor<1x3x2xi8>, tensor<3xf32>, tensor<3xi8>) -> tensor<1x3x2xf32>
  %a = tensor.extract_slice %w[0, 0, 0] [1, 2, 2] [1, 1, 1] : tensor<1x3x2xf32> to tensor<2x2xf32>
  %b = tensor.extract_slice %w[0, 2, 0] [1, 1, 2] [1, 1, 1] : tensor<1x3x2xf32> to tensor<1x1x2xf32>
  %c = rnnx.reshape %b : (tensor<1x1x2xf32>) -> tensor<1x2xf32>
  %joined = tensor.concat dim(0) %c, %a : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<3x2xf32>
  %t = rnnx.transpose %joined {permutation = array<i64: 1, 0>} : (tensor<3x2xf32>) -> tensor<2x3xf32>
  return %t : tensor<2x3xf32>
}

// Scales repeat where their axis merges with another. They cannot follow a split.
// CHECK-LABEL: @reshape
// CHECK: %[[S:.*]] = arith.constant dense<[2.{{.*}}, 2.{{.*}}, 1.{{.*}}, 1.{{.*}}]>
// CHECK: %[[MERGED:.*]] = rnnexport.dequantize %{{.*}} scale(%[[S]]) {axis = 0 : i64}
// CHECK: %[[SPLIT:.*]] = rnnx.reshape
// CHECK: return %[[MERGED]], %[[SPLIT]]
func.func @reshape() -> (tensor<4x3xf32>, tensor<3x4xf32>) {
  %q = arith.constant dense<9> : tensor<2x2x3xi8>
  %s = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %w = rnnexport.dequantize %q scale(%s) {axis = 0} : (tensor<2x2x3xi8>, tensor<2xf32>) -> tensor<2x2x3xf32>
  %r = rnnx.reverse %w {axes = array<i64: 0>} : (tensor<2x2x3xf32>) -> tensor<2x2x3xf32>
  %merged = rnnx.reshape %r : (tensor<2x2x3xf32>) -> tensor<4x3xf32>
  %split = rnnx.reshape %w : (tensor<2x2x3xf32>) -> tensor<3x4xf32>
  return %merged, %split : tensor<4x3xf32>, tensor<3x4xf32>
}

// Only the rows that are read are widened.
// CHECK-LABEL: @embedding
// CHECK-NOT: rnnexport.dequantize
// CHECK: rnnx.gather {{.*}} -> tensor<?x2xi8>
// CHECK: rnnx.gather {{.*}} -> tensor<?xf32>
// CHECK: arith.mulf
func.func @embedding(%tokens: tensor<?xi64>) -> tensor<?x2xf32> {
  %q = arith.constant dense<[[1, 2], [3, 4], [5, 6]]> : tensor<3x2xi8>
  %s = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %w = rnnexport.dequantize %q scale(%s) {axis = 0} : (tensor<3x2xi8>, tensor<3xf32>) -> tensor<3x2xf32>
  %rows = rnnx.gather %w, %tokens {axis = 0} : (tensor<3x2xf32>, tensor<?xi64>) -> tensor<?x2xf32>
  return %rows : tensor<?x2xf32>
}
