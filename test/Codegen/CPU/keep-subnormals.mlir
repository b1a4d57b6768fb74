// RUN: rnnexport-opt %s --split-input-file --rnnexport-lower-to-llvm=target=x86-64-v3 -o /dev/null \
// RUN:   --mlir-print-ir-after=rnncpu-keep-subnormals 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not='call @rnnexport_rt_flush' --implicit-check-not=keeps_subnormals

// An ordinary epsilon hides whatever a filter flushes, so nothing switches.
// CHECK-LABEL: func @rnnexport_model_run
func.func @ordinary_epsilon(%x: tensor<?xf32>) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %decay = arith.constant 0.75 : f32
  %epsilon = arith.constant 1.0e-20 : f32
  %steps = tensor.dim %x, %c0 : tensor<?xf32>
  %level = scf.for %t = %c0 to %steps step %c1 iter_args(%old = %decay) -> f32 {
    %sample = tensor.extract %x[%t] : tensor<?xf32>
    %kept = arith.mulf %old, %decay : f32
    %new = arith.addf %kept, %sample : f32
    scf.yield %new : f32
  }
  %sum = arith.addf %level, %epsilon : f32
  %log = math.log %sum : f32
  %y = tensor.from_elements %log : tensor<f32>
  return %y : tensor<f32>
}

// -----

// So does a square. Only what follows the loop keeps subnormal numbers, and
// it gets its operand after the switch.
// CHECK-LABEL: func @rnnexport_model_run
// CHECK: scf.for
// CHECK: scf.yield
// CHECK: call @rnnexport_rt_flush
// CHECK: %[[LEVEL:.*]] = llvm.load volatile
// CHECK: arith.mulf %[[LEVEL]], %[[LEVEL]] {rnncpu.keeps_subnormals}
// CHECK: arith.addf {{.*}}keeps_subnormals
// CHECK: math.log {{.*}}keeps_subnormals
func.func @tiny_epsilon_after(%x: tensor<?xf32>) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %decay = arith.constant 0.75 : f32
  %epsilon = arith.constant 1.0e-44 : f32
  %steps = tensor.dim %x, %c0 : tensor<?xf32>
  %level = scf.for %t = %c0 to %steps step %c1 iter_args(%old = %decay) -> f32 {
    %sample = tensor.extract %x[%t] : tensor<?xf32>
    %kept = arith.mulf %old, %decay : f32
    %new = arith.addf %kept, %sample : f32
    scf.yield %new : f32
  }
  %power = arith.mulf %level, %level : f32
  %sum = arith.addf %power, %epsilon : f32
  %log = math.log %sum : f32
  %y = tensor.from_elements %log : tensor<f32>
  return %y : tensor<f32>
}

// -----

// A short step has no switch. Its filter is flushed by arithmetic.
// CHECK-LABEL: func @rnnexport_model_run
// CHECK: call @rnnexport_rt_flush
// CHECK: scf.for
// CHECK: %[[KEPT:.*]] = arith.mulf {{.*}}rnncpu.fades
// CHECK: arith.select %{{.*}}, %{{.*}}, %[[KEPT]]
// CHECK: math.log {{.*}}keeps_subnormals
func.func @logarithm_within(%x: tensor<?xf32>) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %decay = arith.constant 0.75 : f32
  %steps = tensor.dim %x, %c0 : tensor<?xf32>
  %level = scf.for %t = %c0 to %steps step %c1 iter_args(%old = %decay) -> f32 {
    %sample = tensor.extract %x[%t] : tensor<?xf32>
    %kept = arith.mulf %old, %decay : f32
    %log = math.log %sample : f32
    %new = arith.addf %kept, %log : f32
    scf.yield %new : f32
  }
  %y = tensor.from_elements %level : tensor<f32>
  return %y : tensor<f32>
}
