// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @three_rows(%x: tensor<?xf32>, %allowed: tensor<i1>) -> tensor<?xf32> {
  %first = arith.constant 0 : index
  %three = arith.constant 3 : index
  %rows = tensor.dim %x, %first : tensor<?xf32>
  %same = arith.cmpi eq, %rows, %three : index
  rnnexport.assert %same, "expected three rows, got {}"(%rows : index) : i1
  rnnexport.assert %allowed, "not in {{allowed}}" : tensor<i1>
  return %x : tensor<?xf32>
}
// CALL: @three_rows
// WITH: dense<[0.37, 0.5, -0.27]> : tensor<3xf32>
// WITH: dense<true> : tensor<i1>
// CHECK: @three_rows
// CHECK-NEXT: tensor<3xf32>: 0.370 0.500 -0.270
// CALL: @three_rows
// WITH: dense<[0.37, 0.5]> : tensor<2xf32>
// WITH: dense<true> : tensor<i1>
// CHECK: @three_rows
// CHECK-NEXT: failed: {{.*}}expected three rows, got {{[2?].*}}
// CALL: @three_rows
// WITH: dense<[0.37, 0.5, -0.27]> : tensor<3xf32>
// WITH: dense<false> : tensor<i1>
// CHECK: @three_rows
// CHECK-NEXT: failed: {{.*}}not in {allowed}{{.*}}
