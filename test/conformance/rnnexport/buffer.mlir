// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

rnnexport.buffer @total : tensor<2xf32> = dense<[-0.14, -0.48]> : tensor<2xf32>
rnnexport.buffer non_persistent @history : tensor<?xf32> = dense<[-0.12]> : tensor<1xf32>
rnnexport.buffer @step : tensor<i8> = dense<-56> : tensor<i8> {dtype = "uint8"}
func.func @add(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<?xf32>, tensor<i32>) {
  %total = rnnexport.get @total : tensor<2xf32>
  %sum = arith.addf %total, %x : tensor<2xf32>
  rnnexport.set @total, %sum : tensor<2xf32>
  %history = rnnexport.get @history : tensor<?xf32>
  %longer = tensor.concat dim(0) %history, %x
      : (tensor<?xf32>, tensor<2xf32>) -> tensor<?xf32>
  rnnexport.set @history, %longer : tensor<?xf32>
  %step = rnnexport.get @step : tensor<i8>
  %wide = arith.extui %step : tensor<i8> to tensor<i32>
  return %sum, %longer, %wide : tensor<2xf32>, tensor<?xf32>, tensor<i32>
}
// CALL: @add
// WITH: dense<[0.37, 0.79]> : tensor<2xf32>
// CHECK: @add
// CHECK-NEXT: tensor<2xf32>: 0.230 0.310
// CHECK-NEXT: tensor<3xf32>: -0.120 0.370 0.790
// CHECK-NEXT: tensor<i32>: 200
// CALL: @add
// WITH: dense<[0.05, 0.4]> : tensor<2xf32>
// CHECK: @add
// CHECK-NEXT: tensor<2xf32>: 0.280 0.710
// CHECK-NEXT: tensor<5xf32>: -0.120 0.370 0.790 0.050 0.400
// CHECK-NEXT: tensor<i32>: 200
