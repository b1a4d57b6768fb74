// RUN: rnnexport-opt %s --rnnexport-split-gates | FileCheck %s

!all = tensor<2x8xf32>
!gate = tensor<2x4xf32>

// CHECK-LABEL: @sum
// CHECK-NOT: -> tensor<2x8xf32>
// CHECK: rnnx.broadcast {{.*}} : (tensor<4xf32>) -> tensor<2x4xf32>
// CHECK: arith.addf {{.*}} : tensor<2x4xf32>
// CHECK: arith.addf {{.*}} : tensor<2x4xf32>
func.func @sum(%x: !all, %bias: tensor<8xf32>) -> (!gate, !gate) {
  %spread = rnnx.broadcast %bias : (tensor<8xf32>) -> !all
  %sum = arith.addf %x, %spread : !all
  %a = tensor.extract_slice %sum[0, 0] [2, 4] [1, 1] : !all to !gate
  %b = tensor.extract_slice %sum[0, 4] [2, 4] [1, 1] : !all to !gate
  return %a, %b : !gate, !gate
}

// CHECK-LABEL: @overlap
// CHECK: arith.addf {{.*}} : tensor<2x8xf32>
func.func @overlap(%x: !all) -> (!gate, !gate) {
  %sum = arith.addf %x, %x : !all
  %a = tensor.extract_slice %sum[0, 0] [2, 4] [1, 1] : !all to !gate
  %b = tensor.extract_slice %sum[0, 3] [2, 4] [1, 1] : !all to !gate
  return %a, %b : !gate, !gate
}

// CHECK-LABEL: @narrow_activation
// CHECK: math.tanh {{.*}} : tensor<2x8xf32>
func.func @narrow_activation(%x: !all) -> (!gate, !gate) {
  %y = math.tanh %x : !all
  %a = tensor.extract_slice %y[0, 0] [2, 4] [1, 1] : !all to !gate
  %b = tensor.extract_slice %y[0, 4] [2, 4] [1, 1] : !all to !gate
  return %a, %b : !gate, !gate
}
