// RUN: split-file %s %t
// RUN: rnnexport-run %t/types.mlir | FileCheck %s --match-full-lines
// RUN: not rnnexport-run %t/types.mlir --calls %t/few.txt 2>&1 | FileCheck %s --check-prefix=FEW
// RUN: not rnnexport-run %t/types.mlir --calls %t/wrong.txt 2>&1 | FileCheck %s --check-prefix=WRONG
// RUN: not rnnexport-run %t/types.mlir --calls %t/none.txt 2>&1 | FileCheck %s --check-prefix=NONE
// RUN: not rnnexport-run %t/types.mlir --without=arith 2>&1 | FileCheck %s --check-prefix=LEFT

// CHECK: @negate
// CHECK-NEXT: tensor<4xf32>: 0.000 -1.235 nan -inf
// CHECK-NEXT: tensor<2xui8>: 200 1

// FEW: few.txt:1:1: error: expected 2 inputs, got 0
// WRONG: wrong.txt:1:1: error: {{.*}}float32
// NONE: error: no line says
// LEFT: types.mlir:3:{{.*}} 'arith.negf' op was not lowered

//--- types.mlir
func.func @negate(%x: tensor<?xf32>, %n: tensor<2xi8> {rnnexport.dtype = "uint8"})
    -> (tensor<?xf32>, tensor<2xi8> {rnnexport.dtype = "uint8"}) {
  %y = arith.negf %x : tensor<?xf32>
  return %y, %n : tensor<?xf32>, tensor<2xi8>
}
// CALL: @negate
// WITH: dense<[0.0001, 1.2346, 0x7FC00000, 0x7F800000]> : tensor<4xf32>
// WITH: dense<[200, 1]> : tensor<2xui8>

//--- few.txt
// CALL: @negate

//--- wrong.txt
// CALL: @negate
// WITH: dense<1> : tensor<4xi32>
// WITH: dense<1> : tensor<2xui8>

//--- none.txt
