// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @static(%x: tensor<3x1xf32>) -> (tensor<2x3x2xf32>) {
  %result0 = rnnx.broadcast %x
      : (tensor<3x1xf32>) -> (tensor<2x3x2xf32>)
  return %result0 : tensor<2x3x2xf32>
}
// CALL: @static
// WITH: dense<[[-0.71], [-0.16], [0.15]]> : tensor<3x1xf32>
// CHECK: @static
// CHECK-NEXT: tensor<2x3x2xf32>: -0.710 -0.710 -0.160 -0.160 0.150 0.150 -0.710 -0.710 -0.160 -0.160 0.150 0.150

func.func @dynamic(%x: tensor<?x1xf32>, %m_i64_in: tensor<i64>, %n_i64_in: tensor<i64>) -> (tensor<?x?x2xf32>) {
  %m_i64 = tensor.extract %m_i64_in[] : tensor<i64>
  %m = arith.index_cast %m_i64 : i64 to index
  %n_i64 = tensor.extract %n_i64_in[] : tensor<i64>
  %n = arith.index_cast %n_i64 : i64 to index
  %result0 = rnnx.broadcast %x, %m, %n
      : (tensor<?x1xf32>, index, index) -> (tensor<?x?x2xf32>)
  return %result0 : tensor<?x?x2xf32>
}
// CALL: @dynamic
// WITH: dense<[[-0.71], [-0.16], [0.15]]> : tensor<3x1xf32>
// WITH: dense<2> : tensor<i64>
// WITH: dense<3> : tensor<i64>
// CHECK: @dynamic
// CHECK-NEXT: tensor<2x3x2xf32>: -0.710 -0.710 -0.160 -0.160 0.150 0.150 -0.710 -0.710 -0.160 -0.160 0.150 0.150
