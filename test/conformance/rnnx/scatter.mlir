// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @last_wins(%x: tensor<4x2xf32>, %u: tensor<3x2xf32>, %i0: tensor<3xi64>) -> (tensor<4x2xf32>) {
  %result0 = rnnx.scatter %x, %u, %i0 {axis = 0}
      : (tensor<4x2xf32>, tensor<3x2xf32>, tensor<3xi64>) -> (tensor<4x2xf32>)
  return %result0 : tensor<4x2xf32>
}
// CALL: @last_wins
// WITH: dense<[[0.35, -0.45], [-0.06, -0.63], [0.94, -0.79], [-0.49, 0.71]]> : tensor<4x2xf32>
// WITH: dense<[[0.97, 0.69], [0.83, -0.24], [-0.41, -0.54]]> : tensor<3x2xf32>
// WITH: dense<[2, 0, 2]> : tensor<3xi64>
// CHECK: @last_wins
// CHECK-NEXT: tensor<4x2xf32>: 0.830 -0.240 -0.060 -0.630 -0.410 -0.540 -0.490 0.710

func.func @add(%x: tensor<4x2xf32>, %u: tensor<3x2xf32>, %i0: tensor<3xi64>) -> (tensor<4x2xf32>) {
  %result0 = rnnx.scatter %x, %u, %i0 {axis = 0, combiner = #rnnx.combiner<add>}
      : (tensor<4x2xf32>, tensor<3x2xf32>, tensor<3xi64>) -> (tensor<4x2xf32>)
  return %result0 : tensor<4x2xf32>
}
// CALL: @add
// WITH: dense<[[0.35, -0.45], [-0.06, -0.63], [0.94, -0.79], [-0.49, 0.71]]> : tensor<4x2xf32>
// WITH: dense<[[0.97, 0.69], [0.83, -0.24], [-0.41, -0.54]]> : tensor<3x2xf32>
// WITH: dense<[2, 0, 2]> : tensor<3xi64>
// CHECK: @add
// CHECK-NEXT: tensor<4x2xf32>: 1.180 -0.690 -0.060 -0.630 1.500 -0.640 -0.490 0.710

func.func @mul(%x: tensor<4x2xf32>, %u: tensor<3x2xf32>, %i0: tensor<3xi64>) -> (tensor<4x2xf32>) {
  %result0 = rnnx.scatter %x, %u, %i0 {axis = 0, combiner = #rnnx.combiner<mul>}
      : (tensor<4x2xf32>, tensor<3x2xf32>, tensor<3xi64>) -> (tensor<4x2xf32>)
  return %result0 : tensor<4x2xf32>
}
// CALL: @mul
// WITH: dense<[[0.35, -0.45], [-0.06, -0.63], [0.94, -0.79], [-0.49, 0.71]]> : tensor<4x2xf32>
// WITH: dense<[[0.97, 0.69], [0.83, -0.24], [-0.41, -0.54]]> : tensor<3x2xf32>
// WITH: dense<[2, 0, 2]> : tensor<3xi64>
// CHECK: @mul
// CHECK-NEXT: tensor<4x2xf32>: {{0.290|0.291}} 0.108 -0.060 -0.630 -0.374 0.294 -0.490 0.710

func.func @max(%x: tensor<4x2xf32>, %u: tensor<3x2xf32>, %i0: tensor<3xi64>) -> (tensor<4x2xf32>) {
  %result0 = rnnx.scatter %x, %u, %i0 {axis = 0, combiner = #rnnx.combiner<max>}
      : (tensor<4x2xf32>, tensor<3x2xf32>, tensor<3xi64>) -> (tensor<4x2xf32>)
  return %result0 : tensor<4x2xf32>
}
// CALL: @max
// WITH: dense<[[0.35, -0.45], [-0.06, -0.63], [0.94, -0.79], [-0.49, 0.71]]> : tensor<4x2xf32>
// WITH: dense<[[0.97, 0.69], [0.83, -0.24], [-0.41, -0.54]]> : tensor<3x2xf32>
// WITH: dense<[2, 0, 2]> : tensor<3xi64>
// CHECK: @max
// CHECK-NEXT: tensor<4x2xf32>: 0.830 -0.240 -0.060 -0.630 0.970 0.690 -0.490 0.710

func.func @min(%x: tensor<4x2xf32>, %u: tensor<3x2xf32>, %i0: tensor<3xi64>) -> (tensor<4x2xf32>) {
  %result0 = rnnx.scatter %x, %u, %i0 {axis = 0, combiner = #rnnx.combiner<min>}
      : (tensor<4x2xf32>, tensor<3x2xf32>, tensor<3xi64>) -> (tensor<4x2xf32>)
  return %result0 : tensor<4x2xf32>
}
// CALL: @min
// WITH: dense<[[0.35, -0.45], [-0.06, -0.63], [0.94, -0.79], [-0.49, 0.71]]> : tensor<4x2xf32>
// WITH: dense<[[0.97, 0.69], [0.83, -0.24], [-0.41, -0.54]]> : tensor<3x2xf32>
// WITH: dense<[2, 0, 2]> : tensor<3xi64>
// CHECK: @min
// CHECK-NEXT: tensor<4x2xf32>: 0.350 -0.450 -0.060 -0.630 -0.410 -0.790 -0.490 0.710

func.func @two_indices(%x: tensor<2x3x2xf32>, %u: tensor<2x3xf32>, %i0: tensor<3xi64>, %i1: tensor<3xi64>) -> (tensor<2x3x2xf32>) {
  %result0 = rnnx.scatter %x, %u, %i0, %i1 {axis = 1, combiner = #rnnx.combiner<add>}
      : (tensor<2x3x2xf32>, tensor<2x3xf32>, tensor<3xi64>, tensor<3xi64>) -> (tensor<2x3x2xf32>)
  return %result0 : tensor<2x3x2xf32>
}
// CALL: @two_indices
// WITH: dense<[[[0.51, 0.37], [0.45, -0.17], [-0.48, -0.2]], [[0.57, -0.36], [0.27, -0.11], [-0.14, -0.68]]]> : tensor<2x3x2xf32>
// WITH: dense<[[-0.89, 0.7, 0.12], [-0.1, 0.17, -0.84]]> : tensor<2x3xf32>
// WITH: dense<[2, 0, 2]> : tensor<3xi64>
// WITH: dense<[1, 1, 0]> : tensor<3xi64>
// CHECK: @two_indices
// CHECK-NEXT: tensor<2x3x2xf32>: 0.510 1.070 0.450 -0.170 -0.360 -1.090 0.570 -0.190 0.270 -0.110 -0.980 -0.780

func.func @unsigned(%x: tensor<2x4xi8>, %u: tensor<2x3xi8>, %i0: tensor<3xi64>) -> (tensor<2x4xi8>) {
  %result0 = rnnx.scatter %x, %u, %i0 {axis = 1, combiner = #rnnx.combiner<max>, is_unsigned}
      : (tensor<2x4xi8>, tensor<2x3xi8>, tensor<3xi64>) -> (tensor<2x4xi8>)
  return %result0 : tensor<2x4xi8>
}
// CALL: @unsigned
// WITH: dense<[[3, -100, 7, 3], [-1, 120, -1, 0]]> : tensor<2x4xi8>
// WITH: dense<[[-3, 9, 5], [4, -7, -2]]> : tensor<2x3xi8>
// WITH: dense<[2, 0, 2]> : tensor<3xi64>
// CHECK: @unsigned
// CHECK-NEXT: tensor<2x4xi8>: 9 -100 -3 3 -1 120 -1 0
