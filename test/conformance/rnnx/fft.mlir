// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @complex(%x0: tensor<?x4xf32>, %x1: tensor<?x4xf32>) -> (tensor<?x4xf32>, tensor<?x4xf32>) {
  %n = arith.constant 4 : index
  %result0, %result1 = rnnx.fft %x0, %x1, %n
      : (tensor<?x4xf32>, tensor<?x4xf32>, index) -> (tensor<?x4xf32>, tensor<?x4xf32>)
  return %result0, %result1 : tensor<?x4xf32>, tensor<?x4xf32>
}
// CALL: @complex
// WITH: dense<[[-0.22, 0.21, 0.11, -0.95], [-0.77, -0.27, -0.58, -0.86]]> : tensor<2x4xf32>
// WITH: dense<[[0.55, -0.22, 0.36, -0.58], [0.17, -0.62, 0.77, 0.26]]> : tensor<2x4xf32>
// CHECK: @complex
// CHECK-NEXT: tensor<2x4xf32>: -0.850 0.030 0.630 -0.690 -2.480 -1.070 -0.220 0.690
// CHECK-NEXT: tensor<2x4xf32>: 0.110 -0.970 1.710 1.350 0.580 -1.190 1.300 -0.010

func.func @real(%x0: tensor<?x5xf64>) -> (tensor<?x3xf64>, tensor<?x3xf64>) {
  %n = arith.constant 5 : index
  %result0, %result1 = rnnx.fft %x0, %n
      : (tensor<?x5xf64>, index) -> (tensor<?x3xf64>, tensor<?x3xf64>)
  return %result0, %result1 : tensor<?x3xf64>, tensor<?x3xf64>
}
// CALL: @real
// WITH: dense<[[-0.28, -0.75, 0.25, 0.14, 0.18]]> : tensor<1x5xf64>
// CHECK: @real
// CHECK-NEXT: tensor<1x3xf64>: -0.460 -0.772 0.302
// CHECK-NEXT: tensor<1x3xf64>: 0.000 0.820 0.651

func.func @to_even_real(%x0: tensor<?x4xf32>, %x1: tensor<?x4xf32>) -> (tensor<?x6xf32>) {
  %n = arith.constant 6 : index
  %result0 = rnnx.fft %x0, %x1, %n
      : (tensor<?x4xf32>, tensor<?x4xf32>, index) -> (tensor<?x6xf32>)
  return %result0 : tensor<?x6xf32>
}
// CALL: @to_even_real
// WITH: dense<[[-0.22, 0.21, 0.11, -0.95], [-0.77, -0.27, -0.58, -0.86]]> : tensor<2x4xf32>
// WITH: dense<[[0.55, -0.22, 0.36, -0.58], [0.17, -0.62, 0.77, 0.26]]> : tensor<2x4xf32>
// CHECK: @to_even_real
// CHECK-NEXT: tensor<2x6xf32>: -0.530 {{0.587|0.588}} {{-0.486|-0.485}} 0.530 {{-2.495|-2.494}} {{1.072|1.073}} -3.330 0.140 {{1.627|1.628}} -0.530 {{-3.188|-3.187}} 0.660

func.func @to_odd_real(%x0: tensor<?x?xf32>, %x1: tensor<?x?xf32>, %n_i64_in: tensor<i64>) -> (tensor<?x?xf32>) {
  %n_i64 = tensor.extract %n_i64_in[] : tensor<i64>
  %n = arith.index_cast %n_i64 : i64 to index
  %result0 = rnnx.fft %x0, %x1, %n
      : (tensor<?x?xf32>, tensor<?x?xf32>, index) -> (tensor<?x?xf32>)
  return %result0 : tensor<?x?xf32>
}
// CALL: @to_odd_real
// WITH: dense<[[-0.22, 0.21, 0.11, -0.95], [-0.77, -0.27, -0.58, -0.86]]> : tensor<2x4xf32>
// WITH: dense<[[0.55, -0.22, 0.36, -0.58], [0.17, -0.62, 0.77, 0.26]]> : tensor<2x4xf32>
// WITH: dense<7> : tensor<i64>
// CHECK: @to_odd_real
// CHECK-NEXT: tensor<2x7xf32>: -1.480 1.850 -1.862 1.846 -1.923 -1.531 1.559 -4.190 {{-0.057|-0.056}} {{1.606|1.607}} 0.611 -1.859 -2.961 1.459
