// Written by write_examples.py, with results from ONNX Runtime.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @plain(%x: tensor<?x?x3xf32>, %h: tensor<?x2xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[-0.61, 0.12, 0.97], [-0.41, 0.38, 0.73]]> : tensor<2x3xf32>
  %recurrent_weights = arith.constant dense<[[-0.55, 0.11], [-0.35, -0.24]]> : tensor<2x2xf32>
  %input_bias = arith.constant dense<[-0.75, 0.2]> : tensor<2xf32>
  %recurrent_bias = arith.constant dense<[-0.47, 0.11]> : tensor<2xf32>
  %result0, %result1 = rnnexport.rnn %x state(%h) weights(%input_weights, %recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias)
      : (tensor<?x?x3xf32>, tensor<?x2xf32>, tensor<2x3xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>)
  return %result0, %result1 : tensor<?x?x2xf32>, tensor<?x2xf32>
}
// CALL: @plain
// WITH: dense<[[[-0.29, -0.82, 0.49], [-0.74, -0.61, 0.58]], [[0.89, -0.05, 0.5], [0.92, 0.25, -0.83]], [[-0.1, -0.67, 0.19], [-0.69, 0.13, 0.36]]]> : tensor<3x2x3xf32>
// WITH: dense<[[0.09, -0.29], [0.95, 0.23]]> : tensor<2x2xf32>
// CHECK: @plain
// CHECK-NEXT: tensor<3x2x2xf32>: -0.634 0.472 -0.651 0.395 -0.708 {{0.379|0.380}} {{-0.974|-0.973}} -0.418 -0.554 0.373 0.055 0.873
// CHECK-NEXT: tensor<2x2xf32>: -0.554 0.373 0.055 0.873

func.func @clip_and_one_bias(%x: tensor<?x?x3xf32>, %h: tensor<?x2xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[-0.67, -0.68, 0.64], [0.23, 0.21, -0.43]]> : tensor<2x3xf32>
  %recurrent_weights = arith.constant dense<[[0.97, -0.61], [-0.79, -0.76]]> : tensor<2x2xf32>
  %input_bias = arith.constant dense<[-0.41, -0.47]> : tensor<2xf32>
  %result0, %result1 = rnnexport.rnn %x state(%h) weights(%input_weights, %recurrent_weights) input_bias(%input_bias)
      {clip = 0.6}
      : (tensor<?x?x3xf32>, tensor<?x2xf32>, tensor<2x3xf32>, tensor<2x2xf32>, tensor<2xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>)
  return %result0, %result1 : tensor<?x?x2xf32>, tensor<?x2xf32>
}
// CALL: @clip_and_one_bias
// WITH: dense<[[[-0.1, -0.86, 0.5], [-0.56, 0.99, 0.49]], [[-0.83, -0.17, -0.59], [-0.82, -0.52, -0.23]], [[-0.15, -0.75, -0.16], [-0.63, 0.74, -0.93]]]> : tensor<3x2x3xf32>
// WITH: dense<[[0.75, 0.56], [0.25, -0.51]]> : tensor<2x2xf32>
// CHECK: @clip_and_one_bias
// CHECK-NEXT: tensor<3x2x2xf32>: 0.537 -0.537 0.158 -0.390 0.537 -0.429 0.537 -0.460 0.537 -0.537 -0.277 {{-0.134|-0.133}}
// CHECK-NEXT: tensor<2x2xf32>: 0.537 -0.537 -0.277 {{-0.134|-0.133}}

