// Written by write_examples.py, with results from ONNX Runtime.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @plain(%x: tensor<?x?x3xf32>, %h: tensor<?x2xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[-0.9, 0.79, -0.35], [0.6, 0.2, -0.34], [0.99, -0.31, -0.41], [0.7, 0.91, 0.63], [-0.14, -0.19, -0.43], [-0.74, 0.09, 0.54]]> : tensor<6x3xf32>
  %recurrent_weights = arith.constant dense<[[-0.59, -0.55], [0.83, 0.92], [-0.1, -0.27], [-0.51, -0.11], [0.25, 0.37], [0.29, 0.72]]> : tensor<6x2xf32>
  %input_bias = arith.constant dense<[-0.26, -0.83, 0.73, 0.81, -0.62, 0.64]> : tensor<6xf32>
  %recurrent_bias = arith.constant dense<[-0.41, 0.52, -0.28, -0.57, -0.85, -0.63]> : tensor<6xf32>
  %result0, %result1 = rnnexport.gru %x state(%h) weights(%input_weights, %recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias)
      : (tensor<?x?x3xf32>, tensor<?x2xf32>, tensor<6x3xf32>, tensor<6x2xf32>, tensor<6xf32>, tensor<6xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>)
  return %result0, %result1 : tensor<?x?x2xf32>, tensor<?x2xf32>
}
// CALL: @plain
// WITH: dense<[[[0.87, 0.54, 0.13], [0.9, -0.96, 0.29]], [[-0.22, -0.14, -0.16], [-0.75, -0.81, -0.38]], [[0.72, 0.44, 0.2], [-0.79, 0.69, 0.49]]]> : tensor<3x2x3xf32>
// WITH: dense<[[-0.5, 0.3], [-0.51, -0.34]]> : tensor<2x2xf32>
// CHECK: @plain
// CHECK-NEXT: tensor<3x2x2xf32>: -0.581 0.222 -0.538 -0.312 {{-0.634|-0.633}} 0.331 -0.579 0.366 -0.687 0.270 -0.789 0.518
// CHECK-NEXT: tensor<2x2xf32>: -0.687 0.270 -0.789 0.518

func.func @clip_and_one_bias(%x: tensor<?x?x3xf32>, %h: tensor<?x2xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[0.66, -0.27, -0.83], [-0.49, -0.17, 0.75], [-0.94, -0.44, 0.24], [0.36, 0.06, -0.64], [-0.39, -0.89, -0.58], [-0.37, 0.84, 0.31]]> : tensor<6x3xf32>
  %recurrent_weights = arith.constant dense<[[0.49, 0.68], [-0.09, 0.61], [0.07, 0.3], [-0.86, 0.46], [0.71, 0.05], [-0.81, 0.38]]> : tensor<6x2xf32>
  %input_bias = arith.constant dense<[0.41, 0.18, -0.1, 0.75, 0.05, 0.6]> : tensor<6xf32>
  %result0, %result1 = rnnexport.gru %x state(%h) weights(%input_weights, %recurrent_weights) input_bias(%input_bias)
      {clip = 0.6}
      : (tensor<?x?x3xf32>, tensor<?x2xf32>, tensor<6x3xf32>, tensor<6x2xf32>, tensor<6xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>)
  return %result0, %result1 : tensor<?x?x2xf32>, tensor<?x2xf32>
}
// CALL: @clip_and_one_bias
// WITH: dense<[[[0.95, -0.22, 0.99], [0.5, -0.92, 0.21]], [[0.65, 0.76, 0.93], [-0.2, -0.35, -0.23]], [[0.9, -0.98, -0.6], [0.7, 0.69, -0.05]]]> : tensor<3x2x3xf32>
// WITH: dense<[[-0.99, -0.88], [-0.71, -0.63]]> : tensor<2x2xf32>
// CHECK: @clip_and_one_bias
// CHECK-NEXT: tensor<3x2x2xf32>: {{-0.698|-0.697}} -0.378 -0.133 -0.453 -0.594 -0.054 0.162 -0.196 0.136 {{-0.218|-0.217}} {{-0.290|-0.289}} {{0.063|0.064}}
// CHECK-NEXT: tensor<2x2xf32>: 0.136 {{-0.218|-0.217}} {{-0.290|-0.289}} {{0.063|0.064}}

