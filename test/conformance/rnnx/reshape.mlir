// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @static(%x: tensor<2x2x3xf32>) -> (tensor<4x3xf32>) {
  %result0 = rnnx.reshape %x
      : (tensor<2x2x3xf32>) -> (tensor<4x3xf32>)
  return %result0 : tensor<4x3xf32>
}
// CALL: @static
// WITH: dense<[[[-0.93, 0.09, -0.07], [0.74, -0.21, 0.42]], [[-0.15, -0.72, -0.58], [-0.67, 0.36, 0.9]]]> : tensor<2x2x3xf32>
// CHECK: @static
// CHECK-NEXT: tensor<4x3xf32>: -0.930 0.090 -0.070 0.740 -0.210 0.420 -0.150 -0.720 -0.580 -0.670 0.360 0.900

func.func @dynamic(%x: tensor<?x2x?xf32>, %m_i64_in: tensor<i64>, %n_i64_in: tensor<i64>) -> (tensor<?x1x?xf32>) {
  %m_i64 = tensor.extract %m_i64_in[] : tensor<i64>
  %m = arith.index_cast %m_i64 : i64 to index
  %n_i64 = tensor.extract %n_i64_in[] : tensor<i64>
  %n = arith.index_cast %n_i64 : i64 to index
  %result0 = rnnx.reshape %x, %m, %n
      : (tensor<?x2x?xf32>, index, index) -> (tensor<?x1x?xf32>)
  return %result0 : tensor<?x1x?xf32>
}
// CALL: @dynamic
// WITH: dense<[[[-0.93, 0.09, -0.07], [0.74, -0.21, 0.42]], [[-0.15, -0.72, -0.58], [-0.67, 0.36, 0.9]]]> : tensor<2x2x3xf32>
// WITH: dense<3> : tensor<i64>
// WITH: dense<4> : tensor<i64>
// CHECK: @dynamic
// CHECK-NEXT: tensor<3x1x4xf32>: -0.930 0.090 -0.070 0.740 -0.210 0.420 -0.150 -0.720 -0.580 -0.670 0.360 0.900

func.func @same_size_as(%x: tensor<?x2x3xf32>, %n_i64_in: tensor<i64>) -> (tensor<?x6xf32>) {
  %n_i64 = tensor.extract %n_i64_in[] : tensor<i64>
  %n = arith.index_cast %n_i64 : i64 to index
  %result0 = rnnx.reshape %x, %n {same_size_as = array<i64: 0, -1>}
      : (tensor<?x2x3xf32>, index) -> (tensor<?x6xf32>)
  return %result0 : tensor<?x6xf32>
}
// CALL: @same_size_as
// WITH: dense<[[[-0.93, 0.09, -0.07], [0.74, -0.21, 0.42]], [[-0.15, -0.72, -0.58], [-0.67, 0.36, 0.9]]]> : tensor<2x2x3xf32>
// WITH: dense<2> : tensor<i64>
// CHECK: @same_size_as
// CHECK-NEXT: tensor<2x6xf32>: -0.930 0.090 -0.070 0.740 -0.210 0.420 -0.150 -0.720 -0.580 -0.670 0.360 0.900
