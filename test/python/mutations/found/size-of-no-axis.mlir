// The GPU's analyses took a constant axis to exist.
// FLAGS: --target=cuda
module {
  func.func private @step(tensor<?xf32> {rnnexport.axes = ["T"]}) -> tensor<?xf32>
  func.func @tensor_counter(%arg0: tensor<?xf32>) -> (tensor<?xf32>, tensor<i64>) {
    %c1 = arith.constant 1 : index
    %cst = arith.constant dense<0> : tensor<i64>
    %cst_0 = arith.constant dense<1> : tensor<i64>
    %0:2 = rnnexport.while (%arg1 = %arg0 : tensor<?xf32>, %arg2 = %cst : tensor<i64>) {
      %dim = tensor.dim %arg1, %c1 : tensor<?xf32>
      %1 = arith.index_cast %dim : index to i64
      %from_elements = tensor.from_elements %1 : tensor<i64>
      %2 = arith.cmpi sgt, %from_elements, %arg2 : tensor<i64>
      rnnexport.condition(%2 : tensor<i1>) %arg1, %arg2 : tensor<?xf32>, tensor<i64>
    } do {
    ^bb0(%arg1: tensor<?xf32>, %arg2: tensor<i64>):
      %1 = arith.addi %cst_0, %arg2 : tensor<i64>
      %2 = arith.negf %arg1 : tensor<?xf32>
      rnnexport.yield %2, %1 : tensor<?xf32>, tensor<i64>
    }
    return %0#0, %0#1 : tensor<?xf32>, tensor<i64>
  }
}
