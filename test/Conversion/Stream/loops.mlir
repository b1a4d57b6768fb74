// RUN: rnnexport-opt %s --split-input-file --rnnexport-stream | FileCheck %s

!x = tensor<?x1x2xf32>
!h = tensor<1x2xf32>

// The first state is taken only at the start of a recording.
// CHECK-COUNT-2: rnnexport.buffer @rnnexport.stream.state.{{.}} : tensor<1x2xf32>
// CHECK-LABEL: func @layer(
// CHECK: rnnexport.cond
// CHECK: rnnexport.yield %arg1
// CHECK: %{{.*}}, %[[HIDDEN:.*]], %[[CELL:.*]] = rnnexport.lstm
// CHECK: rnnexport.set @rnnexport.stream.state.0, %[[HIDDEN]]
// CHECK: rnnexport.set @rnnexport.stream.state.1, %[[CELL]]
// CHECK: func @layer.one_frame(
// CHECK-NOT: rnnexport.cond
// CHECK: rnnexport.lstm
func.func @layer(%x: !x {rnnexport.axes = ["T", "", ""]}, %h: !h, %w: tensor<8x2xf32>) -> (!x, !h) {
  %0:3 = rnnexport.lstm %x state(%h, %h) weights(%w, %w) : (!x, !h, !h, tensor<8x2xf32>, tensor<8x2xf32>) -> (!x, !h, !h)
  return %0#0, %0#1 : !x, !h
}

// -----

!t = tensor<?x2xf32>
!s = tensor<1x2xf32>

// CHECK: rnnexport.buffer @rnnexport.stream.state.0 : tensor<1x2xf32>
// CHECK-LABEL: func @scan(
// CHECK-SAME: lookahead = 0 : i64
// CHECK: %[[STATE:.*]] = rnnexport.get @rnnexport.stream.state.0
// CHECK: %[[RESULTS:.*]]:2 = rnnexport.loop_for {{.*}} carry(%{{.*}} = %[[STATE]]
// CHECK: rnnexport.set @rnnexport.stream.state.0, %[[RESULTS]]#0
func.func @scan(%x: !t {rnnexport.axes = ["T", ""]}) -> !t {
  %c0 = arith.constant 0 : index
  %zeros = arith.constant dense<0.0> : !s
  %none = tensor.empty() : tensor<0x2xf32>
  %n = tensor.dim %x, %c0 : !t
  %0:2 = rnnexport.loop_for %i to %n carry(%h = %zeros : !s) concat(%none along 0 : tensor<0x2xf32> -> !t) {
    %step = tensor.extract_slice %x[%i, 0] [1, 2] [1, 1] : !t to !s
    %sum = arith.addf %h, %step : !s
    %next = math.tanh %sum : !s
    rnnexport.continue carry(%next : !s) concat(%next : !s)
  }
  return %0#1 : !t
}

// -----

!t = tensor<?xf32>

// A trip waits for its whole block.
// CHECK-LABEL: func @blocks(
// CHECK-SAME: frame = 4 : i64, lookahead = 3 : i64
func.func @blocks(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %none = tensor.empty() : tensor<0xf32>
  %n = tensor.dim %x, %c0 : !t
  %m = arith.divsi %n, %c4 : index
  %0 = rnnexport.loop_for %i to %m concat(%none along 0 : tensor<0xf32> -> !t) {
    %start = arith.muli %i, %c4 : index
    %block = tensor.extract_slice %x[%start] [4] [1] : !t to tensor<4xf32>
    %1 = rnnx.softmax %block {axis = 0} : (tensor<4xf32>) -> tensor<4xf32>
    rnnexport.continue concat(%1 : tensor<4xf32>)
  }
  return %0 : !t
}

// -----

!t = tensor<?xf32>

// A filter in place: each trip reads what the one before wrote.
// CHECK: rnnexport.buffer @rnnexport.stream.overlap.0 : tensor<1xf32>
// CHECK-LABEL: func @written_in_place(
// CHECK-SAME: lookahead = 0 : i64
func.func @written_in_place(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : !t
  %m = arith.subi %n, %c1 : index
  %0 = rnnexport.loop_for %i to %m carry(%y = %x : !t) {
    %next = arith.addi %i, %c1 : index
    %a = tensor.extract %y[%i] : !t
    %b = tensor.extract %y[%next] : !t
    %sum = arith.addf %a, %b : f32
    %1 = tensor.insert %sum into %y[%next] : !t
    rnnexport.continue carry(%1 : !t)
  }
  return %0 : !t
}

// -----

!t = tensor<?xf32>

// A loop that is not over time runs whole on each chunk.
// CHECK-NOT: rnnexport.stream.state
// CHECK-LABEL: func @repeated.one_frame(
// CHECK: rnnexport.loop_for {{.*}} carry(%{{.*}} = %arg0 : tensor<1xf32>)
func.func @repeated(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %c5 = arith.constant 5 : index
  %0 = rnnexport.loop_for %i to %c5 carry(%y = %x : !t) {
    %1 = math.sin %y : !t
    rnnexport.continue carry(%1 : !t)
  }
  return %0 : !t
}

// -----

!x = tensor<?x1x2xf32>
!h = tensor<1x2xf32>

// A layer that is fed block by block is one layer over the whole recording.
// CHECK-LABEL: func @layer_in_blocks(
// CHECK-SAME: frame = 1 : i64, lookahead = 0 : i64
// CHECK-NOT: rnnexport.loop_for
// CHECK: rnnexport.lstm
func.func @layer_in_blocks(%x: !x {rnnexport.axes = ["T", "", ""]}, %first: !h, %w: tensor<8x2xf32>) -> !x {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %none = tensor.empty() : tensor<0x1x2xf32>
  %n = tensor.dim %x, %c0 : !x
  %m = arith.ceildivsi %n, %c64 : index
  %0:3 = rnnexport.loop_for %i to %m carry(%h = %first : !h, %c = %first : !h) concat(%none along 0 : tensor<0x1x2xf32> -> !x) {
    %start = arith.muli %i, %c64 : index
    %left = arith.subi %n, %start : index
    %size = arith.minsi %left, %c64 : index
    %block = tensor.extract_slice %x[%start, 0, 0] [%size, 1, 2] [1, 1, 1] : !x to !x
    %1:3 = rnnexport.lstm %block state(%h, %c) weights(%w, %w) : (!x, !h, !h, tensor<8x2xf32>, tensor<8x2xf32>) -> (!x, !h, !h)
    rnnexport.continue carry(%1#1, %1#2 : !h, !h) concat(%1#0 : !x)
  }
  return %0#2 : !x
}

// -----

!t = tensor<?xf32>

// Each trip of a short loop over layers gets a state of its own.
// CHECK-COUNT-6: rnnexport.buffer @rnnexport.stream.total.
// CHECK-LABEL: func @layers(
// CHECK-NOT: rnnexport.loop_for
// CHECK-COUNT-6: rnnx.cumulate
// CHECK: func @
func.func @layers(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %0 = rnnexport.loop_for %i to %c2 carry(%y = %x : !t) {
    %1 = rnnexport.loop_for %j to %c3 carry(%z = %y : !t) {
      %2 = rnnx.cumulate %z {combiner = #rnnx.combiner<add>, axis = 0} : (!t) -> !t
      rnnexport.continue carry(%2 : !t)
    }
    rnnexport.continue carry(%1 : !t)
  }
  return %0 : !t
}
