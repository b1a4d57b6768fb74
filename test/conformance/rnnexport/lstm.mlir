// Written by write_examples.py, with results from ONNX Runtime and PyTorch.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @plain(%x: tensor<?x?x3xf32>, %h: tensor<?x2xf32>, %c: tensor<?x2xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>, tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[-0.5, -0.46, -0.47], [-0.63, 0.96, 0.83], [-0.08, -0.53, -0.21], [0.39, -0.86, -0.23], [0.06, 0.17, 0.43], [0.45, 0.32, -0.34], [-0.82, 0.98, 0.61], [-0.1, 0.56, 0.72]]> : tensor<8x3xf32>
  %recurrent_weights = arith.constant dense<[[-0.9, -0.32], [-0.31, 0.67], [-0.25, -0.37], [-0.19, -0.14], [-0.24, -0.61], [-0.17, -0.8], [-0.15, -0.44], [0.99, -0.91]]> : tensor<8x2xf32>
  %input_bias = arith.constant dense<[0.5, -0.19, -0.58, 0.27, -0.74, -0.2, -0.44, 0.33]> : tensor<8xf32>
  %recurrent_bias = arith.constant dense<[0.91, -0.57, 0.75, -0.83, 0.89, -0.67, 0.26, 0.42]> : tensor<8xf32>
  %result0, %result1, %result2 = rnnexport.lstm %x state(%h, %c) weights(%input_weights, %recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias)
      : (tensor<?x?x3xf32>, tensor<?x2xf32>, tensor<?x2xf32>, tensor<8x3xf32>, tensor<8x2xf32>, tensor<8xf32>, tensor<8xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>, tensor<?x2xf32>)
  return %result0, %result1, %result2 : tensor<?x?x2xf32>, tensor<?x2xf32>, tensor<?x2xf32>
}
// CALL: @plain
// WITH: dense<[[[0.62, 0.68, 0.74], [-0.43, -0.18, 0.94]], [[-0.17, -0.78, -0.58], [-0.41, -0.27, 0.38]], [[-0.84, 0.25, 0.39], [-0.52, 0.08, 0.46]]]> : tensor<3x2x3xf32>
// WITH: dense<[[0.99, 0.37], [-0.44, -0.61]]> : tensor<2x2xf32>
// WITH: dense<[[0.18, -0.36], [0.24, -0.89]]> : tensor<2x2xf32>
// CHECK: @plain
// CHECK-NEXT: tensor<3x2x2xf32>: 0.060 -0.408 0.471 -0.459 0.020 -0.187 0.363 {{-0.358|-0.357}} 0.261 -0.392 0.420 -0.361
// CHECK-NEXT: tensor<2x2xf32>: 0.261 -0.392 0.420 -0.361
// CHECK-NEXT: tensor<2x2xf32>: 0.366 -0.529 0.736 -0.444

