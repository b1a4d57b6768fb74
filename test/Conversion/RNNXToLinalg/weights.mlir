// RUN: rnnexport-opt %s --convert-rnnx-to-linalg | FileCheck %s

// CHECK-LABEL: @reordered_gates
// CHECK: %[[W:.*]] = arith.constant dense<{{\[\[}}5, 1, 3], [6, 2, 4]]>
// CHECK: ins(%arg0, %[[W]] :
func.func @reordered_gates(%x: tensor<?x2xi32>) -> tensor<?x3xi32> {
  %w = arith.constant dense<[[[1, 2], [3, 4], [5, 6]]]> : tensor<1x3x2xi32>
  %0 = tensor.extract_slice %w[0, 2, 0] [1, 1, 2] [1, 1, 1] : tensor<1x3x2xi32> to tensor<1x2xi32>
  %1 = tensor.extract_slice %w[0, 0, 0] [1, 2, 2] [1, 1, 1] : tensor<1x3x2xi32> to tensor<2x2xi32>
  %2 = tensor.concat dim(0) %0, %1 : (tensor<1x2xi32>, tensor<2x2xi32>) -> tensor<3x2xi32>
  %3 = rnnx.transpose %2 {permutation = array<i64: 1, 0>} : (tensor<3x2xi32>) -> tensor<2x3xi32>
  %4 = rnnx.matmul %x, %3 : (tensor<?x2xi32>, tensor<2x3xi32>) -> tensor<?x3xi32>
  return %4 : tensor<?x3xi32>
}

// CHECK-LABEL: @strided_bits
// CHECK-NEXT: arith.constant dense<{{\[\[}}true, false, true], [false, false, true]]>
func.func @strided_bits() -> tensor<2x3xi1> {
  %w = arith.constant dense<[[false, true, true, false, true], [true, false, true, false, true]]> : tensor<2x5xi1>
  %ones = arith.constant dense<true> : tensor<2x1xi1>
  %0 = tensor.extract_slice %w[0, 1] [2, 2] [1, 2] : tensor<2x5xi1> to tensor<2x2xi1>
  %1 = tensor.concat dim(1) %0, %ones : (tensor<2x2xi1>, tensor<2x1xi1>) -> tensor<2x3xi1>
  return %1 : tensor<2x3xi1>
}

// CHECK-LABEL: @broadcast_stays_small
// CHECK-NEXT: arith.constant {{.*}} : tensor<2xf32>
func.func @broadcast_stays_small(%x: tensor<100x2xf32>) -> tensor<100x2xf32> {
  %s = arith.constant dense<[2.0, 3.0]> : tensor<2xf32>
  %0 = rnnx.broadcast %s : (tensor<2xf32>) -> tensor<100x2xf32>
  %1 = arith.mulf %x, %0 : tensor<100x2xf32>
  return %1 : tensor<100x2xf32>
}
