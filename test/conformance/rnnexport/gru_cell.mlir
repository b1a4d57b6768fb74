// Written by write_examples.py, with results from ONNX Runtime.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @plain(%x: tensor<?x3xf32>, %h: tensor<?x2xf32>) -> (tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[0.07, 0.76, 0.23], [-0.25, 0.34, 0.93], [-0.75, -0.5, -0.59], [0.68, -0.64, -0.4], [-0.11, -0.99, 0.72], [0.97, 0.71, -0.38]]> : tensor<6x3xf32>
  %recurrent_weights = arith.constant dense<[[0.44, -0.77], [0.94, -0.33], [0.62, 0.84], [0.45, 0.53], [0.37, -0.74], [0.5, 0.11]]> : tensor<6x2xf32>
  %input_bias = arith.constant dense<[0.77, 0.72, -0.67, 0.81, 0.63, 0.18]> : tensor<6xf32>
  %recurrent_bias = arith.constant dense<[-0.42, 0.59, -0.89, 0.51, -0.5, -0.53]> : tensor<6xf32>
  %result0 = rnnexport.gru_cell %x state(%h) input_weights(%input_weights) recurrent_weights(%recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias)
      : (tensor<?x3xf32>, tensor<?x2xf32>, tensor<6x3xf32>, tensor<6x2xf32>, tensor<6xf32>, tensor<6xf32>) -> (tensor<?x2xf32>)
  return %result0 : tensor<?x2xf32>
}
// CALL: @plain
// WITH: dense<[[0.13, 0.1, -0.53], [-0.6, 0.61, -0.51]]> : tensor<2x3xf32>
// WITH: dense<[[0.64, 0.58], [0.53, -0.44]]> : tensor<2x2xf32>
// CHECK: @plain
// CHECK-NEXT: tensor<2x2xf32>: 0.095 0.565 -0.065 -0.312

func.func @clip_and_one_bias(%x: tensor<?x3xf32>, %h: tensor<?x2xf32>) -> (tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[-0.39, -0.17, -0.68], [0.77, -0.87, 0.24], [-0.31, -0.71, -0.09], [0.38, 0.65, -0.3], [-0.72, -0.62, 0.82], [-0.63, -0.89, -0.7]]> : tensor<6x3xf32>
  %recurrent_weights = arith.constant dense<[[0.25, -0.33], [0.62, -0.34], [-0.83, -0.61], [-0.73, -0.48], [0.93, 0.7], [-0.13, 0.51]]> : tensor<6x2xf32>
  %input_bias = arith.constant dense<[0.46, -0.11, 0.31, 0.64, 0.83, 0.99]> : tensor<6xf32>
  %result0 = rnnexport.gru_cell %x state(%h) input_weights(%input_weights) recurrent_weights(%recurrent_weights) input_bias(%input_bias)
      {clip = 0.6}
      : (tensor<?x3xf32>, tensor<?x2xf32>, tensor<6x3xf32>, tensor<6x2xf32>, tensor<6xf32>) -> (tensor<?x2xf32>)
  return %result0 : tensor<?x2xf32>
}
// CALL: @clip_and_one_bias
// WITH: dense<[[0.41, -0.6, 0.32], [-0.4, -0.49, -0.34]]> : tensor<2x3xf32>
// WITH: dense<[[0.37, 0.31], [0.14, -0.6]]> : tensor<2x2xf32>
// CHECK: @clip_and_one_bias
// CHECK-NEXT: tensor<2x2xf32>: 0.450 0.430 0.281 -0.159

func.func @no_input_weights(%x: tensor<?x6xf32>, %h: tensor<?x2xf32>) -> (tensor<?x2xf32>) {
  %recurrent_weights = arith.constant dense<[[0.12, 0.75], [0.99, 0.51], [0.57, 0.21], [-0.31, 0.17], [-0.34, 0.72], [-0.48, -0.98]]> : tensor<6x2xf32>
  %input_bias = arith.constant dense<[0.7, -0.94, -0.19, -0.11, 0.07, -0.2]> : tensor<6xf32>
  %recurrent_bias = arith.constant dense<[-0.14, -0.5, -0.26, 0.73, 0.82, 0.87]> : tensor<6xf32>
  %result0 = rnnexport.gru_cell %x state(%h) recurrent_weights(%recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias)
      : (tensor<?x6xf32>, tensor<?x2xf32>, tensor<6x2xf32>, tensor<6xf32>, tensor<6xf32>) -> (tensor<?x2xf32>)
  return %result0 : tensor<?x2xf32>
}
// CALL: @no_input_weights
// WITH: dense<[[0.84, 0.88, 0.59, 0.38, 0.72, -0.54], [-0.71, -0.16, -0.94, -0.97, -0.12, -0.61]]> : tensor<2x6xf32>
// WITH: dense<[[-0.22, -0.66], [-0.25, -0.88]]> : tensor<2x2xf32>
// CHECK: @no_input_weights
// CHECK-NEXT: tensor<2x2xf32>: 0.319 {{-0.568|-0.567}} -0.011 -0.690

