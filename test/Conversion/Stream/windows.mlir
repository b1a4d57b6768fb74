// RUN: rnnexport-opt %s --split-input-file --rnnexport-stream | FileCheck %s

!t = tensor<1x4x?xf32>

// Padding in front costs no delay. The history has its channels last.
// CHECK: rnnexport.buffer @rnnexport.stream.history.0 : tensor<1x2x4xf32>
// CHECK-LABEL: func @causal(
// CHECK-SAME: frame = 1 : i64, lookahead = 0 : i64
// CHECK: func @causal.one_frame(
// CHECK-NOT: rnnx.pad
// CHECK: rnnx.conv {{.*}} (tensor<1x4x3xf32>, tensor<4x4x3xf32>) -> tensor<1x4x1xf32>
func.func @causal(%x: !t {rnnexport.axes = ["", "", "T"]}, %w: tensor<4x4x3xf32>) -> !t {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32
  %0 = rnnx.pad %x low [%c0, %c0, %c2] high [%c0, %c0, %c0] value %zero {mode = #rnnx.pad_mode<constant>} : (!t, index, index, index, index, index, index, f32) -> !t
  %1 = rnnx.conv %0, %w {strides = array<i64: 1>, dilations = array<i64: 1>, groups = 1} : (!t, tensor<4x4x3xf32>) -> !t
  return %1 : !t
}

// -----

!t = tensor<1x4x?xf32>

// Padding at the end is a delay, which `flush` makes up.
// CHECK-LABEL: func @centred(
// CHECK-SAME: lookahead = 3 : i64
// CHECK: func @flush()
// CHECK: rnnx.conv
func.func @centred(%x: !t {rnnexport.axes = ["", "", "T"]}, %w: tensor<4x4x3xf32>) -> !t {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0.0 : f32
  %0 = rnnx.pad %x low [%c0, %c0, %c3] high [%c0, %c0, %c3] value %zero {mode = #rnnx.pad_mode<constant>} : (!t, index, index, index, index, index, index, f32) -> !t
  %1 = rnnx.conv %0, %w {strides = array<i64: 1>, dilations = array<i64: 3>, groups = 1} : (!t, tensor<4x4x3xf32>) -> !t
  return %1 : !t
}

// -----

!t = tensor<1x16x?xf32>

// A long history is a ring with time first, of which a frame reads its taps.
// CHECK: rnnexport.buffer @rnnexport.stream.history.0 : tensor<1024x1x16xf32>
// CHECK-LABEL: func @dilated.one_frame(
// CHECK: rnnx.conv {{.*}}dilations = array<i64: 1>{{.*}} (tensor<1x16x3xf32>,
// CHECK: tensor.insert_slice {{.*}} tensor<1x1x16xf32> into tensor<1024x1x16xf32>
func.func @dilated(%x: !t {rnnexport.axes = ["", "", "T"]}, %w: tensor<16x16x3xf32>) -> !t {
  %0 = rnnx.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 512>, groups = 1} : (!t, tensor<16x16x3xf32>) -> !t
  return %0 : !t
}

// -----

!t = tensor<2x?xf32>

// CHECK-LABEL: func @strides_multiply(
// CHECK-SAME: frame = 6 : i64
// CHECK: func @strides_multiply.one_frame(%arg0: tensor<2x6xf32>
// CHECK: return %{{.*}} : tensor<2x1xf32>
func.func @strides_multiply(%x: !t {rnnexport.axes = ["", "T"]}) -> !t {
  %0 = rnnx.pool %x {combiner = #rnnx.combiner<max>, window = array<i64: 3>, strides = array<i64: 2>, dilations = array<i64: 1>} : (!t) -> !t
  %1 = rnnx.pool %0 {combiner = #rnnx.combiner<add>, window = array<i64: 3>, strides = array<i64: 3>, dilations = array<i64: 1>} : (!t) -> !t
  return %1 : !t
}

// -----

!t = tensor<1x4x?xf32>

// The last input step is kept, since its window overlaps the next one's.
// CHECK: rnnexport.buffer @rnnexport.stream.history.0 : tensor<1x1x4xf32>
// CHECK-LABEL: func @transposed.one_frame(%arg0: tensor<1x4x1xf32>
// CHECK: rnnx.conv_transpose
// CHECK: return %{{.*}} : tensor<1x4x3xf32>
func.func @transposed(%x: !t {rnnexport.axes = ["", "", "T"]}, %w: tensor<4x4x6xf32>) -> !t {
  %0 = rnnx.conv_transpose %x, %w {strides = array<i64: 3>, dilations = array<i64: 1>, groups = 1} : (!t, tensor<4x4x6xf32>) -> !t
  return %0 : !t
}

// -----

!t = tensor<?xf32>
!i = tensor<?xi64>

// Nearest upsampling.
// CHECK-LABEL: func @gathered(
// CHECK-SAME: lookahead = 0 : i64
// CHECK: func @gathered.one_frame(%arg0: tensor<1xf32>
// CHECK: return %{{.*}} : tensor<3xf32>
func.func @gathered(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %three = arith.constant 3 : i64
  %n = tensor.dim %x, %c0 : !t
  %m = arith.muli %n, %c3 : index
  %steps = rnnx.iota %m {axis = 0} : (index) -> !i
  %threes = tensor.splat %three[%m] : !i
  %at = arith.divsi %steps, %threes : !i
  %0 = rnnx.gather %x, %at {axis = 0} : (!t, !i) -> !t
  return %0 : !t
}

// -----

!t = tensor<?xf32>
!i = tensor<?x4xi64>

// An overlap-add of frames of 4 with a hop of 2, as an inverse STFT makes.
// CHECK: rnnexport.buffer @rnnexport.stream.history.0 : tensor<1x4xf32>
// CHECK-LABEL: func @scattered.one_frame(%arg0: tensor<1x4xf32>
// CHECK: rnnx.scatter
// CHECK: return %{{.*}} : tensor<2xf32>
func.func @scattered(%x: tensor<?x4xf32> {rnnexport.axes = ["T", ""]}) -> !t {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %two = arith.constant 2 : i64
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %x, %c0 : tensor<?x4xf32>
  %hops = arith.muli %n, %c2 : index
  %m = arith.addi %hops, %c2 : index
  %frame = rnnx.iota %n {axis = 0} : (index) -> !i
  %within = rnnx.iota %n {axis = 1} : (index) -> !i
  %twos = tensor.splat %two[%n] : !i
  %start = arith.muli %frame, %twos : !i
  %at = arith.addi %start, %within : !i
  %zeros = tensor.splat %zero[%m] : !t
  %0 = rnnx.scatter %zeros, %x, %at {axis = 0, combiner = #rnnx.combiner<add>} : (!t, tensor<?x4xf32>, !i) -> !t
  return %0 : !t
}

// -----

!t = tensor<?x8xf32>

// A transform of each frame by itself.
// CHECK-NOT: history
// CHECK-LABEL: func @spectrum.one_frame(
// CHECK: rnnx.fft {{.*}} -> (tensor<1x5xf32>, tensor<1x5xf32>)
func.func @spectrum(%x: !t {rnnexport.axes = ["T", ""]}) -> tensor<?x5xf32> {
  %c8 = arith.constant 8 : index
  %re, %im = rnnx.fft %x, %c8 : (!t, index) -> (tensor<?x5xf32>, tensor<?x5xf32>)
  %0 = arith.addf %re, %im : tensor<?x5xf32>
  return %0 : tensor<?x5xf32>
}

// -----

// Each row of a flattened table of positions is a step.
// CHECK-LABEL: func @flattened_table(
// CHECK-SAME: frame = 1 : i64, lookahead = 0 : i64
// CHECK: func @flattened_table.one_frame({{.*}} -> {{.*}}tensor<2xf32>
func.func @flattened_table(%x: tensor<?xf32> {rnnexport.axes = ["T"]}) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %m = arith.muli %n, %c2 : index
  %table = rnnx.iota %n {axis = 0} : (index) -> tensor<?x2xi64>
  %flat = rnnx.reshape %table, %m : (tensor<?x2xi64>, index) -> tensor<?xi64>
  %0 = rnnx.gather %x, %flat {axis = 0} : (tensor<?xf32>, tensor<?xi64>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
