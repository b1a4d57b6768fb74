// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @axis0(%n_i64_in: tensor<i64>) -> (tensor<2x?xi64>) {
  %n_i64 = tensor.extract %n_i64_in[] : tensor<i64>
  %n = arith.index_cast %n_i64 : i64 to index
  %result0 = rnnx.iota %n {axis = 0}
      : (index) -> (tensor<2x?xi64>)
  return %result0 : tensor<2x?xi64>
}
// CALL: @axis0
// WITH: dense<3> : tensor<i64>
// CHECK: @axis0
// CHECK-NEXT: tensor<2x3xi64>: 0 0 0 1 1 1

func.func @axis1(%n_i64_in: tensor<i64>) -> (tensor<2x?xi64>) {
  %n_i64 = tensor.extract %n_i64_in[] : tensor<i64>
  %n = arith.index_cast %n_i64 : i64 to index
  %result0 = rnnx.iota %n {axis = 1}
      : (index) -> (tensor<2x?xi64>)
  return %result0 : tensor<2x?xi64>
}
// CALL: @axis1
// WITH: dense<3> : tensor<i64>
// CHECK: @axis1
// CHECK-NEXT: tensor<2x3xi64>: 0 1 2 0 1 2
