// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @add(%x: tensor<?x4x7xf32>) -> (tensor<?x2x2xf32>) {
  %result0 = rnnx.pool %x {combiner = #rnnx.combiner<add>, window = array<i64: 2, 2>, strides = array<i64: 2, 3>, dilations = array<i64: 1, 2>}
      : (tensor<?x4x7xf32>) -> (tensor<?x2x2xf32>)
  return %result0 : tensor<?x2x2xf32>
}
// CALL: @add
// WITH: dense<[[[0.16, 0.64, 0.68, -0.98, -0.75, 0.05, -0.32], [-0.95, 0.21, -0.74, -0.17, -0.44, 0.92, 0.35], [0.59, -0.06, -0.52, 0.89, -0.67, -0.18, 0.55], [0.91, 0.28, -0.88, 0.19, -0.43, -0.26, -0.84]], [[0.37, -0.23, -0.24, 0.87, 0.22, 0.4, 0.13], [0.14, -0.33, -0.07, -0.6, 0.97, 0.83, -0.73], [0.94, 0.47, -0.42, 0.72, -0.38, 0.12, 0.76], [0.31, -0.51, 0.77, 0.36, -0.85, 0.48, 0.45]]]> : tensor<2x4x7xf32>
// CHECK: @add
// CHECK-NEXT: tensor<2x2x2xf32>: -0.850 -0.180 0.100 0.640 0.200 1.500 1.600 1.680

func.func @mul(%x: tensor<?x4x7xf32>) -> (tensor<?x2x2xf32>) {
  %result0 = rnnx.pool %x {combiner = #rnnx.combiner<mul>, window = array<i64: 2, 2>, strides = array<i64: 2, 3>, dilations = array<i64: 1, 2>}
      : (tensor<?x4x7xf32>) -> (tensor<?x2x2xf32>)
  return %result0 : tensor<?x2x2xf32>
}
// CALL: @mul
// WITH: dense<[[[0.16, 0.64, 0.68, -0.98, -0.75, 0.05, -0.32], [-0.95, 0.21, -0.74, -0.17, -0.44, 0.92, 0.35], [0.59, -0.06, -0.52, 0.89, -0.67, -0.18, 0.55], [0.91, 0.28, -0.88, 0.19, -0.43, -0.26, -0.84]], [[0.37, -0.23, -0.24, 0.87, 0.22, 0.4, 0.13], [0.14, -0.33, -0.07, -0.6, 0.97, 0.83, -0.73], [0.94, 0.47, -0.42, 0.72, -0.38, 0.12, 0.76], [0.31, -0.51, 0.77, 0.36, -0.85, 0.48, 0.45]]]> : tensor<2x4x7xf32>
// CHECK: @mul
// CHECK-NEXT: tensor<2x2x2xf32>: {{0.076|0.077}} 0.008 0.246 0.008 0.001 -0.173 -0.094 0.015

func.func @max(%x: tensor<?x4x7xf32>) -> (tensor<?x2x2xf32>) {
  %result0 = rnnx.pool %x {combiner = #rnnx.combiner<max>, window = array<i64: 2, 2>, strides = array<i64: 2, 3>, dilations = array<i64: 1, 2>}
      : (tensor<?x4x7xf32>) -> (tensor<?x2x2xf32>)
  return %result0 : tensor<?x2x2xf32>
}
// CALL: @max
// WITH: dense<[[[0.16, 0.64, 0.68, -0.98, -0.75, 0.05, -0.32], [-0.95, 0.21, -0.74, -0.17, -0.44, 0.92, 0.35], [0.59, -0.06, -0.52, 0.89, -0.67, -0.18, 0.55], [0.91, 0.28, -0.88, 0.19, -0.43, -0.26, -0.84]], [[0.37, -0.23, -0.24, 0.87, 0.22, 0.4, 0.13], [0.14, -0.33, -0.07, -0.6, 0.97, 0.83, -0.73], [0.94, 0.47, -0.42, 0.72, -0.38, 0.12, 0.76], [0.31, -0.51, 0.77, 0.36, -0.85, 0.48, 0.45]]]> : tensor<2x4x7xf32>
// CHECK: @max
// CHECK-NEXT: tensor<2x2x2xf32>: 0.680 0.920 0.910 0.890 0.370 0.870 0.940 0.720

func.func @min(%x: tensor<?x4x7xf32>) -> (tensor<?x2x2xf32>) {
  %result0 = rnnx.pool %x {combiner = #rnnx.combiner<min>, window = array<i64: 2, 2>, strides = array<i64: 2, 3>, dilations = array<i64: 1, 2>}
      : (tensor<?x4x7xf32>) -> (tensor<?x2x2xf32>)
  return %result0 : tensor<?x2x2xf32>
}
// CALL: @min
// WITH: dense<[[[0.16, 0.64, 0.68, -0.98, -0.75, 0.05, -0.32], [-0.95, 0.21, -0.74, -0.17, -0.44, 0.92, 0.35], [0.59, -0.06, -0.52, 0.89, -0.67, -0.18, 0.55], [0.91, 0.28, -0.88, 0.19, -0.43, -0.26, -0.84]], [[0.37, -0.23, -0.24, 0.87, 0.22, 0.4, 0.13], [0.14, -0.33, -0.07, -0.6, 0.97, 0.83, -0.73], [0.94, 0.47, -0.42, 0.72, -0.38, 0.12, 0.76], [0.31, -0.51, 0.77, 0.36, -0.85, 0.48, 0.45]]]> : tensor<2x4x7xf32>
// CHECK: @min
// CHECK-NEXT: tensor<2x2x2xf32>: -0.950 -0.980 -0.880 -0.260 -0.240 -0.600 -0.420 0.120
