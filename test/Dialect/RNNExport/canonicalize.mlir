// RUN: rnnexport-opt %s --canonicalize | FileCheck %s

!t = tensor<?xf32>
func.func private @test(!t) -> i1

// CHECK-LABEL: @known_branch
// CHECK-NEXT: return %arg1
func.func @known_branch(%a: !t, %b: !t) -> !t {
  %no = arith.constant dense<false> : tensor<i1>
  %0 = rnnexport.cond %no : tensor<i1> -> !t {
    rnnexport.yield %a : !t
  } else {
    rnnexport.yield %b : !t
  }
  return %0 : !t
}

// CHECK-LABEL: @unused_and_common_branch_results
// CHECK-NEXT: %[[R:.*]] = rnnexport.cond %arg0 : i1 -> tensor<?xf32> {
// CHECK-NEXT: rnnexport.yield %arg2 :
// CHECK: return %arg1, %[[R]]
func.func @unused_and_common_branch_results(%p: i1, %a: !t, %b: !t) -> (!t, !t) {
  %0:3 = rnnexport.cond %p : i1 -> !t, !t, !t {
    rnnexport.yield %a, %a, %b : !t, !t, !t
  } else {
    rnnexport.yield %b, %a, %a : !t, !t, !t
  }
  return %0#1, %0#2 : !t, !t
}

// The test still runs once.
// CHECK-LABEL: @false_while
// CHECK-NOT: rnnexport.while
// CHECK: call @test(%arg0)
// CHECK-NEXT: return %arg0
func.func @false_while(%a: !t) -> !t {
  %no = arith.constant false
  %0 = rnnexport.while (%x = %a : !t) {
    %p = func.call @test(%x) : (!t) -> i1
    rnnexport.condition(%no : i1) %x : !t
  } do {
  ^bb0(%x: !t):
    %y = arith.negf %x : !t
    rnnexport.yield %y : !t
  }
  return %0 : !t
}

// CHECK-LABEL: @zero_trips
// CHECK-NEXT: %[[EMPTY:.*]] = tensor.cast %arg1
// CHECK-NEXT: return %arg0, %[[EMPTY]]
func.func @zero_trips(%a: !t, %none: tensor<0xf32>) -> (!t, !t) {
  %n = arith.constant -3 : index
  %0:2 = rnnexport.loop_for %i to %n carry(%x = %a : !t)
      concat(%none along 0 : tensor<0xf32> -> !t) {
    %y = arith.negf %x : !t
    rnnexport.continue carry(%y : !t) concat(%y : !t)
  }
  return %0#0, %0#1 : !t, !t
}

// CHECK-LABEL: @true_proceed_and_unused_concatenation
// CHECK-NEXT: rnnexport.loop_for %{{.*}} to %arg0 concat(%arg2 along 0 : tensor<?xf32> -> tensor<?xf32>) {
// CHECK-NEXT: rnnexport.continue concat(%arg1 : tensor<?xf32>)
func.func @true_proceed_and_unused_concatenation(%n: index, %a: !t, %b: !t) -> !t {
  %yes = arith.constant true
  %0:2 = rnnexport.loop_for %i to %n while(%yes : i1)
      concat(%a along 0 : !t -> !t, %b along 0 : !t -> !t) {
    rnnexport.continue while(%yes : i1) concat(%b, %a : !t, !t)
  }
  return %0#1 : !t
}

