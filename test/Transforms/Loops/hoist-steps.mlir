// RUN: rnnexport-opt %s --rnnexport-hoist-steps --canonicalize | FileCheck %s

!seq = tensor<?x?x2xf32>
!step = tensor<?x2xf32>

// CHECK-LABEL: @every_step
// CHECK: rnnx.transpose %arg0
// CHECK: %[[ALL:.*]] = math.tanh {{.*}} : tensor<?x?x2xf32>
// CHECK: rnnexport.loop_for %[[T:.*]] to
// CHECK-NEXT: %[[STEP:.*]] = tensor.extract_slice %[[ALL]][%[[T]], 0, 0]
// CHECK-NEXT: rnnx.matmul %[[STEP]]
func.func @every_step(%x: !seq, %h0: !step) -> !step {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %x, %c0 : !seq
  %n = tensor.dim %x, %c1 : !seq
  %w = arith.constant dense<[[1., 2.], [3., 4.]]> : tensor<2x2xf32>
  %0 = rnnexport.loop_for %t to %n carry(%h = %h0 : !step) {
    %step = tensor.extract_slice %x[0, %t, 0] [%rows, 1, 2] [1, 1, 1] : !seq to !step
    %scaled = math.tanh %step : !step
    %given = rnnx.matmul %scaled, %w : (!step, tensor<2x2xf32>) -> !step
    %next = arith.addf %h, %given : !step
    rnnexport.continue carry(%next : !step)
  }
  return %0 : !step
}

// The loop may visit few of the steps.
// CHECK-LABEL: @some_steps
// CHECK: rnnexport.loop_for
// CHECK: math.tanh
func.func @some_steps(%x: !seq, %h0: !step, %n: index) -> !step {
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %x, %c0 : !seq
  %w = arith.constant dense<[[1., 2.], [3., 4.]]> : tensor<2x2xf32>
  %0 = rnnexport.loop_for %t to %n carry(%h = %h0 : !step) {
    %step = tensor.extract_slice %x[0, %t, 0] [%rows, 1, 2] [1, 1, 1] : !seq to !step
    %scaled = math.tanh %step : !step
    %given = rnnx.matmul %scaled, %w : (!step, tensor<2x2xf32>) -> !step
    %next = arith.addf %h, %given : !step
    rnnexport.continue carry(%next : !step)
  }
  return %0 : !step
}