func.func @clip_and_one_bias(%x: tensor<?x?x3xf32>, %h: tensor<?x2xf32>, %c: tensor<?x2xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>, tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[0.94, 0.66, 0.97], [0.71, 0.89, 0.79], [0.05, -0.14, -0.91], [0.58, -0.53, -0.31], [-0.25, 0.57, 0.39], [-0.46, -0.3, 0.24], [0.75, -0.87, 0.49], [0.13, -0.77, -0.18]]> : tensor<8x3xf32>
  %recurrent_weights = arith.constant dense<[[-0.71, -0.86], [0.65, 0.27], [-0.69, 0.06], [-0.76, 0.12], [0.22, 0.88], [0.14, -0.84], [-0.81, 0.07], [-0.23, -0.93]]> : tensor<8x2xf32>
  %input_bias = arith.constant dense<[0.94, 0.12, 0.39, 0.62, -0.46, -0.32, -0.66, 0.95]> : tensor<8xf32>
  %result0, %result1, %result2 = rnnexport.lstm %x state(%h, %c) weights(%input_weights, %recurrent_weights) input_bias(%input_bias)
      {clip = 0.6}
      : (tensor<?x?x3xf32>, tensor<?x2xf32>, tensor<?x2xf32>, tensor<8x3xf32>, tensor<8x2xf32>, tensor<8xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>, tensor<?x2xf32>)
  return %result0, %result1, %result2 : tensor<?x?x2xf32>, tensor<?x2xf32>, tensor<?x2xf32>
}
// CALL: @clip_and_one_bias
// WITH: dense<[[[0.69, -0.56, -0.98], [0.99, -0.19, 0.53]], [[-0.52, -0.41, 0.24], [0.73, 0.42, 0.13]], [[-0.7, -0.45, -0.54], [0.86, -0.12, -0.43]]]> : tensor<3x2x3xf32>
// WITH: dense<[[-0.47, -0.18], [0.41, 0.15]]> : tensor<2x2xf32>
// WITH: dense<[[-0.1, 0.49], [-0.21, 0.48]]> : tensor<2x2xf32>
// CHECK: @clip_and_one_bias
// CHECK-NEXT: tensor<3x2x2xf32>: -0.217 0.081 -0.173 -0.024 -0.187 0.053 -0.180 -0.229 -0.173 0.020 -0.282 -0.309
// CHECK-NEXT: tensor<2x2xf32>: -0.173 0.020 -0.282 -0.309
// CHECK-NEXT: tensor<2x2xf32>: {{-0.534|-0.533}} {{0.030|0.031}} -0.634 -0.522

func.func @lengths(%x: tensor<?x?x3xf32>, %h: tensor<?x2xf32>, %c: tensor<?x2xf32>, %lengths: tensor<?xi32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>, tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[-0.47, 0.93, 0.53], [-0.64, -0.39, -0.79], [0.95, -0.88, 0.68], [0.94, -0.18, 0.46], [-0.09, 0.55, 0.62], [-0.66, 0.86, -0.35], [0.1, 0.12, 0.21], [-0.25, -0.22, -0.16]]> : tensor<8x3xf32>
  %recurrent_weights = arith.constant dense<[[0.36, 0.94], [0.61, -0.29], [-0.56, 0.67], [0.54, -0.6], [-0.58, 0.2], [0.23, 0.64], [0.91, -0.8], [-0.35, 0.71]]> : tensor<8x2xf32>
  %recurrent_bias = arith.constant dense<[-0.05, -0.19, 0.14, 0.83, -0.56, 0.93, -0.53, -0.28]> : tensor<8xf32>
  %result0, %result1, %result2 = rnnexport.lstm %x state(%h, %c) weights(%input_weights, %recurrent_weights) recurrent_bias(%recurrent_bias) lengths(%lengths)
      : (tensor<?x?x3xf32>, tensor<?x2xf32>, tensor<?x2xf32>, tensor<8x3xf32>, tensor<8x2xf32>, tensor<8xf32>, tensor<?xi32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>, tensor<?x2xf32>)
  return %result0, %result1, %result2 : tensor<?x?x2xf32>, tensor<?x2xf32>, tensor<?x2xf32>
}
// CALL: @lengths
// WITH: dense<[[[0.64, -0.65, 0.72], [0.21, -0.7, 0.17]], [[-0.78, 0.57, 0.58], [0.97, -0.94, 0.67]], [[-0.73, 0.44, 0.05], [-0.88, 0.93, -0.35]]]> : tensor<3x2x3xf32>
// WITH: dense<[[0.54, 0.19], [-0.57, -0.51]]> : tensor<2x2xf32>
// WITH: dense<[[-0.88, -0.31], [0.74, -0.47]]> : tensor<2x2xf32>
// WITH: dense<[2, 0]> : tensor<2xi32>
// CHECK: @lengths
// CHECK-NEXT: tensor<3x2x2xf32>: -0.378 {{-0.111|-0.110}} 0.000 0.000 -0.039 0.076 0.000 0.000 0.000 0.000 0.000 0.000
// CHECK-NEXT: tensor<2x2xf32>: -0.039 0.076 -0.570 -0.510
// CHECK-NEXT: tensor<2x2xf32>: -0.115 0.175 0.740 -0.470

