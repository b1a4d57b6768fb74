// RUN: rnnexport-opt %s --rnngpu-call-device-math --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=math.exp

gpu.module @kernels {
  // CHECK-LABEL: func @types
  gpu.func @types(%half: bf16, %single: f32, %double: f64, %count: i64) -> (bf16, f32, f64, f32, f32) {
    // CHECK: %[[WIDE:.*]] = arith.extf %arg0 : bf16 to f32
    // CHECK: %[[ERF:.*]] = llvm.call @rnnexport_math_erf_f32(%[[WIDE]])
    // CHECK: arith.truncf %[[ERF]] : f32 to bf16
    %0 = math.erf %half : bf16
    // CHECK: llvm.call @rnnexport_math_remf_f32(%arg1, %arg1)
    %1 = arith.remf %single, %single : f32
    // CHECK: llvm.call @rnnexport_math_exp_f64(%arg2)
    %2 = math.exp %double : f64
    // An f32 could not tell whether a large exponent is odd.
    // CHECK: arith.sitofp %arg3 : i64 to f64
    // CHECK: llvm.call @rnnexport_math_powf_f64
    %3 = math.fpowi %single, %count : f32, i64
    // The device has an instruction for this.
    // CHECK: math.sqrt
    %4 = math.sqrt %single : f32
    gpu.return %0, %1, %2, %3, %4 : bf16, f32, f64, f32, f32
  }

  // CHECK-LABEL: func @sigmoid
  // CHECK-NOT: exp_f32
  // CHECK: %[[RESULT:.*]] = llvm.call @rnnexport_math_sigmoid_f32(%arg0)
  // CHECK-NEXT: return %[[RESULT]]
  gpu.func @sigmoid(%x: f32) -> f32 {
    %one = arith.constant 1.0 : f32
    %0 = arith.negf %x : f32
    %1 = math.exp %0 : f32
    %2 = arith.addf %1, %one : f32
    %3 = arith.divf %one, %2 : f32
    gpu.return %3 : f32
  }

  // CHECK-LABEL: func @not_a_sigmoid
  // CHECK: llvm.call @rnnexport_math_exp_f32
  // CHECK: arith.divf
  gpu.func @not_a_sigmoid(%x: f32) -> f32 {
    %one = arith.constant 1.0 : f32
    %two = arith.constant 2.0 : f32
    %0 = math.exp %x : f32
    %1 = arith.addf %0, %two : f32
    %2 = arith.divf %one, %1 : f32
    gpu.return %2 : f32
  }
}

// -----

gpu.module @kernels {
  gpu.func @vector(%x: vector<4xf32>) -> vector<4xf32> {
    // expected-error @+1 {{is not available on a GPU for 'vector<4xf32>'}}
    %0 = math.sin %x : vector<4xf32>
    gpu.return %0 : vector<4xf32>
  }
}
