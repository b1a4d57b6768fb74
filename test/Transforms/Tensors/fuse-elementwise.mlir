// RUN: rnnexport-opt %s --convert-rnnx-to-linalg --rnn-fuse-elementwise | FileCheck %s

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

// CHECK-LABEL: @empty_reduction_keeps_its_initial_value
// CHECK: linalg.generic
// CHECK-SAME: outs(%arg1 :
func.func @empty_reduction_keeps_its_initial_value(%x: tensor<?xi1>, %init: tensor<i1>) -> tensor<i1> {
  %false = arith.constant false
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
      ins(%x : tensor<?xi1>) outs(%init : tensor<i1>) {
  ^bb0(%in: i1, %all: i1):
    %1 = arith.andi %all, %false : i1
    linalg.yield %1 : i1
  } -> tensor<i1>
  return %0 : tensor<i1>
}

// CHECK-LABEL: func @computed_positions_need_no_table
// CHECK-NOT: xi64>
// CHECK: return
func.func @computed_positions_need_no_table(%x: tensor<?xf32>, %n: index, %step: i64) -> tensor<?xf32> {
  %count = rnnx.iota %n {axis = 0} : (index) -> tensor<?xi64>
  %steps = tensor.splat %step[%n] : tensor<?xi64>
  %at = arith.muli %count, %steps : tensor<?xi64>
  %old = rnnx.gather %x, %at {axis = 0} : (tensor<?xf32>, tensor<?xi64>) -> tensor<?xf32>
  %new = math.tanh %old : tensor<?xf32>
  %y = rnnx.scatter %x, %new, %at {axis = 0} : (tensor<?xf32>, tensor<?xf32>, tensor<?xi64>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}