func.func @reverse(%x: tensor<?x?x3xf32>, %h: tensor<?x2xf32>, %c: tensor<?x2xf32>, %input_weights: tensor<8x3xf32>, %recurrent_weights: tensor<8x2xf32>, %input_bias: tensor<8xf32>, %recurrent_bias: tensor<8xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>, tensor<?x2xf32>) {
  %result0, %result1, %result2 = rnnexport.lstm %x state(%h, %c) weights(%input_weights, %recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias) reverse
      : (tensor<?x?x3xf32>, tensor<?x2xf32>, tensor<?x2xf32>, tensor<8x3xf32>, tensor<8x2xf32>, tensor<8xf32>, tensor<8xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>, tensor<?x2xf32>)
  return %result0, %result1, %result2 : tensor<?x?x2xf32>, tensor<?x2xf32>, tensor<?x2xf32>
}
// CALL: @reverse
// WITH: dense<[[[0.97, -0.29, 0.5], [0.12, 0.13, -0.71]], [[-0.6, 0.08, -0.74], [-0.27, -0.1, 0.61]], [[-0.57, -0.59, 0.49], [0.92, 0.75, 0.54]]]> : tensor<3x2x3xf32>
// WITH: dense<[[-0.25, 0.44], [0.35, -0.08]]> : tensor<2x2xf32>
// WITH: dense<[[-0.14, -0.96], [0.28, 0.41]]> : tensor<2x2xf32>
// WITH: dense<[[0.39, 0.3, -0.1], [-0.97, 0.05, 0.46], [-0.38, -0.94, 0.52], [-0.63, 0.83, 0.22], [-0.17, 0.35, -0.74], [-0.76, 0.77, -0.73], [0.4, 0.43, -0.95], [0.69, -0.23, -0.72]]> : tensor<8x3xf32>
// WITH: dense<[[0.89, 0.24], [0.47, 0.66], [0.65, 0.76], [0.53, 0.38], [0.49, 0.1], [-0.92, 0.28], [0.07, -0.21], [0.72, -0.48]]> : tensor<8x2xf32>
// WITH: dense<[0.84, 0.46, 0.99, 0.54, 0.05, -0.23, 0.2, -0.24]> : tensor<8xf32>
// WITH: dense<[-0.3, 0.08, -0.69, 0.34, 0.33, 0.37, 0.75, -0.97]> : tensor<8xf32>
// CHECK: @reverse
// CHECK-NEXT: tensor<3x2x2xf32>: 0.093 -0.118 0.484 0.022 0.268 0.031 {{0.142|0.143}} -0.045 {{-0.093|-0.092}} -0.052 0.232 0.000
// CHECK-NEXT: tensor<2x2xf32>: 0.093 -0.118 0.484 0.022
// CHECK-NEXT: tensor<2x2xf32>: 0.137 {{-0.362|-0.361}} 0.645 {{0.059|0.060}}