func.func @reset_before_product(%x: tensor<?x3xf32>, %h: tensor<?x2xf32>) -> (tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[-0.45, 0.25, -0.06], [-0.68, -0.69, 0.81], [-0.22, 0.43, -0.11], [0.08, 0.48, 0.63], [0.61, 0.57, 0.17], [0.21, -0.53, 0.23]]> : tensor<6x3xf32>
  %recurrent_weights = arith.constant dense<[[0.91, 0.43], [-0.61, 0.98], [0.84, -0.46], [-0.69, 0.92], [-0.73, -0.05], [0.64, 0.15]]> : tensor<6x2xf32>
  %input_bias = arith.constant dense<[0.41, 0.12, -0.87, -0.9, 0.8, 0.71]> : tensor<6xf32>
  %recurrent_bias = arith.constant dense<[0.67, -0.82, -0.55, -0.16, 0.9, -0.65]> : tensor<6xf32>
  %result0 = rnnexport.gru_cell %x state(%h) input_weights(%input_weights) recurrent_weights(%recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias)
      {reset_before_product}
      : (tensor<?x3xf32>, tensor<?x2xf32>, tensor<6x3xf32>, tensor<6x2xf32>, tensor<6xf32>, tensor<6xf32>) -> (tensor<?x2xf32>)
  return %result0 : tensor<?x2xf32>
}
// CALL: @reset_before_product
// WITH: dense<[[0.36, -0.19, -0.68], [-0.51, -0.88, 0.81]]> : tensor<2x3xf32>
// WITH: dense<[[-0.42, -0.65], [-0.12, 0.81]]> : tensor<2x2xf32>
// CHECK: @reset_before_product
// CHECK-NEXT: tensor<2x2xf32>: 0.715 {{-0.162|-0.161}} 0.699 0.680

func.func @activations(%x: tensor<?x3xf32>, %h: tensor<?x2xf32>) -> (tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[0.39, -0.57, 0.61], [0.41, 0.58, 0.9], [0.13, 0.51, -0.97], [-0.66, -0.14, -0.6], [0.92, -0.35, 0.34], [0.42, -0.73, 0.7]]> : tensor<6x3xf32>
  %recurrent_weights = arith.constant dense<[[0.79, 0.8], [0.64, 0.07], [-0.11, 0.26], [0.21, 0.99], [0.86, -0.77], [0.38, 0.44]]> : tensor<6x2xf32>
  %input_bias = arith.constant dense<[-0.91, -0.59, 0.7, -0.96, -0.9, -0.49]> : tensor<6xf32>
  %recurrent_bias = arith.constant dense<[0.93, 0.44, 0.3, -0.35, -0.75, 0.72]> : tensor<6xf32>
  %result0 = rnnexport.gru_cell %x state(%h) input_weights(%input_weights) recurrent_weights(%recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias)
      {gate_activation = #rnnexport.activation<hard_sigmoid, 0.4, 0.45>, candidate_activation = #rnnexport.activation<softsign>}
      : (tensor<?x3xf32>, tensor<?x2xf32>, tensor<6x3xf32>, tensor<6x2xf32>, tensor<6xf32>, tensor<6xf32>) -> (tensor<?x2xf32>)
  return %result0 : tensor<?x2xf32>
}
// CALL: @activations
// WITH: dense<[[0.22, -0.65, 0.73], [0.57, 0.13, 0.24]]> : tensor<2x3xf32>
// WITH: dense<[[-0.66, -0.39], [0.84, -0.18]]> : tensor<2x2xf32>
// CHECK: @activations
// CHECK-NEXT: tensor<2x2xf32>: {{-0.523|-0.522}} 0.410 0.587 0.375
