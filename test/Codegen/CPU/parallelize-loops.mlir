// RUN: rnnexport-opt %s --split-input-file --rnnabi-set-target=name=x86-64-v3 --rnncpu-parallelize-loops \
// RUN:   --canonicalize --cse | FileCheck %s

// Every op works on the same share of the rows.
// CHECK-LABEL: func @rows
// CHECK-NOT: scf.for
// CHECK: llvm.call @rnnexport_rt_parallel
// CHECK-LABEL: func private @loops(
// CHECK: %[[H:.*]] = memref.subview %{{.*}}[%[[FIRST:.*]], 0] [%[[COUNT:.*]], 16]
// CHECK: %[[Y:.*]] = memref.subview %{{.*}}[%[[FIRST]], 0] [%[[COUNT]], 16]
// CHECK: rnncpu.product float %[[H]], %{{.*}} into %[[Y]]
// CHECK: memref.copy %[[Y]], %[[H]]
memref.global "private" constant @w : memref<2x17x8xf32> = dense<0.5>
func.func @rows(%context: !llvm.ptr, %steps: index, %batch: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %w = memref.get_global @w : memref<2x17x8xf32>
  %h = memref.alloc(%batch) : memref<?x16xf32>
  %y = memref.alloc(%batch) : memref<?x16xf32>
  scf.for %t = %c0 to %steps step %c1 {
    rnncpu.product float %h, %w into %y : (memref<?x16xf32>, memref<2x17x8xf32>, memref<?x16xf32>) -> ()
    memref.copy %y, %h : memref<?x16xf32> to memref<?x16xf32>
  }
  return
}

// -----

// One task runs both loops. The first one's buffer is freed after it.
// CHECK-LABEL: func @directions
// CHECK-COUNT-4: memref.alloc
// CHECK-NOT: memref.dealloc
// CHECK: llvm.call @rnnexport_rt_parallel
// CHECK-NEXT: rnnabi.stop_if
// CHECK: memref.dealloc
// CHECK-NOT: rnnexport_rt_parallel
// CHECK-LABEL: func private @loops(
// CHECK-COUNT-2: rnncpu.product
memref.global "private" constant @w : memref<2x17x8xf32> = dense<0.5>
func.func @directions(%context: !llvm.ptr, %steps: index, %batch: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %w = memref.get_global @w : memref<2x17x8xf32>
  %h = memref.alloc(%batch) : memref<?x16xf32>
  %y = memref.alloc(%batch) : memref<?x16xf32>
  scf.for %t = %c0 to %steps step %c1 {
    rnncpu.product float %h, %w into %y : (memref<?x16xf32>, memref<2x17x8xf32>, memref<?x16xf32>) -> ()
  }
  memref.dealloc %y : memref<?x16xf32>
  %z = memref.alloc(%batch) : memref<?x16xf32>
  %g = memref.alloc(%batch) : memref<?x16xf32>
  scf.for %t = %c0 to %steps step %c1 {
    rnncpu.product float %g, %w into %z : (memref<?x16xf32>, memref<2x17x8xf32>, memref<?x16xf32>) -> ()
  }
  return
}

// -----

// CHECK-LABEL: func @second_loop_reads_a_copy_of_the_first
// CHECK: llvm.call @rnnexport_rt_parallel
// CHECK: memref.copy
// CHECK: llvm.call @rnnexport_rt_parallel
memref.global "private" constant @w : memref<2x17x8xf32> = dense<0.5>
func.func @second_loop_reads_a_copy_of_the_first(%context: !llvm.ptr, %steps: index, %batch: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %w = memref.get_global @w : memref<2x17x8xf32>
  %h = memref.alloc(%batch) : memref<?x16xf32>
  %y = memref.alloc(%batch) : memref<?x16xf32>
  %g = memref.alloc(%batch) : memref<?x16xf32>
  %z = memref.alloc(%batch) : memref<?x16xf32>
  scf.for %t = %c0 to %steps step %c1 {
    rnncpu.product float %h, %w into %y : (memref<?x16xf32>, memref<2x17x8xf32>, memref<?x16xf32>) -> ()
  }
  memref.copy %y, %g : memref<?x16xf32> to memref<?x16xf32>
  scf.for %t = %c0 to %steps step %c1 {
    rnncpu.product float %g, %w into %z : (memref<?x16xf32>, memref<2x17x8xf32>, memref<?x16xf32>) -> ()
  }
  return
}

