// RUN: rnnexport-opt %s --rnn-disambiguate-slices | FileCheck %s

// CHECK-LABEL: func @middle(
// CHECK: %[[LONG:.*]] = memref.subview {{.*}} to memref<?x?xf32,
// CHECK: %[[VIEW:.*]] = memref.expand_shape %[[LONG]] {{\[}}[0, 1], [2]]
// CHECK: memref.dim %[[VIEW]]
func.func @middle(%x: memref<1x?x3x?xf32>, %steps: index, %width: index) -> index {
  %y = memref.subview %x[0, 0, 1, 0] [1, %steps, 1, %width] [1, 1, 1, 1]
      : memref<1x?x3x?xf32> to memref<1x?x?xf32, strided<[?, ?, 1], offset: ?>>
  %c1 = arith.constant 1 : index
  %size = memref.dim %y, %c1 : memref<1x?x?xf32, strided<[?, ?, 1], offset: ?>>
  return %size : index
}
