// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @choose(%p: tensor<i1>, %x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %a, %b = rnnexport.cond %p : tensor<i1> -> tensor<?xf32>, tensor<?xf32> {
    %negated = arith.negf %x : tensor<?xf32>
    rnnexport.yield %negated, %x : tensor<?xf32>, tensor<?xf32>
  } else {
    %twice = tensor.concat dim(0) %x, %x : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    %square = arith.mulf %x, %x : tensor<?xf32>
    rnnexport.yield %twice, %square : tensor<?xf32>, tensor<?xf32>
  }
  return %a, %b : tensor<?xf32>, tensor<?xf32>
}
// CALL: @choose
// WITH: dense<true> : tensor<i1>
// WITH: dense<[0.86, -0.32, 0.63]> : tensor<3xf32>
// CHECK: @choose
// CHECK-NEXT: tensor<3xf32>: -0.860 0.320 -0.630
// CHECK-NEXT: tensor<3xf32>: 0.860 -0.320 0.630
// CALL: @choose
// WITH: dense<false> : tensor<i1>
// WITH: dense<[0.86, -0.32, 0.63]> : tensor<3xf32>
// CHECK: @choose
// CHECK-NEXT: tensor<6xf32>: 0.860 -0.320 0.630 0.860 -0.320 0.630
// CHECK-NEXT: tensor<3xf32>: 0.740 0.102 0.397