func.func @lengths(%x: tensor<?x?x3xf32>, %h: tensor<?x2xf32>, %lengths: tensor<?xi32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[0.3, -0.94, 0.73], [-0.26, -0.41, -0.65]]> : tensor<2x3xf32>
  %recurrent_weights = arith.constant dense<[[0.14, 0.27], [-0.82, -0.59]]> : tensor<2x2xf32>
  %recurrent_bias = arith.constant dense<[-0.56, -0.54]> : tensor<2xf32>
  %result0, %result1 = rnnexport.rnn %x state(%h) weights(%input_weights, %recurrent_weights) recurrent_bias(%recurrent_bias) lengths(%lengths)
      : (tensor<?x?x3xf32>, tensor<?x2xf32>, tensor<2x3xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<?xi32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>)
  return %result0, %result1 : tensor<?x?x2xf32>, tensor<?x2xf32>
}
// CALL: @lengths
// WITH: dense<[[[-0.54, -0.64, 0.99], [0.09, 0.73, -0.69]], [[0.24, 0.17, -0.45], [0.37, -0.84, 0.85]], [[-0.16, 0.44, 0.48], [0.89, 0.42, -0.25]]]> : tensor<3x2x3xf32>
// WITH: dense<[[0.35, -0.77], [0.84, 0.26]]> : tensor<2x2xf32>
// WITH: dense<[2, 0]> : tensor<2xi32>
// CHECK: @lengths
// CHECK-NEXT: tensor<3x2x2xf32>: {{0.416|0.417}} {{-0.547|-0.546}} 0.000 0.000 -0.788 -0.379 0.000 0.000 0.000 0.000 0.000 0.000
// CHECK-NEXT: tensor<2x2xf32>: -0.788 -0.379 0.840 0.260

func.func @reverse(%x: tensor<?x?x3xf32>, %h: tensor<?x2xf32>, %input_weights: tensor<2x3xf32>, %recurrent_weights: tensor<2x2xf32>, %input_bias: tensor<2xf32>, %recurrent_bias: tensor<2xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>) {
  %result0, %result1 = rnnexport.rnn %x state(%h) weights(%input_weights, %recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias) reverse
      : (tensor<?x?x3xf32>, tensor<?x2xf32>, tensor<2x3xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>)
  return %result0, %result1 : tensor<?x?x2xf32>, tensor<?x2xf32>
}
// CALL: @reverse
// WITH: dense<[[[-0.72, -0.42, -0.82], [0.2, 0.22, -0.06]], [[0.08, -0.86, -0.85], [0.7, 0.99, 0.67]], [[0.45, 0.9, 0.36], [0.38, 0.34, -0.11]]]> : tensor<3x2x3xf32>
// WITH: dense<[[-0.89, 0.86], [-0.6, 0.17]]> : tensor<2x2xf32>
// WITH: dense<[[-0.28, -0.24, -0.22], [-0.75, 0.2, -0.32]]> : tensor<2x3xf32>
// WITH: dense<[[-0.2, 0.85], [0.75, -0.33]]> : tensor<2x2xf32>
// WITH: dense<[0.37, 0.64]> : tensor<2xf32>
// WITH: dense<[-0.14, 0.09]> : tensor<2xf32>
// CHECK: @reverse
// CHECK-NEXT: tensor<3x2x2xf32>: {{0.894|0.895}} 0.841 0.493 0.238 0.089 {{0.881|0.882}} -0.362 0.392 {{0.615|0.616}} -0.457 0.319 0.042
// CHECK-NEXT: tensor<2x2xf32>: {{0.894|0.895}} 0.841 0.493 0.238

func.func @reverse_with_lengths(%x: tensor<?x?x3xf32>, %h: tensor<?x2xf32>, %lengths: tensor<?xi64>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[0.24, 0.67, -0.58], [-0.76, 0.33, 0.63]]> : tensor<2x3xf32>
  %recurrent_weights = arith.constant dense<[[0.5, 0.83], [0.56, -0.75]]> : tensor<2x2xf32>
  %input_bias = arith.constant dense<[-0.95, -0.82]> : tensor<2xf32>
  %recurrent_bias = arith.constant dense<[-0.86, -0.65]> : tensor<2xf32>
  %result0, %result1 = rnnexport.rnn %x state(%h) weights(%input_weights, %recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias) lengths(%lengths) reverse
      : (tensor<?x?x3xf32>, tensor<?x2xf32>, tensor<2x3xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<?xi64>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>)
  return %result0, %result1 : tensor<?x?x2xf32>, tensor<?x2xf32>
}
// CALL: @reverse_with_lengths
// WITH: dense<[[[-0.73, -0.25, -0.56], [0.79, 0.82, -0.48]], [[0.21, -0.57, 0.52], [-0.15, -0.93, 0.12]], [[-0.98, -0.54, 0.86], [0.29, -0.35, -0.95]]]> : tensor<3x2x3xf32>
// WITH: dense<[[0.56, 0.06], [0.27, -0.47]]> : tensor<2x2xf32>
// WITH: dense<[2, 3]> : tensor<2xi64>
// CHECK: @reverse_with_lengths
// CHECK-NEXT: tensor<3x2x2xf32>: -0.995 -0.852 -0.966 -0.964 -0.971 -0.840 -0.999 -0.884 0.000 0.000 -0.933 -0.956
// CHECK-NEXT: tensor<2x2xf32>: -0.995 -0.852 -0.966 -0.964

