// RUN: rnnexport-opt %s --split-input-file --convert-rnnx-to-linalg --canonicalize \
// RUN:   --rnnabi-set-target=name=x86-64-v3 --rnncpu-choose-layouts --mlir-print-local-scope | FileCheck %s

// Only the input and the result are copied.
// CHECK-LABEL: func @channels_stay_last_between_convolutions
// CHECK: ins(%arg0 : tensor<1x4x100xf32>) outs(%{{.*}} : tensor<1x100x4xf32>)
// CHECK-NOT: tensor<1x32x{{[0-9]+}}xf32>
// CHECK: math.tanh
// CHECK-NOT: tensor<1x32x{{[0-9]+}}xf32>
// CHECK: tensor.insert_slice {{.*}} into tensor<1x51x32xf32>
// CHECK-NOT: tensor<1x32x{{[0-9]+}}xf32>
// CHECK: ins(%{{.*}} : tensor<1x49x16xf32>) outs(%{{.*}} : tensor<1x16x49xf32>)
func.func @channels_stay_last_between_convolutions(%x: tensor<1x4x100xf32>) -> tensor<1x16x49xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %w = arith.constant dense<0.5> : tensor<32x4x3xf32>
  %u = arith.constant dense<0.25> : tensor<16x32x3xf32>
  %a = rnnx.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, groups = 1} : (tensor<1x4x100xf32>, tensor<32x4x3xf32>) -> tensor<1x32x98xf32>
  %b = math.tanh %a : tensor<1x32x98xf32>
  %c = rnnx.pool %b {combiner = #rnnx.combiner<max>, window = array<i64: 2>, strides = array<i64: 2>, dilations = array<i64: 1>} : (tensor<1x32x98xf32>) -> tensor<1x32x49xf32>
  %d = rnnx.pad %c low[%c0, %c0, %c1] high[%c0, %c0, %c1] value %zero {mode = #rnnx.pad_mode<constant>} : (tensor<1x32x49xf32>, index, index, index, index, index, index, f32) -> tensor<1x32x51xf32>
  %y = rnnx.conv %d, %u {strides = array<i64: 1>, dilations = array<i64: 1>, groups = 1} : (tensor<1x32x51xf32>, tensor<16x32x3xf32>) -> tensor<1x16x49xf32>
  return %y : tensor<1x16x49xf32>
}

// -----

// CHECK-LABEL: func @transposes_around_a_convolution_cancel
// CHECK: %[[Y:.*]] = linalg.generic {{.*}} ins(%arg0, %{{.*}} : tensor<?x100x4xf32>, tensor<32x4x3xf32>)
// CHECK-NOT: linalg.generic
// CHECK: return %[[Y]]
func.func @transposes_around_a_convolution_cancel(%x: tensor<?x100x4xf32>) -> tensor<?x98x32xf32> {
  %w = arith.constant dense<0.5> : tensor<32x4x3xf32>
  %a = rnnx.transpose %x {permutation = array<i64: 0, 2, 1>} : (tensor<?x100x4xf32>) -> tensor<?x4x100xf32>
  %b = rnnx.conv %a, %w {strides = array<i64: 1>, dilations = array<i64: 1>, groups = 1} : (tensor<?x4x100xf32>, tensor<32x4x3xf32>) -> tensor<?x32x98xf32>
  %y = rnnx.transpose %b {permutation = array<i64: 0, 2, 1>} : (tensor<?x32x98xf32>) -> tensor<?x98x32xf32>
  return %y : tensor<?x98x32xf32>
}

// -----

// CHECK-LABEL: func @few_filters_keep_their_positions_last
// CHECK: ins(%arg0, %{{.*}} : tensor<1x4x100xf32>, tensor<2x4x3xf32>) outs(%{{.*}} : tensor<1x2x98xf32>)
func.func @few_filters_keep_their_positions_last(%x: tensor<1x4x100xf32>) -> tensor<1x2x98xf32> {
  %w = arith.constant dense<0.5> : tensor<2x4x3xf32>
  %y = rnnx.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, groups = 1} : (tensor<1x4x100xf32>, tensor<2x4x3xf32>) -> tensor<1x2x98xf32>
  return %y : tensor<1x2x98xf32>
}

