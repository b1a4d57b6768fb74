// RUN: rnnexport-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: tensor<6xf32>) {
  // expected-error @below {{cannot turn 6 elements into 4}}
  rnnx.reshape %x : (tensor<6xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<6xf32>) {
  // expected-error @below {{expects 1 sizes, one per dynamic axis, but got 0}}
  rnnx.reshape %x : (tensor<6xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @f(%x: tensor<6xf32>) {
  // expected-error @below {{expects same_size_as to hold an input axis}}
  rnnx.reshape %x {same_size_as = array<i64: 1>} : (tensor<6xf32>) -> tensor<6xf32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @below {{cannot broadcast}}
  rnnx.broadcast %x : (tensor<2xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @f(%x: tensor<2x2xf32>) {
  // expected-error @below {{expects a permutation of 2 axes}}
  rnnx.transpose %x {permutation = array<i64: 0>} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{expects the result to be 'tensor<3x2xf32>'}}
  rnnx.transpose %x {permutation = array<i64: 1, 0>} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @below {{repeats axis 0}}
  rnnx.reverse %x {axes = array<i64: 0, 0>} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<2xui8>) {
  // expected-error @below {{expects float or signless integer elements}}
  rnnx.reverse %x {axes = array<i64: 0>} : (tensor<2xui8>) -> tensor<2xui8>
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @below {{expects 1 low and high amounts}}
  rnnx.pad %x low [] high [] {mode = #rnnx.pad_mode<reflect>} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<f32>) {
  // expected-error @below {{expects a value in the constant mode}}
  rnnx.pad %x low [] high [] {mode = #rnnx.pad_mode<constant>} : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @f(%x: index) {
  // expected-error @below {{has axis 1, out of range for rank 1}}
  rnnx.iota %x {axis = 1} : (index) -> tensor<?xi64>
  return
}

// -----

func.func @f(%x: tensor<2xf32>, %y: tensor<2x2xf32>) {
  // expected-error @below {{expects lhs to have rank 2 or more}}
  rnnx.matmul %x, %y : (tensor<2xf32>, tensor<2x2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>, %y: tensor<4x5xf32>) {
  // expected-error @below {{expects rhs to be 'tensor<3x5xf32>'}}
  rnnx.matmul %x, %y : (tensor<2x3xf32>, tensor<4x5xf32>) -> tensor<2x5xf32>
  return
}

// -----

func.func @f(%x: tensor<2x2xf32>, %y: tensor<2x2xf32>, %z: tensor<3xf32>) {
  // expected-error @below {{expects the bias to be 'tensor<2xf32>'}}
  rnnx.matmul %x, %y, %z : (tensor<2x2xf32>, tensor<2x2xf32>, tensor<3xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2x5xf32>, %y: tensor<?x2x3xf32>) {
  // expected-error @below {{expects weights of a static shape}}
  rnnx.conv %x, %y {strides = array<i64: 1>, dilations = array<i64: 1>, groups = 1} : (tensor<1x2x5xf32>, tensor<?x2x3xf32>) -> tensor<1x3x3xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2x5xf32>, %y: tensor<3x1x3xf32>) {
  // expected-error @below {{cannot split 3 channels into 2 groups}}
  rnnx.conv %x, %y {strides = array<i64: 1>, dilations = array<i64: 1>, groups = 2} : (tensor<1x2x5xf32>, tensor<3x1x3xf32>) -> tensor<1x3x3xf32>
  return
}

// -----

func.func @f(%x: tensor<1x2x5xf32>, %y: tensor<3x2x3xf32>) {
  // expected-error @below {{expects the input to be 'tensor<?x3x?xf32>'}}
  rnnx.conv_transpose %x, %y {strides = array<i64: 1>, dilations = array<i64: 1>, groups = 1} : (tensor<1x2x5xf32>, tensor<3x2x3xf32>) -> tensor<1x2x7xf32>
  return
}

// -----

func.func @f(%x: tensor<5xf32>) {
  // expected-error @below {{expects 1 positive strides}}
  rnnx.pool %x {combiner = #rnnx.combiner<max>, window = array<i64: 2>, strides = array<i64: 0>, dilations = array<i64: 1>} : (tensor<5xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<5xf32>) {
  // expected-error @below {{has an input that is too small for its window}}
  rnnx.pool %x {combiner = #rnnx.combiner<max>, window = array<i64: 9>, strides = array<i64: 1>, dilations = array<i64: 1>} : (tensor<5xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @f(%x: tensor<5xf32>) {
  // expected-error @below {{has axis -1, out of range}}
  rnnx.cumulate %x {combiner = #rnnx.combiner<add>, axis = -1} : (tensor<5xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @f(%x: tensor<5xf32>) {
  // expected-error @below {{expects the max or min combiner}}
  rnnx.arg_reduce %x {combiner = #rnnx.combiner<add>, axis = 0} : (tensor<5xf32>) -> tensor<i64>
  return
}

// -----

func.func @f(%x: tensor<5xf32>) {
  // expected-error @below {{expects values and positions of one shape}}
  rnnx.sort %x {axis = 0} : (tensor<5xf32>) -> (tensor<5xf32>, tensor<4xi64>)
  return
}

// -----

func.func @f(%x: tensor<5xi32>) {
  // expected-error @below {{expects float elements}}
  rnnx.softmax %x {axis = 0} : (tensor<5xi32>) -> tensor<5xi32>
  return
}

// -----

func.func @f(%x: tensor<5xf32>) {
  // expected-error @below {{expects at least one index tensor}}
  rnnx.gather %x {axis = 0} : (tensor<5xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @f(%x: tensor<5xf32>, %y: tensor<2xi64>) {
  // expected-error @below {{cannot address 1 axes from axis 1 on in rank 1}}
  rnnx.gather %x, %y {axis = 1} : (tensor<5xf32>, tensor<2xi64>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<5x5xf32>, %y: tensor<2xi64>, %z: tensor<3xi64>) {
  // expected-error @below {{expects index tensors of one shape}}
  rnnx.gather %x, %y, %z {axis = 0} : (tensor<5x5xf32>, tensor<2xi64>, tensor<3xi64>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<5xf32>, %y: tensor<3xf32>, %z: tensor<2xi64>) {
  // expected-error @below {{expects the updates to be 'tensor<2xf32>'}}
  rnnx.scatter %x, %y, %z {axis = 0} : (tensor<5xf32>, tensor<3xf32>, tensor<2xi64>) -> tensor<5xf32>
  return
}

// -----

func.func @f(%x: tensor<5xi1>) {
  // expected-error @below {{expects the result to be 'tensor<?xi64>'}}
  rnnx.nonzero %x : (tensor<5xi1>) -> tensor<?xi32>
  return
}

// -----

func.func @f(%x: tensor<0xf32>) {
  // expected-error @below {{has too many elements in 'tensor<4294967296x4294967296xf32>'}}
  rnnx.reshape %x : (tensor<0xf32>) -> tensor<4294967296x4294967296xf32>
  return
}

// -----

func.func @f(%x: tensor<1x1x?xf32>, %w: tensor<1x1x5xf32>) {
  // expected-error @below {{span, stride and dilation are at most 1073741824}}
  rnnx.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 4611686018427387904>, groups = 1} : (tensor<1x1x?xf32>, tensor<1x1x5xf32>) -> tensor<1x1x?xf32>
  return
}

// -----

func.func @f(%x: tensor<6xf32>, %y: tensor<6xf64>) {
  // expected-error @below {{expects parts of type 'tensor<6xf32>'}}
  rnnx.complex %x, %y : (tensor<6xf32>, tensor<6xf64>) -> tensor<6xcomplex<f32>>
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{expects complex<f32> or complex<f64>}}
  %a, %b = rnnx.parts %x : (f32) -> (f32, f32)
  return
}

// -----

func.func @f(%z: tensor<6xcomplex<f32>>) {
  // expected-error @below {{expects float or signless integer elements}}
  rnnx.reduce %z {combiner = #rnnx.combiner<mul>, axes = array<i64: 0>}
      : (tensor<6xcomplex<f32>>) -> tensor<complex<f32>>
  return
}

// -----

func.func @f(%x: tensor<6xf32>, %n: index) {
  // expected-error @below {{expects two tensors on one side}}
  %y = rnnx.fft %x, %n : (tensor<6xf32>, index) -> tensor<6xf32>
  return
}

// -----

func.func @f(%x: tensor<6xf32>, %n: index) {
  // expected-error @below {{expects the result to be 'tensor<4xf32>'}}
  %a, %b = rnnx.fft %x, %n : (tensor<6xf32>, index) -> (tensor<6xf32>, tensor<6xf32>)
  return
}

// -----

func.func @f(%x: tensor<6xf32>, %n: index) {
  // expected-error @below {{cannot make 12 numbers from 'tensor<6xf32>'}}
  %y = rnnx.fft %x, %x, %n : (tensor<6xf32>, tensor<6xf32>, index) -> tensor<12xf32>
  return
}

// -----

func.func @f(%key: i64) {
  // expected-error @below {{expects 1 sizes}}
  %a, %b = rnnx.random_bits %key, %key : (i64, i64) -> (tensor<?xi32>, tensor<?xi32>)
  return
}

// -----

func.func @f(%x: tensor<6xf32>) {
  // expected-error @below {{expects the add combiner and floats with log}}
  rnnx.cumulate %x {combiner = #rnnx.combiner<max>, axis = 0, log} : (tensor<6xf32>) -> tensor<6xf32>
  return
}
