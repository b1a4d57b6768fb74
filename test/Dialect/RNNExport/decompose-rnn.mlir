// RUN: rnnexport-opt %s --rnnexport-decompose-rnn | FileCheck %s
// RUN: rnnexport-opt %s --rnnexport-decompose-rnn --rnnexport-expand-cells --canonicalize \
// RUN:   --convert-rnnexport-to-scf=keep-asserts --canonicalize | FileCheck %s --check-prefix=SCF

!x = tensor<?x?x3xf32>
!y = tensor<?x?x2xf32>
!h = tensor<?x2xf32>

// CHECK-LABEL: @lstm
// CHECK: rnnexport.assert {{.*}}batch size of the input of lstm
// CHECK: rnnexport.assert {{.*}}batch size of the state of lstm
// CHECK: %[[BIAS:.*]] = arith.addf %arg5, %arg6
// CHECK: %[[PRODUCT:.*]] = rnnx.matmul %arg0, %arg3, %[[BIAS]] {transpose_rhs}
// CHECK: rnnexport.while
// CHECK: ^bb0(%[[I:.*]]: index, %[[OUT:.*]]: tensor<?x?x2xf32>,
// CHECK: %[[STEP:.*]] = tensor.extract_slice %[[PRODUCT]][%[[I]], 0, 0]
// CHECK: %[[H:.*]], %{{.*}} = rnnexport.lstm_cell %[[STEP]] state({{.*}}) recurrent_weights(%arg4) {clip = 3.0
// CHECK: tensor.insert_slice %[[H]] into %[[OUT]][%[[I]], 0, 0]

// The checks ahead of the loop settle all of those in it.
// SCF-LABEL: @lstm
// SCF: scf.for
// SCF-NOT: rnnexport.assert
// SCF: return
func.func @lstm(%x: !x, %h: !h, %c: !h, %w: tensor<8x3xf32>, %r: tensor<8x2xf32>,
                %a: tensor<8xf32>, %b: tensor<8xf32>) -> (!y, !h, !h) {
  %0:3 = rnnexport.lstm %x state(%h, %c) weights(%w, %r) input_bias(%a) recurrent_bias(%b)
      {clip = 3.0} : (!x, !h, !h, tensor<8x3xf32>, tensor<8x2xf32>, tensor<8xf32>, tensor<8xf32>)
      -> (!y, !h, !h)
  return %0#0, %0#1, %0#2 : !y, !h, !h
}

// The reset gate scales the recurrent bias, so that stays with the cell.
// CHECK-LABEL: @reversed_gru
// CHECK-NOT: rnnx.reverse
// CHECK: rnnx.matmul %arg0, %arg2 {transpose_rhs}
// CHECK: %[[T:.*]] = arith.subi
// CHECK: tensor.extract_slice %{{.*}}[%[[T]], 0, 0]
// CHECK: rnnexport.gru_cell {{.*}} recurrent_bias(%arg4)
// CHECK: tensor.insert_slice {{.*}}[%[[T]], 0, 0]
func.func @reversed_gru(%x: !x, %h: !h, %w: tensor<6x3xf32>, %r: tensor<6x2xf32>,
                        %b: tensor<6xf32>) -> !y {
  %0:2 = rnnexport.gru %x state(%h) weights(%w, %r) recurrent_bias(%b) reverse
      : (!x, !h, tensor<6x3xf32>, tensor<6x2xf32>, tensor<6xf32>) -> (!y, !h)
  return %0#0 : !y
}

// CHECK-LABEL: @ragged_half_precision
// CHECK: rnnexport.assert {{.*}}length of sequence {}: expected 0 to {}, got {}
// CHECK: rnnexport.rnn_cell {{.*}} -> tensor<4x2xf32>
// CHECK-NOT: arith.mulf
// CHECK-COUNT-2: arith.select
// CHECK: arith.truncf {{.*}} to tensor<?x4x2xbf16>
func.func @ragged_half_precision(%x: tensor<?x?x2xbf16>, %h: tensor<4x2xbf16>,
                                 %w: tensor<2x2xbf16>, %n: tensor<?xi32>) -> tensor<?x?x2xbf16> {
  %0:2 = rnnexport.rnn %x state(%h) weights(%w, %w) lengths(%n)
      : (tensor<?x?x2xbf16>, tensor<4x2xbf16>, tensor<2x2xbf16>, tensor<2x2xbf16>, tensor<?xi32>)
      -> (tensor<?x?x2xbf16>, tensor<4x2xbf16>)
  return %0#0 : tensor<?x?x2xbf16>
}