func.func @leaky_relu(%x: tensor<?x?x3xf32>, %h: tensor<?x2xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[0.81, 0.53, 0.09], [-0.66, -0.46, -0.43]]> : tensor<2x3xf32>
  %recurrent_weights = arith.constant dense<[[-0.74, -0.83], [-0.26, -0.98]]> : tensor<2x2xf32>
  %input_bias = arith.constant dense<[-0.95, -0.18]> : tensor<2xf32>
  %recurrent_bias = arith.constant dense<[0.36, -0.41]> : tensor<2xf32>
  %result0, %result1 = rnnexport.rnn %x state(%h) weights(%input_weights, %recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias)
      {activation = #rnnexport.activation<leaky_relu, 0.3>}
      : (tensor<?x?x3xf32>, tensor<?x2xf32>, tensor<2x3xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>)
  return %result0, %result1 : tensor<?x?x2xf32>, tensor<?x2xf32>
}
// CALL: @leaky_relu
// WITH: dense<[[[0.63, -0.39, 0.05], [-0.23, -0.35, 0.37]], [[0.98, 0.11, 0.97], [-0.73, -0.2, 0.44]], [[0.89, -0.6, -0.47], [0.91, 0.07, 0.82]]]> : tensor<3x2x3xf32>
// WITH: dense<[[-0.67, -0.93], [0.05, -0.45]]> : tensor<2x2xf32>
// CHECK: @leaky_relu
// CHECK-NEXT: tensor<3x2x2xf32>: 0.986 0.238 {{-0.178|-0.177}} {{-0.003|-0.002}} -0.173 -0.658 -0.334 -0.047 0.445 -0.003 0.544 -0.433
// CHECK-NEXT: tensor<2x2xf32>: 0.445 -0.003 0.544 -0.433

func.func @f16(%x: tensor<?x?x3xf16>, %h: tensor<?x2xf16>) -> (tensor<?x?x2xf16>, tensor<?x2xf16>) {
  %input_weights = arith.constant dense<[[-0.5, -0.64990234375, -0.300048828125], [-0.7900390625, 0.68017578125, -0.1199951171875]]> : tensor<2x3xf16>
  %recurrent_weights = arith.constant dense<[[0.199951171875, -0.85009765625], [0.340087890625, 0.449951171875]]> : tensor<2x2xf16>
  %input_bias = arith.constant dense<[0.27001953125, 0.330078125]> : tensor<2xf16>
  %recurrent_bias = arith.constant dense<[0.429931640625, 0.1700439453125]> : tensor<2xf16>
  %result0, %result1 = rnnexport.rnn %x state(%h) weights(%input_weights, %recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias)
      : (tensor<?x?x3xf16>, tensor<?x2xf16>, tensor<2x3xf16>, tensor<2x2xf16>, tensor<2xf16>, tensor<2xf16>) -> (tensor<?x?x2xf16>, tensor<?x2xf16>)
  return %result0, %result1 : tensor<?x?x2xf16>, tensor<?x2xf16>
}
// CALL: @f16
// WITH: dense<[[[0.7001953125, -0.07000732421875, -0.340087890625], [0.83984375, 0.1600341796875, 0.72021484375]], [[-0.5, 0.419921875, -0.2900390625], [0.429931640625, 0.60009765625, -0.93017578125]], [[-0.93994140625, -0.919921875, -0.60986328125], [0.97998046875, -0.1300048828125, 0.830078125]]]> : tensor<3x2x3xf16>
// WITH: dense<[[0.89990234375, 0.1099853515625], [-0.72998046875, -0.83984375]]> : tensor<2x2xf16>
// CHECK: @f16
// CHECK-NEXT: tensor<3x2x2xf16>: {{0.524|0.525|0.526}} {{0.286|0.287|0.288}} {{0.483|0.484|0.485}} {{-0.646|-0.645|-0.644}} {{0.554|0.555|0.556}} {{0.908|0.909|0.910}} {{0.769|0.770|0.771}} {{0.503|0.504|0.505}} {{0.858|0.859|0.860}} {{0.857|0.858|0.859}} {{-0.226|-0.225|-0.224}} {{0.025|0.026|0.027}}
// CHECK-NEXT: tensor<2x2xf16>: {{0.858|0.859|0.860}} {{0.857|0.858|0.859}} {{-0.226|-0.225|-0.224}} {{0.025|0.026|0.027}}

