// Upstream's verifiers refused these ops once their sizes had become static.
func.func @forward(%x: tensor<1x1x2xf32>, %y: tensor<4xf32>)
    -> (tensor<1x2x?xf32>, tensor<?xf32>, tensor<4xf32>) {
  %w = arith.constant dense<[[[0.1, 0.2, 0.3]], [[0.4, 0.5, 0.6]]]> : tensor<2x1x3xf32>
  %short = tensor.cast %x : tensor<1x1x2xf32> to tensor<1x1x?xf32>
  %steps = rnnx.conv %short, %w {strides = array<i64: 3>, dilations = array<i64: 1>, groups = 1}
      : (tensor<1x1x?xf32>, tensor<2x1x3xf32>) -> tensor<1x2x?xf32>
  %zero = arith.constant 0 : index
  %end = arith.constant 4 : index
  %any = tensor.cast %y : tensor<4xf32> to tensor<?xf32>
  %none = tensor.extract_slice %any[4] [%zero] [1] : tensor<?xf32> to tensor<?xf32>
  %same = tensor.insert_slice %none into %y[%end] [%zero] [1] : tensor<?xf32> into tensor<4xf32>
  return %steps, %none, %same : tensor<1x2x?xf32>, tensor<?xf32>, tensor<4xf32>
}
