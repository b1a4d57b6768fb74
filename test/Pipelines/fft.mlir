// RUN: rnnexport-opt %s --rnnexport-lower-to-llvm=target=x86-64-v3 --mlir-print-ir-after=rnncpu-fuse-bands -o /dev/null 2>&1 | FileCheck %s

// All stages run in one task, a band of rows at a time, and no buffer between
// them grows with the number of frames.
// CHECK: func.func @rnnexport_model_run
// CHECK-NOT: linalg.generic
// CHECK-NOT: {{memref.alloc\(%[a-z_0-9]*\) \{alignment}}
// CHECK: func.func private @bands(
// CHECK: scf.for
// CHECK-COUNT-2: outputs_apart
// CHECK-NOT: func.func private @bands_0
func.func @forward(%x: tensor<?x512xf32>) -> (tensor<?x257xf32>, tensor<?x257xf32>) {
  %n = arith.constant 512 : index
  %re, %im = rnnx.fft %x, %n : (tensor<?x512xf32>, index) -> (tensor<?x257xf32>, tensor<?x257xf32>)
  return %re, %im : tensor<?x257xf32>, tensor<?x257xf32>
}
