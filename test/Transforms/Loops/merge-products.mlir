// RUN: rnnexport-opt %s --rnnexport-merge-products --canonicalize | FileCheck %s

!row = tensor<1x2xf32>
!one = tensor<1x1xf32>
!column = tensor<2x1xf32>

// CHECK-LABEL: @gates
// CHECK-DAG: %[[W:.*]] = arith.constant dense<{{.}}[1.0{{.*}}, 3.0{{.*}}], [2.0{{.*}}, 4.0{{.*}}]]>
// CHECK-DAG: %[[B:.*]] = arith.constant dense<[0.0{{.*}}, 5.0{{.*}}]>
// CHECK: %[[BOTH:.*]] = rnnx.matmul %arg0, %[[W]], %[[B]]
// CHECK-NEXT: tensor.extract_slice %[[BOTH]][0, 0]
// CHECK-NEXT: tensor.extract_slice %[[BOTH]][0, 1]
func.func @gates(%h: !row) -> (!one, !one) {
  %w = arith.constant dense<[[1.], [2.]]> : !column
  %u = arith.constant dense<[[3.], [4.]]> : !column
  %bias = arith.constant dense<5.> : tensor<1xf32>
  %a = rnnx.matmul %h, %w : (!row, !column) -> !one
  %b = rnnx.matmul %h, %u, %bias : (!row, !column, tensor<1xf32>) -> !one
  return %a, %b : !one, !one
}

// Weights that are also used alone would be held twice.
// CHECK-LABEL: @shared
// CHECK-COUNT-3: rnnx.matmul
func.func @shared(%h: !row, %x: !row) -> (!one, !one, !one) {
  %w = arith.constant dense<[[6.], [7.]]> : !column
  %u = arith.constant dense<[[8.], [9.]]> : !column
  %a = rnnx.matmul %h, %w : (!row, !column) -> !one
  %b = rnnx.matmul %h, %u : (!row, !column) -> !one
  %c = rnnx.matmul %x, %u : (!row, !column) -> !one
  return %a, %b, %c : !one, !one, !one
}
