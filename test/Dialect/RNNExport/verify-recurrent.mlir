// RUN: rnnexport-opt %s --split-input-file --verify-diagnostics

// lstm C1
func.func @f(%x: tensor<2x6xf32>, %h: tensor<2x2xf32>, %r: tensor<6x2xf64>) {
  // expected-error @+1 {{must have the element type 'f32'}}
  %0 = rnnexport.gru_cell %x state(%h) recurrent_weights(%r)
      : (tensor<2x6xf32>, tensor<2x2xf32>, tensor<6x2xf64>) -> tensor<2x2xf32>
  return
}

// -----

// lstm C2
func.func @f(%x: tensor<1x2x6xf32>, %h: tensor<2x2xf32>, %r: tensor<6x2xf32>) {
  // expected-error @+1 {{must have rank 2}}
  %0 = rnnexport.gru_cell %x state(%h) recurrent_weights(%r)
      : (tensor<1x2x6xf32>, tensor<2x2xf32>, tensor<6x2xf32>) -> tensor<2x2xf32>
  return
}

// -----

// lstm C3
func.func @f(%x: tensor<2x6xf32>, %h: tensor<2x?xf32>, %r: tensor<6x2xf32>) {
  // expected-error @+1 {{must have a static, positive size along axis 1}}
  %0 = rnnexport.gru_cell %x state(%h) recurrent_weights(%r)
      : (tensor<2x6xf32>, tensor<2x?xf32>, tensor<6x2xf32>) -> tensor<2x2xf32>
  return
}

// -----

// lstm C4: gates
func.func @f(%x: tensor<2x6xf32>, %h: tensor<2x2xf32>, %r: tensor<8x2xf32>) {
  // expected-error @+1 {{recurrent_weights, a 'tensor<8x2xf32>', must have size 6 along axis 0}}
  %0 = rnnexport.gru_cell %x state(%h) recurrent_weights(%r)
      : (tensor<2x6xf32>, tensor<2x2xf32>, tensor<8x2xf32>) -> tensor<2x2xf32>
  return
}

// -----

// lstm C4: batch
func.func @f(%x: tensor<2x6xf32>, %h: tensor<?x2xf32>, %r: tensor<6x2xf32>) {
  // expected-error @+1 {{the new hidden state, a 'tensor<3x2xf32>', must have size 2 along axis 0}}
  %0 = rnnexport.gru_cell %x state(%h) recurrent_weights(%r)
      : (tensor<2x6xf32>, tensor<?x2xf32>, tensor<6x2xf32>) -> tensor<3x2xf32>
  return
}

// -----

// lstm C4: an input that is not a product
func.func @f(%x: tensor<2x5xf32>, %h: tensor<2x2xf32>, %r: tensor<6x2xf32>) {
  // expected-error @+1 {{input, a 'tensor<2x5xf32>', must have size 6 along axis 1}}
  %0 = rnnexport.gru_cell %x state(%h) recurrent_weights(%r)
      : (tensor<2x5xf32>, tensor<2x2xf32>, tensor<6x2xf32>) -> tensor<2x2xf32>
  return
}

// -----

// lstm C4: peepholes
func.func @f(%x: tensor<?x2x3xf32>, %h: tensor<2x2xf32>, %c: tensor<2x2xf32>,
             %w: tensor<8x3xf32>, %r: tensor<8x2xf32>, %e: tensor<8xf32>) {
  // expected-error @+1 {{peepholes, a 'tensor<8xf32>', must have size 6}}
  %0:3 = rnnexport.lstm %x state(%h, %c) weights(%w, %r) peepholes(%e)
      : (tensor<?x2x3xf32>, tensor<2x2xf32>, tensor<2x2xf32>, tensor<8x3xf32>, tensor<8x2xf32>,
         tensor<8xf32>) -> (tensor<?x2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>)
  return
}

// -----

// lstm C4: lengths
func.func @f(%x: tensor<?x2x3xf32>, %h: tensor<2x2xf32>, %c: tensor<2x2xf32>,
             %w: tensor<8x3xf32>, %r: tensor<8x2xf32>, %e: tensor<3xi64>) {
  // expected-error @+1 {{lengths, a 'tensor<3xi64>', must have size 2}}
  %0:3 = rnnexport.lstm %x state(%h, %c) weights(%w, %r) lengths(%e)
      : (tensor<?x2x3xf32>, tensor<2x2xf32>, tensor<2x2xf32>, tensor<8x3xf32>, tensor<8x2xf32>,
         tensor<3xi64>) -> (tensor<?x2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>)
  return
}

// -----

// lstm C4: projection
func.func @f(%x: tensor<?x2x3xf32>, %h: tensor<2x1xf32>, %c: tensor<2x2xf32>,
             %w: tensor<8x3xf32>, %r: tensor<8x1xf32>, %e: tensor<1x2xf32>) {
  // expected-error @+1 {{output, a 'tensor<?x2x2xf32>', must have size 1 along axis 2}}
  %0:3 = rnnexport.lstm %x state(%h, %c) weights(%w, %r) projection(%e)
      : (tensor<?x2x3xf32>, tensor<2x1xf32>, tensor<2x2xf32>, tensor<8x3xf32>, tensor<8x1xf32>,
         tensor<1x2xf32>) -> (tensor<?x2x2xf32>, tensor<2x1xf32>, tensor<2x2xf32>)
  return
}

// -----

// lstm C5
func.func @f(%x: tensor<2x6xf32>, %h: tensor<2x2xf32>, %r: tensor<6x2xf32>) {
  // expected-error @+1 {{clip must be positive}}
  %0 = rnnexport.gru_cell %x state(%h) recurrent_weights(%r) {clip = 0.0}
      : (tensor<2x6xf32>, tensor<2x2xf32>, tensor<6x2xf32>) -> tensor<2x2xf32>
  return
}

// -----

// An activation lists its coefficients.
// expected-error @+1 {{elu takes 1 coefficients, got 0}}
#a = #rnnexport.activation<elu>

// -----

// An activation is one of the known ones.
// expected-error @+1 {{unknown activation 'gelu'}}
#a = #rnnexport.activation<gelu>
