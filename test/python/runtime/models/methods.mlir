// Three methods over one total. Their names differ only where C cannot say so.
rnnexport.buffer @total : tensor<3xf32> = dense<[1.0, 2.0, 3.0]> : tensor<3xf32>

func.func @add(%x: tensor<3xf32> {rnnexport.name = "count"}) {
  %total = rnnexport.get @total : tensor<3xf32>
  %sum = arith.addf %total, %x : tensor<3xf32>
  rnnexport.set @total, %sum : tensor<3xf32>
  return
}

func.func @"read */ #error"() -> (tensor<3xf32> {rnnexport.name = "shapes"}) {
  %total = rnnexport.get @total : tensor<3xf32>
  return %total : tensor<3xf32>
}

func.func @append(%x: tensor<?xf32> {rnnexport.name = "x.0"}, %y: tensor<2xf32> {rnnexport.name = "x_0"})
    -> tensor<?xf32> attributes {rnnexport.name = "read_error"} {
  %total = rnnexport.get @total : tensor<3xf32>
  %all = tensor.concat dim(0) %total, %x, %y : (tensor<3xf32>, tensor<?xf32>, tensor<2xf32>) -> tensor<?xf32>
  return %all : tensor<?xf32>
}
