// Written by write_examples.py, with results from ONNX Runtime.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @plain(%x: tensor<?x3xf32>, %h: tensor<?x2xf32>) -> (tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[-0.75, 0.43, 0.66], [0.59, 0.81, -0.82]]> : tensor<2x3xf32>
  %recurrent_weights = arith.constant dense<[[0.43, 0.25], [-0.4, -0.11]]> : tensor<2x2xf32>
  %input_bias = arith.constant dense<[0.9, 0.5]> : tensor<2xf32>
  %recurrent_bias = arith.constant dense<[0.75, 0.95]> : tensor<2xf32>
  %result0 = rnnexport.rnn_cell %x state(%h) input_weights(%input_weights) recurrent_weights(%recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias)
      : (tensor<?x3xf32>, tensor<?x2xf32>, tensor<2x3xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<?x2xf32>)
  return %result0 : tensor<?x2xf32>
}
// CALL: @plain
// WITH: dense<[[-0.64, -0.62, -0.16], [-0.83, 0.4, 0.67]]> : tensor<2x3xf32>
// WITH: dense<[[-0.79, 0.05], [-0.36, 0.93]]> : tensor<2x2xf32>
// CHECK: @plain
// CHECK-NEXT: tensor<2x2xf32>: 0.892 {{0.766|0.767}} 0.995 0.651

func.func @clip_and_one_bias(%x: tensor<?x3xf32>, %h: tensor<?x2xf32>) -> (tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[0.96, 0.58, 0.52], [-0.5, -0.12, -0.54]]> : tensor<2x3xf32>
  %recurrent_weights = arith.constant dense<[[-0.57, 0.77], [0.76, -0.53]]> : tensor<2x2xf32>
  %input_bias = arith.constant dense<[-0.05, 0.98]> : tensor<2xf32>
  %result0 = rnnexport.rnn_cell %x state(%h) input_weights(%input_weights) recurrent_weights(%recurrent_weights) input_bias(%input_bias)
      {clip = 0.6}
      : (tensor<?x3xf32>, tensor<?x2xf32>, tensor<2x3xf32>, tensor<2x2xf32>, tensor<2xf32>) -> (tensor<?x2xf32>)
  return %result0 : tensor<?x2xf32>
}
// CALL: @clip_and_one_bias
// WITH: dense<[[0.78, -0.47, -0.64], [-0.27, -0.43, 0.59]]> : tensor<2x3xf32>
// WITH: dense<[[0.4, 0.56], [0.29, -0.75]]> : tensor<2x2xf32>
// CHECK: @clip_and_one_bias
// CHECK-NEXT: tensor<2x2xf32>: 0.288 0.537 -0.537 0.537

func.func @no_input_weights(%x: tensor<?x2xf32>, %h: tensor<?x2xf32>) -> (tensor<?x2xf32>) {
  %recurrent_weights = arith.constant dense<[[0.08, 0.28], [-0.62, 0.37]]> : tensor<2x2xf32>
  %input_bias = arith.constant dense<[-0.52, -0.98]> : tensor<2xf32>
  %recurrent_bias = arith.constant dense<[-0.25, -0.28]> : tensor<2xf32>
  %result0 = rnnexport.rnn_cell %x state(%h) recurrent_weights(%recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias)
      : (tensor<?x2xf32>, tensor<?x2xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<?x2xf32>)
  return %result0 : tensor<?x2xf32>
}
// CALL: @no_input_weights
// WITH: dense<[[-0.63, -0.42], [0.72, 0.89]]> : tensor<2x2xf32>
// WITH: dense<[[-0.42, 0.83], [-0.56, 0.17]]> : tensor<2x2xf32>
// CHECK: @no_input_weights
// CHECK-NEXT: tensor<2x2xf32>: -0.834 -0.805 -0.047 0.040

func.func @sigmoid(%x: tensor<?x3xf32>, %h: tensor<?x2xf32>) -> (tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[0.21, -0.88, -0.79], [-0.32, -0.92, 0.16]]> : tensor<2x3xf32>
  %recurrent_weights = arith.constant dense<[[0.98, 0.43], [-0.54, 0.95]]> : tensor<2x2xf32>
  %input_bias = arith.constant dense<[-0.86, 0.27]> : tensor<2xf32>
  %recurrent_bias = arith.constant dense<[0.96, -0.27]> : tensor<2xf32>
  %result0 = rnnexport.rnn_cell %x state(%h) input_weights(%input_weights) recurrent_weights(%recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias)
      {activation = #rnnexport.activation<sigmoid>}
      : (tensor<?x3xf32>, tensor<?x2xf32>, tensor<2x3xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<?x2xf32>)
  return %result0 : tensor<?x2xf32>
}
// CALL: @sigmoid
// WITH: dense<[[-0.37, 0.75, 0.43], [0.74, -0.16, 0.4]]> : tensor<2x3xf32>
// WITH: dense<[[-0.32, -0.24], [0.7, 0.82]]> : tensor<2x2xf32>
// CHECK: @sigmoid
// CHECK-NEXT: tensor<2x2xf32>: 0.199 0.364 0.754 0.593

