// RUN: rnnexport-opt %s --convert-rnnexport-to-scf | FileCheck %s --implicit-check-not=rnnexport.
// RUN: rnnexport-opt %s --convert-rnnexport-to-scf=keep-asserts | FileCheck %s --check-prefix=KEEP

!t = tensor<?xf32>
func.func private @step(!t) -> !t

// CHECK-LABEL: @branch
// CHECK: %[[P:.*]] = tensor.extract %arg0[]
// CHECK: scf.if %[[P]] -> (tensor<?xf32>)
// CHECK: cf.assert %{{.*}}, "{size}: expected 3, got ?"
// KEEP-LABEL: @branch
// KEEP: rnnexport.assert {{.*}} : index, index) : i1
func.func @branch(%p: tensor<i1>, %a: !t, %b: !t, %n: index) -> !t {
  %c3 = arith.constant 3 : index
  %0 = rnnexport.cond %p : tensor<i1> -> !t {
    rnnexport.assert %p, "{{size}}: expected {}, got {}"(%c3, %n : index, index) : tensor<i1>
    rnnexport.yield %a : !t
  } else {
    rnnexport.yield %b : !t
  }
  return %0 : !t
}

// CHECK-LABEL: @kept_size
// CHECK: %[[SIZE:.*]] = tensor.dim %arg1
// CHECK: scf.while
// CHECK: ^bb0(%[[X:.*]]: tensor<?xf32>, %{{.*}}: tensor<?xf32>):
// CHECK: %[[NEXT:.*]] = func.call @step(%[[X]])
// CHECK: %[[RESIZED:.*]] = func.call @step
// CHECK: %[[ACTUAL:.*]] = tensor.dim %[[NEXT]]
// CHECK: arith.cmpi eq, %[[ACTUAL]], %[[SIZE]]
// CHECK: cf.assert {{.*}}size of a loop's carried value along axis 0
// CHECK: %[[WRITTEN:.*]] = bufferization.materialize_in_destination %[[NEXT]] in %[[X]]
// CHECK-NEXT: scf.yield %[[WRITTEN]], %[[RESIZED]]
// CHECK: %[[AFTER:.*]] = tensor.dim %arg1
// CHECK: return %[[AFTER]]
func.func @kept_size(%p: i1, %a: !t) -> index {
  %0:2 = rnnexport.while (%x = %a : !t, %y = %a : !t) resizes [1] {
    rnnexport.condition(%p : i1) %x, %y : !t, !t
  } do {
  ^bb0(%x: !t, %y: !t):
    %next = func.call @step(%x) : (!t) -> !t
    %resized = func.call @step(%y) : (!t) -> !t
    rnnexport.yield %next, %resized : !t, !t
  }
  %c0 = arith.constant 0 : index
  %size = tensor.dim %0#0, %c0 : !t
  return %size : index
}

// The counter comes second, in a tensor, and the test computes its bound.
// CHECK-LABEL: @tensor_counter
// CHECK: %[[N:.*]] = tensor.dim %arg0
// CHECK: scf.for %{{.*}} = %c0 to %[[N]] step %c1 iter_args(%{{[^ ]*}} = %arg0) ->
// CHECK-NOT: cf.assert
// CHECK: return
func.func @tensor_counter(%a: !t) -> (!t, tensor<i64>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant dense<0> : tensor<i64>
  %one = arith.constant dense<1> : tensor<i64>
  %0:2 = rnnexport.while (%x = %a : !t, %i = %zero : tensor<i64>) {
    %size = tensor.dim %x, %c0 : !t
    %wide = arith.index_cast %size : index to i64
    %bound = tensor.from_elements %wide : tensor<i64>
    %more = arith.cmpi sgt, %bound, %i : tensor<i64>
    rnnexport.condition(%more : tensor<i1>) %x, %i : !t, tensor<i64>
  } do {
  ^bb0(%x: !t, %i: tensor<i64>):
    %next = arith.addi %one, %i : tensor<i64>
    %y = arith.negf %x : !t
    rnnexport.yield %y, %next : !t, tensor<i64>
  }
  return %0#0, %0#1 : !t, tensor<i64>
}

// CHECK-LABEL: @moving_bound
// CHECK: scf.while
func.func @moving_bound(%a: i64, %b: i64) -> i64 {
  %one = arith.constant 1 : i64
  %0:2 = rnnexport.while (%i = %a : i64, %n = %b : i64) {
    %more = arith.cmpi slt, %i, %n : i64
    rnnexport.condition(%more : i1) %i, %n : i64, i64
  } do {
  ^bb0(%i: i64, %n: i64):
    %up = arith.addi %i, %one : i64
    %down = arith.subi %n, %one : i64
    rnnexport.yield %up, %down : i64, i64
  }
  return %0#0 : i64
}

// CHECK-LABEL: @single_trip
// CHECK: cf.assert
// CHECK-NOT: bufferization.materialize_in_destination
func.func @single_trip(%a: !t) -> !t {
  %c1 = arith.constant 1 : index
  %0 = rnnexport.loop_for %i to %c1 carry(%x = %a : !t) {
    %next = func.call @step(%x) : (!t) -> !t
    rnnexport.continue carry(%next : !t)
  }
  return %0 : !t
}

// An scf.for would be canonicalized to carry the static type.
// CHECK-LABEL: @resized_from_static
// CHECK-NOT: scf.for
// CHECK: scf.while
func.func @resized_from_static(%n: index, %a: tensor<1xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
  %start = tensor.cast %a : tensor<1xf32> to tensor<?xf32>
  %0:2 = rnnexport.loop_for %i to %n carry(%x = %start : tensor<?xf32>, %y = %b : tensor<?xf32>) resizes [0, 1] {
    rnnexport.continue carry(%y, %x : tensor<?xf32>, tensor<?xf32>)
  }
  return %0#0 : tensor<?xf32>
}
