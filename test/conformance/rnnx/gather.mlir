// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @rows(%i: tensor<?x2xi64>) -> (tensor<?x2x2xf32>) {
  %x = arith.constant dense<[[0.14, 0.75], [0.56, -0.36], [-0.7, 0.57], [0.06, -0.05]]> : tensor<4x2xf32>
  %result0 = rnnx.gather %x, %i {axis = 0}
      : (tensor<4x2xf32>, tensor<?x2xi64>) -> (tensor<?x2x2xf32>)
  return %result0 : tensor<?x2x2xf32>
}
// CALL: @rows
// WITH: dense<[[3, 0], [1, 3]]> : tensor<2x2xi64>
// CHECK: @rows
// CHECK-NEXT: tensor<2x2x2xf32>: 0.060 -0.050 0.140 0.750 0.560 -0.360 0.060 -0.050

func.func @two_indices(%x: tensor<2x3x2x2xf32>, %i: tensor<3xi64>, %j: tensor<3xi64>) -> (tensor<2x3x2xf32>) {
  %result0 = rnnx.gather %x, %i, %j {axis = 1}
      : (tensor<2x3x2x2xf32>, tensor<3xi64>, tensor<3xi64>) -> (tensor<2x3x2xf32>)
  return %result0 : tensor<2x3x2xf32>
}
// CALL: @two_indices
// WITH: dense<[[[[0.47, -0.53], [-0.72, -0.51]], [[-0.13, -0.06], [0.71, -0.61]], [[0.09, -0.34], [-0.99, -0.05]]], [[[0.8, 0.94], [0.62, -0.89]], [[0.73, -0.3], [-0.17, -0.58]], [[0.2, 0.08], [0.21, -0.18]]]]> : tensor<2x3x2x2xf32>
// WITH: dense<[2, 0, 1]> : tensor<3xi64>
// WITH: dense<[0, 1, 1]> : tensor<3xi64>
// CHECK: @two_indices
// CHECK-NEXT: tensor<2x3x2xf32>: 0.090 -0.340 -0.720 -0.510 0.710 -0.610 0.200 0.080 0.620 -0.890 -0.170 -0.580
