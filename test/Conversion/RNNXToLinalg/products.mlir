// RUN: rnnexport-opt %s --convert-rnnx-to-linalg --mlir-print-local-scope | FileCheck %s --implicit-check-not=rnnx.

// CHECK-LABEL: @linear
// CHECK: %[[BIAS:.*]] = linalg.generic {{.*}} ins(%arg2
// CHECK: (d0, d1, d3)>, {{.*}} -> (d2, d3)>, {{.*}} ins(%arg0, %arg1 {{.*}} outs(%[[BIAS]]
func.func @linear(%x: tensor<?x?x4xf32>, %w: tensor<3x4xf32>, %b: tensor<3xf32>) -> tensor<?x?x3xf32> {
  %0 = rnnx.matmul %x, %w, %b {transpose_rhs} : (tensor<?x?x4xf32>, tensor<3x4xf32>, tensor<3xf32>) -> tensor<?x?x3xf32>
  return %0 : tensor<?x?x3xf32>
}

// CHECK-LABEL: @batched
// CHECK: linalg.fill
// CHECK: (d0, d1, d3)>, {{.*}} -> (d0, d3, d2)>
// CHECK: arith.muli
func.func @batched(%x: tensor<?x2x4xi32>, %y: tensor<?x4x3xi32>) -> tensor<?x2x3xi32> {
  %0 = rnnx.matmul %x, %y : (tensor<?x2x4xi32>, tensor<?x4x3xi32>) -> tensor<?x2x3xi32>
  return %0 : tensor<?x2x3xi32>
}

// CHECK-LABEL: @half_floats_sum_in_f32
// CHECK: arith.addf {{.*}} : f32
// CHECK: arith.truncf
func.func @half_floats_sum_in_f32(%x: tensor<2x4xf16>, %y: tensor<3x4xf16>) -> tensor<2x3xf16> {
  %0 = rnnx.matmul %x, %y {transpose_rhs} : (tensor<2x4xf16>, tensor<3x4xf16>) -> tensor<2x3xf16>
  return %0 : tensor<2x3xf16>
}

// CHECK-LABEL: @conv
// CHECK: (d0, d3, d2 * 2 + d4 * 3)>, {{.*}} -> (d1, d3, d4)>, {{.*}} ins(%arg0, %arg1
func.func @conv(%x: tensor<?x4x?xf32>, %w: tensor<6x4x3xf32>) -> tensor<?x6x?xf32> {
  %0 = rnnx.conv %x, %w {strides = array<i64: 2>, dilations = array<i64: 3>, groups = 1} : (tensor<?x4x?xf32>, tensor<6x4x3xf32>) -> tensor<?x6x?xf32>
  return %0 : tensor<?x6x?xf32>
}

// CHECK-LABEL: @grouped
// CHECK: (d0, d1, d4, d3 + d5)>, {{.*}} -> (d1, d2, d4, d5)>
func.func @grouped(%x: tensor<1x?x9xf32>, %w: tensor<6x2x3xf32>, %b: tensor<6xf32>) -> tensor<1x6x7xf32> {
  %0 = rnnx.conv %x, %w, %b {strides = array<i64: 1>, dilations = array<i64: 1>, groups = 2} : (tensor<1x?x9xf32>, tensor<6x2x3xf32>, tensor<6xf32>) -> tensor<1x6x7xf32>
  return %0 : tensor<1x6x7xf32>
}

// CHECK-LABEL: @depthwise
// CHECK: (d0, d1, d2 + d3)>, {{.*}} -> (d1, d3)>
func.func @depthwise(%x: tensor<1x4x9xf32>, %w: tensor<4x1x3xf32>) -> tensor<1x4x7xf32> {
  %0 = rnnx.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, groups = 4} : (tensor<1x4x9xf32>, tensor<4x1x3xf32>) -> tensor<1x4x7xf32>
  return %0 : tensor<1x4x7xf32>
}

// Each phase of the stride is a filter, with its taps reversed. One with fewer
// taps is not filled up with zeros.
// CHECK-LABEL: @conv_transpose
// CHECK-DAG: %[[EVEN:.*]] = arith.constant dense<{{\[\[\[}}3, 1]]]>
// CHECK-DAG: %[[ODD:.*]] = arith.constant dense<2> : tensor<1x1x1xi32>
// CHECK: linalg.generic {{.*}} ins(%{{.*}}, %[[EVEN]] :
// CHECK: linalg.generic {{.*}} ins(%{{.*}}, %[[ODD]] :
func.func @conv_transpose(%x: tensor<1x1x?xi32>) -> tensor<1x1x?xi32> {
  %w = arith.constant dense<[[[1, 2, 3]]]> : tensor<1x1x3xi32>
  %b = arith.constant dense<7> : tensor<1xi32>
  %0 = rnnx.conv_transpose %x, %w, %b {strides = array<i64: 2>, dilations = array<i64: 1>, groups = 1} : (tensor<1x1x?xi32>, tensor<1x1x3xi32>, tensor<1xi32>) -> tensor<1x1x?xi32>
  return %0 : tensor<1x1x?xi32>
}

// CHECK-LABEL: @conv_transpose_grouped
// CHECK-COUNT-1: arith.mulf
// CHECK-NOT: arith.mulf
func.func @conv_transpose_grouped(%x: tensor<?x4x5x?xf32>, %w: tensor<4x3x2x3xf32>) -> tensor<?x6x15x?xf32> {
  %0 = rnnx.conv_transpose %x, %w {strides = array<i64: 3, 1>, dilations = array<i64: 2, 2>, groups = 2} : (tensor<?x4x5x?xf32>, tensor<4x3x2x3xf32>) -> tensor<?x6x15x?xf32>
  return %0 : tensor<?x6x15x?xf32>
}

// CHECK-LABEL: func @cropped_transposed_convolution_computes_what_is_kept
// CHECK: linalg.generic {{.*}}"reduction"{{.*}} outs(%{{.*}} : tensor<1x8x2xf32>)
func.func @cropped_transposed_convolution_computes_what_is_kept(%x: tensor<1x3x50xf32>, %w: tensor<3x4x4xf32>) -> tensor<1x4x3xf32> {
  %y = rnnx.conv_transpose %x, %w {strides = array<i64: 2>, dilations = array<i64: 1>, groups = 1} : (tensor<1x3x50xf32>, tensor<3x4x4xf32>) -> tensor<1x4x102xf32>
  %kept = tensor.extract_slice %y[0, 0, 11] [1, 4, 3] [1, 1, 1] : tensor<1x4x102xf32> to tensor<1x4x3xf32>
  return %kept : tensor<1x4x3xf32>
}
