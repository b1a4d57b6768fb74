// Adds the sum of all earlier rows to x, and returns the previous call's x.
// Adds 1 to each of `calls`. Fails, after those changes, if the sum is large.
rnnexport.buffer @total : tensor<3xf32> = dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
rnnexport.buffer @last : tensor<?x3xf32> = dense<> : tensor<0x3xf32>

func.func @forward(%x: tensor<?x3xf32> {rnnexport.name = "x", rnnexport.axes = ["T", ""]},
                   %calls: tensor<3xf32> {rnnexport.name = "calls"})
    -> (tensor<?x3xf32> {rnnexport.name = "y"}, tensor<?x3xf32> {rnnexport.name = "previous"}) {
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %x, %c0 : tensor<?x3xf32>
  %total = rnnexport.get @total : tensor<3xf32>
  %last = rnnexport.get @last : tensor<?x3xf32>
  %empty = tensor.empty(%rows) : tensor<?x3xf32>
  %spread = linalg.broadcast ins(%total : tensor<3xf32>) outs(%empty : tensor<?x3xf32>) dimensions = [0]
  %y = arith.addf %x, %spread : tensor<?x3xf32>
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<?x3xf32>) outs(%total : tensor<3xf32>) dimensions = [0]
  rnnexport.set @total, %sum : tensor<3xf32>
  rnnexport.set @last, %x : tensor<?x3xf32>

  %ones = arith.constant dense<1.0> : tensor<3xf32>
  %more = arith.addf %calls, %ones : tensor<3xf32>
  rnnexport.write_back %more to %calls : tensor<3xf32>

  %first = tensor.extract %sum[%c0] : tensor<3xf32>
  %limit = arith.constant 1.0e6 : f32
  %small = arith.cmpf olt, %first, %limit : f32
  rnnexport.assert %small, "the {{total}} is too large after {} rows"(%rows : index) : i1
  return %y, %last : tensor<?x3xf32>, tensor<?x3xf32>
}
