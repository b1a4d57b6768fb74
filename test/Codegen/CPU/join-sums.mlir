// RUN: rnnexport-opt %s --rnnabi-set-target=name=cortex-m4 --rnncpu-join-sums | FileCheck %s

#same = affine_map<(i, j) -> (i, j)>
#each = {indexing_maps = [#same, #same, #same], iterator_types = ["parallel", "parallel"]}

// CHECK-LABEL: func @added
// CHECK: %[[SUMS:.*]] = memref.alloc
// CHECK-NOT: memref.alloc
// CHECK: rnncpu.product {{.*}} into %[[SUMS]] {accumulates
// CHECK-NOT: arith.addf
func.func @added(%x: memref<1x4xf32>, %h: memref<1x4xf32>, %w: memref<1x5x8xf32>, %y: memref<1x4xf32>) {
  %a = memref.alloc() : memref<1x8xf32>
  %b = memref.alloc() : memref<1x8xf32>
  rnncpu.product float %x, %w into %a : (memref<1x4xf32>, memref<1x5x8xf32>, memref<1x8xf32>) -> ()
  rnncpu.product float %h, %w into %b {lacks_bias} : (memref<1x4xf32>, memref<1x5x8xf32>, memref<1x8xf32>) -> ()
  %p = memref.subview %a[0, 4] [1, 4] [1, 1] : memref<1x8xf32> to memref<1x4xf32, strided<[8, 1], offset: 4>>
  %q = memref.subview %b[0, 4] [1, 4] [1, 1] : memref<1x8xf32> to memref<1x4xf32, strided<[8, 1], offset: 4>>
  linalg.generic #each ins(%p, %q : memref<1x4xf32, strided<[8, 1], offset: 4>>, memref<1x4xf32, strided<[8, 1], offset: 4>>)
      outs(%y : memref<1x4xf32>) {
  ^bb0(%first: f32, %second: f32, %old: f32):
    %both = arith.addf %first, %second : f32
    %gate = math.tanh %both : f32
    linalg.yield %gate : f32
  }
  memref.dealloc %b : memref<1x8xf32>
  memref.dealloc %a : memref<1x8xf32>
  return
}

// CHECK-LABEL: func @multiplied
// CHECK-NOT: accumulates
func.func @multiplied(%x: memref<1x4xf32>, %h: memref<1x4xf32>, %w: memref<1x5x8xf32>, %y: memref<1x4xf32>) {
  %a = memref.alloc() : memref<1x8xf32>
  %b = memref.alloc() : memref<1x8xf32>
  rnncpu.product float %x, %w into %a : (memref<1x4xf32>, memref<1x5x8xf32>, memref<1x8xf32>) -> ()
  rnncpu.product float %h, %w into %b {lacks_bias} : (memref<1x4xf32>, memref<1x5x8xf32>, memref<1x8xf32>) -> ()
  %p = memref.subview %a[0, 4] [1, 4] [1, 1] : memref<1x8xf32> to memref<1x4xf32, strided<[8, 1], offset: 4>>
  %q = memref.subview %b[0, 4] [1, 4] [1, 1] : memref<1x8xf32> to memref<1x4xf32, strided<[8, 1], offset: 4>>
  linalg.generic #each ins(%p, %q : memref<1x4xf32, strided<[8, 1], offset: 4>>, memref<1x4xf32, strided<[8, 1], offset: 4>>)
      outs(%y : memref<1x4xf32>) {
  ^bb0(%first: f32, %second: f32, %old: f32):
    %both = arith.mulf %first, %second : f32
    %gate = math.tanh %both : f32
    linalg.yield %gate : f32
  }
  memref.dealloc %b : memref<1x8xf32>
  memref.dealloc %a : memref<1x8xf32>
  return
}

// CHECK-LABEL: func @other_columns
// CHECK-NOT: accumulates
func.func @other_columns(%x: memref<1x4xf32>, %h: memref<1x4xf32>, %w: memref<1x5x8xf32>, %y: memref<1x4xf32>) {
  %a = memref.alloc() : memref<1x8xf32>
  %b = memref.alloc() : memref<1x8xf32>
  rnncpu.product float %x, %w into %a : (memref<1x4xf32>, memref<1x5x8xf32>, memref<1x8xf32>) -> ()
  rnncpu.product float %h, %w into %b {lacks_bias} : (memref<1x4xf32>, memref<1x5x8xf32>, memref<1x8xf32>) -> ()
  %p = memref.subview %a[0, 4] [1, 4] [1, 1] : memref<1x8xf32> to memref<1x4xf32, strided<[8, 1], offset: 4>>
  %q = memref.subview %b[0, 2] [1, 4] [1, 1] : memref<1x8xf32> to memref<1x4xf32, strided<[8, 1], offset: 2>>
  linalg.generic #each ins(%p, %q : memref<1x4xf32, strided<[8, 1], offset: 4>>, memref<1x4xf32, strided<[8, 1], offset: 2>>)
      outs(%y : memref<1x4xf32>) {
  ^bb0(%first: f32, %second: f32, %old: f32):
    %both = arith.addf %first, %second : f32
    %gate = math.tanh %both : f32
    linalg.yield %gate : f32
  }
  memref.dealloc %b : memref<1x8xf32>
  memref.dealloc %a : memref<1x8xf32>
  return
}