func.func @lengths(%x: tensor<?x?x3xf32>, %h: tensor<?x2xf32>, %lengths: tensor<?xi32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[-0.2, -0.48, -0.11], [-0.8, 0.93, -0.76], [-0.29, -0.87, -0.54], [0.36, 0.59, -0.55], [0.08, -0.07, 0.32], [-0.5, -0.74, 0.52]]> : tensor<6x3xf32>
  %recurrent_weights = arith.constant dense<[[0.56, -0.88], [0.36, 0.9], [-0.48, 0.76], [-0.64, 0.27], [0.12, -0.77], [0.45, 0.29]]> : tensor<6x2xf32>
  %recurrent_bias = arith.constant dense<[0.99, 0.1, 0.73, -0.56, 0.82, 0.47]> : tensor<6xf32>
  %result0, %result1 = rnnexport.gru %x state(%h) weights(%input_weights, %recurrent_weights) recurrent_bias(%recurrent_bias) lengths(%lengths)
      : (tensor<?x?x3xf32>, tensor<?x2xf32>, tensor<6x3xf32>, tensor<6x2xf32>, tensor<6xf32>, tensor<?xi32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>)
  return %result0, %result1 : tensor<?x?x2xf32>, tensor<?x2xf32>
}
// CALL: @lengths
// WITH: dense<[[[0.46, 0.43, 0.27], [-0.62, 0.29, -0.57]], [[0.1, 0.18, -0.89], [-0.06, -0.4, 0.92]], [[0.32, 0.97, -0.79], [-0.99, -0.24, 0.36]]]> : tensor<3x2x3xf32>
// WITH: dense<[[-0.4, 0.47], [-0.51, 0.61]]> : tensor<2x2xf32>
// WITH: dense<[2, 0]> : tensor<2xi32>
// CHECK: @lengths
// CHECK-NEXT: tensor<3x2x2xf32>: -0.159 {{0.164|0.165}} 0.000 0.000 -0.085 -0.048 0.000 0.000 0.000 0.000 0.000 0.000
// CHECK-NEXT: tensor<2x2xf32>: -0.085 -0.048 -0.510 0.610

func.func @reverse(%x: tensor<?x?x3xf32>, %h: tensor<?x2xf32>, %input_weights: tensor<6x3xf32>, %recurrent_weights: tensor<6x2xf32>, %input_bias: tensor<6xf32>, %recurrent_bias: tensor<6xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>) {
  %result0, %result1 = rnnexport.gru %x state(%h) weights(%input_weights, %recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias) reverse
      : (tensor<?x?x3xf32>, tensor<?x2xf32>, tensor<6x3xf32>, tensor<6x2xf32>, tensor<6xf32>, tensor<6xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>)
  return %result0, %result1 : tensor<?x?x2xf32>, tensor<?x2xf32>
}
// CALL: @reverse
// WITH: dense<[[[0.63, 0.65, 0.84], [0.57, 0.5, 0.44]], [[0.24, -0.43, 0.82], [-0.21, 0.15, 0.78]], [[0.85, 0.94, 0.25], [0.06, -0.59, 0.64]]]> : tensor<3x2x3xf32>
// WITH: dense<[[0.86, 0.26], [-0.11, 0.98]]> : tensor<2x2xf32>
// WITH: dense<[[-0.08, -0.42, -0.53], [-0.38, -0.86, 0.06], [-0.75, 0.68, 0.66], [-0.7, 0.14, -0.28], [-0.12, -0.65, 0.59], [0.41, -0.07, 0.16]]> : tensor<6x3xf32>
// WITH: dense<[[-0.28, 0.74], [-0.59, -0.23], [-0.71, 0.7], [-0.24, -0.44], [0.06, -0.77], [-0.83, -0.2]]> : tensor<6x2xf32>
// WITH: dense<[-0.79, 0.49, -0.46, 0.27, -0.26, 0.85]> : tensor<6xf32>
// WITH: dense<[-0.41, -0.24, -0.67, 0.43, 0.65, 0.75]> : tensor<6xf32>
// CHECK: @reverse
// CHECK-NEXT: tensor<3x2x2xf32>: -0.061 {{0.816|0.817}} -0.164 {{0.860|0.861}} 0.158 0.743 0.164 0.869 -0.341 0.564 {{0.208|0.209}} 0.936
// CHECK-NEXT: tensor<2x2xf32>: -0.061 {{0.816|0.817}} -0.164 {{0.860|0.861}}

