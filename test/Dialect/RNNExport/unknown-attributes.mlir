// RUN: rnnexport-opt %s --split-input-file --verify-diagnostics

func.func @misspelt(%x: tensor<1x2xf32>, %w: tensor<2x2xf32>) {
  // expected-error @below {{has no attribute named "activations"}}
  %h = rnnexport.rnn_cell %x state(%x) recurrent_weights(%w) {activations = #rnnexport.activation<relu>}
      : (tensor<1x2xf32>, tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  return
}

// -----

func.func @from_a_host_compiler(%holds: i1) {
  rnnexport.assert %holds, "message" {host.note = 1} : i1
  return
}