// `resizes` follows the value that stays.
// CHECK-LABEL: @invariant_and_unused_carried_values
// CHECK-NEXT: %[[R:.*]] = rnnexport.while (%{{.*}} = %arg2 : tensor<?xf32>) resizes [0] {
// CHECK-NOT: arith.negf
// CHECK: arith.addf %{{.*}}, %arg0
// CHECK: return %arg0, %[[R]]
func.func @invariant_and_unused_carried_values(%a: !t, %b: !t, %c: !t) -> (!t, !t) {
  %0:3 = rnnexport.while (%x = %a : !t, %y = %b : !t, %z = %c : !t) resizes [1, 2] {
    %p = func.call @test(%z) : (!t) -> i1
    rnnexport.condition(%p : i1) %x, %y, %z : !t, !t, !t
  } do {
  ^bb0(%x: !t, %y: !t, %z: !t):
    %unused = arith.negf %y : !t
    %sum = arith.addf %z, %x : !t
    rnnexport.yield %x, %unused, %sum : !t, !t, !t
  }
  return %0#0, %0#2 : !t, !t
}

// CHECK-LABEL: @swapped_values_stay
// CHECK-NEXT: %{{.*}}:2 = rnnexport.loop_for
func.func @swapped_values_stay(%n: index, %a: !t, %b: !t) -> !t {
  %0:2 = rnnexport.loop_for %i to %n carry(%x = %a : !t, %y = %b : !t) {
    rnnexport.continue carry(%y, %x : !t, !t)
  }
  return %0#0 : !t
}

// CHECK-LABEL: @carried_sizes
// CHECK: %[[R:.*]] = rnnexport.loop_for
// CHECK-DAG: %[[KEPT:.*]] = tensor.dim %arg1
// CHECK-DAG: %[[CHANGED:.*]] = tensor.dim %[[R]]
// CHECK: return %[[KEPT]], %[[CHANGED]]
func.func @carried_sizes(%n: index, %a: !t, %b: !t) -> (index, index) {
  %c0 = arith.constant 0 : index
  %0:2 = rnnexport.loop_for %i to %n carry(%x = %a : !t, %y = %a : !t) resizes [1] {
    rnnexport.continue carry(%b, %b : !t, !t)
  }
  %kept = tensor.dim %0#0, %c0 : !t
  %changed = tensor.dim %0#1, %c0 : !t
  return %kept, %changed : index, index
}

// CHECK-LABEL: @recurrent_sizes
// CHECK-NOT: rnnexport.rnn
// CHECK: %[[T:.*]] = tensor.dim %arg0, %c0
// CHECK: %[[B:.*]] = tensor.dim %arg1, %c0
// CHECK: return %[[T]], %[[B]]
func.func @recurrent_sizes(%x: tensor<?x?x2xf32>, %h: tensor<?x2xf32>, %w: tensor<2x2xf32>)
    -> (index, index) {
  %c0 = arith.constant 0 : index
  %y, %last = rnnexport.rnn %x state(%h) weights(%w, %w)
      : (tensor<?x?x2xf32>, tensor<?x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>)
      -> (tensor<?x?x2xf32>, tensor<?x2xf32>)
  %steps = tensor.dim %y, %c0 : tensor<?x?x2xf32>
  %batch = tensor.dim %last, %c0 : tensor<?x2xf32>
  return %steps, %batch : index, index
}

// CHECK-LABEL: @asserts
// CHECK-NOT: "true"
// CHECK: "conditional"
// CHECK: "first"
// CHECK-NOT: "repeated"
// CHECK: "different"
// CHECK: "false"
func.func @asserts(%p: i1, %a: index, %b: index) {
  %yes = arith.constant true
  %no = arith.constant false
  rnnexport.assert %yes, "true" : i1
  %same = arith.cmpi eq, %a, %b : index
  rnnexport.cond %p : i1 {
    rnnexport.assert %same, "conditional" : i1
    rnnexport.yield
  } else {
    rnnexport.yield
  }
  rnnexport.assert %same, "first" : i1
  rnnexport.loop_for %i to %a {
    %again = arith.cmpi eq, %b, %a : index
    rnnexport.assert %again, "repeated" : i1
    %less = arith.cmpi sle, %a, %b : index
    rnnexport.assert %less, "different" : i1
    rnnexport.continue
  }
  rnnexport.assert %no, "false" : i1
  return
}
