// Written by write_examples.py, with results from ONNX Runtime and PyTorch.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @plain(%x: tensor<?x3xf32>, %h: tensor<?x2xf32>, %c: tensor<?x2xf32>) -> (tensor<?x2xf32>, tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[0.43, 0.07, -0.66], [-0.59, 0.38, -0.36], [0.72, 0.37, 0.48], [0.57, 0.14, 0.55], [0.92, 0.53, 0.94], [0.78, -0.62, -0.58], [0.13, 0.05, 0.89], [-0.52, -0.08, -0.4]]> : tensor<8x3xf32>
  %recurrent_weights = arith.constant dense<[[0.87, 0.25], [-0.69, -0.73], [-0.24, 0.32], [-0.92, 0.95], [-0.83, 0.2], [0.64, 0.22], [0.6, -0.66], [-0.47, -0.89]]> : tensor<8x2xf32>
  %input_bias = arith.constant dense<[0.9, 0.72, 0.05, -0.36, 0.61, 0.75, 0.82, 0.78]> : tensor<8xf32>
  %recurrent_bias = arith.constant dense<[-0.08, 0.61, 0.29, -0.64, -0.33, 0.63, 0.7, 0.73]> : tensor<8xf32>
  %result0, %result1 = rnnexport.lstm_cell %x state(%h, %c) input_weights(%input_weights) recurrent_weights(%recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias)
      : (tensor<?x3xf32>, tensor<?x2xf32>, tensor<?x2xf32>, tensor<8x3xf32>, tensor<8x2xf32>, tensor<8xf32>, tensor<8xf32>) -> (tensor<?x2xf32>, tensor<?x2xf32>)
  return %result0, %result1 : tensor<?x2xf32>, tensor<?x2xf32>
}
// CALL: @plain
// WITH: dense<[[0.22, -0.13, -0.36], [0.77, -0.2, 0.54]]> : tensor<2x3xf32>
// WITH: dense<[[-0.19, 0.22], [0.07, -0.2]]> : tensor<2x2xf32>
// WITH: dense<[[0.72, 0.76], [0.19, 0.95]]> : tensor<2x2xf32>
// CHECK: @plain
// CHECK-NEXT: tensor<2x2xf32>: 0.403 0.611 0.565 0.559
// CHECK-NEXT: tensor<2x2xf32>: 0.629 {{0.984|0.985}} {{0.730|0.731}} 0.981

func.func @clip_and_one_bias(%x: tensor<?x3xf32>, %h: tensor<?x2xf32>, %c: tensor<?x2xf32>) -> (tensor<?x2xf32>, tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[-0.45, 0.18, 0.67], [-0.05, -0.83, 0.53], [0.47, 0.22, -0.3], [0.72, 0.6, 0.71], [0.57, 0.92, 0.78], [-0.11, -0.41, -0.36], [-0.88, -0.16, -0.34], [-0.35, 0.2, -0.32]]> : tensor<8x3xf32>
  %recurrent_weights = arith.constant dense<[[0.41, -0.26], [-0.64, -0.34], [-0.73, 0.27], [-0.23, -0.33], [0.39, -0.13], [0.43, 0.97], [0.87, 0.35], [-0.25, -0.38]]> : tensor<8x2xf32>
  %input_bias = arith.constant dense<[0.61, -0.7, -0.33, 0.66, 0.43, 0.65, 0.11, -0.76]> : tensor<8xf32>
  %result0, %result1 = rnnexport.lstm_cell %x state(%h, %c) input_weights(%input_weights) recurrent_weights(%recurrent_weights) input_bias(%input_bias)
      {clip = 0.6}
      : (tensor<?x3xf32>, tensor<?x2xf32>, tensor<?x2xf32>, tensor<8x3xf32>, tensor<8x2xf32>, tensor<8xf32>) -> (tensor<?x2xf32>, tensor<?x2xf32>)
  return %result0, %result1 : tensor<?x2xf32>, tensor<?x2xf32>
}
// CALL: @clip_and_one_bias
// WITH: dense<[[-0.39, 0.45, -0.23], [0.09, -0.74, -0.4]]> : tensor<2x3xf32>
// WITH: dense<[[0.81, 0.31], [0.34, -0.11]]> : tensor<2x2xf32>
// WITH: dense<[[0.55, 0.65], [0.28, -0.34]]> : tensor<2x2xf32>
// CHECK: @clip_and_one_bias
// CHECK-NEXT: tensor<2x2xf32>: 0.319 0.177 -0.066 0.014
// CHECK-NEXT: tensor<2x2xf32>: 0.542 0.547 {{-0.105|-0.104}} 0.039

