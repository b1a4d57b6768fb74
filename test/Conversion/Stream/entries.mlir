// RUN: rnnexport-opt %s --split-input-file --rnnexport-stream | FileCheck %s
// RUN: rnnexport-opt %s --split-input-file --rnnexport-stream=one-frame=false \
// RUN:   | FileCheck %s --check-prefix=TWO --implicit-check-not=one_frame

!t = tensor<?x4xf32>

// Steps that stay where they are need no state but the position.
// CHECK: rnnexport.buffer @rnnexport.stream.position : tensor<i64>
// CHECK-NOT: rnnexport.buffer
// CHECK-LABEL: func @pointwise(
// CHECK-SAME: rnnexport.time = {axis = 0 : i64
// CHECK-SAME: flush = @flush, frame = 1 : i64, lookahead = 0 : i64, one_frame = @pointwise.one_frame
// CHECK: math.tanh %arg0
// CHECK: rnnexport.set @rnnexport.stream.position
// CHECK: func @flush()
// CHECK-NOT: math.tanh
// CHECK: rnnexport.set @rnnexport.stream.position
// CHECK: func @pointwise.one_frame(%arg0: tensor<1x4xf32>
// CHECK: math.tanh %arg0 : tensor<1x4xf32>
// TWO-LABEL: func @pointwise(
// TWO: func @flush()
func.func @pointwise(%x: !t {rnnexport.axes = ["T", ""]}) -> !t {
  %0 = math.tanh %x : !t
  return %0 : !t
}

// -----

!t = tensor<?xf32>

// CHECK-LABEL: func @two_rates(
// CHECK-SAME: steps = 4 : i64
// CHECK-SAME: steps = 1 : i64
// CHECK: rnnexport.assert {{.*}} is out of step
// CHECK: func @two_rates.one_frame(%arg0: tensor<4xf32> {{.*}}, %arg1: tensor<1xf32>
func.func @two_rates(%fast: !t {rnnexport.axes = ["4*T"]}, %slow: !t {rnnexport.axes = ["T"]}) -> !t {
  %0 = rnnx.pool %fast {combiner = #rnnx.combiner<max>, window = array<i64: 4>, strides = array<i64: 4>, dilations = array<i64: 1>} : (!t) -> !t
  %1 = arith.addf %0, %slow : !t
  return %1 : !t
}

// -----

!t = tensor<?xf32>

// A check shows that the second input runs with time.
// CHECK-LABEL: func @learned_rate(
// CHECK: func @learned_rate.one_frame(%arg0: tensor<1xf32> {{.*}}, %arg1: tensor<1xf32>
func.func @learned_rate(%x: !t {rnnexport.axes = ["T"]}, %y: !t) -> !t {
  %c0 = arith.constant 0 : index
  %a = tensor.dim %x, %c0 : !t
  %b = tensor.dim %y, %c0 : !t
  %same = arith.cmpi eq, %a, %b : index
  rnnexport.assert %same, "unequal" : i1
  %0 = arith.mulf %x, %y : !t
  return %0 : !t
}

// -----

!t = tensor<?xf32>

// More steps may yet pass the first check, but never the second.
// CHECK-LABEL: func @checked(
// CHECK-NOT: too short
// CHECK: rnnexport.assert {{.*}}recordings of at most 99 steps
// CHECK-NOT: too short
// CHECK: func @flush()
// CHECK: rnnexport.assert {{.*}}"too short"
func.func @checked(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %c0 = arith.constant 0 : index
  %c5 = arith.constant 5 : index
  %c100 = arith.constant 100 : index
  %n = tensor.dim %x, %c0 : !t
  %long = arith.cmpi sge, %n, %c5 : index
  rnnexport.assert %long, "too short" : i1
  %short = arith.cmpi slt, %n, %c100 : index
  rnnexport.assert %short, "too long" : i1
  return %x : !t
}

// -----

!t = tensor<?xf32>

// The program's own state changes when the recording ends.
// CHECK-LABEL: func @own_state(
// CHECK-NOT: rnnexport.set @peak
// CHECK: func @flush()
// CHECK: rnnexport.set @peak
// CHECK: func @own_state.one_frame(
// CHECK-NOT: rnnexport.set @peak
rnnexport.buffer @peak : tensor<f32> = dense<0.0> : tensor<f32>
func.func @own_state(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %0 = rnnx.reduce %x {combiner = #rnnx.combiner<max>, axes = array<i64: 0>} : (!t) -> tensor<f32>
  rnnexport.set @peak, %0 : tensor<f32>
  return %x : !t
}

// -----

!t = tensor<?xf32>

// CHECK-LABEL: func @encode(
// CHECK-SAME: flush = @encode_flush
// CHECK-SAME: position = @rnnexport.stream.encode.position
// CHECK: func @decode(
// CHECK-SAME: flush = @decode_flush
// CHECK: func @untimed(
// CHECK-NOT: rnnexport.stream
func.func @encode(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  return %x : !t
}
func.func @decode(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  return %x : !t
}
func.func @untimed(%x: !t {rnnexport.axes = ["B"]}) -> !t {
  return %x : !t
}
