// RUN: rnnexport-opt %s --rnn-expand-reshapes --canonicalize | FileCheck %s

// CHECK-LABEL: func @two_dynamic_sizes
// CHECK: %[[STRIDE:.*]] = arith.muli %arg2, %c4
// CHECK: memref.reinterpret_cast {{.*}} sizes: [%arg1, %arg2, 4], strides: [%[[STRIDE]], 4, 1]
func.func @two_dynamic_sizes(%rows: memref<?x4xf32>, %steps: index, %batch: index) -> memref<?x?x4xf32> {
  %y = memref.expand_shape %rows [[0, 1], [2]] output_shape [%steps, %batch, 4] : memref<?x4xf32> into memref<?x?x4xf32>
  return %y : memref<?x?x4xf32>
}

// Upstream can do this one.
// CHECK-LABEL: func @one_dynamic_size
// CHECK: memref.expand_shape
func.func @one_dynamic_size(%flat: memref<?xf32>, %steps: index) -> memref<?x4xf32> {
  %y = memref.expand_shape %flat [[0, 1]] output_shape [%steps, 4] : memref<?xf32> into memref<?x4xf32>
  return %y : memref<?x4xf32>
}
