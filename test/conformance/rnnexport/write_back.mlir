// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @update(%x: tensor<?xf32>, %y: tensor<?xf32>, %again: tensor<i1>)
    -> tensor<?xf32> {
  %negated = arith.negf %x : tensor<?xf32>
  rnnexport.write_back %negated to %x : tensor<?xf32>
  rnnexport.cond %again : tensor<i1> {
    rnnexport.write_back %y to %x : tensor<?xf32>
    rnnexport.yield
  } else {
    rnnexport.yield
  }
  %twice = arith.addf %x, %x : tensor<?xf32>
  return %twice : tensor<?xf32>
}
// CALL: @update
// WITH: dense<[-0.78, 0.53, -0.25]> : tensor<3xf32>
// WITH: dense<[-0.84, -0.69, 0.97]> : tensor<3xf32>
// WITH: dense<false> : tensor<i1>
// CHECK: @update
// CHECK-NEXT: tensor<3xf32>: -1.560 1.060 -0.500
// CHECK-NEXT: tensor<3xf32>: 0.780 -0.530 0.250
// CALL: @update
// WITH: dense<[-0.78, 0.53, -0.25]> : tensor<3xf32>
// WITH: dense<[-0.84, -0.69, 0.97]> : tensor<3xf32>
// WITH: dense<true> : tensor<i1>
// CHECK: @update
// CHECK-NEXT: tensor<3xf32>: -1.560 1.060 -0.500
// CHECK-NEXT: tensor<3xf32>: -0.840 -0.690 0.970
// CALL: @update
// WITH: dense<[-0.78, 0.53, -0.25]> : tensor<3xf32>
// WITH: dense<[-0.84, -0.69]> : tensor<2xf32>
// WITH: dense<true> : tensor<i1>
// CHECK: @update
// CHECK-NEXT: failed: {{.*}}
