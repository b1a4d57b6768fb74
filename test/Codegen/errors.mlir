// RUN: rnnexport-opt %s --split-input-file --rnncpu-outline-entry-points --verify-diagnostics

// expected-error @below {{must be tensors of rank 8 or less, but one is 'f32'}}
func.func @scalar(%x: f32) {
  return
}

// -----

// expected-error @below {{needs a body of one block}}
func.func private @declared(tensor<f32>)

// -----

// expected-error @below {{expected one function to compile, found 0}}
module {}

// -----

func.func @wrong_width(%x: memref<?x4xf32>, %w: memref<2x5x8xf32>, %y: memref<?x8xf32>) {
  // expected-error @below {{expects [M, K], [P, lines, W] and [M, P * W]}}
  rnncpu.product float %x, %w into %y : (memref<?x4xf32>, memref<2x5x8xf32>, memref<?x8xf32>) -> ()
  return
}
