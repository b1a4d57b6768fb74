// RUN: rnnexport-opt %s --rnn-patch-results | FileCheck %s

!cache = memref<1024x64xf32>
!row = memref<64xf32, strided<[1], offset: ?>>

// State has a twin, so its old value can still be read.
// CHECK-LABEL: func @state
// CHECK: %[[OLD:.*]] = rnnabi.argument 0
// CHECK: rnnabi.result_buffer 0() {rnnabi.patched}
// CHECK-NEXT: %[[ROW:.*]] = memref.subview
// CHECK-NEXT: rnnabi.will_write 0, %[[ROW]]
// CHECK-NEXT: memref.copy %{{.*}}, %[[ROW]]
// CHECK-NEXT: memref.load %[[OLD]]
func.func @state(%x: memref<64xf32>, %at: index) -> f32
    attributes {rnnabi.next_arguments = array<i64: 0>, rnnabi.state_count = 1} {
  %old = rnnabi.argument 0 : !cache
  %new = rnnabi.result_buffer 0() : !cache
  memref.copy %old, %new : !cache to !cache
  %row = memref.subview %new[%at, 0] [1, 64] [1, 1] : !cache to !row
  memref.copy %x, %row : memref<64xf32> to !row
  %value = memref.load %old[%at, %at] : !cache
  return %value : f32
}

// An input has none.
// CHECK-LABEL: func @input_read_late
// CHECK-NOT: rnnabi.patched
func.func @input_read_late(%x: f32, %at: index) -> f32
    attributes {rnnabi.next_arguments = array<i64: 0>, rnnabi.state_count = 0} {
  %old = rnnabi.argument 0 : !cache
  %new = rnnabi.result_buffer 0() : !cache
  memref.copy %old, %new : !cache to !cache
  memref.store %x, %new[%at, %at] : !cache
  %value = memref.load %old[%at, %at] : !cache
  return %value : f32
}

// The stores of a row are announced together.
// CHECK-LABEL: func @input_read_early
// CHECK: %[[NEW:.*]] = rnnabi.result_buffer 0() {rnnabi.patched}
// CHECK-NEXT: memref.load %[[NEW]]
// CHECK-NOT: memref.copy
// CHECK: rnnabi.will_write 0, %{{.*}} : memref<1x?xf32
// CHECK-NEXT: scf.for
// CHECK-NEXT: memref.store
func.func @input_read_early(%at: index, %end: index)
    attributes {rnnabi.next_arguments = array<i64: 0>, rnnabi.state_count = 0} {
  %c1 = arith.constant 1 : index
  %old = rnnabi.argument 0 : !cache
  %value = memref.load %old[%at, %at] : !cache
  %new = rnnabi.result_buffer 0() : !cache
  memref.copy %old, %new : !cache to !cache
  scf.for %i = %c1 to %end step %c1 {
    memref.store %value, %new[%at, %i] : !cache
  }
  return
}

// CHECK-LABEL: func @overwritten
// CHECK-NOT: rnnabi.patched
func.func @overwritten(%x: f32)
    attributes {rnnabi.next_arguments = array<i64: 0>, rnnabi.state_count = 1} {
  %old = rnnabi.argument 0 : !cache
  %new = rnnabi.result_buffer 0() : !cache
  memref.copy %old, %new : !cache to !cache
  linalg.fill ins(%x : f32) outs(%new : !cache)
  return
}

// The arm that starts anew announces all of the cache.
// CHECK-LABEL: func @restarted
// CHECK: %[[NEW:.*]] = rnnabi.result_buffer 0() {rnnabi.patched}
// CHECK-NOT: memref.copy
// CHECK: rnnabi.will_write 0, %[[NEW]]
// CHECK-NEXT: linalg.fill
func.func @restarted(%x: f32, %at: index, %keeps: i1)
    attributes {rnnabi.next_arguments = array<i64: 0>, rnnabi.state_count = 1} {
  %old = rnnabi.argument 0 : !cache
  %new = rnnabi.result_buffer 0() : !cache
  scf.if %keeps {
    memref.copy %old, %new : !cache to !cache
  } else {
    linalg.fill ins(%x : f32) outs(%new : !cache)
  }
  memref.store %x, %new[%at, %at] : !cache
  return
}
