// A program with no importer behind it gets the checks that the ops of rnnx need.
// RUN: rnnexport-run %s | FileCheck %s

!v = tensor<?xf32>
!m = tensor<?x?xf32>

func.func @matmul(%a: !m, %b: !m, %c: !v) -> !m {
  %y = rnnx.matmul %a, %b, %c : (!m, !m, !v) -> !m
  return %y : !m
}
// CALL: @matmul
// WITH: dense<1.0> : tensor<1x2xf32>
// WITH: dense<1.0> : tensor<3x1xf32>
// WITH: dense<1.0> : tensor<1xf32>
// CHECK: @matmul
// CHECK-NEXT: failed: {{.*}}the axis that a product sums: expected 3, got 2
// CALL: @matmul
// WITH: dense<1.0> : tensor<1x2xf32>
// WITH: dense<1.0> : tensor<2x3xf32>
// WITH: dense<1.0> : tensor<1xf32>
// CHECK: @matmul
// CHECK-NEXT: failed: {{.*}}the bias

func.func @conv(%x: tensor<1x?x?xf32>) -> tensor<1x1x?xf32> {
  %w = arith.constant dense<0.5> : tensor<1x2x4xf32>
  %y = rnnx.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, groups = 1}
      : (tensor<1x?x?xf32>, tensor<1x2x4xf32>) -> tensor<1x1x?xf32>
  return %y : tensor<1x1x?xf32>
}
// CALL: @conv
// WITH: dense<1.0> : tensor<1x1x9xf32>
// CHECK: @conv
// CHECK-NEXT: failed: {{.*}}number of channels
// CALL: @conv
// WITH: dense<1.0> : tensor<1x2x2xf32>
// CHECK: @conv
// CHECK-NEXT: failed: {{.*}}the input of a window along axis 2 is too small

func.func @broadcast(%x: !v, %n: tensor<i64>) -> !v {
  %wide = tensor.extract %n[] : tensor<i64>
  %size = arith.index_cast %wide : i64 to index
  %y = rnnx.broadcast %x, %size : (!v, index) -> !v
  return %y : !v
}
// CALL: @broadcast
// WITH: dense<1.0> : tensor<1xf32>
// WITH: dense<9> : tensor<i64>
// CHECK: @broadcast
// CHECK-NEXT: failed: {{.*}}what is broadcast
// CALL: @broadcast
// WITH: dense<1.0> : tensor<1xf32>
// WITH: dense<-1> : tensor<i64>
// CHECK: @broadcast
// CHECK-NEXT: failed: {{.*}}a size is too small

func.func @reflect(%x: !v, %n: tensor<i64>) -> !v {
  %wide = tensor.extract %n[] : tensor<i64>
  %size = arith.index_cast %wide : i64 to index
  %y = rnnx.pad %x low[%size] high[%size] {mode = #rnnx.pad_mode<reflect>} : (!v, index, index) -> !v
  return %y : !v
}
// CALL: @reflect
// WITH: dense<1.0> : tensor<1xf32>
// WITH: dense<2> : tensor<i64>
// CHECK: @reflect
// CHECK-NEXT: failed: {{.*}}the padded axis 0 is too small
// CALL: @reflect
// WITH: dense<1.0> : tensor<1xf32>
// WITH: dense<0> : tensor<i64>
// CHECK: @reflect
// CHECK-NEXT: tensor<1xf32>: 1.000

func.func @gather(%x: !v, %i: tensor<?xi64>) -> !v {
  %y = rnnx.gather %x, %i {axis = 0} : (!v, tensor<?xi64>) -> !v
  return %y : !v
}
// CALL: @gather
// WITH: dense<1.0> : tensor<2xf32>
// WITH: dense<[0, 2]> : tensor<2xi64>
// CHECK: @gather
// CHECK-NEXT: failed: {{.*}}out of bounds
// CALL: @gather
// WITH: dense<1.0> : tensor<2xf32>
// WITH: dense<[-1]> : tensor<1xi64>
// CHECK: @gather
// CHECK-NEXT: failed: {{.*}}out of bounds

func.func @scatter(%x: !v, %u: !v, %i: tensor<?xi64>) -> !v {
  %y = rnnx.scatter %x, %u, %i {axis = 0} : (!v, !v, tensor<?xi64>) -> !v
  return %y : !v
}
// CALL: @scatter
// WITH: dense<1.0> : tensor<2xf32>
// WITH: dense<1.0> : tensor<1xf32>
// WITH: dense<[0, 1]> : tensor<2xi64>
// CHECK: @scatter
// CHECK-NEXT: failed: {{.*}}the updates
// CALL: @scatter
// WITH: dense<1.0> : tensor<2xf32>
// WITH: dense<1.0> : tensor<1xf32>
// WITH: dense<[2]> : tensor<1xi64>
// CHECK: @scatter
// CHECK-NEXT: failed: {{.*}}out of bounds

func.func @fft(%x: !v, %n: tensor<i64>) -> !v {
  %wide = tensor.extract %n[] : tensor<i64>
  %size = arith.index_cast %wide : i64 to index
  %y = rnnx.fft %x, %x, %size : (!v, !v, index) -> !v
  return %y : !v
}
// CALL: @fft
// WITH: dense<1.0> : tensor<3xf32>
// WITH: dense<0> : tensor<i64>
// CHECK: @fft
// CHECK-NEXT: failed: {{.*}}the length of a transform
// CALL: @fft
// WITH: dense<1.0> : tensor<3xf32>
// WITH: dense<64> : tensor<i64>
// CHECK: @fft
// CHECK-NEXT: failed: {{.*}}expected 33, got 3

func.func @random_bits(%n: tensor<i64>) -> tensor<?xi32> {
  %wide = tensor.extract %n[] : tensor<i64>
  %size = arith.index_cast %wide : i64 to index
  %y, %z = rnnx.random_bits %wide, %wide, %size : (i64, i64, index) -> (tensor<?xi32>, tensor<?xi32>)
  return %y : tensor<?xi32>
}
// CALL: @random_bits
// WITH: dense<-1> : tensor<i64>
// CHECK: @random_bits
// CHECK-NEXT: failed: {{.*}}a size is too small

func.func @static_result(%x: tensor<?x9xf32>) -> tensor<9x64xf32> {
  %e = math.exp %x : tensor<?x9xf32>
  %y = rnnx.transpose %e {permutation = array<i64: 1, 0>} : (tensor<?x9xf32>) -> tensor<9x64xf32>
  return %y : tensor<9x64xf32>
}
// CALL: @static_result
// WITH: dense<1.0> : tensor<1x9xf32>
// CHECK: @static_result
// CHECK-NEXT: failed: {{.*}}the result along axis 1: expected 64, got 1
