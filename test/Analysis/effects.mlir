// Two loops share one task only if nothing that either touches is in doubt.
// RUN: rnnexport-opt %s --split-input-file --rnnabi-set-target=name=x86-64-v3 \
// RUN:   --rnncpu-parallelize-loops | FileCheck %s

// A choice among buffers that the first loop does not write.
// CHECK-LABEL: func @chosen_apart
// CHECK-COUNT-1: call @rnnexport_rt_parallel
// CHECK-NOT: call @rnnexport_rt_parallel
memref.global "private" constant @w : memref<2x17x8xf32> = dense<0.5>
func.func @chosen_apart(%context: !llvm.ptr, %steps: index, %batch: index, %p: i1, %unknown: memref<?x16xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %w = memref.get_global @w : memref<2x17x8xf32>
  %h = memref.alloc(%batch) : memref<?x16xf32>
  %y = memref.alloc(%batch) : memref<?x16xf32>
  %z = memref.alloc(%batch) : memref<?x16xf32>
  %spare = memref.alloc(%batch) : memref<?x16xf32>
  scf.for %t = %c0 to %steps step %c1 {
    rnncpu.product float %h, %w into %y : (memref<?x16xf32>, memref<2x17x8xf32>, memref<?x16xf32>) -> ()
  }
  %rows = arith.select %p, %h, %spare : memref<?x16xf32>
  scf.for %t = %c0 to %steps step %c1 {
    rnncpu.product float %rows, %w into %z : (memref<?x16xf32>, memref<2x17x8xf32>, memref<?x16xf32>) -> ()
  }
  return
}

// -----

// A choice that may be what it writes.
// CHECK-LABEL: func @chosen_written
// CHECK-COUNT-2: call @rnnexport_rt_parallel
// CHECK-NOT: call @rnnexport_rt_parallel
memref.global "private" constant @w : memref<2x17x8xf32> = dense<0.5>
func.func @chosen_written(%context: !llvm.ptr, %steps: index, %batch: index, %p: i1, %unknown: memref<?x16xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %w = memref.get_global @w : memref<2x17x8xf32>
  %h = memref.alloc(%batch) : memref<?x16xf32>
  %y = memref.alloc(%batch) : memref<?x16xf32>
  %z = memref.alloc(%batch) : memref<?x16xf32>
  %spare = memref.alloc(%batch) : memref<?x16xf32>
  scf.for %t = %c0 to %steps step %c1 {
    rnncpu.product float %h, %w into %y : (memref<?x16xf32>, memref<2x17x8xf32>, memref<?x16xf32>) -> ()
  }
  %rows = arith.select %p, %h, %y : memref<?x16xf32>
  scf.for %t = %c0 to %steps step %c1 {
    rnncpu.product float %rows, %w into %z : (memref<?x16xf32>, memref<2x17x8xf32>, memref<?x16xf32>) -> ()
  }
  return
}

// -----

// A buffer from nowhere may be any, so not even rows are apart.
// CHECK-LABEL: func @unknown_buffer
// CHECK-COUNT-1: call @rnnexport_rt_parallel
// CHECK-NOT: call @rnnexport_rt_parallel
// CHECK: scf.for
memref.global "private" constant @w : memref<2x17x8xf32> = dense<0.5>
func.func @unknown_buffer(%context: !llvm.ptr, %steps: index, %batch: index, %p: i1, %unknown: memref<?x16xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %w = memref.get_global @w : memref<2x17x8xf32>
  %h = memref.alloc(%batch) : memref<?x16xf32>
  %y = memref.alloc(%batch) : memref<?x16xf32>
  %z = memref.alloc(%batch) : memref<?x16xf32>
  %spare = memref.alloc(%batch) : memref<?x16xf32>
  scf.for %t = %c0 to %steps step %c1 {
    rnncpu.product float %h, %w into %y : (memref<?x16xf32>, memref<2x17x8xf32>, memref<?x16xf32>) -> ()
  }
  %rows = memref.cast %unknown : memref<?x16xf32> to memref<?x16xf32>
  scf.for %t = %c0 to %steps step %c1 {
    rnncpu.product float %rows, %w into %z : (memref<?x16xf32>, memref<2x17x8xf32>, memref<?x16xf32>) -> ()
  }
  return
}

// -----

// An op that declares no effects may touch any buffer.
// CHECK-LABEL: func @unknown_op
// CHECK-COUNT-2: call @rnnexport_rt_parallel
// CHECK-NOT: call @rnnexport_rt_parallel
memref.global "private" constant @w : memref<2x17x8xf32> = dense<0.5>
func.func private @anything()
func.func @unknown_op(%context: !llvm.ptr, %steps: index, %batch: index, %p: i1, %unknown: memref<?x16xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %w = memref.get_global @w : memref<2x17x8xf32>
  %h = memref.alloc(%batch) : memref<?x16xf32>
  %y = memref.alloc(%batch) : memref<?x16xf32>
  %z = memref.alloc(%batch) : memref<?x16xf32>
  %spare = memref.alloc(%batch) : memref<?x16xf32>
  scf.for %t = %c0 to %steps step %c1 {
    rnncpu.product float %h, %w into %y : (memref<?x16xf32>, memref<2x17x8xf32>, memref<?x16xf32>) -> ()
  }
  func.call @anything() : () -> ()
  %rows = memref.cast %h : memref<?x16xf32> to memref<?x16xf32>
  scf.for %t = %c0 to %steps step %c1 {
    rnncpu.product float %rows, %w into %z : (memref<?x16xf32>, memref<2x17x8xf32>, memref<?x16xf32>) -> ()
  }
  return
}

// -----

// A global that is no constant can be written, under any of its names. Threads
// must neither repeat that, nor run the loops at once.
// CHECK-LABEL: func @mutable_global
// CHECK-NOT: call @rnnexport_rt_parallel
memref.global "private" constant @w : memref<2x17x8xf32> = dense<0.5>
memref.global "private" @count : memref<index> = dense<0>
func.func @mutable_global(%context: !llvm.ptr, %steps: index, %batch: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %w = memref.get_global @w : memref<2x17x8xf32>
  %count = memref.get_global @count : memref<index>
  %again = memref.get_global @count : memref<index>
  %h = memref.alloc(%batch) : memref<?x16xf32>
  %y = memref.alloc(%batch) : memref<?x16xf32>
  %z = memref.alloc(%batch) : memref<?x16xf32>
  scf.for %t = %c0 to %steps step %c1 {
    rnncpu.product float %h, %w into %y : (memref<?x16xf32>, memref<2x17x8xf32>, memref<?x16xf32>) -> ()
    memref.store %t, %count[] : memref<index>
  }
  scf.for %t = %c0 to %steps step %c1 {
    rnncpu.product float %h, %w into %z : (memref<?x16xf32>, memref<2x17x8xf32>, memref<?x16xf32>) -> ()
    memref.store %t, %again[] : memref<index>
  }
  return
}
