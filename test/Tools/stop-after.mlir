// RUN: rnnexport-compile %s --stop-after checks --mlir-timing 2>&1 | FileCheck %s --implicit-check-not=Vectorize
// RUN: rnnexport-compile %s --stop-after passes --mlir-timing 2>&1 | FileCheck %s --check-prefix=ALL
// RUN: not rnnexport-compile %s --stop-after checks -o %t.so 2>&1 | FileCheck %s --check-prefix=USAGE

// CHECK: OutlineEntryPoints
// ALL: LowerToModelAbi
// USAGE: --stop-after generates no code to write
func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = math.tanh %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
