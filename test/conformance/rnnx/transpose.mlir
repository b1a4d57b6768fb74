// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @rotate(%x: tensor<?x3x4xf32>) -> (tensor<4x?x3xf32>) {
  %result0 = rnnx.transpose %x {permutation = array<i64: 2, 0, 1>}
      : (tensor<?x3x4xf32>) -> (tensor<4x?x3xf32>)
  return %result0 : tensor<4x?x3xf32>
}
// CALL: @rotate
// WITH: dense<[[[0.88, 0.56, -0.63, 0.34], [0.08, -0.33, -0.84, 0.66], [-0.86, -0.43, -0.07, -0.58]], [[0.67, -0.61, -0.74, 0.52], [0.31, -0.32, 0.44, 0.06], [-0.82, 0.25, 0.8, 0.12]]]> : tensor<2x3x4xf32>
// CHECK: @rotate
// CHECK-NEXT: tensor<4x2x3xf32>: 0.880 0.080 -0.860 0.670 0.310 -0.820 0.560 -0.330 -0.430 -0.610 -0.320 0.250 -0.630 -0.840 -0.070 -0.740 0.440 0.800 0.340 0.660 -0.580 0.520 0.060 0.120
