// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

rnnexport.param @scale : tensor<3xf32> = dense<[0.75, 0.62, 0.77]> : tensor<3xf32>
rnnexport.param @"layer.shift" : tensor<3xf32> = dense_resource<shift> : tensor<3xf32>
rnnexport.param @levels : tensor<3xi8> = dense<[-56, 7, -127]> : tensor<3xi8> {dtype = "uint8"}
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
// WITH: dense<[0.9, -0.45, 0.87]> : tensor<3xf32>
// CHECK: @read
// CHECK-NEXT: tensor<3xf32>: 0.415 -1.259 0.730
// CHECK-NEXT: tensor<3xi32>: 200 7 129

{-# dialect_resources: {builtin: {shift: "0x04000000B81E85BE48E17ABF8FC2753D"}} #-}