// -----

// CHECK-LABEL: func @depthwise_weights_turn_with_the_data
// CHECK: ins(%{{.*}}, %{{.*}} : tensor<1x100x16xf32>, tensor<3x16xf32>)
func.func @depthwise_weights_turn_with_the_data(%x: tensor<1x16x100xf32>) -> tensor<1x16x33xf32> {
  %w = arith.constant dense<0.5> : tensor<16x1x3xf32>
  %y = rnnx.conv %x, %w {strides = array<i64: 3>, dilations = array<i64: 1>, groups = 16} : (tensor<1x16x100xf32>, tensor<16x1x3xf32>) -> tensor<1x16x33xf32>
  return %y : tensor<1x16x33xf32>
}

// -----

// CHECK-LABEL: func @constants_turn_with_the_data
// CHECK: ins(%{{.*}}, %{{.*}} : tensor<2x3x16xf32>, tensor<2x3x16xf32>)
func.func @constants_turn_with_the_data(%x: tensor<2x16x5xf32>) -> tensor<2x16x3xf32> {
  %w = arith.constant dense<0.5> : tensor<16x16x3xf32>
  %gains = arith.constant dense<[
    [[1.0, 2.0, 3.0], [1.0, 2.0, 3.0], [1.0, 2.0, 3.0], [1.0, 2.0, 3.0], [1.0, 2.0, 3.0], [1.0, 2.0, 3.0], [1.0, 2.0, 3.0], [1.0, 2.0, 3.0], [1.0, 2.0, 3.0], [1.0, 2.0, 3.0], [1.0, 2.0, 3.0], [1.0, 2.0, 3.0], [1.0, 2.0, 3.0], [1.0, 2.0, 3.0], [1.0, 2.0, 3.0], [1.0, 2.0, 3.0]],
    [[4.0, 5.0, 6.0], [4.0, 5.0, 6.0], [4.0, 5.0, 6.0], [4.0, 5.0, 6.0], [4.0, 5.0, 6.0], [4.0, 5.0, 6.0], [4.0, 5.0, 6.0], [4.0, 5.0, 6.0], [4.0, 5.0, 6.0], [4.0, 5.0, 6.0], [4.0, 5.0, 6.0], [4.0, 5.0, 6.0], [4.0, 5.0, 6.0], [4.0, 5.0, 6.0], [4.0, 5.0, 6.0], [4.0, 5.0, 6.0]]]> : tensor<2x16x3xf32>
  %y = rnnx.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, groups = 1} : (tensor<2x16x5xf32>, tensor<16x16x3xf32>) -> tensor<2x16x3xf32>
  %z = arith.mulf %y, %gains : tensor<2x16x3xf32>
  return %z : tensor<2x16x3xf32>
}

// -----

// CHECK-LABEL: func @quantization_keeps_the_order
// CHECK: rnnexport.quantize {{.*}}tensor<1x98x16xi8>
// CHECK: rnnexport.dequantize {{.*}}axis = 2{{.*}}tensor<1x98x16xf32>
func.func @quantization_keeps_the_order(%x: tensor<1x16x100xf32>, %one: tensor<f32>, %each: tensor<16xf32>) -> tensor<1x16x98xf32> {
  %w = arith.constant dense<0.5> : tensor<16x16x3xf32>
  %y = rnnx.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, groups = 1} : (tensor<1x16x100xf32>, tensor<16x16x3xf32>) -> tensor<1x16x98xf32>
  %q = rnnexport.quantize %y scale(%one) : (tensor<1x16x98xf32>, tensor<f32>) -> tensor<1x16x98xi8>
  %z = rnnexport.dequantize %q scale(%each) {axis = 1} : (tensor<1x16x98xi8>, tensor<16xf32>) -> tensor<1x16x98xf32>
  return %z : tensor<1x16x98xf32>
}
