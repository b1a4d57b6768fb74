// RUN: rnnexport-opt %s --rnn-sink-initializers | FileCheck %s

// CHECK-LABEL: func @two_sums
// CHECK-NEXT: tensor.empty
// CHECK-NEXT: %[[FIRST:.*]] = linalg.fill
// CHECK-NEXT: linalg.matvec {{.*}} outs(%[[FIRST]] :
// CHECK-NEXT: tensor.empty
// CHECK-NEXT: %[[SECOND:.*]] = linalg.fill
// CHECK-NEXT: linalg.matvec {{.*}} outs(%[[SECOND]] :
func.func @two_sums(%a: tensor<4x4xf32>, %x: tensor<4xf32>, %zero: f32) -> tensor<4xf32> {
  %empty = tensor.empty() : tensor<4xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  %y = linalg.matvec ins(%a, %x : tensor<4x4xf32>, tensor<4xf32>) outs(%zeros : tensor<4xf32>) -> tensor<4xf32>
  %z = linalg.matvec ins(%a, %y : tensor<4x4xf32>, tensor<4xf32>) outs(%zeros : tensor<4xf32>) -> tensor<4xf32>
  return %z : tensor<4xf32>
}
