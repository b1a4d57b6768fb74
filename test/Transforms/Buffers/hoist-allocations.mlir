// RUN: rnnexport-opt %s --rnn-hoist-allocations=beside=rnncpu.product | FileCheck %s
// RUN: rnnexport-opt %s --rnn-hoist-allocations | FileCheck %s --check-prefix=ANY

// CHECK-LABEL: func @last_block_is_shorter
// CHECK-SAME: %[[STEPS:[a-z0-9]+]]: index, %[[BLOCK:[a-z0-9]+]]: index, %[[BATCH:[a-z0-9]+]]: index
// CHECK: %[[MOST:.*]] = arith.muli %[[BLOCK]], %[[BATCH]]
// CHECK: %[[SCRATCH:.*]] = memref.alloc(%[[MOST]])
// CHECK: scf.for
// CHECK-NOT: memref.alloc
// CHECK: memref.subview %[[SCRATCH]]
// A size with no limit stays where it is.
// CHECK: %[[OTHER:.*]] = memref.alloc
// CHECK: memref.dealloc %[[OTHER]]
// CHECK-NEXT: }
// CHECK-NEXT: }
// CHECK-NEXT: memref.dealloc %[[SCRATCH]]
func.func @last_block_is_shorter(%steps: index, %block: index, %batch: index, %refills: i1, %w: memref<2x17x8xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %t = %c0 to %steps step %c1 {
    scf.if %refills {
      %rest = arith.subi %steps, %t : index
      %count = arith.minsi %rest, %block : index
      %rows = arith.muli %count, %batch : index
      %h = memref.alloc(%rows) : memref<?x16xf32>
      %y = memref.alloc(%rest) : memref<?x16xf32>
      rnncpu.product float %h, %w into %y : (memref<?x16xf32>, memref<2x17x8xf32>, memref<?x16xf32>) -> ()
      memref.dealloc %h : memref<?x16xf32>
      memref.dealloc %y : memref<?x16xf32>
    }
  }
  return
}

// CHECK-LABEL: func @other_branch
// CHECK: scf.if
// CHECK-NEXT: memref.alloc

// The size is computed again ahead of the outermost loop that does not change it.
// ANY-LABEL: func @other_branch
// ANY: scf.for %[[OUTER:[a-z0-9]+]] =
// ANY: %[[SIZE:.*]] = arith.muli %[[OUTER]], %arg0
// ANY-NEXT: %[[SCRATCH:.*]] = memref.alloc(%[[SIZE]])
// ANY-NEXT: scf.for
// ANY: linalg.fill
// ANY-NEXT: }
// ANY-NEXT: }
// ANY-NEXT: memref.dealloc %[[SCRATCH]]
func.func @other_branch(%n: index, %p: i1, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %n step %c1 {
      %size = arith.muli %i, %n : index
      scf.if %p {
        %y = memref.alloc(%size) : memref<?xf32>
        linalg.fill ins(%x : f32) outs(%y : memref<?xf32>)
        memref.dealloc %y : memref<?xf32>
      }
    }
  }
  return
}
