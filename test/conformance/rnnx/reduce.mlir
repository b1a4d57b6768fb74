// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @add(%x: tensor<2x3x?xf32>) -> (tensor<3xf32>) {
  %result0 = rnnx.reduce %x {combiner = #rnnx.combiner<add>, axes = array<i64: 2, 0>}
      : (tensor<2x3x?xf32>) -> (tensor<3xf32>)
  return %result0 : tensor<3xf32>
}
// CALL: @add
// WITH: dense<[[[0.73, -0.48], [-0.41, -0.76], [-0.77, 0.46]], [[-0.78, 0.05], [0.57, 0.39], [-0.36, 0.37]]]> : tensor<2x3x2xf32>
// CHECK: @add
// CHECK-NEXT: tensor<3xf32>: -0.480 -0.210 -0.300

func.func @mul(%x: tensor<2x3x?xf32>) -> (tensor<3xf32>) {
  %result0 = rnnx.reduce %x {combiner = #rnnx.combiner<mul>, axes = array<i64: 2, 0>}
      : (tensor<2x3x?xf32>) -> (tensor<3xf32>)
  return %result0 : tensor<3xf32>
}
// CALL: @mul
// WITH: dense<[[[0.73, -0.48], [-0.41, -0.76], [-0.77, 0.46]], [[-0.78, 0.05], [0.57, 0.39], [-0.36, 0.37]]]> : tensor<2x3x2xf32>
// CHECK: @mul
// CHECK-NEXT: tensor<3xf32>: 0.014 0.069 0.047

func.func @max(%x: tensor<2x3x?xf32>) -> (tensor<3xf32>) {
  %result0 = rnnx.reduce %x {combiner = #rnnx.combiner<max>, axes = array<i64: 2, 0>}
      : (tensor<2x3x?xf32>) -> (tensor<3xf32>)
  return %result0 : tensor<3xf32>
}
// CALL: @max
// WITH: dense<[[[0.73, -0.48], [-0.41, -0.76], [-0.77, 0.46]], [[-0.78, 0.05], [0.57, 0.39], [-0.36, 0.37]]]> : tensor<2x3x2xf32>
// CHECK: @max
// CHECK-NEXT: tensor<3xf32>: 0.730 0.570 0.460

func.func @min(%x: tensor<2x3x?xf32>) -> (tensor<3xf32>) {
  %result0 = rnnx.reduce %x {combiner = #rnnx.combiner<min>, axes = array<i64: 2, 0>}
      : (tensor<2x3x?xf32>) -> (tensor<3xf32>)
  return %result0 : tensor<3xf32>
}
// CALL: @min
// WITH: dense<[[[0.73, -0.48], [-0.41, -0.76], [-0.77, 0.46]], [[-0.78, 0.05], [0.57, 0.39], [-0.36, 0.37]]]> : tensor<2x3x2xf32>
// CHECK: @min
// CHECK-NEXT: tensor<3xf32>: -0.780 -0.760 -0.770

func.func @nan(%x: tensor<2x?xf32>) -> (tensor<2xf32>) {
  %result0 = rnnx.reduce %x {combiner = #rnnx.combiner<min>, axes = array<i64: 1>}
      : (tensor<2x?xf32>) -> (tensor<2xf32>)
  return %result0 : tensor<2xf32>
}
// CALL: @nan
// WITH: dense<[[-0.72, 0x7FC00000, 0.36], [-0.86, 0.5, 0.11]]> : tensor<2x3xf32>
// CHECK: @nan
// CHECK-NEXT: tensor<2xf32>: nan -0.860

func.func @empty(%x: tensor<?x3xf32>) -> (tensor<3xf32>) {
  %result0 = rnnx.reduce %x {combiner = #rnnx.combiner<max>, axes = array<i64: 0>}
      : (tensor<?x3xf32>) -> (tensor<3xf32>)
  return %result0 : tensor<3xf32>
}
// CALL: @empty
// WITH: dense<> : tensor<0x3xf32>
// CHECK: @empty
// CHECK-NEXT: tensor<3xf32>: -inf -inf -inf

func.func @signed(%x: tensor<2x?xi8>) -> (tensor<2xi8>) {
  %result0 = rnnx.reduce %x {combiner = #rnnx.combiner<max>, axes = array<i64: 1>}
      : (tensor<2x?xi8>) -> (tensor<2xi8>)
  return %result0 : tensor<2xi8>
}
// CALL: @signed
// WITH: dense<[[3, -100, 7, 3], [-1, 120, -1, 0]]> : tensor<2x4xi8>
// CHECK: @signed
// CHECK-NEXT: tensor<2xi8>: 7 120

func.func @unsigned(%x: tensor<2x?xi8>) -> (tensor<2xi8>) {
  %result0 = rnnx.reduce %x {combiner = #rnnx.combiner<max>, axes = array<i64: 1>, is_unsigned}
      : (tensor<2x?xi8>) -> (tensor<2xi8>)
  return %result0 : tensor<2xi8>
}
// CALL: @unsigned
// WITH: dense<[[3, -100, 7, 3], [-1, 120, -1, 0]]> : tensor<2x4xi8>
// CHECK: @unsigned
// CHECK-NEXT: tensor<2xi8>: -100 -1

func.func @any(%x: tensor<?x4xi1>) -> (tensor<4xi1>) {
  %result0 = rnnx.reduce %x {combiner = #rnnx.combiner<max>, axes = array<i64: 0>}
      : (tensor<?x4xi1>) -> (tensor<4xi1>)
  return %result0 : tensor<4xi1>
}
// CALL: @any
// WITH: dense<[[false, false, true, false], [false, true, false, false]]> : tensor<2x4xi1>
// CHECK: @any
// CHECK-NEXT: tensor<4xi1>: 0 1 1 0

func.func @all(%x: tensor<?x4xi1>) -> (tensor<4xi1>) {
  %result0 = rnnx.reduce %x {combiner = #rnnx.combiner<min>, axes = array<i64: 0>}
      : (tensor<?x4xi1>) -> (tensor<4xi1>)
  return %result0 : tensor<4xi1>
}
// CALL: @all
// WITH: dense<[[true, false, true, true], [true, true, true, true]]> : tensor<2x4xi1>
// CHECK: @all
// CHECK-NEXT: tensor<4xi1>: 1 0 1 1
