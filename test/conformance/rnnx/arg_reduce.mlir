// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @max(%x: tensor<?x4xf32>) -> (tensor<?xi64>) {
  %result0 = rnnx.arg_reduce %x {combiner = #rnnx.combiner<max>, axis = 1}
      : (tensor<?x4xf32>) -> (tensor<?xi64>)
  return %result0 : tensor<?xi64>
}
// CALL: @max
// WITH: dense<[[0.51, 0.96, 0.84, 0.64], [-0.45, 0.35, -0.28, 0.65], [-0.17, -0.14, 0.95, -0.09]]> : tensor<3x4xf32>
// CHECK: @max
// CHECK-NEXT: tensor<3xi64>: 1 3 2

func.func @min(%x: tensor<3x4xf32>) -> (tensor<4xi64>) {
  %result0 = rnnx.arg_reduce %x {combiner = #rnnx.combiner<min>, axis = 0}
      : (tensor<3x4xf32>) -> (tensor<4xi64>)
  return %result0 : tensor<4xi64>
}
// CALL: @min
// WITH: dense<[[0.51, 0.96, 0.84, 0.64], [-0.45, 0.35, -0.28, 0.65], [-0.17, -0.14, 0.95, -0.09]]> : tensor<3x4xf32>
// CHECK: @min
// CHECK-NEXT: tensor<4xi64>: 1 2 1 2

func.func @nan(%x: tensor<2x3xf32>) -> (tensor<2xi64>) {
  %result0 = rnnx.arg_reduce %x {combiner = #rnnx.combiner<max>, axis = 1}
      : (tensor<2x3xf32>) -> (tensor<2xi64>)
  return %result0 : tensor<2xi64>
}
// CALL: @nan
// WITH: dense<[[0.77, 0x7FC00000, -0.46], [0.79, -0.7, -0.2]]> : tensor<2x3xf32>
// CHECK: @nan
// CHECK-NEXT: tensor<2xi64>: 1 0

func.func @signed(%x: tensor<2x4xi8>) -> (tensor<2xi64>) {
  %result0 = rnnx.arg_reduce %x {combiner = #rnnx.combiner<max>, axis = 1}
      : (tensor<2x4xi8>) -> (tensor<2xi64>)
  return %result0 : tensor<2xi64>
}
// CALL: @signed
// WITH: dense<[[3, -100, 7, 3], [-1, 120, -1, 0]]> : tensor<2x4xi8>
// CHECK: @signed
// CHECK-NEXT: tensor<2xi64>: 2 1

func.func @unsigned_ties(%x: tensor<2x4xi8>) -> (tensor<2xi64>) {
  %result0 = rnnx.arg_reduce %x {combiner = #rnnx.combiner<max>, axis = 1, is_unsigned}
      : (tensor<2x4xi8>) -> (tensor<2xi64>)
  return %result0 : tensor<2xi64>
}
// CALL: @unsigned_ties
// WITH: dense<[[3, -100, 7, 3], [-1, 120, -1, 0]]> : tensor<2x4xi8>
// CHECK: @unsigned_ties
// CHECK-NEXT: tensor<2xi64>: 1 0
