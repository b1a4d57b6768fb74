// Complex tensors as an input, a mutated input, outputs and state. Only their
// parts are computed with, so sums do.
rnnexport.buffer @total : tensor<?x2xf32> = dense<[[1.0, -2.0]]> : tensor<1x2xf32> {dtype = "complex64"}

func.func @forward(
    %x: tensor<?x2xf32> {rnnexport.name = "x", rnnexport.dtype = "complex64", rnnexport.axes = ["T", ""]},
    %cache: tensor<1024x2xf64> {rnnexport.name = "cache", rnnexport.dtype = "complex128"},
    %z: tensor<2xf64> {rnnexport.name = "z", rnnexport.dtype = "complex128"})
    -> (tensor<?x2xf32> {rnnexport.name = "twice", rnnexport.dtype = "complex64", rnnexport.axes = ["T", ""]},
        tensor<2xf64> {rnnexport.name = "old", rnnexport.dtype = "complex128"}) {
  %total = rnnexport.get @total : tensor<?x2xf32>
  %longer = tensor.concat dim(0) %total, %x : (tensor<?x2xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
  rnnexport.set @total, %longer : tensor<?x2xf32>
  %old = tensor.extract_slice %cache[700, 0] [1, 2] [1, 1] : tensor<1024x2xf64> to tensor<2xf64>
  %new = tensor.insert_slice %z into %cache[700, 0] [1, 2] [1, 1] : tensor<2xf64> into tensor<1024x2xf64>
  rnnexport.write_back %new to %cache : tensor<1024x2xf64>
  %twice = arith.addf %x, %x : tensor<?x2xf32>
  return %twice, %old : tensor<?x2xf32>, tensor<2xf64>
}
