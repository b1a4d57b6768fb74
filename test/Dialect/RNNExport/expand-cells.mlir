// RUN: rnnexport-opt %s --rnnexport-expand-cells | FileCheck %s

!h = tensor<?x2xf32>

// There are two products, and nothing else works on all gates at once.
// CHECK-LABEL: @lstm
// CHECK: rnnx.matmul %arg0, %arg3, %arg5 {transpose_rhs}
// CHECK-NEXT: rnnx.matmul %arg1, %arg4 {rnnx.multiplies_state, transpose_rhs}
// CHECK-NOT: {{rnnx.matmul|rnnexport|arith.*x8xf32}}
// CHECK: return
func.func @lstm(%x: tensor<?x3xf32>, %h: !h, %c: !h, %w: tensor<8x3xf32>, %r: tensor<8x2xf32>,
                %b: tensor<8xf32>) -> (!h, !h) {
  %0:2 = rnnexport.lstm_cell %x state(%h, %c) input_weights(%w) recurrent_weights(%r)
      input_bias(%b)
      : (tensor<?x3xf32>, !h, !h, tensor<8x3xf32>, tensor<8x2xf32>, tensor<8xf32>) -> (!h, !h)
  return %0#0, %0#1 : !h, !h
}

// CHECK-LABEL: @gru_reset_before_product
// CHECK: %[[RZ:.*]] = tensor.extract_slice %arg2[0, 0] [4, 2]
// CHECK: rnnx.matmul %arg1, %[[RZ]]
// CHECK: %[[RESET:.*]] = arith.mulf %{{.*}}, %arg1
// CHECK: %[[N:.*]] = tensor.extract_slice %arg2[4, 0] [2, 2]
// CHECK: rnnx.matmul %[[RESET]], %[[N]]
func.func @gru_reset_before_product(%a: tensor<?x6xf32>, %h: !h, %r: tensor<6x2xf32>) -> !h {
  %0 = rnnexport.gru_cell %a state(%h) recurrent_weights(%r) {reset_before_product}
      : (tensor<?x6xf32>, !h, tensor<6x2xf32>) -> !h
  return %0 : !h
}

// CHECK-LABEL: @relu
// CHECK: rnnexport.assert {{.*}}batch size of the input of rnn_cell
// CHECK-NOT: multiplies_state
// CHECK: %[[H:.*]] = arith.maximumf
// CHECK: return %[[H]]
func.func @relu(%a: !h, %h: !h, %r: tensor<2x2xf32>) -> !h {
  %0 = rnnexport.rnn_cell %a state(%h) recurrent_weights(%r)
      {activation = #rnnexport.activation<relu>} : (!h, !h, tensor<2x2xf32>) -> !h
  return %0 : !h
}
