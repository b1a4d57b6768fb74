// RUN: rnnexport-opt %s --split-input-file --verify-diagnostics

// param C1
// expected-error @+1 {{must have a static type}}
rnnexport.param @s : tensor<?xf32>

// -----

// param C2
// expected-error @+1 {{value must be dense or dense_resource}}
rnnexport.constant @s : tensor<2xf32> = sparse<[[0]], [1.0]> : tensor<2xf32>

// -----

// param C3
// expected-error @+1 {{does not fit 'tensor<?x2xf32>'}}
rnnexport.buffer @s : tensor<?x2xf32> = dense<0.0> : tensor<2x3xf32>

// -----

// param C4
// expected-error @+1 {{dtype "uint16" does not fit}}
rnnexport.param @s : tensor<2xi8> {dtype = "uint16"}

// -----

// get C1
func.func @f() {
  // expected-error @+1 {{@f is not a parameter, a buffer or a constant}}
  %0 = rnnexport.get @f : tensor<2xf32>
  return
}

// -----

// get C2
rnnexport.param @s : tensor<2xf32>
func.func @f() {
  // expected-error @+1 {{result must have the type of @s}}
  %0 = rnnexport.get @s : tensor<3xf32>
  return
}

// -----

// set C1
rnnexport.param @s : tensor<2xf32>
func.func @f(%x: tensor<2xf32>) {
  // expected-error @+1 {{@s is not a buffer}}
  rnnexport.set @s, %x : tensor<2xf32>
  return
}

// -----

// set C2
rnnexport.buffer @s : tensor<2xf32>
func.func @f(%x: tensor<?xf32>) {
  // expected-error @+1 {{does not fit 'tensor<2xf32>'}}
  rnnexport.set @s, %x : tensor<?xf32>
  return
}

// -----

// write_back C1
func.func @f() {
  %x = tensor.empty() : tensor<2xf32>
  // expected-error @+1 {{must write to an argument of the enclosing function}}
  rnnexport.write_back %x to %x : tensor<2xf32>
  return
}

// -----

// write_back C2
func.func @f(%x: tensor<2xf32>, %y: tensor<3xf32>) {
  // expected-error @+1 {{all of {value, argument} have same type}}
  "rnnexport.write_back"(%x, %y) : (tensor<2xf32>, tensor<3xf32>) -> ()
  return
}

// -----

// expected-error @+1 {{dtype "complex64" does not fit}}
rnnexport.param @no_pairs : tensor<2x3xf32> {dtype = "complex64"}

// -----

// expected-error @+1 {{dtype "complex64" does not fit}}
rnnexport.param @too_wide : tensor<3x2xf64> {dtype = "complex64"}

// -----

// expected-error @+1 {{has a name that is reserved for a buffer of type tensor<2xi64>}}
rnnexport.buffer @rnnexport.generator : tensor<3xi64>
