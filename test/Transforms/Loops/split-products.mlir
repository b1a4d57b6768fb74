// RUN: rnnexport-opt %s --rnnexport-split-products --canonicalize | FileCheck %s

// CHECK-DAG: %[[W:.*]] = arith.constant {{.*}} : tensor<1x8xf32>
// CHECK-DAG: %[[U:.*]] = arith.constant dense<1.0{{.*}}> : tensor<1x1xf32>
// CHECK: rnnexport.loop_for {{.*}} carry(%[[H:.*]] = %
// CHECK: %[[STEP:.*]] = tensor.extract_slice
// CHECK: rnnx.matmul %[[STEP]], %[[W]]
// CHECK: rnnx.matmul %[[H]], %[[U]]
// CHECK: arith.addf
func.func @joined(%x: tensor<?x8xf32>, %h0: tensor<1x1xf32>, %n: index) -> tensor<1x1xf32> {
  %w = arith.constant dense<[[1., 2., 3., 4., 5., 6., 7., 8., 9.]]> : tensor<1x9xf32>
  %0 = rnnexport.loop_for %t to %n carry(%h = %h0 : tensor<1x1xf32>) {
    %step = tensor.extract_slice %x[%t, 0] [1, 8] [1, 1] : tensor<?x8xf32> to tensor<1x8xf32>
    %both = tensor.concat dim(1) %h, %step : (tensor<1x1xf32>, tensor<1x8xf32>) -> tensor<1x9xf32>
    %next = rnnx.matmul %both, %w {transpose_rhs} : (tensor<1x9xf32>, tensor<1x9xf32>) -> tensor<1x1xf32>
    rnnexport.continue carry(%next : tensor<1x1xf32>)
  }
  return %0 : tensor<1x1xf32>
}
