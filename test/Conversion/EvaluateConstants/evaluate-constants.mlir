// RUN: rnnexport-opt %s --split-input-file --rnnexport-evaluate-constants | FileCheck %s

// CHECK-LABEL: @factor_of_a_batch_norm
// CHECK-NEXT: %[[C:.*]] = arith.constant dense<[1.500000e+00, 1.000000e+00]>
// CHECK-NEXT: return %[[C]]
func.func @factor_of_a_batch_norm() -> tensor<2xf32> {
  %variance = arith.constant dense<[4.0, 0.25]> : tensor<2xf32>
  %scale = arith.constant dense<[3.0, 0.5]> : tensor<2xf32>
  %inverse = math.rsqrt %variance : tensor<2xf32>
  %factor = arith.mulf %scale, %inverse : tensor<2xf32>
  return %factor : tensor<2xf32>
}

// -----

// In f32 the 1 would be lost.
// CHECK-LABEL: @sums_are_taken_in_double
// CHECK-NEXT: arith.constant dense<1.000000e+00> : tensor<f32>
func.func @sums_are_taken_in_double() -> tensor<f32> {
  %x = arith.constant dense<[1.0e9, 1.0, -1.0e9]> : tensor<3xf32>
  %sum = rnnx.reduce %x {combiner = #rnnx.combiner<add>, axes = array<i64: 0>} : (tensor<3xf32>) -> tensor<f32>
  return %sum : tensor<f32>
}

// -----

// CHECK-LABEL: @in_a_loop
// CHECK: scf.for
// CHECK-NEXT: %[[W:.*]] = arith.constant dense<{{\[\[}}7.000000e+00, 1.000000e+01], [1.500000e+01, 2.200000e+01]]>
// CHECK-NEXT: rnnx.matmul %{{.*}}, %[[W]]
func.func @in_a_loop(%x: tensor<1x2xf32>, %from: index, %to: index, %step: index) -> tensor<1x2xf32> {
  %a = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %y = scf.for %t = %from to %to step %step iter_args(%h = %x) -> tensor<1x2xf32> {
    %w = rnnx.matmul %a, %a : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
    %next = rnnx.matmul %h, %w : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
    scf.yield %next : tensor<1x2xf32>
  }
  return %y : tensor<1x2xf32>
}

// -----

// CHECK-LABEL: @ops_that_lower_to_loops
// CHECK-DAG: dense<[3, 4, 6]> : tensor<3xi32>
// CHECK-DAG: dense<[1, 2, 0]> : tensor<3xi64>
// CHECK-NOT: rnnx.
func.func @ops_that_lower_to_loops() -> (tensor<3xi32>, tensor<3xi64>) {
  %x = arith.constant dense<[3, 1, 2]> : tensor<3xi32>
  %sums = rnnx.cumulate %x {combiner = #rnnx.combiner<add>, axis = 0} : (tensor<3xi32>) -> tensor<3xi32>
  %values, %order = rnnx.sort %x {axis = 0} : (tensor<3xi32>) -> (tensor<3xi32>, tensor<3xi64>)
  return %sums, %order : tensor<3xi32>, tensor<3xi64>
}

// -----

// What leads to them is still evaluated.
// CHECK-LABEL: @failures_are_left_to_run_time
// CHECK: %[[AT:.*]] = arith.constant dense<[0, 2]>
// CHECK: rnnx.gather %{{.*}}, %[[AT]]
// CHECK: arith.divsi
func.func @failures_are_left_to_run_time() -> (tensor<2xi64>, tensor<2xi64>) {
  %x = arith.constant dense<[0, 1]> : tensor<2xi64>
  %at = arith.addi %x, %x : tensor<2xi64>
  %picked = rnnx.gather %x, %at {axis = 0} : (tensor<2xi64>, tensor<2xi64>) -> tensor<2xi64>
  %quotient = arith.divsi %at, %x : tensor<2xi64>
  return %picked, %quotient : tensor<2xi64>, tensor<2xi64>
}

// -----

// CHECK-LABEL: @broadcasts_stay_unless_they_are_weights
// CHECK: %[[ROW:.*]] = arith.constant dense<[-1.000000e+00, -2.000000e+00]>
// CHECK: rnnx.broadcast %[[ROW]]
// CHECK: %[[W:.*]] = arith.constant {{.*}} : tensor<3x2xf32>
// CHECK: rnnx.matmul %arg0, %[[W]]
func.func @broadcasts_stay_unless_they_are_weights(%x: tensor<4x3xf32>) -> tensor<4x2xf32> {
  %a = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %row = arith.negf %a : tensor<2xf32>
  %rows = rnnx.broadcast %row : (tensor<2xf32>) -> tensor<4x2xf32>
  %w = rnnx.broadcast %row : (tensor<2xf32>) -> tensor<3x2xf32>
  %y = rnnx.matmul %x, %w : (tensor<4x3xf32>, tensor<3x2xf32>) -> tensor<4x2xf32>
  %z = arith.mulf %y, %rows : tensor<4x2xf32>
  return %z : tensor<4x2xf32>
}

// -----

// CHECK-LABEL: @narrow_weights_stay_narrow
// CHECK: rnnexport.dequantize
// CHECK: arith.constant dense<[2.000000e+00, 3.000000e+00]>
func.func @narrow_weights_stay_narrow() -> (tensor<2x2xf32>, tensor<2xf32>) {
  %q = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>
  %scale = arith.constant dense<0.5> : tensor<f32>
  %w = rnnexport.dequantize %q scale(%scale) : (tensor<2x2xi8>, tensor<f32>) -> tensor<2x2xf32>
  %sums = rnnx.reduce %w {combiner = #rnnx.combiner<add>, axes = array<i64: 0>} : (tensor<2x2xf32>) -> tensor<2xf32>
  return %w, %sums : tensor<2x2xf32>, tensor<2xf32>
}

// -----

// CHECK-LABEL: @growth_and_work_are_bounded
// CHECK: math.exp
// CHECK: rnnx.matmul
func.func @growth_and_work_are_bounded() -> (tensor<1000000x2xf32>, tensor<f32>) {
  %a = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %rows = rnnx.broadcast %a : (tensor<2xf32>) -> tensor<1000000x2xf32>
  %large = math.exp %rows : tensor<1000000x2xf32>
  %ones = arith.constant dense<1.0> : tensor<4096x4096xf32>
  %slow = rnnx.matmul %ones, %ones : (tensor<4096x4096xf32>, tensor<4096x4096xf32>) -> tensor<4096x4096xf32>
  %sum = rnnx.reduce %slow {combiner = #rnnx.combiner<add>, axes = array<i64: 0, 1>} : (tensor<4096x4096xf32>) -> tensor<f32>
  return %large, %sum : tensor<1000000x2xf32>, tensor<f32>
}
