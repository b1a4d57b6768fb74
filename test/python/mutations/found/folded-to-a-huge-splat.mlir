// The constant that this folds to took all memory.
module {
  func.func @static(%arg0: tensor<2147483648xi32>) -> tensor<2147483648xi32> {
    %0 = arith.xori %arg0, %arg0 : tensor<2147483648xi32>
    %1 = arith.xori %0, %0 : tensor<2147483648xi32>
    return %1 : tensor<2147483648xi32>
  }
}
