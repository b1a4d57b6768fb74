// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

rnnexport.buffer @total : tensor<2xf32> = dense<[-0.53, -0.09]> : tensor<2xf32>
func.func @add(%x: tensor<2xf32>, %times: tensor<i64>, %commit: tensor<i1>)
    -> tensor<2xf32> {
  %wide = tensor.extract %times[] : tensor<i64>
  %n = arith.index_cast %wide : i64 to index
  rnnexport.loop_for %i to %n {
    %total = rnnexport.get @total : tensor<2xf32>
    %sum = arith.addf %total, %x : tensor<2xf32>
    rnnexport.set @total, %sum : tensor<2xf32>
    rnnexport.continue
  }
  rnnexport.assert %commit, "undone" : tensor<i1>
  %total = rnnexport.get @total : tensor<2xf32>
  return %total : tensor<2xf32>
}
// CALL: @add
// WITH: dense<[0.29, 0.74]> : tensor<2xf32>
// WITH: dense<2> : tensor<i64>
// WITH: dense<true> : tensor<i1>
// CHECK: @add
// CHECK-NEXT: tensor<2xf32>: 0.050 1.390
// CALL: @add
// WITH: dense<[0.29, 0.74]> : tensor<2xf32>
// WITH: dense<3> : tensor<i64>
// WITH: dense<false> : tensor<i1>
// CHECK: @add
// CHECK-NEXT: failed: {{.*}}
// CALL: @add
// WITH: dense<[0.29, 0.74]> : tensor<2xf32>
// WITH: dense<0> : tensor<i64>
// WITH: dense<true> : tensor<i1>
// CHECK: @add
// CHECK-NEXT: tensor<2xf32>: 0.050 1.390
