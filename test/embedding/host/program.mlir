// check.py fills in the weights.
rnnexport.param @w : tensor<12x1xf32> = dense<INPUT_WEIGHTS> : tensor<12x1xf32>
rnnexport.param @r : tensor<12x3xf32> = dense<RECURRENT_WEIGHTS> : tensor<12x3xf32>
rnnexport.param @b : tensor<12xf32> = dense<BIAS> : tensor<12xf32>

func.func @forward(%samples: tensor<?xf32> {rnnexport.axes = ["T"]}) -> tensor<?xf32> {
  %w = rnnexport.get @w : tensor<12x1xf32>
  %r = rnnexport.get @r : tensor<12x3xf32>
  %b = rnnexport.get @b : tensor<12xf32>
  %zero = arith.constant dense<0.0> : tensor<1x3xf32>
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index

  %steps = tensor.dim %samples, %c0 : tensor<?xf32>
  %quiet = audio.compress %samples : tensor<?xf32>
  %x = tensor.expand_shape %quiet [[0, 1, 2]] output_shape [%steps, 1, 1]
      : tensor<?xf32> into tensor<?x1x1xf32>
  %y, %h, %c = rnnexport.lstm %x state(%zero, %zero) weights(%w, %r) input_bias(%b)
      : (tensor<?x1x1xf32>, tensor<1x3xf32>, tensor<1x3xf32>,
         tensor<12x1xf32>, tensor<12x3xf32>, tensor<12xf32>)
      -> (tensor<?x1x3xf32>, tensor<1x3xf32>, tensor<1x3xf32>)
  %flat = tensor.collapse_shape %y [[0, 1, 2]] : tensor<?x1x3xf32> into tensor<?xf32>

  %long = arith.cmpi sgt, %steps, %c4 : index
  %result = rnnexport.cond %long : i1 -> tensor<?xf32> {
    %again = audio.compress %flat : tensor<?xf32>
    rnnexport.yield %again : tensor<?xf32>
  } else {
    rnnexport.yield %flat : tensor<?xf32>
  }
  return %result : tensor<?xf32>
}
