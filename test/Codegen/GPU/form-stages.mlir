// RUN: rnnexport-opt %s --rnngpu-form-stages | FileCheck %s

!low = memref<4x3xf32, strided<[6, 1]>>
!high = memref<4x3xf32, strided<[6, 1], offset: 3>>

// A product, its initial value and its gates share a stage, and the sums stay
// in registers.
// CHECK-LABEL: func @gates
// CHECK: memref.alloc() {rnngpu.temporary}
// CHECK: rnngpu.stage gates 2 {
// CHECK-NEXT: linalg.fill
// CHECK-NEXT: linalg.matmul
// CHECK-NEXT: linalg.mul
// CHECK-NEXT: }
// CHECK-NEXT: memref.dealloc
func.func @gates() {
  %zero = arith.constant 0.0 : f32
  %x = rnnabi.argument 0 : memref<4x3xf32>
  %y = rnnabi.result_buffer 0() : memref<4x3xf32>
  %u = rnnabi.argument 1 : memref<3x6xf32>
  %sums = memref.alloc() : memref<4x6xf32>
  linalg.fill ins(%zero : f32) outs(%sums : memref<4x6xf32>)
  linalg.matmul ins(%x, %u : memref<4x3xf32>, memref<3x6xf32>) outs(%sums : memref<4x6xf32>)
  %a = memref.subview %sums[0, 0] [4, 3] [1, 1] : memref<4x6xf32> to !low
  %b = memref.subview %sums[0, 3] [4, 3] [1, 1] : memref<4x6xf32> to !high
  linalg.mul ins(%a, %b : !low, !high) outs(%y : memref<4x3xf32>)
  memref.dealloc %sums : memref<4x6xf32>
  return
}

// The gates overwrite what the product reads, so it reads a copy that alternates.
// CHECK-LABEL: func @recurrence
// CHECK: %[[MIRROR:.*]] = memref.alloc() : memref<2x4x4xf32>
// CHECK: scf.for
// CHECK: %[[NOW:.*]] = memref.subview %[[MIRROR]]
// CHECK: %[[NEXT:.*]] = memref.subview %[[MIRROR]]
// CHECK: rnngpu.stage gates 2
// CHECK: linalg.matmul ins(%[[NOW]],
// CHECK-NOT: rnngpu.stage
// CHECK: outs(%[[NEXT]] :
func.func @recurrence(%steps: index) {
  %zero = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %u = rnnabi.argument 0 : memref<3x6xf32>
  %h = rnnabi.result_buffer 0() : memref<4x3xf32>
  %sums = memref.alloc() : memref<4x6xf32>
  %a = memref.subview %sums[0, 0] [4, 3] [1, 1] : memref<4x6xf32> to !low
  %b = memref.subview %sums[0, 3] [4, 3] [1, 1] : memref<4x6xf32> to !high
  scf.for %t = %c0 to %steps step %c1 {
    linalg.fill ins(%zero : f32) outs(%sums : memref<4x6xf32>)
    linalg.matmul ins(%h, %u : memref<4x3xf32>, memref<3x6xf32>) outs(%sums : memref<4x6xf32>)
    linalg.mul ins(%a, %b : !low, !high) outs(%h : memref<4x3xf32>)
  }
  return
}

// One point must not read what another writes.
// CHECK-LABEL: func @transposed
// CHECK-NOT: rnngpu.temporary
// CHECK: rnngpu.stage gates 1 {
// CHECK-NEXT: linalg.exp
// CHECK-NEXT: }
// CHECK-NEXT: rnngpu.stage gates 1 {
// CHECK-NEXT: linalg.generic
func.func @transposed() {
  %x = rnnabi.argument 0 : memref<4x4xf32>
  %y = rnnabi.result_buffer 0() : memref<4x4xf32>
  %between = memref.alloc() : memref<4x4xf32>
  linalg.exp ins(%x : memref<4x4xf32>) outs(%between : memref<4x4xf32>)
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i, j)>],
                  iterator_types = ["parallel", "parallel"]}
      ins(%between : memref<4x4xf32>) outs(%y : memref<4x4xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  }
  return
}

// Columns that straddle two gates belong to two points.
// CHECK-LABEL: func @straddling
// CHECK-COUNT-2: rnngpu.stage gates 1
func.func @straddling() {
  %x = rnnabi.argument 0 : memref<4x6xf32>
  %y = rnnabi.result_buffer 0() : memref<4x3xf32>
  %wide = memref.alloc() : memref<4x6xf32>
  linalg.exp ins(%x : memref<4x6xf32>) outs(%wide : memref<4x6xf32>)
  %middle = memref.subview %wide[0, 1] [4, 3] [1, 1] : memref<4x6xf32> to memref<4x3xf32, strided<[6, 1], offset: 1>>
  linalg.abs ins(%middle : memref<4x3xf32, strided<[6, 1], offset: 1>>) outs(%y : memref<4x3xf32>)
  return
}
