// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @find(%m: tensor<?xi1>) -> (tensor<?xi64>) {
  %result0 = rnnx.nonzero %m
      : (tensor<?xi1>) -> (tensor<?xi64>)
  return %result0 : tensor<?xi64>
}
// CALL: @find
// WITH: dense<[false, true, true, false, true]> : tensor<5xi1>
// CHECK: @find
// CHECK-NEXT: tensor<3xi64>: 1 2 4
// CALL: @find
// WITH: dense<[false]> : tensor<1xi1>
// CHECK: @find
// CHECK-NEXT: tensor<0xi64>:
