// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @two_axes(%x: tensor<?x2x2xf32>) -> (tensor<?x2x2xf32>) {
  %result0 = rnnx.reverse %x {axes = array<i64: 2, 0>}
      : (tensor<?x2x2xf32>) -> (tensor<?x2x2xf32>)
  return %result0 : tensor<?x2x2xf32>
}
// CALL: @two_axes
// WITH: dense<[[[0.77, -0.87], [-0.19, 0.08]], [[-0.47, 0.23], [-0.81, 0.05]], [[0.17, -0.22], [-0.67, -0.72]]]> : tensor<3x2x2xf32>
// CHECK: @two_axes
// CHECK-NEXT: tensor<3x2x2xf32>: -0.220 0.170 -0.720 -0.670 0.230 -0.470 0.050 -0.810 -0.870 0.770 0.080 -0.190