func.func @tanh(%x: tensor<?x3xf32>, %h: tensor<?x2xf32>) -> (tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[-0.4, -0.91, 0.73], [0.82, 0.31, 0.68]]> : tensor<2x3xf32>
  %recurrent_weights = arith.constant dense<[[-0.42, 0.26], [0.98, 0.85]]> : tensor<2x2xf32>
  %input_bias = arith.constant dense<[0.51, 0.99]> : tensor<2xf32>
  %recurrent_bias = arith.constant dense<[-0.68, -0.42]> : tensor<2xf32>
  %result0 = rnnexport.rnn_cell %x state(%h) input_weights(%input_weights) recurrent_weights(%recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias)
      {activation = #rnnexport.activation<tanh>}
      : (tensor<?x3xf32>, tensor<?x2xf32>, tensor<2x3xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<?x2xf32>)
  return %result0 : tensor<?x2xf32>
}
// CALL: @tanh
// WITH: dense<[[-0.48, -0.94, 0.25], [-0.17, 0.46, 0.62]]> : tensor<2x3xf32>
// WITH: dense<[[0.11, 0.71], [0.1, -0.8]]> : tensor<2x2xf32>
// CHECK: @tanh
// CHECK-NEXT: tensor<2x2xf32>: 0.833 0.645 -0.308 0.391

func.func @relu(%x: tensor<?x3xf32>, %h: tensor<?x2xf32>) -> (tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[0.49, 0.72, 0.66], [0.22, 0.92, -0.88]]> : tensor<2x3xf32>
  %recurrent_weights = arith.constant dense<[[-0.24, 0.19], [0.54, 0.43]]> : tensor<2x2xf32>
  %input_bias = arith.constant dense<[-0.29, 0.82]> : tensor<2xf32>
  %recurrent_bias = arith.constant dense<[-0.37, -0.36]> : tensor<2xf32>
  %result0 = rnnexport.rnn_cell %x state(%h) input_weights(%input_weights) recurrent_weights(%recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias)
      {activation = #rnnexport.activation<relu>}
      : (tensor<?x3xf32>, tensor<?x2xf32>, tensor<2x3xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<?x2xf32>)
  return %result0 : tensor<?x2xf32>
}
// CALL: @relu
// WITH: dense<[[-0.64, 0.8, -0.72], [0.06, -0.57, -0.51]]> : tensor<2x3xf32>
// WITH: dense<[[-0.58, -0.99], [-0.62, 0.85]]> : tensor<2x2xf32>
// CHECK: @relu
// CHECK-NEXT: tensor<2x2xf32>: 0.000 0.950 0.000 0.428

func.func @softplus(%x: tensor<?x3xf32>, %h: tensor<?x2xf32>) -> (tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[-0.34, 0.52, -0.44], [-0.84, 0.79, -0.35]]> : tensor<2x3xf32>
  %recurrent_weights = arith.constant dense<[[-0.94, 0.79], [-0.62, 0.69]]> : tensor<2x2xf32>
  %input_bias = arith.constant dense<[0.96, 0.2]> : tensor<2xf32>
  %recurrent_bias = arith.constant dense<[0.51, -0.16]> : tensor<2xf32>
  %result0 = rnnexport.rnn_cell %x state(%h) input_weights(%input_weights) recurrent_weights(%recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias)
      {activation = #rnnexport.activation<softplus>}
      : (tensor<?x3xf32>, tensor<?x2xf32>, tensor<2x3xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<?x2xf32>)
  return %result0 : tensor<?x2xf32>
}
// CALL: @softplus
// WITH: dense<[[-0.91, -0.28, 0.6], [0.92, -0.07, -0.2]]> : tensor<2x3xf32>
// WITH: dense<[[-0.71, -0.42], [0.14, 0.8]]> : tensor<2x2xf32>
// CHECK: @softplus
// CHECK-NEXT: tensor<2x2xf32>: 1.872 0.989 {{1.875|1.876}} 0.575

