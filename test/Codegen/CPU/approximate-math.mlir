// RUN: rnnexport-opt %s --rnnabi-set-target=name=x86-64-v3 --rnncpu-approximate-math \
// RUN:   | FileCheck %s --check-prefixes=CHECK,FMA
// RUN: rnnexport-opt %s --rnnabi-set-target=name=x86-64-v2 --rnncpu-approximate-math \
// RUN:   | FileCheck %s --check-prefixes=CHECK,PLAIN --implicit-check-not=math.fma

// CHECK-LABEL: func @activations
// CHECK-NOT: math.{{exp|tanh}}
// CHECK: return
func.func @activations(%x: vector<8xf32>) -> vector<8xf32> {
  %e = math.exp %x : vector<8xf32>
  %t = math.tanh %e : vector<8xf32>
  return %t : vector<8xf32>
}

// Without fused multiply-adds, a logarithm is left to libm.
// CHECK-LABEL: func @logarithm
// FMA-NOT: math.log
// FMA: math.fma
// PLAIN: math.log
func.func @logarithm(%x: vector<8xf32>) -> vector<8xf32> {
  %y = math.log %x : vector<8xf32>
  return %y : vector<8xf32>
}

// CHECK-LABEL: func @left_to_libm
// CHECK: math.exp
// CHECK: math.sin
func.func @left_to_libm(%wide: f64, %angle: f32) -> (f64, f32) {
  %e = math.exp %wide : f64
  %s = math.sin %angle : f32
  return %e, %s : f64, f32
}
