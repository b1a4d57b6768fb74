// Patterns undid each other without end.
module {
  func.func @per_channel(%arg0: tensor<?x3xf32> {rnnexport.axes = ["T", "A1"]}) -> tensor<?x3xi8> {
    %cst = arith.constant dense<[1.100000e-02, 2.300000e-02, 3.700000e-02]> : tensor<3xf32>
    %cst_0 = arith.constant dense<[3, -7, 20]> : tensor<3xi8>
    %cst_1 = arith.constant dense<-2.500000e+00> : tensor<3x3xf32>
    %cast = tensor.cast %cst_1 : tensor<3x3xf32> to tensor<?x3xf32>
    %0 = rnnexport.quantize %cast scale(%cst) zero_point(%cst_0) {axis = 1 : i64} : (tensor<?x3xf32>, tensor<3xf32>, tensor<3xi8>) -> tensor<?x3xi8>
    return %0 : tensor<?x3xi8>
  }
}
