// RUN: rnnexport-opt %s --split-input-file --rnnx-fold-scales | FileCheck %s

// CHECK-LABEL: func @batch_norm_after_convolution
// CHECK-DAG: %[[W:.*]] = arith.constant dense<{{\[\[\[}}2.000000e+00, 4.000000e+00]], {{\[\[}}9.000000e+00, 1.200000e+01]]]>
// CHECK-DAG: %[[B:.*]] = arith.constant dense<[8.000000e+00, 1.400000e+01]>
// CHECK: %[[Y:.*]] = rnnx.conv %arg0, %[[W]], %[[B]]
// CHECK-NEXT: return %[[Y]]
func.func @batch_norm_after_convolution(%x: tensor<1x1x3xf32>) -> tensor<1x2x2xf32> {
  %w = arith.constant dense<[[[1.0, 2.0]], [[3.0, 4.0]]]> : tensor<2x1x2xf32>
  %mean = arith.constant dense<[[1.0], [2.0]]> : tensor<2x1xf32>
  %factor = arith.constant dense<[[2.0], [3.0]]> : tensor<2x1xf32>
  %shift = arith.constant dense<[[10.0], [20.0]]> : tensor<2x1xf32>
  %y = rnnx.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, groups = 1} : (tensor<1x1x3xf32>, tensor<2x1x2xf32>) -> tensor<1x2x2xf32>
  %means = rnnx.broadcast %mean : (tensor<2x1xf32>) -> tensor<1x2x2xf32>
  %factors = rnnx.broadcast %factor : (tensor<2x1xf32>) -> tensor<1x2x2xf32>
  %shifts = rnnx.broadcast %shift : (tensor<2x1xf32>) -> tensor<1x2x2xf32>
  %centered = arith.subf %y, %means : tensor<1x2x2xf32>
  %scaled = arith.mulf %centered, %factors : tensor<1x2x2xf32>
  %z = arith.addf %shifts, %scaled : tensor<1x2x2xf32>
  return %z : tensor<1x2x2xf32>
}

// -----

// CHECK-LABEL: func @through_a_transpose
// CHECK: arith.constant dense<{{\[\[}}2.000000e+00, 6.000000e+00], [6.000000e+00, 1.200000e+01]]>
// CHECK-NOT: arith.mulf
func.func @through_a_transpose(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %w = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %factor = arith.constant dense<[[2.0], [3.0]]> : tensor<2x1xf32>
  %y = rnnx.matmul %x, %w : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %t = rnnx.transpose %y {permutation = array<i64: 1, 0>} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %factors = rnnx.broadcast %factor : (tensor<2x1xf32>) -> tensor<2x2xf32>
  %z = arith.mulf %t, %factors : tensor<2x2xf32>
  return %z : tensor<2x2xf32>
}

// -----

// CHECK-LABEL: func @a_scale_by_row_stays
// CHECK: arith.mulf
func.func @a_scale_by_row_stays(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %w = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %factor = arith.constant dense<[[2.0], [3.0]]> : tensor<2x1xf32>
  %y = rnnx.matmul %x, %w : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %factors = rnnx.broadcast %factor : (tensor<2x1xf32>) -> tensor<2x2xf32>
  %z = arith.mulf %y, %factors : tensor<2x2xf32>
  return %z : tensor<2x2xf32>
}

// -----

// CHECK-LABEL: func @shared_weights_are_held_once
// CHECK: arith.mulf
func.func @shared_weights_are_held_once(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %w = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %half = arith.constant dense<0.5> : tensor<2x2xf32>
  %y = rnnx.matmul %x, %w : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %z = arith.mulf %y, %half : tensor<2x2xf32>
  %again = rnnx.matmul %z, %w : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  return %again : tensor<2x2xf32>
}

// -----

// CHECK-LABEL: func @weights_stay_finite
// CHECK: arith.divf
func.func @weights_stay_finite(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %w = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %zero = arith.constant dense<0.0> : tensor<2x2xf32>
  %y = rnnx.matmul %x, %w : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %z = arith.divf %y, %zero : tensor<2x2xf32>
  return %z : tensor<2x2xf32>
}

// -----

// Entries share their weights, so all fold alike or none does.
// CHECK-LABEL: func @alike
// CHECK-NOT: arith.mulf
// CHECK-LABEL: func @scaled
// CHECK: arith.mulf
func.func @alike(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %w = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %y = rnnx.matmul %x, %w : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %factor = arith.constant dense<2.0> : tensor<2x2xf32>
  %z = arith.mulf %y, %factor : tensor<2x2xf32>
  return %z : tensor<2x2xf32>
}

func.func @alike_too(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %w = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %y = rnnx.matmul %x, %w : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %factor = arith.constant dense<2.0> : tensor<2x2xf32>
  %z = arith.mulf %y, %factor : tensor<2x2xf32>
  return %z : tensor<2x2xf32>
}

func.func @scaled(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %w = arith.constant dense<[[5.0, 6.0], [7.0, 8.0]]> : tensor<2x2xf32>
  %y = rnnx.matmul %x, %w : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %factor = arith.constant dense<2.0> : tensor<2x2xf32>
  %z = arith.mulf %y, %factor : tensor<2x2xf32>
  return %z : tensor<2x2xf32>
}

func.func @plain(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %w = arith.constant dense<[[5.0, 6.0], [7.0, 8.0]]> : tensor<2x2xf32>
  %y = rnnx.matmul %x, %w : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}
