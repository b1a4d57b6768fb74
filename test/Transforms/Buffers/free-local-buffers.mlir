// RUN: rnnexport-opt %s --rnn-free-local-buffers | FileCheck %s
// RUN: rnnexport-opt %s --rnn-free-local-buffers=only-mark | FileCheck %s --check-prefix=MARK --implicit-check-not=dealloc

// CHECK-LABEL: func @local
// CHECK: %[[BUFFER:.*]] = memref.alloc() :
// CHECK: memref.copy
// CHECK-NEXT: memref.dealloc %[[BUFFER]]
// CHECK-NEXT: memref.copy
// MARK: memref.alloc() {bufferization.manual_deallocation}
func.func @local(%to: memref<2x2xf32>) {
  %buffer = memref.alloc() : memref<4xf32>
  %view = memref.expand_shape %buffer [[0, 1]] output_shape [2, 2] : memref<4xf32> into memref<2x2xf32>
  memref.copy %view, %to : memref<2x2xf32> to memref<2x2xf32>
  memref.copy %to, %to : memref<2x2xf32> to memref<2x2xf32>
  return
}

// CHECK-LABEL: func @handed_on
// CHECK-NOT: dealloc
func.func @handed_on(%which: i1, %other: memref<?xf32>) -> memref<4xf32> {
  %chosen = memref.alloc() : memref<4xf32>
  %view = memref.cast %chosen : memref<4xf32> to memref<?xf32>
  %either = arith.select %which, %view, %other : memref<?xf32>
  %returned = memref.alloc() : memref<4xf32>
  return %returned : memref<4xf32>
}
