// Written by write_examples.py, with results from PyTorch.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @add(%x: tensor<?x2xf32>, %n_i64_in: tensor<i64>) -> (tensor<?x2xf32>) {
  %n_i64 = tensor.extract %n_i64_in[] : tensor<i64>
  %n = arith.index_cast %n_i64 : i64 to index
  %result0 = rnnx.adaptive_pool %x, %n {combiner = #rnnx.combiner<add>, axis = 0}
      : (tensor<?x2xf32>, index) -> (tensor<?x2xf32>)
  return %result0 : tensor<?x2xf32>
}
// CALL: @add
// WITH: dense<[[0.26, -0.44], [0.27, -0.65], [-0.35, 0.9], [-0.5, 0.96], [-0.88, 0.64]]> : tensor<5x2xf32>
// WITH: dense<3> : tensor<i64>
// CHECK: @add
// CHECK-NEXT: tensor<3x2xf32>: 0.530 -1.090 -0.580 1.210 -1.380 1.600

func.func @max(%x: tensor<?x2xf32>, %n_i64_in: tensor<i64>) -> (tensor<?x2xf32>) {
  %n_i64 = tensor.extract %n_i64_in[] : tensor<i64>
  %n = arith.index_cast %n_i64 : i64 to index
  %result0 = rnnx.adaptive_pool %x, %n {combiner = #rnnx.combiner<max>, axis = 0}
      : (tensor<?x2xf32>, index) -> (tensor<?x2xf32>)
  return %result0 : tensor<?x2xf32>
}
// CALL: @max
// WITH: dense<[[0.26, -0.44], [0.27, -0.65], [-0.35, 0.9], [-0.5, 0.96], [-0.88, 0.64]]> : tensor<5x2xf32>
// WITH: dense<3> : tensor<i64>
// CHECK: @max
// CHECK-NEXT: tensor<3x2xf32>: 0.270 -0.440 0.270 0.960 -0.500 0.960

func.func @min(%x: tensor<?x2xf32>, %n_i64_in: tensor<i64>) -> (tensor<?x2xf32>) {
  %n_i64 = tensor.extract %n_i64_in[] : tensor<i64>
  %n = arith.index_cast %n_i64 : i64 to index
  %result0 = rnnx.adaptive_pool %x, %n {combiner = #rnnx.combiner<min>, axis = 0}
      : (tensor<?x2xf32>, index) -> (tensor<?x2xf32>)
  return %result0 : tensor<?x2xf32>
}
// CALL: @min
// WITH: dense<[[0.26, -0.44], [0.27, -0.65], [-0.35, 0.9], [-0.5, 0.96], [-0.88, 0.64]]> : tensor<5x2xf32>
// WITH: dense<7> : tensor<i64>
// CHECK: @min
// CHECK-NEXT: tensor<7x2xf32>: 0.260 -0.440 0.260 -0.650 -0.350 -0.650 -0.350 0.900 -0.500 0.900 -0.880 0.640 -0.880 0.640
