// Written by write_examples.py, with results from PyTorch.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @rising(%x: tensor<?x2xf32>) -> (tensor<?x2xf32>, tensor<?x2xi64>) {
  %result0, %result1 = rnnx.sort %x {axis = 0}
      : (tensor<?x2xf32>) -> (tensor<?x2xf32>, tensor<?x2xi64>)
  return %result0, %result1 : tensor<?x2xf32>, tensor<?x2xi64>
}
// CALL: @rising
// WITH: dense<[[-0.53, 0x7FC00000], [0.82, 0.24], [-0.26, 0.77], [0.71, -0.09]]> : tensor<4x2xf32>
// CHECK: @rising
// CHECK-NEXT: tensor<4x2xf32>: -0.530 -0.090 -0.260 0.240 0.710 0.770 0.820 nan
// CHECK-NEXT: tensor<4x2xi64>: 0 3 2 1 3 2 1 0

func.func @falling(%x: tensor<?x2xf32>) -> (tensor<?x2xf32>, tensor<?x2xi64>) {
  %result0, %result1 = rnnx.sort %x {axis = 0, descending}
      : (tensor<?x2xf32>) -> (tensor<?x2xf32>, tensor<?x2xi64>)
  return %result0, %result1 : tensor<?x2xf32>, tensor<?x2xi64>
}
// CALL: @falling
// WITH: dense<[[-0.53, 0x7FC00000], [0.82, 0.24], [-0.26, 0.77], [0.71, -0.09]]> : tensor<4x2xf32>
// CHECK: @falling
// CHECK-NEXT: tensor<4x2xf32>: 0.820 nan 0.710 0.770 -0.260 0.240 -0.530 -0.090
// CHECK-NEXT: tensor<4x2xi64>: 1 0 3 2 2 1 0 3

func.func @falling_ties(%x: tensor<?x4xi8>) -> (tensor<?x4xi8>, tensor<?x4xi64>) {
  %result0, %result1 = rnnx.sort %x {axis = 1, descending}
      : (tensor<?x4xi8>) -> (tensor<?x4xi8>, tensor<?x4xi64>)
  return %result0, %result1 : tensor<?x4xi8>, tensor<?x4xi64>
}
// CALL: @falling_ties
// WITH: dense<[[3, -100, 7, 3], [-1, 120, -1, 0]]> : tensor<2x4xi8>
// CHECK: @falling_ties
// CHECK-NEXT: tensor<2x4xi8>: 7 3 3 -100 120 0 -1 -1
// CHECK-NEXT: tensor<2x4xi64>: 2 0 3 1 1 3 0 2

func.func @unsigned_ties(%x: tensor<?x4xi8>) -> (tensor<?x4xi8>, tensor<?x4xi64>) {
  %result0, %result1 = rnnx.sort %x {axis = 1, is_unsigned}
      : (tensor<?x4xi8>) -> (tensor<?x4xi8>, tensor<?x4xi64>)
  return %result0, %result1 : tensor<?x4xi8>, tensor<?x4xi64>
}
// CALL: @unsigned_ties
// WITH: dense<[[3, -100, 7, 3], [-1, 120, -1, 0]]> : tensor<2x4xi8>
// CHECK: @unsigned_ties
// CHECK-NEXT: tensor<2x4xi8>: 3 3 7 -100 0 120 -1 -1
// CHECK-NEXT: tensor<2x4xi64>: 0 3 2 1 3 1 0 2