func.func @f64(%x: tensor<?x?x3xf64>, %h: tensor<?x2xf64>) -> (tensor<?x?x2xf64>, tensor<?x2xf64>) {
  %input_weights = arith.constant dense<[[0.32, -0.71, 0.44], [0.87, -0.97, -0.83]]> : tensor<2x3xf64>
  %recurrent_weights = arith.constant dense<[[-0.71, 0.78], [0.93, 0.75]]> : tensor<2x2xf64>
  %input_bias = arith.constant dense<[-0.29, -0.24]> : tensor<2xf64>
  %recurrent_bias = arith.constant dense<[-0.67, -0.41]> : tensor<2xf64>
  %result0, %result1 = rnnexport.rnn %x state(%h) weights(%input_weights, %recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias)
      : (tensor<?x?x3xf64>, tensor<?x2xf64>, tensor<2x3xf64>, tensor<2x2xf64>, tensor<2xf64>, tensor<2xf64>) -> (tensor<?x?x2xf64>, tensor<?x2xf64>)
  return %result0, %result1 : tensor<?x?x2xf64>, tensor<?x2xf64>
}
// CALL: @f64
// WITH: dense<[[[-0.37, -0.48, -0.19], [0.05, -0.23, -0.27]], [[0.28, -0.8, 0.18], [-0.44, -0.94, -0.65]], [[0.5, 0.36, -0.07], [0.08, -0.79, -0.92]]]> : tensor<3x2x3xf64>
// WITH: dense<[[-0.56, 0.19], [0.47, 0.35]]> : tensor<2x2xf64>
// CHECK: @f64
// CHECK-NEXT: tensor<3x2x2xf64>: -0.269 -0.621 -0.744 0.493 -0.475 {{-0.459|-0.458}} {{0.191|0.192}} 0.096 -0.803 -0.860 {{-0.686|-0.685}} {{0.833|0.834}}
// CHECK-NEXT: tensor<2x2xf64>: -0.803 -0.860 {{-0.686|-0.685}} {{0.833|0.834}}

func.func @length_out_of_range(%x: tensor<?x?x3xf32>, %h: tensor<?x2xf32>, %lengths: tensor<?xi64>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>) {
  %input_weights = arith.constant dense<[[0.93, -0.13, 0.99], [-0.17, -0.55, 0.87]]> : tensor<2x3xf32>
  %recurrent_weights = arith.constant dense<[[-0.58, -0.97], [0.41, 0.45]]> : tensor<2x2xf32>
  %input_bias = arith.constant dense<[0.51, -0.79]> : tensor<2xf32>
  %recurrent_bias = arith.constant dense<[-0.81, -0.12]> : tensor<2xf32>
  %result0, %result1 = rnnexport.rnn %x state(%h) weights(%input_weights, %recurrent_weights) input_bias(%input_bias) recurrent_bias(%recurrent_bias) lengths(%lengths)
      : (tensor<?x?x3xf32>, tensor<?x2xf32>, tensor<2x3xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<?xi64>) -> (tensor<?x?x2xf32>, tensor<?x2xf32>)
  return %result0, %result1 : tensor<?x?x2xf32>, tensor<?x2xf32>
}
// CALL: @length_out_of_range
// WITH: dense<[[[-0.16, -0.77, 0.2], [0.1, -0.7, -0.41]], [[-0.98, -0.47, 0.88], [0.5, -0.43, -0.81]], [[-0.05, 0.53, -0.79], [0.75, -0.59, -0.63]]]> : tensor<3x2x3xf32>
// WITH: dense<[[-0.63, -0.07], [-0.31, 0.96]]> : tensor<2x2xf32>
// WITH: dense<[2, 4]> : tensor<2xi64>
// CHECK: @length_out_of_range
// CHECK-NEXT: failed: {{.*}}