func.func @reverse_with_lengths(%x: tensor<?x?x3xf32>, %h: tensor<?x2xf32>, %lengths: tensor<?xi64>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[0.55, 0.63, -0.73], [-0.38, 0.48, -0.35], [0.31, -0.53, -0.37], [-0.99, -0.78, 0.12], [-0.76, 0.07, 0.95], [-0.81, 0.4, 0.84]]> : tensor<6x3xf32>
  %recurrent_weights = arith.constant dense<[[-0.89, 0.09], [0.34, -0.49], [-0.81, -0.46], [0.23, 0.57], [-0.27, 0.24], [-0.58, -0.61]]> : tensor<6x2xf32>
  %input_bias = arith.constant dense<[0.89, -0.92, 0.69, 0.98, 0.14, 0.3]> : tensor<6xf32>
  %recurrent_bias = arith.constant dense<[0.67, 0.97, -0.83, 0.25, -0.08, 0.34]> : tensor<6xf32>
  %result0, %result1 = rnnexport.gru %x state(%h) weights(%input_weights, %recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias) lengths(%lengths) reverse
      : (tensor<?x?x3xf32>, tensor<?x2xf32>, tensor<6x3xf32>, tensor<6x2xf32>, tensor<6xf32>, tensor<6xf32>, tensor<?xi64>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>)
  return %result0, %result1 : tensor<?x?x2xf32>, tensor<?x2xf32>
}
// CALL: @reverse_with_lengths
// WITH: dense<[[[0.81, -0.6, -0.33], [0.43, 0.44, -0.35]], [[0.84, -0.46, -0.97], [0.08, 0.3, 0.92]], [[-0.23, 0.1, 0.77], [-0.26, -0.72, -0.75]]]> : tensor<3x2x3xf32>
// WITH: dense<[[0.54, -0.25], [-0.83, -0.29]]> : tensor<2x2xf32>
// WITH: dense<[2, 3]> : tensor<2xi64>
// CHECK: @reverse_with_lengths
// CHECK-NEXT: tensor<3x2x2xf32>: -0.269 -0.485 -0.265 {{0.076|0.077}} -0.052 -0.462 -0.003 0.140 0.000 0.000 -0.721 -0.229
// CHECK-NEXT: tensor<2x2xf32>: -0.269 -0.485 -0.265 {{0.076|0.077}}

