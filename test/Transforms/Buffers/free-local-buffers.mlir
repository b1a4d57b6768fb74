// RUN: rnnexport-opt %s --rnn-free-local-buffers | FileCheck %s

// CHECK-LABEL: func @local
// CHECK: %[[BUFFER:.*]] = memref.alloc() {bufferization.manual_deallocation}
// CHECK: memref.copy
// CHECK-NEXT: memref.dealloc %[[BUFFER]]
func.func @local(%to: memref<2x2xf32>) {
  %buffer = memref.alloc() : memref<4xf32>
  %view = memref.expand_shape %buffer [[0, 1]] output_shape [2, 2] : memref<4xf32> into memref<2x2xf32>
  memref.copy %view, %to : memref<2x2xf32> to memref<2x2xf32>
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
