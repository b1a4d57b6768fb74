// RUN: rnnexport-opt %s --rnn-mark-step-loops | FileCheck %s

// CHECK-LABEL: func @entry_point
// CHECK: } {rnnabi.steps}
func.func @entry_point(%context: !llvm.ptr, %n: index, %x: f32, %y: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %t = %c0 to %n step %c1 {
    memref.store %x, %y[%t] : memref<?xf32>
  }
  return
}

// A kernel or a helper always runs to its end.
// CHECK-LABEL: func private @helper
// CHECK-NOT: rnnabi.steps
func.func private @helper(%n: index, %x: f32, %y: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %t = %c0 to %n step %c1 {
    memref.store %x, %y[%t] : memref<?xf32>
  }
  return
}
