// RUN: rnnexport-opt %s --split-input-file --rnnabi-outline-entry-points --verify-diagnostics

// expected-error @below {{must be tensors of rank 8 or less, but one is 'f32'}}
func.func @scalar(%x: f32) {
  return
}

// -----

// expected-error @below {{needs a body of one block}}
func.func private @declared(tensor<f32>)

// -----

// expected-error @below {{there is no function to compile}}
module {}
