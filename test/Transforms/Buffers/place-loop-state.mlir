// RUN: rnnexport-opt %s --convert-rnnx-to-linalg --rnn-fuse-elementwise --rnn-place-loop-state \
// RUN:   | FileCheck %s --implicit-check-not=materialize_in_destination

// CHECK-LABEL: func @elementwise_update_is_in_place
// CHECK: iter_args(%[[STATE:.*]] = %arg0)
// CHECK: outs(%[[STATE]] :
// CHECK-NOT: linalg.copy
func.func @elementwise_update_is_in_place(%h: tensor<8xf32>, %n: index, %one: index) -> tensor<8xf32> {
  %r = scf.for %t = %one to %n step %one iter_args(%s = %h) -> tensor<8xf32> {
    %next = math.tanh %s : tensor<8xf32>
    %kept = bufferization.materialize_in_destination %next in %s : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
    scf.yield %kept : tensor<8xf32>
  }
  return %r : tensor<8xf32>
}

// CHECK-LABEL: func @transposed_update_is_copied
// CHECK: iter_args(%[[STATE:.*]] = %arg0)
// CHECK: linalg.copy {{.*}} outs(%[[STATE]] :
func.func @transposed_update_is_copied(%h: tensor<8x8xf32>, %n: index, %one: index) -> tensor<8x8xf32> {
  %r = scf.for %t = %one to %n step %one iter_args(%s = %h) -> tensor<8x8xf32> {
    %next = rnnx.transpose %s {permutation = array<i64: 1, 0>} : (tensor<8x8xf32>) -> tensor<8x8xf32>
    %kept = bufferization.materialize_in_destination %next in %s : (tensor<8x8xf32>, tensor<8x8xf32>) -> tensor<8x8xf32>
    scf.yield %kept : tensor<8x8xf32>
  }
  return %r : tensor<8x8xf32>
}

// CHECK-LABEL: func @swap_reads_both_before_writing
// CHECK-COUNT-2: bufferization.alloc_tensor() copy
// CHECK-COUNT-2: linalg.copy
func.func @swap_reads_both_before_writing(%x: tensor<8xf32>, %y: tensor<8xf32>, %n: index, %one: index) -> tensor<8xf32> {
  %r:2 = scf.for %t = %one to %n step %one iter_args(%a = %x, %b = %y) -> (tensor<8xf32>, tensor<8xf32>) {
    %a1 = bufferization.materialize_in_destination %b in %a : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
    %b1 = bufferization.materialize_in_destination %a in %b : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
    scf.yield %a1, %b1 : tensor<8xf32>, tensor<8xf32>
  }
  return %r#0 : tensor<8xf32>
}

// A branch copies the value that it computes, and the other does nothing.
// CHECK-LABEL: func @branch
// CHECK: scf.for {{.*}} iter_args(%[[STATE:.*]] =
// CHECK: scf.if
// CHECK: linalg.copy {{.*}} outs(%[[STATE]] :
// CHECK: } else {
// CHECK-NOT: {{linalg.copy|alloc_tensor}}
// CHECK: return
func.func @branch(%init: tensor<4xf32>, %n: index, %go: i1) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %t = %c0 to %n step %c1 iter_args(%h = %init) -> tensor<4xf32> {
    %next = scf.if %go -> tensor<4xf32> {
      %empty = tensor.empty() : tensor<4xf32>
      %new = linalg.tanh ins(%h : tensor<4xf32>) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
      scf.yield %new : tensor<4xf32>
    } else {
      scf.yield %h : tensor<4xf32>
    }
    %kept = bufferization.materialize_in_destination %next in %h : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    scf.yield %kept : tensor<4xf32>
  }
  return %r : tensor<4xf32>
}

// CHECK-LABEL: func @flattened_state_starts_dense
// CHECK: %[[DENSE:.*]] = bufferization.alloc_tensor() copy
// CHECK: iter_args(%{{.*}} = %[[DENSE]])
func.func @flattened_state_starts_dense(%x: tensor<8x8xf32>, %v: f32, %n: index, %one: index) -> tensor<8x4xf32> {
  %half = tensor.extract_slice %x[0, 0] [8, 4] [1, 1] : tensor<8x8xf32> to tensor<8x4xf32>
  %r = scf.for %t = %one to %n step %one iter_args(%s = %half) -> tensor<8x4xf32> {
    %flat = tensor.collapse_shape %s [[0, 1]] : tensor<8x4xf32> into tensor<32xf32>
    %written = tensor.insert %v into %flat[%t] : tensor<32xf32>
    %next = tensor.expand_shape %written [[0, 1]] output_shape [8, 4] : tensor<32xf32> into tensor<8x4xf32>
    scf.yield %next : tensor<8x4xf32>
  }
  return %r : tensor<8x4xf32>
}
