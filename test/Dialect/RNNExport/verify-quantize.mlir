// RUN: rnnexport-opt %s --split-input-file --verify-diagnostics

func.func @quantize_c1(%x: tensor<2xf32>) {
  // expected-error @+1 {{input and result must have one shape}}
  %q = rnnexport.quantize %x : (tensor<2xf32>) -> tensor<3xf16>
  return
}

// -----

func.func @quantize_c2_integer(%q: tensor<2xi8>) {
  // expected-error @+1 {{integer storage needs a scale}}
  %x = rnnexport.dequantize %q : (tensor<2xi8>) -> tensor<2xf32>
  return
}

// -----

func.func @quantize_c2_half(%q: tensor<2xf16>, %s: tensor<f32>) {
  // expected-error @+1 {{'f16' storage takes no scale}}
  %x = rnnexport.dequantize %q scale(%s) : (tensor<2xf16>, tensor<f32>) -> tensor<2xf32>
  return
}

// -----

func.func @quantize_c3(%q: tensor<2xi32>, %s: tensor<f32>) {
  // expected-error @+1 {{only i8 storage may be unsigned}}
  %x = rnnexport.dequantize %q scale(%s) {is_unsigned} : (tensor<2xi32>, tensor<f32>) -> tensor<2xf32>
  return
}

// -----

func.func @quantize_c4_range(%q: tensor<2xi8>, %s: tensor<2xf32>) {
  // expected-error @+1 {{axis -1 must be an axis}}
  %x = rnnexport.dequantize %q scale(%s) {axis = -1} : (tensor<2xi8>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @quantize_c4_dynamic(%q: tensor<?xi8>, %s: tensor<?xf32>) {
  // expected-error @+1 {{that has a static size}}
  %x = rnnexport.dequantize %q scale(%s) {axis = 0} : (tensor<?xi8>, tensor<?xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @quantize_c5(%x: tensor<2x3xf32>, %s: tensor<2xf32>) {
  // expected-error @+1 {{scale must have the shape [3]}}
  %q = rnnexport.quantize %x scale(%s) {axis = 1} : (tensor<2x3xf32>, tensor<2xf32>) -> tensor<2x3xi8>
  return
}

// -----

func.func @quantize_c6(%x: tensor<2xf32>, %s: tensor<f32>, %z: tensor<i32>) {
  // expected-error @+1 {{zero point must be a 'tensor<i8>'}}
  %q = rnnexport.quantize %x scale(%s) zero_point(%z) : (tensor<2xf32>, tensor<f32>, tensor<i32>) -> tensor<2xi8>
  return
}

// -----

func.func @quantize_c7(%x: tensor<2xf32>) {
  %s = arith.constant dense<[1.0, 0.0]> : tensor<2xf32>
  // expected-error @+1 {{scale must be positive and finite}}
  %q = rnnexport.quantize %x scale(%s) {axis = 0} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi8>
  return
}
