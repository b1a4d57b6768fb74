// RUN: rnnexport-opt %s --rnn-chunk-stacks | FileCheck %s

!sequence = tensor<?x?x4xf32>
!state = tensor<?x4xf32>
!weights = tensor<4x4xf32>

// CHECK-LABEL: func @forward_stack
// CHECK: rnnexport.while
// CHECK: %[[CHUNK:.*]] = tensor.extract_slice %arg0
// CHECK: %[[FIRST:[a-z_0-9]+]], %{{.*}} = rnnexport.rnn %[[CHUNK]]
// CHECK: %[[SECOND:[a-z_0-9]+]], %{{.*}} = rnnexport.rnn %[[FIRST]]
// CHECK: tensor.insert_slice %[[SECOND]]
func.func @forward_stack(%x: !sequence, %h: !state, %w: !weights) -> (!sequence, !state) {
  %a, %ha = rnnexport.rnn %x state(%h) weights(%w, %w) : (!sequence, !state, !weights, !weights) -> (!sequence, !state)
  %b, %hb = rnnexport.rnn %a state(%h) weights(%w, %w) : (!sequence, !state, !weights, !weights) -> (!sequence, !state)
  return %b, %ha : !sequence, !state
}

// CHECK-LABEL: func @backward_layer
// CHECK-NOT: rnnexport.while
func.func @backward_layer(%x: !sequence, %h: !state, %w: !weights) -> !sequence {
  %a, %ha = rnnexport.rnn %x state(%h) weights(%w, %w) reverse : (!sequence, !state, !weights, !weights) -> (!sequence, !state)
  %b, %hb = rnnexport.rnn %a state(%h) weights(%w, %w) : (!sequence, !state, !weights, !weights) -> (!sequence, !state)
  return %b : !sequence
}

// CHECK-LABEL: func @second_starts_where_first_ends
// CHECK-NOT: rnnexport.while
func.func @second_starts_where_first_ends(%x: !sequence, %h: !state, %w: !weights) -> !sequence {
  %a, %ha = rnnexport.rnn %x state(%h) weights(%w, %w) : (!sequence, !state, !weights, !weights) -> (!sequence, !state)
  %b, %hb = rnnexport.rnn %a state(%ha) weights(%w, %w) : (!sequence, !state, !weights, !weights) -> (!sequence, !state)
  return %b : !sequence
}

// CHECK-LABEL: func @batch_first
// CHECK: rnnexport.while
// CHECK: %[[CHUNK:.*]] = tensor.extract_slice %arg0[0, %{{.*}}, 0]
// CHECK: rnnx.transpose %[[CHUNK]]
// CHECK: %[[SWAPPED:.*]] = rnnx.transpose
// CHECK: tensor.insert_slice %[[SWAPPED]] into %{{.*}}[0, %{{.*}}, 0]
// CHECK-NOT: rnnx.transpose
func.func @batch_first(%x: !sequence, %h: !state, %w: !weights) -> !sequence {
  %t = rnnx.transpose %x {permutation = array<i64: 1, 0, 2>} : (!sequence) -> !sequence
  %a, %ha = rnnexport.rnn %t state(%h) weights(%w, %w) : (!sequence, !state, !weights, !weights) -> (!sequence, !state)
  %y = rnnx.transpose %a {permutation = array<i64: 1, 0, 2>} : (!sequence) -> !sequence
  return %y : !sequence
}
