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

// CHECK-LABEL: @large_constant
// CHECK: %[[FILLED:.*]] = linalg.fill
// CHECK: tensor.insert_slice %arg0 into %[[FILLED]]
func.func @large_constant(%x: tensor<8xf32>) -> tensor<4000xf32> {
  %halves = arith.constant dense<0.5> : tensor<4000xf32>
  %y = tensor.insert_slice %x into %halves[0] [8] [1] : tensor<8xf32> into tensor<4000xf32>
  return %y : tensor<4000xf32>
}
