// RUN: rnnexport-opt %s --rnn-place-outputs | FileCheck %s

#each = affine_map<(i) -> (i)>
#both = {indexing_maps = [#each, #each, #each], iterator_types = ["parallel"]}

// CHECK-LABEL: func @pieces(
// CHECK: %[[WHOLE:.*]] = memref.alloc() : memref<8xf32>
// CHECK: %[[LOW:.*]] = memref.subview %[[WHOLE]][0]
// CHECK: %[[HIGH:.*]] = memref.subview %[[WHOLE]][4]
// CHECK: outs(%[[LOW]], %[[HIGH]] :
// CHECK-SAME: outputs_apart
// CHECK-NOT: memref.copy
// CHECK: return
func.func @pieces() -> memref<8xf32> {
  %x = memref.alloc() : memref<4xf32>
  %a = memref.alloc() : memref<4xf32>
  %b = memref.alloc() : memref<4xf32>
  linalg.generic #both ins(%x : memref<4xf32>) outs(%a, %b : memref<4xf32>, memref<4xf32>) {
  ^bb0(%in: f32, %0: f32, %1: f32):
    linalg.yield %in, %in : f32, f32
  }
  %whole = memref.alloc() : memref<8xf32>
  %low = memref.subview %whole[0] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1]>>
  memref.copy %a, %low : memref<4xf32> to memref<4xf32, strided<[1]>>
  %high = memref.subview %whole[4] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1], offset: 4>>
  memref.copy %b, %high : memref<4xf32> to memref<4xf32, strided<[1], offset: 4>>
  return %whole : memref<8xf32>
}

// The op would overwrite what it has yet to read.
// CHECK-LABEL: func @shifted(
// CHECK: linalg.generic
// CHECK-NOT: outputs_apart
// CHECK: memref.copy
func.func @shifted() -> memref<4xf32> {
  %whole = memref.alloc() : memref<8xf32>
  %x = memref.subview %whole[0] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1]>>
  %a = memref.alloc() : memref<4xf32>
  %b = memref.alloc() : memref<4xf32>
  linalg.generic #both ins(%x : memref<4xf32, strided<[1]>>) outs(%a, %b : memref<4xf32>, memref<4xf32>) {
  ^bb0(%in: f32, %0: f32, %1: f32):
    linalg.yield %in, %in : f32, f32
  }
  %later = memref.subview %whole[1] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1], offset: 1>>
  memref.copy %a, %later : memref<4xf32> to memref<4xf32, strided<[1], offset: 1>>
  return %b : memref<4xf32>
}
