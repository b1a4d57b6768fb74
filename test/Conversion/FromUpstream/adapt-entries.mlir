// RUN: rnnexport-opt %s --rnnexport-adapt-entries | FileCheck %s --implicit-check-not=jax. --implicit-check-not=mhlo.

!t = tensor<2xf32>
module attributes {mhlo.num_replicas = 1 : i32} {
  // CHECK-LABEL: func @names
  // CHECK-SAME: {rnnexport.name = "carry.h"}
  // CHECK-SAME: {rnnexport.name = "x"}, %arg2: tensor<2xf32>, %arg3: tensor<2xf32>)
  // CHECK-SAME: -> (tensor<2xf32>, tensor<2xf32> {rnnexport.name = "1.h"})
  func.func @names(%a: !t {mhlo.layout_mode = "default"} loc("carry['h']"), %b: !t {iree.abi.name = "x"},
                   %repeats: !t {iree.abi.name = "x"}, %anonymous: !t loc("args[3]"))
      -> (!t {jax.result_info = "result[0]"}, !t {jax.result_info = "result[1]['h']"}) {
    return %a, %b : !t, !t
  }

  // CHECK-LABEL: func @scalars
  // CHECK-SAME: (%arg0: tensor<f32>, %arg1: tensor<2xi64>) -> (tensor<f32>, tensor<i64>)
  func.func @scalars(%x: f32, %at: tensor<2xindex>) -> (f32, index) {
    %one = arith.constant 1 : index
    %y = tensor.extract %at[%one] : tensor<2xindex>
    return %x, %y : f32, index
  }
}
