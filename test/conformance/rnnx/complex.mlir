// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @move(%re: tensor<?xf32>, %im: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %z = rnnx.complex %re, %im : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xcomplex<f32>>
  %a = arith.constant 0.5 : f32
  %b = arith.constant -2.0 : f32
  %fill = rnnx.complex %a, %b : (f32, f32) -> complex<f32>
  %none = arith.constant 0 : index
  %one = arith.constant 1 : index
  %longer = rnnx.pad %z low[%one] high[%none] value %fill {mode = #rnnx.pad_mode<constant>}
      : (tensor<?xcomplex<f32>>, index, index, complex<f32>) -> tensor<?xcomplex<f32>>
  %x, %y = rnnx.parts %longer : (tensor<?xcomplex<f32>>) -> (tensor<?xf32>, tensor<?xf32>)
  return %x, %y : tensor<?xf32>, tensor<?xf32>
}
// CALL: @move
// WITH: dense<[0.77, -0.18, 0.3]> : tensor<3xf32>
// WITH: dense<[0.47, -0.58, 0.19]> : tensor<3xf32>
// CHECK: @move
// CHECK-NEXT: tensor<4xf32>: 0.500 0.770 -0.180 0.300
// CHECK-NEXT: tensor<4xf32>: -2.000 0.470 -0.580 0.190
