// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

rnnexport.constant @scale : tensor<3xf32> = dense<[-0.62, -0.77, 0.17]> : tensor<3xf32>
rnnexport.constant @"layer.shift" : tensor<3xf32> = dense_resource<shift> : tensor<3xf32>
rnnexport.constant @levels : tensor<3xi8> = dense<[-56, 7, -127]> : tensor<3xi8> {dtype = "uint8"}
func.func @read(%x: tensor<3xf32>) -> (tensor<3xf32>, tensor<3xi32>) {
  %scale = rnnexport.get @scale : tensor<3xf32>
  %shift = rnnexport.get @"layer.shift" : tensor<3xf32>
  %levels = rnnexport.get @levels : tensor<3xi8>
  %scaled = arith.mulf %x, %scale : tensor<3xf32>
  %y = arith.addf %scaled, %shift : tensor<3xf32>
  %wide = arith.extui %levels : tensor<3xi8> to tensor<3xi32>
  return %y, %wide : tensor<3xf32>, tensor<3xi32>
}
// CALL: @read
// WITH: dense<[-0.54, 0.64, 0.71]> : tensor<3xf32>
// CHECK: @read
// CHECK-NEXT: tensor<3xf32>: 0.925 0.057 0.981
// CHECK-NEXT: tensor<3xi32>: 200 7 129

{-# dialect_resources: {builtin: {shift: "0x040000003D0A173FCDCC0C3FF6285C3F"}} #-}
