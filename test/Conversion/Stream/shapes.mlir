// RUN: rnnexport-opt %s --split-input-file --rnnexport-stream | FileCheck %s

// CHECK-LABEL: func @transposed(
// CHECK-SAME: -> (tensor<3x?xf32> {rnnexport.time = {axis = 1 : i64
func.func @transposed(%x: tensor<?x3xf32> {rnnexport.axes = ["T", ""]}) -> tensor<3x?xf32> {
  %0 = rnnx.transpose %x {permutation = array<i64: 1, 0>} : (tensor<?x3xf32>) -> tensor<3x?xf32>
  return %0 : tensor<3x?xf32>
}

// -----

// A group that is not yet full is kept.
// CHECK: rnnexport.buffer @rnnexport.stream.history.0 : tensor<3xf32>
// CHECK-LABEL: func @grouped(
// CHECK-SAME: frame = 4 : i64
// CHECK: func @grouped.one_frame(%arg0: tensor<4xf32>
// CHECK: return %{{.*}} : tensor<1x4xf32>
func.func @grouped(%x: tensor<?xf32> {rnnexport.axes = ["T"]}) -> tensor<?x4xf32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %m = arith.divsi %n, %c4 : index
  %0 = rnnx.reshape %x, %m : (tensor<?xf32>, index) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// -----

!x = tensor<5x?x3xf32>
!h = tensor<?x3xf32>

// Time is folded into the batch of a layer that runs backward along another axis.
// CHECK-NOT: rnnexport.stream.state
// CHECK-LABEL: func @folded(
// CHECK-SAME: lookahead = 0 : i64
// CHECK: func @folded.one_frame(%arg0: tensor<5x2x1x3xf32>
// CHECK: rnnexport.gru {{.*}} reverse : (tensor<5x2x3xf32>,
func.func @folded(%x: tensor<5x2x?x3xf32> {rnnexport.axes = ["", "", "T", ""]}, %w: tensor<9x3xf32>) -> tensor<5x2x?x3xf32> {
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %x, %c2 : tensor<5x2x?x3xf32>
  %rows = arith.muli %n, %c2 : index
  %0 = rnnx.reshape %x, %rows : (tensor<5x2x?x3xf32>, index) -> !x
  %h = tensor.splat %zero[%rows] : !h
  %1:2 = rnnexport.gru %0 state(%h) weights(%w, %w) reverse : (!x, !h, tensor<9x3xf32>, tensor<9x3xf32>) -> (!x, !h)
  %2 = rnnx.reshape %1#0, %n : (!x, index) -> tensor<5x2x?x3xf32>
  return %2 : tensor<5x2x?x3xf32>
}

// -----

!i = tensor<?xi64>

// Positions count on from the stream's.
// CHECK-LABEL: func @positions(
// CHECK: %[[STORED:.*]] = rnnexport.get @rnnexport.stream.position
// CHECK: %[[WITHIN:.*]] = rnnx.iota
// CHECK: arith.addi %[[WITHIN]], %{{.*}} : tensor<?xi64>
func.func @positions(%x: !i {rnnexport.axes = ["T"]}) -> !i {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : !i
  %0 = rnnx.iota %n {axis = 0} : (index) -> !i
  %1 = arith.muli %x, %0 : !i
  return %1 : !i
}

// -----

!t = tensor<?xf32>

// CHECK-LABEL: func @table.one_frame(
// CHECK: tensor.extract_slice %arg1[%{{.*}}] [1] [1] : tensor<64xf32>
func.func @table(%x: !t {rnnexport.axes = ["T"]}, %table: tensor<64xf32>) -> !t {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %n = tensor.dim %x, %c0 : !t
  %fits = arith.cmpi sle, %n, %c64 : index
  rnnexport.assert %fits, "too long" : i1
  %0 = tensor.extract_slice %table[0] [%n] [1] : tensor<64xf32> to !t
  %1 = arith.addf %x, %0 : !t
  return %1 : !t
}