// -----

// CHECK-LABEL: func @every_row_reads_the_first
// CHECK-NOT: rnnexport_rt_parallel
memref.global "private" constant @w : memref<2x17x8xf32> = dense<0.5>
func.func @every_row_reads_the_first(%context: !llvm.ptr, %steps: index, %batch: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %w = memref.get_global @w : memref<2x17x8xf32>
  %h = memref.alloc(%batch) : memref<?x16xf32>
  %y = memref.alloc(%batch) : memref<?x16xf32>
  scf.for %t = %c0 to %steps step %c1 {
    rnncpu.product float %h, %w into %y : (memref<?x16xf32>, memref<2x17x8xf32>, memref<?x16xf32>) -> ()
    %first = memref.load %y[%c0, %c0] : memref<?x16xf32>
    linalg.fill ins(%first : f32) outs(%h : memref<?x16xf32>)
  }
  return
}

// -----

// CHECK-LABEL: func @rows_move_down
// CHECK-NOT: rnnexport_rt_parallel
memref.global "private" constant @w : memref<2x17x8xf32> = dense<0.5>
func.func @rows_move_down(%context: !llvm.ptr, %steps: index, %batch: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %w = memref.get_global @w : memref<2x17x8xf32>
  %h = memref.alloc(%batch) : memref<?x16xf32>
  %y = memref.alloc(%batch) : memref<?x16xf32>
  scf.for %t = %c0 to %steps step %c1 {
    rnncpu.product float %h, %w into %y : (memref<?x16xf32>, memref<2x17x8xf32>, memref<?x16xf32>) -> ()
    %later = memref.subview %h[1, 0] [%batch, 16] [1, 1] : memref<?x16xf32> to memref<?x16xf32, strided<[16, 1], offset: 16>>
    memref.copy %y, %later : memref<?x16xf32> to memref<?x16xf32, strided<[16, 1], offset: 16>>
  }
  return
}

// -----

// CHECK-LABEL: func @a_task_cannot_fail
// CHECK-NOT: rnnexport_rt_parallel
memref.global "private" constant @w : memref<2x17x8xf32> = dense<0.5>
func.func @a_task_cannot_fail(%context: !llvm.ptr, %steps: index, %batch: index, %holds: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %w = memref.get_global @w : memref<2x17x8xf32>
  %h = memref.alloc(%batch) : memref<?x16xf32>
  %y = memref.alloc(%batch) : memref<?x16xf32>
  scf.for %t = %c0 to %steps step %c1 {
    rnncpu.product float %h, %w into %y : (memref<?x16xf32>, memref<2x17x8xf32>, memref<?x16xf32>) -> ()
    cf.assert %holds, "fails"
  }
  return
}

// -----

// CHECK-LABEL: func @buffers_that_may_overlap
// CHECK-NOT: rnnexport_rt_parallel
memref.global "private" constant @w : memref<2x17x8xf32> = dense<0.5>
func.func @buffers_that_may_overlap(%context: !llvm.ptr, %steps: index, %batch: index, %any: memref<?x16xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %w = memref.get_global @w : memref<2x17x8xf32>
  %y = memref.alloc(%batch) : memref<?x16xf32>
  scf.for %t = %c0 to %steps step %c1 {
    rnncpu.product float %any, %w into %y : (memref<?x16xf32>, memref<2x17x8xf32>, memref<?x16xf32>) -> ()
  }
  return
}

// -----

// CHECK-LABEL: func @too_little_work
// CHECK-NOT: rnnexport_rt_parallel
memref.global "private" constant @w : memref<2x17x8xf32> = dense<0.5>
func.func @too_little_work(%context: !llvm.ptr) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %w = memref.get_global @w : memref<2x17x8xf32>
  %h = memref.alloc() : memref<4x16xf32>
  %y = memref.alloc() : memref<4x16xf32>
  %c4 = arith.constant 4 : index
  scf.for %t = %c0 to %c4 step %c1 {
    rnncpu.product float %h, %w into %y : (memref<4x16xf32>, memref<2x17x8xf32>, memref<4x16xf32>) -> ()
  }
  return
}
