// RUN: rnnexport-opt %s --convert-rnnx-to-linalg | FileCheck %s
// RUN: rnnexport-opt %s --rnnexport-evaluate-constants | FileCheck %s --check-prefix=VALUE

// Each element is computed by itself, so any thread can take it.
// CHECK-LABEL: func @draw(
// CHECK: linalg.generic
// CHECK-SAME: iterator_types = ["parallel"]
// CHECK: linalg.index 0
// CHECK-NOT: linalg.generic
// CHECK: return
func.func @draw(%key: i64, %counter: i64, %n: index) -> (tensor<?xi32>, tensor<?xi32>) {
  %a, %b = rnnx.random_bits %key, %counter, %n : (i64, i64, index) -> (tensor<?xi32>, tensor<?xi32>)
  return %a, %b : tensor<?xi32>, tensor<?xi32>
}

// Threefry's published answer for a key and a counter of zero: 6b200159 99ba4efe.
// VALUE-LABEL: func @known(
// VALUE-DAG: dense<1797259609>
// VALUE-DAG: dense<-1715843330>
func.func @known() -> (tensor<1xi32>, tensor<1xi32>) {
  %zero = arith.constant 0 : i64
  %a, %b = rnnx.random_bits %zero, %zero : (i64, i64) -> (tensor<1xi32>, tensor<1xi32>)
  return %a, %b : tensor<1xi32>, tensor<1xi32>
}
