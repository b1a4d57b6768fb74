// RUN: rnnexport-opt %s --convert-rnnx-to-linalg --rnncpu-fuse-elementwise | FileCheck %s

// CHECK-LABEL: func @shared_value_is_computed_once
// CHECK: %[[BOTH:.*]]:2 = linalg.generic
// CHECK: math.tanh
// CHECK-NOT: math.tanh
// CHECK-NOT: linalg.generic
// CHECK: return %[[BOTH]]#0, %[[BOTH]]#1
func.func @shared_value_is_computed_once(%x: tensor<?xf32>, %y: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %n = math.tanh %x : tensor<?xf32>
  %d = arith.subf %y, %n : tensor<?xf32>
  %s = arith.mulf %d, %n : tensor<?xf32>
  return %n, %s : tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: func @repeated_value_is_not_recomputed
// CHECK: linalg.generic {{.*}} iterator_types = ["parallel"]
// CHECK: math.exp
// CHECK: linalg.generic {{.*}} iterator_types = ["parallel", "parallel"]
// CHECK-NOT: linalg.generic
func.func @repeated_value_is_not_recomputed(%x: tensor<8xf32>, %y: tensor<100x8xf32>) -> tensor<100x8xf32> {
  %e = math.exp %x : tensor<8xf32>
  %wide = rnnx.broadcast %e : (tensor<8xf32>) -> tensor<100x8xf32>
  %s = arith.mulf %wide, %y : tensor<100x8xf32>
  return %s : tensor<100x8xf32>
}
