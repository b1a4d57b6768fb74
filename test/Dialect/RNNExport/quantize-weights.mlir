// RUN: rnnexport-opt %s --rnnexport-quantize-weights --canonicalize \
// RUN:   --split-input-file --verify-diagnostics \
// RUN:   --mlir-print-elementsattrs-with-hex-if-larger=-1 | FileCheck %s

// CHECK-LABEL: @matmul
// CHECK-DAG: %[[Q:.*]] = arith.constant dense<{{\[}}[127, {{.*}}], [-127, {{.*}} : tensor<2x2048xi8>
// CHECK-DAG: %[[S:.*]] = arith.constant dense<[1.000000e+00, 2.000000e+00]>
// CHECK: %[[W:.*]] = rnnexport.dequantize %[[Q]] scale(%[[S]]) {axis = 0 : i64, integer_products, rnnx.multiplies_state}
// CHECK: rnnx.matmul %{{.*}}, %[[W]]
func.func @matmul(%x: tensor<?x2048xf32>) -> tensor<?x2xf32> {
  %a = arith.constant dense<127.0> : tensor<1x2048xf32>
  %b = arith.constant dense<-254.0> : tensor<1x2048xf32>
  %w = tensor.concat dim(0) %a, %b : (tensor<1x2048xf32>, tensor<1x2048xf32>) -> tensor<2x2048xf32>
  %y = rnnx.matmul %x, %w {transpose_rhs, rnnx.multiplies_state} : (tensor<?x2048xf32>, tensor<2x2048xf32>) -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}

// -----

// CHECK-LABEL: @small_weights_and_filter_banks_stay
// CHECK-NOT: rnnexport.dequantize
func.func @small_weights_and_filter_banks_stay(%x: tensor<?x2xf32>, %signal: tensor<1x1x2048xf32>) -> (tensor<?x1xf32>, tensor<1x2x1xf32>) {
  %small = arith.constant dense<[[1.0], [2.0]]> : tensor<2x1xf32>
  %y = rnnx.matmul %x, %small : (tensor<?x2xf32>, tensor<2x1xf32>) -> tensor<?x1xf32>
  %a = arith.constant dense<1.0> : tensor<1x1x2048xf32>
  %b = arith.constant dense<2.0> : tensor<1x1x2048xf32>
  %bank = tensor.concat dim(0) %a, %b : (tensor<1x1x2048xf32>, tensor<1x1x2048xf32>) -> tensor<2x1x2048xf32>
  %bands = rnnx.conv %signal, %bank {strides = array<i64: 1>, dilations = array<i64: 1>, groups = 1} : (tensor<1x1x2048xf32>, tensor<2x1x2048xf32>) -> tensor<1x2x1xf32>
  return %y, %bands : tensor<?x1xf32>, tensor<1x2x1xf32>
}

// -----

func.func @not_finite(%x: tensor<?x2xf32>) -> tensor<?x1xf32> {
  %w = arith.constant dense<[[1.0], [0x7F800000]]> : tensor<2x1xf32>
  // expected-error @+1 {{cannot quantize weights that are not finite}}
  %y = rnnx.matmul %x, %w : (tensor<?x2xf32>, tensor<2x1xf32>) -> tensor<?x1xf32>
  return %y : tensor<?x1xf32>
}
