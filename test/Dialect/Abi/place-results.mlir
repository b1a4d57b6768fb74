// RUN: rnnexport-opt %s --rnnabi-place-results | FileCheck %s --implicit-check-not=rnnabi.publish

// CHECK-LABEL: func @computed_in_place
// CHECK-NOT: memref.alloc
// CHECK: %[[Y:.*]] = rnnabi.result_buffer 0(%arg0)
// CHECK: linalg.fill {{.*}} outs(%[[Y]]
// CHECK-NOT: memref.copy
func.func @computed_in_place(%n: index, %x: f32) {
  %y = memref.alloc(%n) : memref<?x4xf32>
  linalg.fill ins(%x : f32) outs(%y : memref<?x4xf32>)
  %flat = memref.collapse_shape %y [[0, 1]] : memref<?x4xf32> into memref<?xf32>
  rnnabi.publish 0, %flat : memref<?xf32>
  return
}

// One buffer cannot be two results, and an argument is the caller's.
// CHECK-LABEL: func @copied
// CHECK: %[[FIRST:.*]] = rnnabi.result_buffer 0
// CHECK: %[[SECOND:.*]] = rnnabi.result_buffer 1
// CHECK: memref.copy %[[FIRST]], %[[SECOND]]
// CHECK: %[[X:.*]] = rnnabi.argument 0
// CHECK: memref.copy %[[X]]
func.func @copied() {
  %y = memref.alloc() : memref<4xf32>
  rnnabi.publish 0, %y : memref<4xf32>
  rnnabi.publish 1, %y : memref<4xf32>
  %x = rnnabi.argument 0 : memref<4xf32>
  rnnabi.publish 2, %x : memref<4xf32>
  return
}
