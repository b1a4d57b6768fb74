// RUN: rnnexport-opt %s --rnngpu-form-stages --rnngpu-outline-kernels | FileCheck %s

// The first loop must not move past an op that declares no effects.
// CHECK-LABEL: func @unknown_op
// CHECK: gpu.launch_func
// CHECK: call @anything
// CHECK: gpu.launch_func
func.func private @anything()
func.func @unknown_op(%steps: index, %rows: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = rnnabi.result_buffer 0(%rows) : memref<?x64xf32>
  %b = rnnabi.result_buffer 1(%rows) : memref<?x64xf32>
  scf.for %t = %c0 to %steps step %c1 {
    linalg.tanh ins(%a : memref<?x64xf32>) outs(%a : memref<?x64xf32>)
  }
  func.call @anything() : () -> ()
  scf.for %t = %c0 to %steps step %c1 {
    linalg.exp ins(%b : memref<?x64xf32>) outs(%b : memref<?x64xf32>)
  }
  return
}