func.func @affine(%x: tensor<?x3xf32>, %h: tensor<?x2xf32>) -> (tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[0.42, -0.21, 0.18], [-0.34, 0.68, -0.73]]> : tensor<2x3xf32>
  %recurrent_weights = arith.constant dense<[[-0.4, -0.49], [-0.35, -0.12]]> : tensor<2x2xf32>
  %input_bias = arith.constant dense<[0.32, 0.56]> : tensor<2xf32>
  %recurrent_bias = arith.constant dense<[0.22, -0.47]> : tensor<2xf32>
  %result0 = rnnexport.rnn_cell %x state(%h) input_weights(%input_weights) recurrent_weights(%recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias)
      {activation = #rnnexport.activation<affine, 0.7, 0.2>}
      : (tensor<?x3xf32>, tensor<?x2xf32>, tensor<2x3xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<?x2xf32>)
  return %result0 : tensor<?x2xf32>
}
// CALL: @affine
// WITH: dense<[[-0.05, 0.11, 0.39], [0.72, -0.71, 0.54]]> : tensor<2x3xf32>
// WITH: dense<[[0.79, 0.56], [0.25, -0.19]]> : tensor<2x2xf32>
// CHECK: @affine
// CHECK-NEXT: tensor<2x2xf32>: 0.183 -0.113 0.957 {{-0.568|-0.567}}

func.func @leaky_relu(%x: tensor<?x3xf32>, %h: tensor<?x2xf32>) -> (tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[0.1, -0.37, -0.19], [-0.36, -0.31, 0.61]]> : tensor<2x3xf32>
  %recurrent_weights = arith.constant dense<[[-0.37, 0.95], [-0.6, 0.2]]> : tensor<2x2xf32>
  %input_bias = arith.constant dense<[-0.96, -0.42]> : tensor<2xf32>
  %recurrent_bias = arith.constant dense<[-0.75, 0.8]> : tensor<2xf32>
  %result0 = rnnexport.rnn_cell %x state(%h) input_weights(%input_weights) recurrent_weights(%recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias)
      {activation = #rnnexport.activation<leaky_relu, 0.3>}
      : (tensor<?x3xf32>, tensor<?x2xf32>, tensor<2x3xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<?x2xf32>)
  return %result0 : tensor<?x2xf32>
}
// CALL: @leaky_relu
// WITH: dense<[[0.43, -0.27, -0.46], [0.86, -0.65, 0.59]]> : tensor<2x3xf32>
// WITH: dense<[[0.29, 0.85], [0.54, 0.22]]> : tensor<2x2xf32>
// CHECK: @leaky_relu
// CHECK-NEXT: tensor<2x2xf32>: -0.234 0.024 -0.446 0.352

func.func @thresholded_relu(%x: tensor<?x3xf32>, %h: tensor<?x2xf32>) -> (tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[0.77, 0.58, 0.44], [0.06, 0.19, 0.65]]> : tensor<2x3xf32>
  %recurrent_weights = arith.constant dense<[[-0.73, 0.8], [0.17, -0.4]]> : tensor<2x2xf32>
  %input_bias = arith.constant dense<[-0.14, 0.55]> : tensor<2xf32>
  %recurrent_bias = arith.constant dense<[0.49, -0.92]> : tensor<2xf32>
  %result0 = rnnexport.rnn_cell %x state(%h) input_weights(%input_weights) recurrent_weights(%recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias)
      {activation = #rnnexport.activation<thresholded_relu, 0.4>}
      : (tensor<?x3xf32>, tensor<?x2xf32>, tensor<2x3xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<?x2xf32>)
  return %result0 : tensor<?x2xf32>
}
// CALL: @thresholded_relu
// WITH: dense<[[0.5, -0.79, -0.6], [-0.21, -0.07, 0.89]]> : tensor<2x3xf32>
// WITH: dense<[[0.83, 0.67], [-0.86, 0.32]]> : tensor<2x2xf32>
// CHECK: @thresholded_relu
// CHECK-NEXT: tensor<2x2xf32>: 0.000 0.000 1.423 0.000

func.func @scaled_tanh(%x: tensor<?x3xf32>, %h: tensor<?x2xf32>) -> (tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[0.74, -0.2, 0.87], [-0.7, 0.8, 0.99]]> : tensor<2x3xf32>
  %recurrent_weights = arith.constant dense<[[-0.97, -0.94], [0.53, 0.31]]> : tensor<2x2xf32>
  %input_bias = arith.constant dense<[-0.64, 0.12]> : tensor<2xf32>
  %recurrent_bias = arith.constant dense<[0.9, 0.14]> : tensor<2xf32>
  %result0 = rnnexport.rnn_cell %x state(%h) input_weights(%input_weights) recurrent_weights(%recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias)
      {activation = #rnnexport.activation<scaled_tanh, 1.3, 0.6>}
      : (tensor<?x3xf32>, tensor<?x2xf32>, tensor<2x3xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<?x2xf32>)
  return %result0 : tensor<?x2xf32>
}
// CALL: @scaled_tanh
// WITH: dense<[[-0.96, -0.62, 0.83], [0.91, 0.36, 0.46]]> : tensor<2x3xf32>
// WITH: dense<[[0.26, 0.55], [-0.3, 0.18]]> : tensor<2x2xf32>
// CHECK: @scaled_tanh
// CHECK-NEXT: tensor<2x2xf32>: {{-0.287|-0.286}} {{0.955|0.956}} 0.885 0.204