func.func @no_input_weights(%x: tensor<?x8xf32>, %h: tensor<?x2xf32>, %c: tensor<?x2xf32>) -> (tensor<?x2xf32>, tensor<?x2xf32>) {
  %recurrent_weights = arith.constant dense<[[-0.6, 0.59], [-0.9, -0.42], [-0.32, 0.38], [-0.08, -0.09], [-0.34, 0.98], [-0.12, 0.67], [-0.86, 0.45], [0.84, 0.05]]> : tensor<8x2xf32>
  %input_bias = arith.constant dense<[-0.44, 0.99, -0.72, 0.31, -0.34, -0.6, 0.16, 0.76]> : tensor<8xf32>
  %recurrent_bias = arith.constant dense<[-0.4, -0.09, 0.19, -0.56, -0.08, -0.87, -0.92, -0.12]> : tensor<8xf32>
  %result0, %result1 = rnnexport.lstm_cell %x state(%h, %c) recurrent_weights(%recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias)
      : (tensor<?x8xf32>, tensor<?x2xf32>, tensor<?x2xf32>, tensor<8x2xf32>, tensor<8xf32>, tensor<8xf32>) -> (tensor<?x2xf32>, tensor<?x2xf32>)
  return %result0, %result1 : tensor<?x2xf32>, tensor<?x2xf32>
}
// CALL: @no_input_weights
// WITH: dense<[[-0.31, 0.88, -0.6, -0.93, -0.56, 0.58, 0.26, 0.29], [0.47, -0.86, 0.16, 0.21, 0.35, 0.23, -0.4, -0.28]]> : tensor<2x8xf32>
// WITH: dense<[[-0.54, 0.79], [-0.67, 0.32]]> : tensor<2x2xf32>
// WITH: dense<[[-0.74, 0.4], [0.99, -0.46]]> : tensor<2x2xf32>
// CHECK: @no_input_weights
// CHECK-NEXT: tensor<2x2xf32>: -0.148 -0.099 0.244 -0.271
// CHECK-NEXT: tensor<2x2xf32>: -0.262 -0.159 {{0.730|0.731}} -0.689

func.func @projection(%x: tensor<?x3xf32>, %h: tensor<?x2xf32>, %c: tensor<?x3xf32>) -> (tensor<?x2xf32>, tensor<?x3xf32>) {
  %input_weights = arith.constant dense<[[0.79, 0.58, -0.9], [-0.82, 0.91, 0.7], [-0.34, -0.29, -0.65], [0.36, 0.71, 0.66], [-0.1, 0.94, -0.95], [0.83, -0.56, 0.18], [0.75, 0.89, 0.3], [-0.4, -0.21, 0.43], [0.76, -0.86, 0.63], [0.78, 0.11, 0.72], [-0.14, 0.51, -0.31], [0.35, -0.19, -0.64]]> : tensor<12x3xf32>
  %recurrent_weights = arith.constant dense<[[-0.61, 0.54], [-0.77, 0.87], [-0.11, -0.57], [0.93, 0.74], [0.88, 0.44], [-0.32, -0.64], [-0.21, 0.92], [-0.62, -0.12], [0.69, 0.1], [0.6, -0.63], [-0.97, 0.43], [0.72, 0.24]]> : tensor<12x2xf32>
  %input_bias = arith.constant dense<[0.7, 0.15, -0.49, -0.06, 0.98, 0.94, -0.76, -0.72, -0.2, -0.5, 0.34, -0.66]> : tensor<12xf32>
  %recurrent_bias = arith.constant dense<[-0.82, 0.45, -0.37, -0.31, 0.15, 0.46, 0.59, -0.83, -0.34, -0.63, 0.2, -0.91]> : tensor<12xf32>
  %projection = arith.constant dense<[[0.39, -0.88, -0.11], [0.19, 0.1, 0.75]]> : tensor<2x3xf32>
  %result0, %result1 = rnnexport.lstm_cell %x state(%h, %c) input_weights(%input_weights) recurrent_weights(%recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias) projection(%projection)
      : (tensor<?x3xf32>, tensor<?x2xf32>, tensor<?x3xf32>, tensor<12x3xf32>, tensor<12x2xf32>, tensor<12xf32>, tensor<12xf32>, tensor<2x3xf32>) -> (tensor<?x2xf32>, tensor<?x3xf32>)
  return %result0, %result1 : tensor<?x2xf32>, tensor<?x3xf32>
}
// CALL: @projection
// WITH: dense<[[-0.1, 0.92, 0.95], [0.87, 0.23, -0.62]]> : tensor<2x3xf32>
// WITH: dense<[[-0.22, 0.78], [-0.71, 0.64]]> : tensor<2x2xf32>
// WITH: dense<[[0.34, 0.16, 0.95], [-0.54, 0.56, -0.23]]> : tensor<2x3xf32>
// CHECK: @projection
// CHECK-NEXT: tensor<2x2xf32>: 0.468 0.016 0.179 -0.060
// CHECK-NEXT: tensor<2x3xf32>: 0.735 -0.685 0.526 {{0.542|0.543}} -0.191 -0.372

