// RUN: rnnexport-opt %s --split-input-file --rnnexport-stream --verify-diagnostics

!t = tensor<?x1x2xf32>

func.func @backward(%x: !t {rnnexport.axes = ["T", "", ""]}, %h: tensor<1x2xf32>, %w: tensor<6x2xf32>) -> !t {
  // expected-error @below {{cannot stream: a backward layer}}
  %0:2 = rnnexport.gru %x state(%h) weights(%w, %w) reverse : (!t, tensor<1x2xf32>, tensor<6x2xf32>, tensor<6x2xf32>) -> (!t, tensor<1x2xf32>)
  return %0#0 : !t
}

// -----

!t = tensor<?x1x2xf32>

func.func @lengths(%x: !t {rnnexport.axes = ["T", "", ""]}, %h: tensor<1x2xf32>, %w: tensor<6x2xf32>, %ends: tensor<1xi64>) -> !t {
  // expected-error @below {{cannot stream: a layer with lengths}}
  %0:2 = rnnexport.gru %x state(%h) weights(%w, %w) lengths(%ends) : (!t, tensor<1x2xf32>, tensor<6x2xf32>, tensor<6x2xf32>, tensor<1xi64>) -> (!t, tensor<1x2xf32>)
  return %0#0 : !t
}

// -----

!t = tensor<?x1x2xf32>

