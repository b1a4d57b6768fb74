// Written by write_examples.py, with results from PyTorch.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @columns(%x: tensor<?x3xf32>) -> (tensor<?x3xf32>) {
  %result0 = rnnx.softmax %x {axis = 0}
      : (tensor<?x3xf32>) -> (tensor<?x3xf32>)
  return %result0 : tensor<?x3xf32>
}
// CALL: @columns
// WITH: dense<[[-0.86, 0.71, 0.28], [-0.09, -0.65, -0.07]]> : tensor<2x3xf32>
// CHECK: @columns
// CHECK-NEXT: tensor<2x3xf32>: {{0.316|0.317}} 0.796 0.587 {{0.683|0.684}} 0.204 0.413

func.func @large(%x: tensor<2x3xf32>) -> (tensor<2x3xf32>) {
  %result0 = rnnx.softmax %x {axis = 1}
      : (tensor<2x3xf32>) -> (tensor<2x3xf32>)
  return %result0 : tensor<2x3xf32>
}
// CALL: @large
// WITH: dense<[[199.14, 200.71, 200.28], [199.91, 199.35, 199.93]]> : tensor<2x3xf32>
// CHECK: @large
// CHECK-NEXT: tensor<2x3xf32>: 0.112 0.538 0.350 0.386 {{0.220|0.221}} 0.394

func.func @log(%x: tensor<2x3xf32>) -> (tensor<2x3xf32>) {
  %result0 = rnnx.softmax %x {axis = 1, log}
      : (tensor<2x3xf32>) -> (tensor<2x3xf32>)
  return %result0 : tensor<2x3xf32>
}
// CALL: @log
// WITH: dense<[[199.14, 200.71, 200.28], [199.91, 199.35, 199.93]]> : tensor<2x3xf32>
// CHECK: @log
// CHECK-NEXT: tensor<2x3xf32>: -2.190 -0.620 -1.050 -0.952 -1.512 -0.932
