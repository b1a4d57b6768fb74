// RUN: rnnexport-opt %s --rnn-shield-dynamic-ops --canonicalize | FileCheck %s

// CHECK-LABEL: func @dynamic
// CHECK-NOT: dense<
// CHECK: linalg.generic
func.func @dynamic(%x: tensor<?xi32>) -> tensor<?xi32> {
  %y = arith.xori %x, %x : tensor<?xi32>
  return %y : tensor<?xi32>
}

// CHECK-LABEL: func @static
// CHECK-NEXT: arith.constant dense<0>
func.func @static(%x: tensor<2xi32>) -> tensor<2xi32> {
  %y = arith.xori %x, %x : tensor<2xi32>
  return %y : tensor<2xi32>
}
