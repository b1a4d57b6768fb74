// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @pick(%at: tensor<2xi64>) -> (tensor<2xf64>, tensor<2xf64>) {
  %table = arith.constant dense<[(0.1, -0.2), (0.3, 0.4), (-0.5, 0.6)]>
      : tensor<3xcomplex<f64>>
  %z = rnnx.gather %table, %at {axis = 0}
      : (tensor<3xcomplex<f64>>, tensor<2xi64>) -> tensor<2xcomplex<f64>>
  %re, %im = rnnx.parts %z : (tensor<2xcomplex<f64>>) -> (tensor<2xf64>, tensor<2xf64>)
  return %re, %im : tensor<2xf64>, tensor<2xf64>
}
// CALL: @pick
// WITH: dense<[2, 0]> : tensor<2xi64>
// CHECK: @pick
// CHECK-NEXT: tensor<2xf64>: -0.500 0.100
// CHECK-NEXT: tensor<2xf64>: 0.600 -0.200
