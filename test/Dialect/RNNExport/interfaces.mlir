// Upstream passes that know only the interfaces of our ops.
// RUN: rnnexport-opt %s --inline='default-pipeline=' --loop-invariant-code-motion --sccp --cse | FileCheck %s

rnnexport.buffer @b : tensor<f32>

func.func private @square(%a: f32, %p: i1) -> f32 {
  rnnexport.assert %p, "checked" : i1
  %square = arith.mulf %a, %a : f32
  return %square : f32
}

// CHECK-LABEL: @hoists
// CHECK: arith.mulf
// CHECK: rnnexport.loop_for
// CHECK: rnnexport.while
// CHECK: arith.addf
func.func @hoists(%n: index, %p: i1, %a: f32) -> f32 {
  %0 = rnnexport.loop_for %i to %n carry(%x = %a : f32) {
    %1 = rnnexport.while (%y = %x : f32) {
      rnnexport.condition(%p : i1) %y : f32
    } do {
    ^bb0(%y: f32):
      %square = func.call @square(%a, %p) : (f32, i1) -> f32
      %sum = arith.addf %y, %square : f32
      rnnexport.yield %sum : f32
    }
    rnnexport.continue carry(%1 : f32)
  }
  return %0 : f32
}

// CHECK-LABEL: @propagates
// CHECK: %[[R:.*]]:2 = rnnexport.loop_for
// CHECK: return %c1, %[[R]]#1
func.func @propagates(%n: index, %p: i1) -> (index, tensor<?xf32>) {
  %one = arith.constant 1 : index
  %piece = arith.constant dense<1.0> : tensor<1xf32>
  %0:2 = rnnexport.loop_for %i to %n carry(%x = %one : index)
      concat(%piece along 0 : tensor<1xf32> -> tensor<?xf32>) {
    %y = rnnexport.cond %p : i1 -> index {
      rnnexport.yield %x : index
    } else {
      rnnexport.yield %one : index
    }
    rnnexport.continue carry(%y : index) concat(%piece : tensor<1xf32>)
  }
  return %0#0, %0#1 : index, tensor<?xf32>
}

// CHECK-LABEL: @reads_merge_only_between_writes
// CHECK: %[[OLD:.*]] = rnnexport.get
// CHECK-NEXT: rnnexport.set
// CHECK-NEXT: %[[NEW:.*]] = rnnexport.get
// CHECK-NEXT: return %[[OLD]], %[[OLD]], %[[NEW]]
func.func @reads_merge_only_between_writes(%x: tensor<f32>)
    -> (tensor<f32>, tensor<f32>, tensor<f32>) {
  %0 = rnnexport.get @b : tensor<f32>
  %1 = rnnexport.get @b : tensor<f32>
  rnnexport.set @b, %x : tensor<f32>
  %2 = rnnexport.get @b : tensor<f32>
  return %0, %1, %2 : tensor<f32>, tensor<f32>, tensor<f32>
}
