// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @add(%x: tensor<?x4xf32>) -> (tensor<?x4xf32>) {
  %result0 = rnnx.cumulate %x {combiner = #rnnx.combiner<add>, axis = 0}
      : (tensor<?x4xf32>) -> (tensor<?x4xf32>)
  return %result0 : tensor<?x4xf32>
}
// CALL: @add
// WITH: dense<[[0.4, -0.72, 0.59, 0.38], [-0.37, -0.13, -0.25, -0.84], [0.27, 0.63, -0.14, -0.45]]> : tensor<3x4xf32>
// CHECK: @add
// CHECK-NEXT: tensor<3x4xf32>: 0.400 -0.720 0.590 0.380 0.030 -0.850 0.340 -0.460 0.300 -0.220 0.200 -0.910

func.func @mul(%x: tensor<?x4xf32>) -> (tensor<?x4xf32>) {
  %result0 = rnnx.cumulate %x {combiner = #rnnx.combiner<mul>, axis = 1}
      : (tensor<?x4xf32>) -> (tensor<?x4xf32>)
  return %result0 : tensor<?x4xf32>
}
// CALL: @mul
// WITH: dense<[[0.4, -0.72, 0.59, 0.38], [-0.37, -0.13, -0.25, -0.84], [0.27, 0.63, -0.14, -0.45]]> : tensor<3x4xf32>
// CHECK: @mul
// CHECK-NEXT: tensor<3x4xf32>: 0.400 -0.288 -0.170 {{-0.065|-0.064}} -0.370 0.048 -0.012 0.010 0.270 0.170 -0.024 0.011

func.func @max(%x: tensor<?x4xf32>) -> (tensor<?x4xf32>) {
  %result0 = rnnx.cumulate %x {combiner = #rnnx.combiner<max>, axis = 0}
      : (tensor<?x4xf32>) -> (tensor<?x4xf32>)
  return %result0 : tensor<?x4xf32>
}
// CALL: @max
// WITH: dense<[[0.4, -0.72, 0.59, 0.38], [-0.37, -0.13, -0.25, -0.84], [0.27, 0.63, -0.14, -0.45]]> : tensor<3x4xf32>
// CHECK: @max
// CHECK-NEXT: tensor<3x4xf32>: 0.400 -0.720 0.590 0.380 0.400 -0.130 0.590 0.380 0.400 0.630 0.590 0.380

func.func @min(%x: tensor<?x4xf32>) -> (tensor<?x4xf32>) {
  %result0 = rnnx.cumulate %x {combiner = #rnnx.combiner<min>, axis = 1}
      : (tensor<?x4xf32>) -> (tensor<?x4xf32>)
  return %result0 : tensor<?x4xf32>
}
// CALL: @min
// WITH: dense<[[0.4, -0.72, 0.59, 0.38], [-0.37, -0.13, -0.25, -0.84], [0.27, 0.63, -0.14, -0.45]]> : tensor<3x4xf32>
// CHECK: @min
// CHECK-NEXT: tensor<3x4xf32>: 0.400 -0.720 -0.720 -0.720 -0.370 -0.370 -0.370 -0.840 0.270 0.270 -0.140 -0.450

func.func @log(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %result0 = rnnx.cumulate %x {combiner = #rnnx.combiner<add>, axis = 1, log}
      : (tensor<3x4xf32>) -> (tensor<3x4xf32>)
  return %result0 : tensor<3x4xf32>
}
// CALL: @log
// WITH: dense<[[95.4, 94.28, 95.59, 95.38], [94.63, 94.87, 94.75, 94.16], [95.27, 95.63, 94.86, 94.55]]> : tensor<3x4xf32>
// CHECK: @log
// CHECK-NEXT: tensor<3x4xf32>: 95.400 95.682 96.330 96.657 94.630 95.450 {{95.853|95.854}} 96.022 95.270 96.159 {{96.400|96.401}} {{96.546|96.547}}

func.func @unsigned(%x: tensor<2x4xi8>) -> (tensor<2x4xi8>) {
  %result0 = rnnx.cumulate %x {combiner = #rnnx.combiner<max>, axis = 1, is_unsigned}
      : (tensor<2x4xi8>) -> (tensor<2x4xi8>)
  return %result0 : tensor<2x4xi8>
}
// CALL: @unsigned
// WITH: dense<[[3, -100, 7, 3], [-1, 120, -1, 0]]> : tensor<2x4xi8>
// CHECK: @unsigned
// CHECK-NEXT: tensor<2x4xi8>: 3 -100 -100 -100 -1 -1 -1 -1
