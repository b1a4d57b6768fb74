// RUN: rnnexport-opt %s --rnnabi-set-target=name=x86-64-v3 --rnncpu-instrument --canonicalize | FileCheck %s

// CHECK: @rnnexport_model_profile_sites({{.*}}float32{{.*}}encoder{{.*}}product 24x10

// Each step marks the product, and counts 3 rows of 24 x 10 weights.
// CHECK-LABEL: func @steps
// CHECK-DAG: %[[SITE:.*]] = arith.constant 2 : i64
// CHECK-DAG: %[[COUNT:.*]] = arith.constant 720 : i64
// CHECK: scf.for
// CHECK: llvm.store volatile %[[SITE]]
// CHECK: arith.addi %{{.*}}, %[[COUNT]]
// CHECK: rnncpu.product
func.func @steps(%n: index, %rows: memref<3x24xf32>, %panels: memref<1x25x16xf32>, %out: memref<3x16xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %t = %c0 to %n step %c1 {
    rnncpu.product float %rows, %panels into %out {rnncpu.unpadded = array<i64: 24, 10>}
        : (memref<3x24xf32>, memref<1x25x16xf32>, memref<3x16xf32>) -> () loc("encoder")
  }
  return
}