func.func @reverse_with_lengths(%x: tensor<?x?x3xf32>, %h: tensor<?x2xf32>, %c: tensor<?x2xf32>, %lengths: tensor<?xi64>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>, tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[0.67, -0.57, 0.5], [-0.73, -0.56, -0.92], [-0.23, 0.63, -0.18], [0.15, 0.33, 0.84], [0.42, -0.54, -0.58], [0.99, 0.68, 0.19], [0.85, 0.41, 0.9], [-0.27, 0.26, -0.74]]> : tensor<8x3xf32>
  %recurrent_weights = arith.constant dense<[[-0.75, -0.7], [0.74, -0.71], [0.32, -0.3], [-0.84, 0.93], [-0.14, -0.55], [-0.65, -0.56], [0.53, 0.77], [0.47, 0.16]]> : tensor<8x2xf32>
  %input_bias = arith.constant dense<[0.61, -0.09, -0.34, -0.14, -0.32, -0.05, 0.25, 0.78]> : tensor<8xf32>
  %recurrent_bias = arith.constant dense<[-0.7, -0.37, 0.09, 0.98, 0.68, 0.76, -0.27, -0.53]> : tensor<8xf32>
  %result0, %result1, %result2 = rnnexport.lstm %x state(%h, %c) weights(%input_weights, %recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias) lengths(%lengths) reverse
      : (tensor<?x?x3xf32>, tensor<?x2xf32>, tensor<?x2xf32>, tensor<8x3xf32>, tensor<8x2xf32>, tensor<8xf32>, tensor<8xf32>, tensor<?xi64>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>, tensor<?x2xf32>)
  return %result0, %result1, %result2 : tensor<?x?x2xf32>, tensor<?x2xf32>, tensor<?x2xf32>
}
// CALL: @reverse_with_lengths
// WITH: dense<[[[0.54, 0.27, -0.49], [0.96, 0.44, -0.92]], [[0.39, 0.5, -0.74], [0.53, 0.47, -0.66]], [[-0.48, -0.31, -0.36], [0.1, 0.26, -0.2]]]> : tensor<3x2x3xf32>
// WITH: dense<[[0.57, 0.8], [-0.48, 0.72]]> : tensor<2x2xf32>
// WITH: dense<[[0.67, 0.74], [-0.22, 0.73]]> : tensor<2x2xf32>
// WITH: dense<[2, 3]> : tensor<2xi64>
// CHECK: @reverse_with_lengths
// CHECK-NEXT: tensor<3x2x2xf32>: {{0.196|0.197}} 0.408 0.189 0.479 0.244 {{0.448|0.449}} 0.079 0.457 0.000 0.000 -0.038 0.377
// CHECK-NEXT: tensor<2x2xf32>: {{0.196|0.197}} 0.408 0.189 0.479
// CHECK-NEXT: tensor<2x2xf32>: 0.316 0.703 {{0.308|0.309}} {{0.819|0.820}}

