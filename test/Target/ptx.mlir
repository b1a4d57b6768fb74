// RUN: rnnexport-compile %s -o %t.o --target cuda --dump-ptx - \
// RUN:   | FileCheck %s --implicit-check-not=.func --implicit-check-not=div.rn
// CHECK: .version 7.8
// CHECK: .target sm_80
// CHECK: .entry
// CHECK: .maxntid
// CHECK: ld.global
// A sigmoid is two approximating instructions.
// CHECK: ex2.approx
// CHECK: rcp.approx
// Nothing allows these two to become one.
// CHECK: mul.rn.f32
// CHECK: add.rn.f32
// CHECK: st.global

// A later chip needs a later version of PTX.
// RUN: rnnexport-compile %s -o %t.o --target cuda:sm_120 --dump-ptx - | FileCheck %s --check-prefix=LATER
// LATER: .version 8.7
// LATER: .target sm_120

// RUN: not rnnexport-compile %s -o %t.o --target cuda:sm_81 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: unknown target 'cuda:sm_81': expected cuda, cuda:sm_80, cuda:sm_86,

func.func @gate(%x: tensor<64xf32>) -> tensor<64xf32> {
  %ones = arith.constant dense<1.0> : tensor<64xf32>
  %0 = math.exp %x : tensor<64xf32>
  %1 = arith.addf %0, %ones : tensor<64xf32>
  %2 = arith.divf %ones, %1 : tensor<64xf32>
  %3 = arith.mulf %2, %x : tensor<64xf32>
  %4 = arith.addf %3, %x : tensor<64xf32>
  return %4 : tensor<64xf32>
}