func.func @reset_before_product(%x: tensor<?x?x3xf32>, %h: tensor<?x2xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[0.5, 0.8, 0.78], [0.6, -0.2, 0.7], [0.93, 0.94, -0.27], [0.19, -0.9, 0.32], [-0.46, 0.08, 0.56], [0.28, 0.99, 0.15]]> : tensor<6x3xf32>
  %recurrent_weights = arith.constant dense<[[-0.97, 0.08], [-0.56, -0.62], [0.17, -0.75], [0.88, 0.94], [0.2, -0.91], [0.31, 0.12]]> : tensor<6x2xf32>
  %input_bias = arith.constant dense<[-0.48, -0.3, -0.35, 0.38, 0.41, 0.34]> : tensor<6xf32>
  %recurrent_bias = arith.constant dense<[0.6, -0.89, -0.32, -0.64, 0.21, 0.25]> : tensor<6xf32>
  %result0, %result1 = rnnexport.gru %x state(%h) weights(%input_weights, %recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias)
      {reset_before_product}
      : (tensor<?x?x3xf32>, tensor<?x2xf32>, tensor<6x3xf32>, tensor<6x2xf32>, tensor<6xf32>, tensor<6xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>)
  return %result0, %result1 : tensor<?x?x2xf32>, tensor<?x2xf32>
}
// CALL: @reset_before_product
// WITH: dense<[[[-0.85, -0.44, 0.29], [-0.94, -0.55, -0.74]], [[0.09, -0.41, -0.8], [-0.37, -0.24, -0.16]], [[-0.05, -0.2, -0.5], [-0.97, 0.19, -0.4]]]> : tensor<3x2x3xf32>
// WITH: dense<[[-0.14, 0.43], [-0.69, 0.54]]> : tensor<2x2xf32>
// CHECK: @reset_before_product
// CHECK-NEXT: tensor<3x2x2xf32>: 0.701 0.231 0.360 {{0.018|0.019}} 0.287 0.199 0.547 0.127 0.316 0.255 0.671 0.303
// CHECK-NEXT: tensor<2x2xf32>: 0.316 0.255 0.671 0.303

func.func @activations(%x: tensor<?x?x3xf32>, %h: tensor<?x2xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[0.07, -0.55, -0.89], [0.79, 0.25, 0.27], [-0.72, 0.51, 0.19], [-0.73, 0.99, 0.96], [0.95, 0.83, 0.44], [0.58, -0.3, 0.46]]> : tensor<6x3xf32>
  %recurrent_weights = arith.constant dense<[[-0.43, 0.26], [0.44, -0.32], [-0.46, -0.31], [0.64, -0.51], [0.33, -0.73], [-0.34, 0.77]]> : tensor<6x2xf32>
  %input_bias = arith.constant dense<[0.23, 0.39, -0.38, -0.92, 0.25, -0.63]> : tensor<6xf32>
  %recurrent_bias = arith.constant dense<[-0.76, 0.46, 0.78, -0.21, 0.65, -0.07]> : tensor<6xf32>
  %result0, %result1 = rnnexport.gru %x state(%h) weights(%input_weights, %recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias)
      {gate_activation = #rnnexport.activation<hard_sigmoid, 0.4, 0.45>, candidate_activation = #rnnexport.activation<softsign>}
      : (tensor<?x?x3xf32>, tensor<?x2xf32>, tensor<6x3xf32>, tensor<6x2xf32>, tensor<6xf32>, tensor<6xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>)
  return %result0, %result1 : tensor<?x?x2xf32>, tensor<?x2xf32>
}
// CALL: @activations
// WITH: dense<[[[-0.9, -0.38, 0.43], [-0.77, 0.87, 0.8]], [[-0.13, 0.1, -0.23], [0.29, 0.5, -0.32]], [[-0.55, 0.15, -0.07], [-0.44, 0.69, 0.4]]]> : tensor<3x2x3xf32>
// WITH: dense<[[0.92, 0.51], [-0.17, 0.84]]> : tensor<2x2xf32>
// CHECK: @activations
// CHECK-NEXT: tensor<3x2x2xf32>: 0.375 -0.062 {{-0.169|-0.168}} {{0.426|0.427}} 0.314 -0.467 0.099 -0.334 0.238 -0.543 0.117 -0.409
// CHECK-NEXT: tensor<2x2xf32>: 0.238 -0.543 0.117 -0.409
