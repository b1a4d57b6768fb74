// RUN: rnnexport-opt %s --rnnabi-set-target=name=x86-64-v3 --rnncpu-approximate-math \
// RUN:   | FileCheck %s --check-prefixes=CHECK,FMA
// RUN: rnnexport-opt %s --rnnabi-set-target=name=x86-64-v2 --rnncpu-approximate-math \
// RUN:   | FileCheck %s --check-prefixes=CHECK,PLAIN --implicit-check-not=math.fma

// CHECK-LABEL: func @activations
// CHECK-NOT: math.{{exp|tanh}}
// CHECK: return
func.func @activations(%x: vector<8xf32>) -> vector<8xf32> {
  %e = math.exp %x : vector<8xf32>
  %m = math.expm1 %e : vector<8xf32>
  %t = math.tanh %m : vector<8xf32>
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

// A sine goes there only for an angle that is very large.
// CHECK-LABEL: func @left_to_libm
// CHECK: math.exp
// FMA: } else {
// CHECK: math.sin
func.func @left_to_libm(%wide: f64, %angle: f32) -> (f64, f32) {
  %e = math.exp %wide : f64
  %s = math.sin %angle : f32
  return %e, %s : f64, f32
}

// CHECK-LABEL: func @only_sums_and_approximations_are_fused
// CHECK: arith.addf %{{.*}}, %arg2
// FMA: math.fma %arg1, %arg2, %arg0
func.func @only_sums_and_approximations_are_fused(%a: f32, %b: f32, %c: f32) -> (f32, f32) {
  %plain = arith.mulf %a, %b : f32
  %rounded = arith.addf %plain, %c : f32
  %term = arith.mulf %b, %c fastmath<contract> : f32
  %fused = arith.addf %a, %term : f32
  return %rounded, %fused : f32, f32
}

// CHECK-LABEL: func @power_calls_the_library_only_for_rare_lanes
// FMA: vector<8xf64>
// FMA: } else {
// CHECK: math.powf
func.func @power_calls_the_library_only_for_rare_lanes(%x: vector<8xf32>, %y: vector<8xf32>) -> vector<8xf32> {
  %p = math.powf %x, %y : vector<8xf32>
  return %p : vector<8xf32>
}

// CHECK-LABEL: func @greatest_lane_takes_no_branch
// CHECK-NOT: maximumf
// CHECK: arith.cmpf uno
// CHECK-NOT: maximumf
// CHECK: return
func.func @greatest_lane_takes_no_branch(%x: vector<8xf32>) -> f32 {
  %m = vector.reduction <maximumf>, %x : vector<8xf32> into f32
  return %m : f32
}

// CHECK-LABEL: func @bfloat16_is_rounded_in_vectors
// CHECK-NOT: arith.truncf
// CHECK: return
func.func @bfloat16_is_rounded_in_vectors(%x: vector<8xf32>) -> vector<8xbf16> {
  %y = arith.truncf %x : vector<8xf32> to vector<8xbf16>
  return %y : vector<8xbf16>
}
