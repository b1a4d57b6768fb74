// RUN: rnnexport-opt %s --rnnexport-simplify-positions --canonicalize | FileCheck %s

!seq = tensor<?x4xf32>
!step = tensor<4xf32>

// CHECK-LABEL: @wrapped_and_clamped
// CHECK: %[[EMPTY:.*]] = tensor.empty
// CHECK: rnnexport.loop_for %[[T:.*]] to {{.*}} = %[[EMPTY]]
// CHECK-NEXT: tensor.extract_slice %arg0[%[[T]], 0]
// CHECK-NEXT: math.exp
// CHECK-NEXT: tensor.insert_slice
func.func @wrapped_and_clamped(%x: !seq) -> !seq {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i64
  %length = tensor.dim %x, %c0 : !seq
  %n = arith.index_cast %length : index to i64
  %0 = rnnexport.loop_for %t to %length carry(%y = %x : !seq) {
    %i = arith.index_cast %t : index to i64
    %negative = arith.cmpi slt, %i, %zero : i64
    %from_end = arith.addi %i, %n : i64
    %wrapped = arith.select %negative, %from_end, %i : i64
    %clamped = arith.minsi %wrapped, %n : i64
    %inside = arith.cmpi ult, %clamped, %n : i64
    cf.assert %inside, "out of range"
    %at = arith.index_cast %clamped : i64 to index
    %step = tensor.extract_slice %x[%at, 0] [1, 4] [1, 1] : !seq to !step
    %new = math.exp %step : !step
    %next = tensor.insert_slice %new into %y[%at, 0] [1, 4] [1, 1] : !step into !seq
    rnnexport.continue carry(%next : !seq)
  }
  return %0 : !seq
}

// A long loop wraps an i8, and a short one leaves steps as they were.
// CHECK-LABEL: @not_proved
// CHECK: rnnexport.loop_for {{.*}} = %arg0
// CHECK: arith.maxsi
func.func @not_proved(%x: !seq, %new: !step, %n: index) -> (!seq, i8) {
  %zero = arith.constant 0 : i8
  %0:2 = rnnexport.loop_for %t to %n carry(%y = %x : !seq, %last = %zero : i8) {
    %i = arith.index_cast %t : index to i8
    %clamped = arith.maxsi %i, %zero : i8
    %next = tensor.insert_slice %new into %y[%t, 0] [1, 4] [1, 1] : !step into !seq
    rnnexport.continue carry(%next, %clamped : !seq, i8)
  }
  return %0#0, %0#1 : !seq, i8
}
