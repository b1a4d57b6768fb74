// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

rnnexport.buffer @held : tensor<2xf32> = dense<[0.64, -0.21]> : tensor<2xf32>
func.func @swap(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %before = rnnexport.get @held : tensor<2xf32>
  rnnexport.set @held, %x : tensor<2xf32>
  %after = rnnexport.get @held : tensor<2xf32>
  return %before, %after : tensor<2xf32>, tensor<2xf32>
}
// CALL: @swap
// WITH: dense<[-0.25, -0.5]> : tensor<2xf32>
// CHECK: @swap
// CHECK-NEXT: tensor<2xf32>: 0.640 -0.210
// CHECK-NEXT: tensor<2xf32>: -0.250 -0.500
// CALL: @swap
// WITH: dense<[0.78, -0.4]> : tensor<2xf32>
// CHECK: @swap
// CHECK-NEXT: tensor<2xf32>: -0.250 -0.500
// CHECK-NEXT: tensor<2xf32>: 0.780 -0.400

func.func @peek() -> tensor<2xf32> {
  %held = rnnexport.get @held : tensor<2xf32>
  return %held : tensor<2xf32>
}
// CALL: @peek
// CHECK: @peek
// CHECK-NEXT: tensor<2xf32>: 0.780 -0.400
