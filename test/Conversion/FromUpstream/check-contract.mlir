// RUN: rnnexport-opt %s --split-input-file --allow-unregistered-dialect --verify-diagnostics \
// RUN:   --rnnexport-from-upstream --rnnexport-check-contract

// Every fault of a module is named in one run.
func.func @types(%x: tensor<4xf32>) {
  // expected-error @+1 {{the type 'i24' is not supported; use i1, i8}}
  %narrow = arith.fptosi %x : tensor<4xf32> to tensor<4xi24>
  %y = linalg.map ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) (%a: f32, %old: f32) {
    // expected-error @+1 {{the type 'f8E5M2' is not supported}}
    %small = arith.truncf %a : f32 to f8E5M2
    linalg.yield %a : f32
  }
  // expected-error @+1 {{give it a rank}}
  %unranked = tensor.cast %x : tensor<4xf32> to tensor<*xf32>
  // expected-error @+1 {{use a dense tensor with no encoding}}
  %encoded = tensor.empty() : tensor<4xf32, "tiled">
  // expected-error @+1 {{no memory holds that many elements}}
  %huge = tensor.empty() : tensor<4000000000x4000000000xf32>
  // expected-error @+1 {{before vectorization}}
  %vector = arith.constant dense<0.0> : vector<4xf32>
  %pairs = tensor.empty() : tensor<4xcomplex<f32>>
  // expected-error @+1 {{complex numbers are not supported in linalg}}
  %copy = linalg.copy ins(%pairs : tensor<4xcomplex<f32>>) outs(%pairs : tensor<4xcomplex<f32>>) -> tensor<4xcomplex<f32>>
  return
}

func.func @ports(
    // expected-error @+1 {{before bufferization}}
    %buffer: memref<4xf32>,
    // expected-error @+1 {{has rank 9, expected at most 8}}
    %deep: tensor<1x1x1x1x1x1x1x1x1xf32>,
    // expected-error @+1 {{a complex argument or result is not supported}}
    %pairs: tensor<complex<f32>>) {
  return
}

func.func @other_dialects(%x: tensor<4xf32>) {
  // expected-error @+1 {{'stablehlo.add' is not supported: StableHLO must first be lowered to linalg}}
  %a = "stablehlo.add"(%x, %x) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  // expected-error @+1 {{torch-mlir-opt --torch-backend-to-linalg-on-tensors-backend-pipeline}}
  "torch.aten.tanh"() : () -> ()
  // expected-error @+1 {{tosa-to-linalg}}
  "tosa.tanh"() : () -> ()
  // expected-error @+1 {{it is IREE's own}}
  "util.optimization_barrier"() : () -> ()
  // expected-error @+1 {{Pass the PyTorch or ONNX model itself}}
  "tm_tensor.scan"() : () -> ()
  // expected-error @+1 {{'audio.halve' is not supported: lower it to linalg}}
  "audio.halve"() : () -> ()
  // expected-error @+1 {{'memref.alloc' is not supported: it works on buffers}}
  %buffer = memref.alloc() : memref<4xf32>
  // expected-error @+1 {{a conversion that did not finish}}
  %b = builtin.unrealized_conversion_cast %x : tensor<4xf32> to tensor<4xi32>
  return
}

// -----

func.func private @declared()
func.func private @odd() {
  // expected-error @+1 {{'even' is recursive; write it as a loop}}
  call @even() : () -> ()
  return
}
func.func private @even() {
  // expected-error @+1 {{'odd' is recursive}}
  call @odd() : () -> ()
  return
}
func.func @calls(%which: i1) {
  // expected-error @+1 {{'declared' has no body}}
  call @declared() : () -> ()
  call @odd() : () -> ()
  %odd = constant @odd : () -> ()
  %even = constant @even : () -> ()
  // expected-error @+1 {{the type '() -> ()' is not supported}}
  %f = arith.select %which, %odd, %even : () -> ()
  // expected-error @+1 {{must be known when compiling}}
  call_indirect %f() : () -> ()
  return
}

// -----

// expected-error @+1 {{the extern global 'w' has no data}}
ml_program.global private @w(#ml_program.extern : tensor<2xf32>) : tensor<2xf32>
// expected-error @+1 {{the value of 'misfit' is no constant of type tensor<2xf32>}}
ml_program.global private @misfit(dense<1> : tensor<3xi32>) : tensor<2xf32>
// expected-error @+1 {{'arith.constant' must be inside a function}}
%loose = arith.constant 0 : i32
// expected-error @+1 {{move its functions and globals to the outermost module}}
module @beside {}
func.func @data(%n: index, %x: tensor<2xi32>) {
  // expected-error @+1 {{lacks the data of dense_resource<__elided__>}}
  %elided = arith.constant dense_resource<__elided__> : tensor<2xf32>
  // expected-error @+1 {{dense_resource<short> has 4 bytes, which do not make a tensor<2xf32>}}
  %short = arith.constant dense_resource<short> : tensor<2xf32>
  // expected-error @+1 {{the divisor in an affine expression must be positive}}
  %rest = affine.apply affine_map<(i) -> (i mod -2)>(%n)
  // expected-error @+1 {{linalg.softmax needs one type of floats}}
  %y = linalg.softmax dimension(0) ins(%x : tensor<2xi32>) outs(%x : tensor<2xi32>) -> tensor<2xi32>
  return
}
{-# dialect_resources: {builtin: {short: "0x040000000000803F"}} #-}