func.func @projection(%x: tensor<?x?x3xf32>, %h: tensor<?x2xf32>, %c: tensor<?x3xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>, tensor<?x3xf32>) {
  %input_weights = arith.constant dense<[[-0.74, -0.2, -0.8], [-0.28, 0.56, -0.82], [-0.93, -0.16, 0.29], [-0.32, 0.5, 0.19], [0.66, -0.6, -0.96], [-0.98, -0.51, 0.61], [-0.86, -0.91, 0.78], [0.09, 0.57, -0.76], [0.4, -0.54, 0.17], [0.7, -0.52, -0.69], [-0.47, -0.25, -0.97], [0.33, -0.3, 0.38]]> : tensor<12x3xf32>
  %recurrent_weights = arith.constant dense<[[0.93, -0.69], [0.23, -0.51], [-0.12, -0.19], [-0.97, -0.74], [0.18, 0.65], [-0.14, 0.49], [0.17, 0.67], [-0.05, -0.61], [-0.27, -0.56], [0.75, -0.72], [0.33, 0.13], [0.2, 0.63]]> : tensor<12x2xf32>
  %input_bias = arith.constant dense<[-0.51, -0.48, -0.14, 0.25, 0.13, -0.67, 0.84, -0.2, 0.26, -0.21, -0.27, -0.06]> : tensor<12xf32>
  %recurrent_bias = arith.constant dense<[0.29, -0.24, 0.96, -0.65, -0.12, 0.89, -0.77, 0.71, -0.53, 0.31, 0.74, -0.45]> : tensor<12xf32>
  %projection = arith.constant dense<[[0.17, 0.77, -0.58], [-0.89, -0.69, 0.25]]> : tensor<2x3xf32>
  %result0, %result1, %result2 = rnnexport.lstm %x state(%h, %c) weights(%input_weights, %recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias) projection(%projection)
      : (tensor<?x?x3xf32>, tensor<?x2xf32>, tensor<?x3xf32>, tensor<12x3xf32>, tensor<12x2xf32>, tensor<12xf32>, tensor<12xf32>, tensor<2x3xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>, tensor<?x3xf32>)
  return %result0, %result1, %result2 : tensor<?x?x2xf32>, tensor<?x2xf32>, tensor<?x3xf32>
}
// CALL: @projection
// WITH: dense<[[[-0.45, 0.54, 0.75], [0.16, -0.72, -0.52]], [[0.21, 0.69, 0.67], [-0.36, -0.39, 0.58]], [[0.71, -0.9, -0.24], [-0.09, -0.22, -0.91]]]> : tensor<3x2x3xf32>
// WITH: dense<[[0.96, 0.81], [-0.61, 0.09]]> : tensor<2x2xf32>
// WITH: dense<[[0.61, -0.65, -0.32], [-0.07, -0.14, 0.37]]> : tensor<2x3xf32>
// CHECK: @projection
// CHECK-NEXT: tensor<3x2x2xf32>: {{0.118|0.119}} -0.101 -0.056 {{0.004|0.005}} {{0.164|0.165}} -0.131 -0.035 -0.088 0.078 -0.094 0.224 -0.122
// CHECK-NEXT: tensor<2x2xf32>: 0.078 -0.094 0.224 -0.122
// CHECK-NEXT: tensor<2x3xf32>: 0.054 0.109 -0.059 -0.139 0.377 {{-0.099|-0.098}}

func.func @peepholes(%x: tensor<?x?x3xf32>, %h: tensor<?x2xf32>, %c: tensor<?x2xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>, tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[0.43, 0.51, 0.92], [0.35, -0.09, -0.17], [0.11, -0.37, -0.36], [0.55, 0.4, -0.07], [-0.25, 0.98, -0.57], [-0.1, 0.23, 0.95], [-0.28, 0.76, 0.29], [0.78, 0.87, 0.26]]> : tensor<8x3xf32>
  %recurrent_weights = arith.constant dense<[[0.81, -0.59], [0.93, -0.23], [0.58, -0.9], [0.38, -0.65], [-0.15, 0.64], [0.29, 0.5], [0.96, 0.25], [0.92, -0.6]]> : tensor<8x2xf32>
  %input_bias = arith.constant dense<[-0.39, -0.44, 0.53, 0.26, -0.3, -0.48, -0.25, -0.29]> : tensor<8xf32>
  %recurrent_bias = arith.constant dense<[-0.4, -0.5, -0.72, -0.49, -0.65, 0.36, -0.68, -0.96]> : tensor<8xf32>
  %peepholes = arith.constant dense<[0.16, -0.08, -0.88, -0.57, 0.32, 0.05]> : tensor<6xf32>
  %result0, %result1, %result2 = rnnexport.lstm %x state(%h, %c) weights(%input_weights, %recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias) peepholes(%peepholes)
      {clip = 1.2}
      : (tensor<?x?x3xf32>, tensor<?x2xf32>, tensor<?x2xf32>, tensor<8x3xf32>, tensor<8x2xf32>, tensor<8xf32>, tensor<8xf32>, tensor<6xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>, tensor<?x2xf32>)
  return %result0, %result1, %result2 : tensor<?x?x2xf32>, tensor<?x2xf32>, tensor<?x2xf32>
}
// CALL: @peepholes
// WITH: dense<[[[-0.08, 0.06, -0.62], [-0.44, -0.66, 0.43]], [[0.51, -0.49, -0.76], [0.38, -0.82, 0.14]], [[-0.42, 0.96, -0.64], [0.57, 0.22, -0.89]]]> : tensor<3x2x3xf32>
// WITH: dense<[[0.18, -0.24], [0.88, -0.81]]> : tensor<2x2xf32>
// WITH: dense<[[-0.56, 0.52], [-0.57, -0.77]]> : tensor<2x2xf32>
// CHECK: @peepholes
// CHECK-NEXT: tensor<3x2x2xf32>: {{-0.122|-0.121}} {{0.002|0.003}} -0.217 {{-0.138|-0.137}} {{-0.115|-0.114}} -0.057 -0.158 -0.072 -0.073 -0.066 {{-0.135|-0.134}} -0.116
// CHECK-NEXT: tensor<2x2xf32>: -0.073 -0.066 {{-0.135|-0.134}} -0.116
// CHECK-NEXT: tensor<2x2xf32>: -0.189 -0.250 {{-0.664|-0.663}} -0.451

