// RUN: rnnexport-opt %s --rnn-narrow-lifetimes | FileCheck %s

// Scratch space goes into the loop, with its views. What a trip leaves for the
// next stays outside, also if the trip overwrites a part of it first.
// CHECK-LABEL: func @loop
// CHECK-DAG: %[[CARRIED:.*]] = memref.alloc() : memref<8xf32>
// CHECK-DAG: %[[PARTLY:.*]] = memref.alloc() : memref<16xf32>
// CHECK: scf.for
// CHECK-NEXT: %[[SCRATCH:.*]] = memref.alloc() : memref<2x4xf32>
// CHECK-NEXT: memref.collapse_shape %[[SCRATCH]]
// CHECK-NEXT: memref.copy %[[CARRIED]]
// CHECK-NEXT: memref.copy
// CHECK-NEXT: memref.dealloc %[[SCRATCH]]
// CHECK: }
// CHECK-DAG: memref.dealloc %[[CARRIED]] :
// CHECK-DAG: memref.dealloc %[[PARTLY]]
func.func @loop(%x: memref<8xf32>, %y: memref<16xf32>, %n: index) {
  %scratch = memref.alloc() : memref<2x4xf32>
  %flat = memref.collapse_shape %scratch [[0, 1]] : memref<2x4xf32> into memref<8xf32>
  %carried = memref.alloc() : memref<8xf32>
  %partly = memref.alloc() : memref<16xf32>
  %half = memref.subview %partly[0] [8] [1] : memref<16xf32> to memref<8xf32, strided<[1]>>
  scf.for %i = %n to %n step %n {
    memref.copy %carried, %flat : memref<8xf32> to memref<8xf32>
    memref.copy %flat, %carried : memref<8xf32> to memref<8xf32>
    memref.copy %x, %half : memref<8xf32> to memref<8xf32, strided<[1]>>
    memref.copy %partly, %y : memref<16xf32> to memref<16xf32>
  }
  memref.dealloc %scratch : memref<2x4xf32>
  memref.dealloc %carried : memref<8xf32>
  memref.dealloc %partly : memref<16xf32>
  return
}

// A block of steps is filled on some trips only.
// CHECK-LABEL: func @refill
// CHECK-NEXT: memref.alloc
// CHECK-NEXT: scf.for
func.func @refill(%x: memref<8xf32>, %n: index, %flag: i1) {
  %block = memref.alloc() : memref<8xf32>
  scf.for %i = %n to %n step %n {
    scf.if %flag {
      memref.copy %x, %block : memref<8xf32> to memref<8xf32>
    }
    memref.copy %block, %x : memref<8xf32> to memref<8xf32>
  }
  memref.dealloc %block : memref<8xf32>
  return
}