func.func @from_a_final_state(%x: !t {rnnexport.axes = ["T", "", ""]}, %h: tensor<1x2xf32>, %w: tensor<6x2xf32>) -> !t {
  // expected-error @below {{cannot stream: this layer's final state}}
  %0:2 = rnnexport.gru %x state(%h) weights(%w, %w) : (!t, tensor<1x2xf32>, tensor<6x2xf32>, tensor<6x2xf32>) -> (!t, tensor<1x2xf32>)
  %1:2 = rnnexport.gru %x state(%0#1) weights(%w, %w) : (!t, tensor<1x2xf32>, tensor<6x2xf32>, tensor<6x2xf32>) -> (!t, tensor<1x2xf32>)
  return %1#0 : !t
}

// -----

!t = tensor<?xf32>

func.func @each_place_is_named(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  // expected-error @below {{cannot stream: a reversal over time}}
  %0 = rnnx.reverse %x {axes = array<i64: 0>} : (!t) -> !t
  // expected-error @below {{cannot stream: a softmax over time}}
  %1 = rnnx.softmax %0 {axis = 0} : (!t) -> !t
  // expected-error @below {{cannot stream: a sort over time}}
  %2:2 = rnnx.sort %1 {axis = 0} : (!t) -> (!t, tensor<?xi64>)
  return %2#0 : !t
}

// -----

!t = tensor<?xf32>

func.func @transform(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : !t
  // expected-error @below {{cannot stream: a Fourier transform over time}}
  %0:2 = rnnx.fft %x, %n : (!t, index) -> (!t, !t)
  return %0#0 : !t
}

// -----

!t = tensor<?xf32>

func.func @adaptive_pool(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : !t
  // expected-error @below {{cannot stream: an adaptive pool over time}}
  %0 = rnnx.adaptive_pool %x, %n {combiner = #rnnx.combiner<add>, axis = 0} : (!t, index) -> !t
  return %0 : !t
}

// -----

!t = tensor<?xi1>

func.func @mask(%x: !t {rnnexport.axes = ["T"]}) -> tensor<?xi64> {
  // expected-error @below {{cannot stream: a selection by a mask}}
  %0 = rnnx.nonzero %x : (!t) -> tensor<?xi64>
  return %0 : tensor<?xi64>
}

// -----

!t = tensor<?xf32>

func.func @norm(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : !t
  // expected-error @below {{cannot stream: a reduction over time is known only}}
  %top = rnnx.reduce %x {combiner = #rnnx.combiner<max>, axes = array<i64: 0>} : (!t) -> tensor<f32>
  %tops = rnnx.broadcast %top, %n : (tensor<f32>, index) -> !t
  %0 = arith.divf %x, %tops : !t
  return %0 : !t
}

// -----

!t = tensor<?xf32>

func.func @from_the_last_step(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : !t
  %c1 = arith.constant 1 : index
  %at = arith.subi %n, %c1 : index
  // expected-error @below {{cannot stream: the last steps are known only}}
  %last = tensor.extract %x[%at] : !t
  %all = tensor.splat %last[%n] : !t
  %0 = arith.subf %x, %all : !t
  return %0 : !t
}

// -----

!t = tensor<?xi64>

func.func @by_the_length(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : !t
  %length = arith.index_cast %n : index to i64
  // expected-error @below {{cannot stream: the steps here depend on how long}}
  %all = tensor.splat %length[%n] : !t
  %0 = arith.addi %x, %all : !t
  return %0 : !t
}

// -----

!t = tensor<?x2xf32>

func.func @attention(%x: !t {rnnexport.axes = ["T", ""]}) -> tensor<?x?xf32> {
  // expected-error @below {{cannot stream: each step meets every other}}
  %0 = rnnx.matmul %x, %x {transpose_rhs} : (!t, !t) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// -----

!t = tensor<?x2xf32>

func.func @mixed_over_time(%x: !t {rnnexport.axes = ["T", ""]}, %w: tensor<3x?xf32>) -> tensor<3x2xf32> {
  // expected-error @below {{cannot stream: a product that sums over time}}
  %0 = rnnx.matmul %w, %x : (tensor<3x?xf32>, !t) -> tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}

// -----

!t = tensor<1x?x3xf32>

func.func @time_as_channels(%x: !t {rnnexport.axes = ["", "T", ""]}, %w: tensor<1x2x1xf32>) -> tensor<1x1x3xf32> {
  // expected-error @below {{cannot stream: a convolution takes time for its channels}}
  %0 = rnnx.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, groups = 1} : (!t, tensor<1x2x1xf32>) -> tensor<1x1x3xf32>
  return %0 : tensor<1x1x3xf32>
}

// -----

!t = tensor<?xf32>

func.func @another_axis(%x: !t {rnnexport.axes = ["T"]}, %y: !t) -> !t {
  // expected-error @below {{cannot stream: a tensor with a time axis meets one that has none}}
  %0 = arith.addf %x, %y : !t
  return %0 : !t
}

// -----

!t = tensor<?xf32>

func.func @circular(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %c1 = arith.constant 1 : index
  // expected-error @below {{cannot stream: circular padding}}
  %0 = rnnx.pad %x low [%c1] high [%c1] {mode = #rnnx.pad_mode<circular>} : (!t, index, index) -> !t
  return %0 : !t
}

// -----

!t = tensor<?xf32>

func.func @padded_by_the_length(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : !t
  %zero = arith.constant 0.0 : f32
  // expected-error @below {{cannot stream: the padding at the start depends}}
  %0 = rnnx.pad %x low [%n] high [%c0] value %zero {mode = #rnnx.pad_mode<constant>} : (!t, index, index, f32) -> !t
  return %0 : !t
}

// -----

!t = tensor<?xf32>

func.func @twice(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %y = math.sin %x : !t
  // expected-error @below {{cannot stream: a later piece of this join}}
  %0 = tensor.concat dim(0) %x, %y : (!t, !t) -> !t
  return %0 : !t
}

// -----

!t = tensor<?xf32>

func.func @after_any_size(%x: !t {rnnexport.axes = ["T"]}, %y: !t) -> !t {
  // expected-error @below {{cannot stream: a piece of this join has a size}}
  %0 = tensor.concat dim(0) %y, %x : (!t, !t) -> !t
  return %0 : !t
}

// -----

!t = tensor<?xf32>

func.func @second_half(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : !t
  %c2 = arith.constant 2 : index
  %half = arith.divsi %n, %c2 : index
  // expected-error @below {{cannot stream: where this slice starts}}
  %0 = tensor.extract_slice %x[%half] [%half] [1] : !t to !t
  return %0 : !t
}

// -----

!t = tensor<?xf32>

func.func @first_half(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : !t
  %c2 = arith.constant 2 : index
  %half = arith.divsi %n, %c2 : index
  // expected-error @below {{cannot stream: this op reads steps from ever further back}}
  %0 = tensor.extract_slice %x[0] [%half] [1] : !t to !t
  return %0 : !t
}

// -----

!t = tensor<?xf32>

func.func @at_a_given_step(%x: !t {rnnexport.axes = ["T"]}, %where: tensor<i64>) -> tensor<1xf32> {
  %given = tensor.extract %where[] : tensor<i64>
  %at = arith.index_cast %given : i64 to index
  // expected-error @below {{cannot stream: a position along time depends on something other}}
  %0 = tensor.extract_slice %x[%at] [1] [1] : !t to tensor<1xf32>
  return %0 : tensor<1xf32>
}

// -----

!t = tensor<?xf32>

func.func @read_anywhere(%x: !t {rnnexport.axes = ["T"]}, %at: tensor<?xi64> {rnnexport.axes = ["T"]}) -> !t {
  // expected-error @below {{cannot stream: the positions that are read here do not move}}
  %0 = rnnx.gather %x, %at {axis = 0} : (!t, tensor<?xi64>) -> !t
  return %0 : !t
}

// -----

!t = tensor<?xf32>

func.func @written_anywhere(%x: !t {rnnexport.axes = ["T"]}, %at: tensor<?xi64> {rnnexport.axes = ["T"]}) -> !t {
  // expected-error @below {{cannot stream: the positions that are written here do not move}}
  %0 = rnnx.scatter %x, %x, %at {axis = 0} : (!t, !t, tensor<?xi64>) -> !t
  return %0 : !t
}

// -----

!t = tensor<?xf32>

func.func @huge_window(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  // expected-error @below {{cannot stream: this op reads 1000000000 steps back, which takes over 1 GiB}}
  %0 = rnnx.pool %x {combiner = #rnnx.combiner<max>, window = array<i64: 2>, strides = array<i64: 1>, dilations = array<i64: 1000000000>} : (!t) -> !t
  return %0 : !t
}

// -----

!t = tensor<2x?xf32>

func.func @folded_output(%x: !t {rnnexport.axes = ["", "T"]}) -> tensor<?xf32> {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %n = tensor.dim %x, %c1 : !t
  %all = arith.muli %n, %c2 : index
  // expected-error @below {{cannot stream: an output has time folded into its batch}}
  %0 = rnnx.reshape %x, %all : (!t, index) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// -----

!t = tensor<2x?xf32>

func.func @along_a_fold(%x: !t {rnnexport.axes = ["", "T"]}) -> !t {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %n = tensor.dim %x, %c1 : !t
  %all = arith.muli %n, %c2 : index
  %0 = rnnx.reshape %x, %all : (!t, index) -> tensor<?xf32>
  // expected-error @below {{cannot stream: this op runs along an axis that holds both}}
  %1 = rnnx.cumulate %0 {combiner = #rnnx.combiner<add>, axis = 0} : (tensor<?xf32>) -> tensor<?xf32>
  %2 = rnnx.reshape %1, %n : (tensor<?xf32>, index) -> !t
  return %2 : !t
}

// -----

!t = tensor<?xi32>

func.func @random(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : !t
  %key = arith.constant 1 : i64
  // expected-error @below {{cannot stream: random numbers are drawn}}
  %0:2 = rnnx.random_bits %key, %key, %n : (i64, i64, index) -> (!t, !t)
  return %0#0 : !t
}

// -----

!t = tensor<?xf32>

func.func @input_in_place(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  // expected-error @below {{cannot stream: the model changes an input in place}}
  %0 = math.sin %x : !t
  rnnexport.write_back %0 to %x : !t
  return %0 : !t
}

// -----

!t = tensor<?xf32>

rnnexport.buffer @all : !t = dense<0.0> : tensor<1xf32>
func.func @stored(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  // expected-error @below {{cannot stream: the model stores a tensor with a time axis}}
  %0 = math.sin %x : !t
  rnnexport.set @all, %0 : !t
  return %x : !t
}

// -----

!t = tensor<?xf32>

func.func @unknown_op(%x: !t {rnnexport.axes = ["T"]}) -> tensor<?x1xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : !t
  // expected-error @below {{cannot stream: 'tensor.expand_shape' does not implement StreamableOpInterface}}
  %0 = tensor.expand_shape %x [[0, 1]] output_shape [%n, 1] : !t into tensor<?x1xf32>
  return %0 : tensor<?x1xf32>
}

// -----

!t = tensor<?xf32>

func.func @early_exit(%x: !t {rnnexport.axes = ["T"]}) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : !t
  %zero = arith.constant 0.0 : f32
  %true = arith.constant true
  // expected-error @below {{cannot stream: a loop over time may stop early}}
  %0 = rnnexport.loop_for %i to %n while(%true : i1) carry(%sum = %zero : f32) {
    %next = tensor.extract %x[%i] : !t
    %more = arith.cmpf ogt, %next, %sum : f32
    rnnexport.continue while(%more : i1) carry(%next : f32)
  }
  %1 = tensor.splat %0 : tensor<f32>
  return %1 : tensor<f32>
}

// -----

!t = tensor<?xf32>

func.func @backward_loop(%x: !t {rnnexport.axes = ["T"]}) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : !t
  %zero = arith.constant 0.0 : f32
  %back = arith.constant -1 : index
  %0 = rnnexport.loop_for %i to %n carry(%sum = %zero : f32) {
    %at = arith.muli %i, %back : index
    // expected-error @below {{cannot stream: the step that a loop takes here does not move forward}}
    %step = tensor.extract %x[%at] : !t
    %next = arith.addf %sum, %step : f32
    rnnexport.continue carry(%next : f32)
  }
  %1 = tensor.splat %0 : tensor<f32>
  return %1 : tensor<f32>
}

// -----

!t = tensor<?xf32>

func.func @trip_sees_all(%x: !t {rnnexport.axes = ["T"]}) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : !t
  %zero = arith.constant 0.0 : f32
  %0 = rnnexport.loop_for %i to %n carry(%sum = %zero : f32) {
    // expected-error @below {{cannot stream: a trip of a loop over time uses all the steps}}
    %marked = tensor.insert %sum into %x[%i] : !t
    %next = tensor.extract %marked[%c0] : !t
    rnnexport.continue carry(%next : f32)
  }
  %1 = tensor.splat %0 : tensor<f32>
  return %1 : tensor<f32>
}

// -----

!t = tensor<?xf32>

func.func @trip_sees_the_length(%x: !t {rnnexport.axes = ["T"]}) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : !t
  %zero = arith.constant 0.0 : f32
  %0 = rnnexport.loop_for %i to %n carry(%sum = %zero : f32) {
    // expected-error @below {{cannot stream: a trip of a loop over time depends on how long}}
    %left = arith.muli %n, %i : index
    %whole = arith.index_cast %left : index to i64
    %step = arith.sitofp %whole : i64 to f32
    %next = arith.addf %sum, %step : f32
    rnnexport.continue carry(%next : f32)
  }
  %1 = tensor.splat %0 : tensor<f32>
  return %1 : tensor<f32>
}

// -----

!t = tensor<?xf32>

func.func @growing(%x: !t {rnnexport.axes = ["T"]}, %first: !t) -> !t {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : !t
  // expected-error @below {{cannot stream: a loop over time carries a tensor that changes its size}}
  %0 = rnnexport.loop_for %i to %n carry(%all = %first : !t) resizes [0] {
    %1 = tensor.concat dim(0) %all, %all : (!t, !t) -> !t
    rnnexport.continue carry(%1 : !t)
  }
  return %0 : !t
}

// -----

!t = tensor<?xf32>

func.func @branch_on_parity(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : !t
  %c2 = arith.constant 2 : index
  %rest = arith.remsi %n, %c2 : index
  %odd = arith.cmpi ne, %rest, %c0 : index
  // expected-error @below {{cannot stream: which way this branch goes}}
  %0 = rnnexport.cond %odd : i1 -> !t {
    %1 = math.sin %x : !t
    rnnexport.yield %1 : !t
  } else {
    rnnexport.yield %x : !t
  }
  return %0 : !t
}

// -----

!t = tensor<?xf32>

func.func @state_for_each_trip(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %c33 = arith.constant 33 : index
  %0 = rnnexport.loop_for %i to %c33 carry(%y = %x : !t) {
    // expected-error @+2 {{cannot stream: within a loop or a branch that is not over time}}
    // expected-error @below {{cannot stream: state along time cannot be kept for each trip}}
    %1 = rnnx.cumulate %y {combiner = #rnnx.combiner<add>, axis = 0} : (!t) -> !t
    rnnexport.continue carry(%1 : !t)
  }
  return %0 : !t
}

// -----

// expected-error @below {{cannot stream: no input has a dynamic axis named 'T'}}
module {
  func.func @no_time(%x: tensor<?xf32> {rnnexport.axes = ["B"]}) -> tensor<?xf32> {
    return %x : tensor<?xf32>
  }
}

// -----

// expected-error @below {{cannot stream: an input has two axes that run with 'T'}}
func.func @square(%x: tensor<?x?xf32> {rnnexport.axes = ["T", "T"]}) -> tensor<?x?xf32> {
  return %x : tensor<?x?xf32>
}

// -----

func.func @forward(%x: tensor<?xf32> {rnnexport.axes = ["T"]}) -> tensor<?xf32> {
  return %x : tensor<?xf32>
}
// expected-error @below {{cannot stream: a stream needs the name 'flush', which a method has}}
func.func @flush() {
  return
}
