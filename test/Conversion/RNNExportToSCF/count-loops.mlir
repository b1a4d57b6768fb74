// RUN: rnnexport-opt %s --rnnexport-count-loops --canonicalize | FileCheck %s

// CHECK-LABEL: @down_to_zero
// CHECK: %[[TRIPS:.*]] = arith.constant 4 : index
// CHECK: rnnexport.loop_for %{{.*}} to %[[TRIPS]]
func.func @down_to_zero(%x: f32) -> f32 {
  %c0 = arith.constant 0 : i32
  %c3 = arith.constant 3 : i32
  %c9 = arith.constant 9 : i32
  %0:2 = rnnexport.while (%i = %c9 : i32, %a = %x : f32) {
    %more = arith.cmpi sge, %i, %c0 : i32
    rnnexport.condition(%more : i1) %i, %a : i32, f32
  } do {
  ^bb0(%i: i32, %a: f32):
    %next = arith.subi %i, %c3 : i32
    %b = math.exp %a : f32
    rnnexport.yield %next, %b : i32, f32
  }
  return %0#1 : f32
}

// A step of 2 can pass a bound of 127. The counter still leaves its tensor.
// CHECK-LABEL: @may_wrap
// CHECK: rnnexport.while (%{{.*}} = %{{.*}} : i8)
func.func @may_wrap(%start: tensor<i8>, %n: i8) -> tensor<i8> {
  %c2 = arith.constant 2 : i8
  %0 = rnnexport.while (%held = %start : tensor<i8>) {
    %i = tensor.extract %held[] : tensor<i8>
    %more = arith.cmpi slt, %i, %n : i8
    rnnexport.condition(%more : i1) %held : tensor<i8>
  } do {
  ^bb0(%held: tensor<i8>):
    %i = tensor.extract %held[] : tensor<i8>
    %sum = arith.addi %i, %c2 : i8
    %next = tensor.from_elements %sum : tensor<i8>
    rnnexport.yield %next : tensor<i8>
  }
  return %0 : tensor<i8>
}
