// Returns the generator's key and counter, and advances it.
rnnexport.buffer @calls : tensor<2xi64> = dense<0> : tensor<2xi64>
rnnexport.buffer @rnnexport.generator : tensor<2xi64> = dense<0> : tensor<2xi64>

func.func @forward() -> tensor<2xi64> {
  %step = arith.constant dense<[0, 1]> : tensor<2xi64>
  %calls = rnnexport.get @calls : tensor<2xi64>
  %more = arith.addi %calls, %step : tensor<2xi64>
  rnnexport.set @calls, %more : tensor<2xi64>
  %old = rnnexport.get @rnnexport.generator : tensor<2xi64>
  %new = arith.addi %old, %step : tensor<2xi64>
  rnnexport.set @rnnexport.generator, %new : tensor<2xi64>
  return %old : tensor<2xi64>
}
