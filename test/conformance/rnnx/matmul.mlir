// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @plain(%x: tensor<?x2x3xf32>) -> (tensor<?x2x4xf32>) {
  %w = arith.constant dense<[[0.93, -0.29, -0.94, 0.82], [0.66, -0.98, -0.64, -0.51], [0.47, -0.23, -0.85, -0.91]]> : tensor<3x4xf32>
  %result0 = rnnx.matmul %x, %w
      : (tensor<?x2x3xf32>, tensor<3x4xf32>) -> (tensor<?x2x4xf32>)
  return %result0 : tensor<?x2x4xf32>
}
// CALL: @plain
// WITH: dense<[[[-0.81, -0.83, -0.82], [-0.74, 0.07, -0.65]], [[-0.99, 0.26, -0.35], [-0.95, 0.25, 0.08]]]> : tensor<2x2x3xf32>
// CHECK: @plain
// CHECK-NEXT: tensor<2x2x4xf32>: {{-1.687|-1.686}} 1.237 {{1.989|1.990}} 0.505 {{-0.948|-0.947}} {{0.295|0.296}} 1.203 -0.051 -0.914 0.113 1.062 -0.626 -0.681 0.012 0.665 -0.979

func.func @bias(%x: tensor<?x2x3xf32>) -> (tensor<?x2x4xf32>) {
  %w = arith.constant dense<[[0.93, 0.66, 0.47], [-0.29, -0.98, -0.23], [-0.94, -0.64, -0.85], [0.82, -0.51, -0.91]]> : tensor<4x3xf32>
  %b = arith.constant dense<[0.93, 0.65, -0.79, 0.23]> : tensor<4xf32>
  %result0 = rnnx.matmul %x, %w, %b {transpose_rhs}
      : (tensor<?x2x3xf32>, tensor<4x3xf32>, tensor<4xf32>) -> (tensor<?x2x4xf32>)
  return %result0 : tensor<?x2x4xf32>
}
// CALL: @bias
// WITH: dense<[[[-0.81, -0.83, -0.82], [-0.74, 0.07, -0.65]], [[-0.99, 0.26, -0.35], [-0.95, 0.25, 0.08]]]> : tensor<2x2x3xf32>
// CHECK: @bias
// CHECK-NEXT: tensor<2x2x4xf32>: {{-0.757|-0.756}} 1.887 {{1.199|1.200}} 0.735 {{-0.018|-0.017}} {{0.945|0.946}} 0.413 0.179 0.016 0.763 0.272 -0.396 0.249 0.662 -0.125 -0.749

func.func @batched(%x: tensor<?x2x3xf32>, %w: tensor<?x3x3xf32>) -> (tensor<?x2x3xf32>) {
  %result0 = rnnx.matmul %x, %w
      : (tensor<?x2x3xf32>, tensor<?x3x3xf32>) -> (tensor<?x2x3xf32>)
  return %result0 : tensor<?x2x3xf32>
}
// CALL: @batched
// WITH: dense<[[[-0.81, -0.83, -0.82], [-0.74, 0.07, -0.65]], [[-0.99, 0.26, -0.35], [-0.95, 0.25, 0.08]]]> : tensor<2x2x3xf32>
// WITH: dense<[[[-0.73, -0.71, 0.89], [-0.56, -0.79, 0.72], [-0.37, -0.28, 0.46]], [[-0.96, -0.65, 0.42], [-0.08, 0.14, -0.98], [0.99, -0.92, 0.19]]]> : tensor<2x3x3xf32>
// CHECK: @batched
// CHECK-NEXT: tensor<2x2x3xf32>: {{1.359|1.360}} 1.460 -1.696 {{0.741|0.742}} 0.652 -0.907 0.583 1.002 -0.737 0.971 0.579 -0.629

func.func @batched_transposed(%x: tensor<?x2x3xf32>, %w: tensor<?x3x3xf32>) -> (tensor<?x2x3xf32>) {
  %result0 = rnnx.matmul %x, %w {transpose_rhs}
      : (tensor<?x2x3xf32>, tensor<?x3x3xf32>) -> (tensor<?x2x3xf32>)
  return %result0 : tensor<?x2x3xf32>
}
// CALL: @batched_transposed
// WITH: dense<[[[-0.81, -0.83, -0.82], [-0.74, 0.07, -0.65]], [[-0.99, 0.26, -0.35], [-0.95, 0.25, 0.08]]]> : tensor<2x2x3xf32>
// WITH: dense<[[[-0.73, -0.71, 0.89], [-0.56, -0.79, 0.72], [-0.37, -0.28, 0.46]], [[-0.96, -0.65, 0.42], [-0.08, 0.14, -0.98], [0.99, -0.92, 0.19]]]> : tensor<2x3x3xf32>
// CHECK: @batched_transposed
// CHECK-NEXT: tensor<2x2x3xf32>: 0.451 0.519 0.155 -0.088 -0.109 -0.045 {{0.634|0.635}} {{0.458|0.459}} -1.286 0.783 0.033 -1.155

func.func @integers(%x: tensor<2x4xi32>, %w: tensor<4x3xi32>) -> (tensor<2x3xi32>) {
  %result0 = rnnx.matmul %x, %w
      : (tensor<2x4xi32>, tensor<4x3xi32>) -> (tensor<2x3xi32>)
  return %result0 : tensor<2x3xi32>
}
// CALL: @integers
// WITH: dense<[[3, -100, 7, 3], [-1, 120, -1, 0]]> : tensor<2x4xi32>
// WITH: dense<[[-5, -4, -3], [-2, -1, 0], [1, 2, 3], [4, 5, 6]]> : tensor<4x3xi32>
// CHECK: @integers
// CHECK-NEXT: tensor<2x3xi32>: 204 117 30 -236 -118 0