func.func @coupled_with_activations(%x: tensor<?x?x3xf32>, %h: tensor<?x2xf32>, %c: tensor<?x2xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>, tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[0.9, 0.67, 0.2], [0.4, -0.28, 0.66], [0.69, 0.22, 0.5], [-0.39, 0.09, -0.26], [-0.78, 0.84, -0.38], [-0.32, 0.98, 0.65], [-0.44, -0.45, 0.79], [0.31, 0.8, 0.87]]> : tensor<8x3xf32>
  %recurrent_weights = arith.constant dense<[[0.44, -0.97], [0.14, -0.05], [-0.15, 0.1], [-0.35, -0.4], [-0.82, -0.42], [0.83, 0.37], [0.67, -0.29], [0.34, 0.87]]> : tensor<8x2xf32>
  %input_bias = arith.constant dense<[-0.83, 0.67, -0.57, 0.52, -0.07, -0.19, 0.89, 0.58]> : tensor<8xf32>
  %recurrent_bias = arith.constant dense<[0.1, 0.91, 0.8, -0.9, -0.61, 0.97, -0.3, -0.78]> : tensor<8xf32>
  %result0, %result1, %result2 = rnnexport.lstm %x state(%h, %c) weights(%input_weights, %recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias)
      {couple_input_forget, gate_activation = #rnnexport.activation<hard_sigmoid, 0.4, 0.45>, candidate_activation = #rnnexport.activation<softsign>, cell_activation = #rnnexport.activation<elu, 0.7>}
      : (tensor<?x?x3xf32>, tensor<?x2xf32>, tensor<?x2xf32>, tensor<8x3xf32>, tensor<8x2xf32>, tensor<8xf32>, tensor<8xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>, tensor<?x2xf32>)
  return %result0, %result1, %result2 : tensor<?x?x2xf32>, tensor<?x2xf32>, tensor<?x2xf32>
}
// CALL: @coupled_with_activations
// WITH: dense<[[[-0.26, 0.63, 0.56], [0.5, 0.15, -0.87]], [[-0.24, 0.86, 0.16], [0.59, -0.08, 0.06]], [[-0.44, -0.52, -0.84], [-0.14, 0.8, 0.25]]]> : tensor<3x2x3xf32>
// WITH: dense<[[-0.67, 0.77], [0.53, -0.62]]> : tensor<2x2xf32>
// WITH: dense<[[0.47, 0.61], [-0.52, -0.24]]> : tensor<2x2xf32>
// CHECK: @coupled_with_activations
// CHECK-NEXT: tensor<3x2x2xf32>: {{0.247|0.248}} 0.557 -0.134 0.009 {{0.233|0.234}} {{0.618|0.619}} {{-0.157|-0.156}} 0.130 0.217 {{0.030|0.031}} -0.119 0.452
// CHECK-NEXT: tensor<2x2xf32>: 0.217 {{0.030|0.031}} -0.119 0.452
// CHECK-NEXT: tensor<2x2xf32>: 0.373 0.294 -0.340 0.628
