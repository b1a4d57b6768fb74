// The host's ops inside our loops.
!signal = tensor<?xf32>
!row = tensor<1x3xf32>

func.func @forward(%samples: !signal {rnnexport.axes = ["T"]}) -> tensor<?x3xf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %decays = arith.constant dense<[0.6, -0.35]> : tensor<2xf32>
  %level = arith.constant dense<0.8> : tensor<f32>

  // A loop over stages. Each has a state and a window of its own.
  %slow = rnnexport.loop_for %stage to %c2 carry(%x = %samples : !signal) resizes [0] {
    %decay = tensor.extract %decays[%stage] : tensor<2xf32>
    %smooth, %last = audio.smooth %x, %level, %decay
        : (!signal, tensor<f32>, f32) -> (!signal, tensor<f32>)
    %half = audio.halve %smooth : !signal -> !signal
    rnnexport.continue carry(%half : !signal)
  }

  %w = arith.constant dense<[[0.45], [-0.7], [0.2]]> : tensor<3x1xf32>
  %r = arith.constant dense<[[0.3, -0.55, 0.15], [0.65, 0.1, -0.4], [-0.25, 0.5, 0.75]]> : tensor<3x3xf32>
  %b = arith.constant dense<[0.12, -0.31, 0.57]> : tensor<3xf32>
  %zero = arith.constant dense<0.0> : !row
  %none = tensor.empty() : tensor<0x3xf32>
  %steps = tensor.dim %slow, %c0 : !signal

  // A loop over time. An op on one step needs no interface.
  %final, %all = rnnexport.loop_for %t to %steps carry(%h = %zero : !row)
      concat(%none along 0 : tensor<0x3xf32> -> tensor<?x3xf32>) {
    %sample = tensor.extract %slow[%t] : !signal
    %x = tensor.from_elements %sample : tensor<1x1xf32>
    %sum = rnnexport.rnn_cell %x state(%h) input_weights(%w) recurrent_weights(%r) input_bias(%b)
        {activation = #rnnexport.activation<affine, 1.0, 0.0>}
        : (tensor<1x1xf32>, !row, tensor<3x1xf32>, tensor<3x3xf32>, tensor<3xf32>) -> !row
    %next = audio.compress %sum : !row
    rnnexport.continue carry(%next : !row) concat(%next : !row)
  }
  return %all : tensor<?x3xf32>
}