func.func @peepholes(%x: tensor<?x3xf32>, %h: tensor<?x2xf32>, %c: tensor<?x2xf32>) -> (tensor<?x2xf32>, tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[-0.58, -0.99, -0.22], [-0.47, 0.54, 0.67], [0.63, -0.59, -0.88], [-0.52, 0.83, 0.27], [0.94, -0.35, -0.75], [-0.34, -0.18, 0.05], [-0.76, -0.93, -0.84], [-0.19, -0.55, -0.97]]> : tensor<8x3xf32>
  %recurrent_weights = arith.constant dense<[[0.86, -0.6], [0.61, -0.3], [0.2, 0.26], [-0.84, 0.16], [-0.9, -0.71], [-0.72, -0.25], [0.93, -0.5], [-0.34, 0.19]]> : tensor<8x2xf32>
  %input_bias = arith.constant dense<[-0.46, 0.13, 0.12, 0.66, 0.77, 0.91, -0.42, 0.89]> : tensor<8xf32>
  %recurrent_bias = arith.constant dense<[-0.72, 0.89, 0.96, -0.83, -0.54, 0.61, -0.86, 0.63]> : tensor<8xf32>
  %peepholes = arith.constant dense<[-0.78, -0.28, 0.58, -0.43, -0.71, -0.49]> : tensor<6xf32>
  %result0, %result1 = rnnexport.lstm_cell %x state(%h, %c) input_weights(%input_weights) recurrent_weights(%recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias) peepholes(%peepholes)
      {clip = 1.2}
      : (tensor<?x3xf32>, tensor<?x2xf32>, tensor<?x2xf32>, tensor<8x3xf32>, tensor<8x2xf32>, tensor<8xf32>, tensor<8xf32>, tensor<6xf32>) -> (tensor<?x2xf32>, tensor<?x2xf32>)
  return %result0, %result1 : tensor<?x2xf32>, tensor<?x2xf32>
}
// CALL: @peepholes
// WITH: dense<[[-0.31, -0.12, -0.87], [-0.22, -0.19, 0.69]]> : tensor<2x3xf32>
// WITH: dense<[[-0.09, 0.48], [-0.9, -0.67]]> : tensor<2x2xf32>
// WITH: dense<[[0.2, 0.67], [0.28, 0.44]]> : tensor<2x2xf32>
// CHECK: @peepholes
// CHECK-NEXT: tensor<2x2xf32>: 0.077 0.465 0.071 {{0.478|0.479}}
// CHECK-NEXT: tensor<2x2xf32>: 0.236 {{0.700|0.701}} 0.319 0.878

func.func @coupled_with_activations(%x: tensor<?x3xf32>, %h: tensor<?x2xf32>, %c: tensor<?x2xf32>) -> (tensor<?x2xf32>, tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[0.67, -0.91, 0.44], [0.54, 0.23, 0.97], [0.83, 0.59, 0.98], [-0.13, 0.42, 0.49], [0.06, 0.39, -0.84], [-0.38, -0.34, 0.92], [-0.95, -0.66, -0.47], [0.36, -0.86, -0.99]]> : tensor<8x3xf32>
  %recurrent_weights = arith.constant dense<[[0.55, -0.61], [-0.62, -0.67], [0.72, 0.38], [0.88, -0.54], [0.74, 0.35], [0.4, 0.47], [0.24, -0.15], [0.2, -0.58]]> : tensor<8x2xf32>
  %input_bias = arith.constant dense<[0.17, 0.72, -0.47, -0.09, -0.11, -0.56, 0.33, 0.42]> : tensor<8xf32>
  %recurrent_bias = arith.constant dense<[-0.28, 0.46, -0.05, -0.68, -0.67, 0.7, 0.92, -0.23]> : tensor<8xf32>
  %result0, %result1 = rnnexport.lstm_cell %x state(%h, %c) input_weights(%input_weights) recurrent_weights(%recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias)
      {couple_input_forget, gate_activation = #rnnexport.activation<hard_sigmoid, 0.4, 0.45>, candidate_activation = #rnnexport.activation<softsign>, cell_activation = #rnnexport.activation<elu, 0.7>}
      : (tensor<?x3xf32>, tensor<?x2xf32>, tensor<?x2xf32>, tensor<8x3xf32>, tensor<8x2xf32>, tensor<8xf32>, tensor<8xf32>) -> (tensor<?x2xf32>, tensor<?x2xf32>)
  return %result0, %result1 : tensor<?x2xf32>, tensor<?x2xf32>
}
// CALL: @coupled_with_activations
// WITH: dense<[[-0.12, 0.76, 0.55], [0.42, -0.67, -0.07]]> : tensor<2x3xf32>
// WITH: dense<[[-0.33, -0.08], [0.51, 0.26]]> : tensor<2x2xf32>
// WITH: dense<[[0.27, 0.18], [-0.28, 0.78]]> : tensor<2x2xf32>
// CHECK: @coupled_with_activations
// CHECK-NEXT: tensor<2x2xf32>: 0.103 {{0.004|0.005}} -0.191 0.367
// CHECK-NEXT: tensor<2x2xf32>: 0.154 0.209 -0.319 0.445
