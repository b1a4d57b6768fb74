// RUN: rnnexport-opt %s --convert-scf-to-rnnexport | FileCheck %s

!t = tensor<?xf32>

// Only the tensor that may grow loses its buffer.
// CHECK-LABEL: @sizes
// CHECK: rnnexport.loop_for
// CHECK-SAME: resizes [1]
func.func @sizes(%n: i32, %x: !t) -> (!t, !t) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %0:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x, %b = %x) -> (!t, !t) : i32 {
    %sum = linalg.add ins(%a, %x : !t, !t) outs(%x : !t) -> !t
    %longer = tensor.concat dim(0) %b, %x : (!t, !t) -> !t
    scf.yield %sum, %longer : !t, !t
  }
  return %0#0, %0#1 : !t, !t
}

// CHECK-LABEL: @one_batch
// CHECK: rnnexport.assert {{.*}} "size of a loop's carried value along axis 0
// CHECK: %[[STATE:.*]] = tensor.extract_slice %arg1[0] [%arg2]
// CHECK: rnnexport.loop_for {{.*}} = %[[STATE]]
func.func @one_batch(%x: tensor<9x?xf32>, %h0: !t, %batch: index) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %0 = scf.for %t = %c0 to %c9 step %c1 iter_args(%h = %h0) -> !t {
    %step = tensor.extract_slice %x[%t, 0] [1, %batch] [1, 1] : tensor<9x?xf32> to !t
    %sum = arith.addf %h, %step : !t
    scf.yield %sum : !t
  }
  return %0 : !t
}

// CHECK-LABEL: @forwards_less
// CHECK: %[[LOOP:.*]]:2 = rnnexport.while
// CHECK: rnnexport.cond
// CHECK: return %[[LOOP]]#1
func.func @forwards_less(%go: i1, %x: f32) -> f32 {
  %0 = scf.while (%more = %go, %a = %x) : (i1, f32) -> f32 {
    scf.condition(%more) %a : f32
  } do {
  ^bb0(%a: f32):
    %more = arith.cmpf olt, %a, %x : f32
    scf.if %more {
      cf.assert %go, "stopped"
    }
    scf.yield %more, %a : i1, f32
  }
  return %0 : f32
}

// CHECK-LABEL: @in_a_body
// CHECK: scf.if
func.func @in_a_body(%p: i1, %x: !t) -> !t {
  %0 = linalg.map ins(%x : !t) outs(%x : !t) (%a: f32, %unused: f32) {
    %1 = scf.if %p -> f32 {
      %2 = math.exp %a : f32
      scf.yield %2 : f32
    } else {
      scf.yield %a : f32
    }
    linalg.yield %1 : f32
  }
  return %0 : !t
}
