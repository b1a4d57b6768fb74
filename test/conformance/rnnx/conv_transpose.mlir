// Written by write_examples.py, with results from PyTorch.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @bias(%x: tensor<2x2x?xf32>) -> (tensor<2x3x?xf32>) {
  %w = arith.constant dense<[[[-0.55, 0.19], [0.29, -0.96], [0.7, 0.85]], [[-0.62, 0.83], [0.68, 0.33], [-0.35, -0.78]]]> : tensor<2x3x2xf32>
  %b = arith.constant dense<[-0.69, 0.15, 0.28]> : tensor<3xf32>
  %result0 = rnnx.conv_transpose %x, %w, %b
      {strides = array<i64: 1>, dilations = array<i64: 1>, groups = 1}
      : (tensor<2x2x?xf32>, tensor<2x3x2xf32>, tensor<3xf32>) -> (tensor<2x3x?xf32>)
  return %result0 : tensor<2x3x?xf32>
}
// CALL: @bias
// WITH: dense<[[[-0.95, 0.7, 0.33, -0.99], [0.19, -0.73, -0.84, 0.62]], [[0.6, -0.36, -0.89, -0.25], [0.38, 0.82, -0.12, 0.5]]]> : tensor<2x2x4xf32>
// CHECK: @bias
// CHECK-NEXT: tensor<2x3x5xf32>: -0.285 -0.645 -0.824 -1.164 {{-0.364|-0.363}} 0.004 0.831 -1.238 {{-0.310|-0.309}} 1.305 {{-0.452|-0.451}} 0.070 {{1.969|1.970}} 0.306 -1.045 {{-1.256|-1.255}} -0.571 0.486 -1.131 {{-0.323|-0.322}} {{0.582|0.583}} 0.153 {{0.426|0.427}} 1.232 0.555 0.567 -0.045 {{-1.247|-1.246}} -0.733 {{-0.323|-0.322}}

func.func @stride_and_dilation(%x: tensor<1x2x?xf32>) -> (tensor<1x2x?xf32>) {
  %w = arith.constant dense<[[[0.77, -0.55, 0.18], [-0.35, -0.62, 0.73]], [[0.16, -0.83, -0.25], [-0.97, 0.11, 0.21]]]> : tensor<2x2x3xf32>
  %result0 = rnnx.conv_transpose %x, %w
      {strides = array<i64: 3>, dilations = array<i64: 2>, groups = 1}
      : (tensor<1x2x?xf32>, tensor<2x2x3xf32>) -> (tensor<1x2x?xf32>)
  return %result0 : tensor<1x2x?xf32>
}
// CALL: @stride_and_dilation
// WITH: dense<[[[0.53, 0.43, -0.62], [-0.35, 0.65, -0.55]]]> : tensor<1x2x3xf32>
// CHECK: @stride_and_dilation
// CHECK-NEXT: tensor<1x2x11xf32>: 0.352 0.000 -0.001 0.435 0.183 -0.776 {{-0.566|-0.565}} -0.085 {{0.797|0.798}} 0.000 0.026 0.154 0.000 -0.367 -0.781 {{0.313|0.314}} -0.195 {{0.750|0.751}} 0.450 0.324 0.000 -0.568

func.func @groups(%x: tensor<1x4x?xf32>) -> (tensor<1x4x?xf32>) {
  %w = arith.constant dense<[[[-0.51, 0.09], [-0.66, 0.26]], [[0.87, -0.21], [0.53, 0.17]], [[0.3, 0.69], [-0.28, 0.71]], [[-0.55, -0.77], [0.37, 0.6]]]> : tensor<4x2x2xf32>
  %b = arith.constant dense<[-0.39, -0.41, 0.97, 0.35]> : tensor<4xf32>
  %result0 = rnnx.conv_transpose %x, %w, %b
      {strides = array<i64: 1>, dilations = array<i64: 1>, groups = 2}
      : (tensor<1x4x?xf32>, tensor<4x2x2xf32>, tensor<4xf32>) -> (tensor<1x4x?xf32>)
  return %result0 : tensor<1x4x?xf32>
}
// CALL: @groups
// WITH: dense<[[[0.71, 0.21, -0.53], [-0.18, -0.45, 0.95], [0.58, 0.31, -0.75], [-0.48, -0.74, 0.63]]]> : tensor<1x4x3xf32>
// CHECK: @groups
// CHECK-NEXT: tensor<1x4x4xf32>: -0.909 -0.787 0.820 -0.637 -0.974 -0.633 0.421 -0.386 1.408 2.240 1.182 {{-0.033|-0.032}} 0.010 0.113 0.569 {{0.195|0.196}}

func.func @two_axes(%x: tensor<1x2x?x2xf32>) -> (tensor<1x2x?x4xf32>) {
  %w = arith.constant dense<[[[[0.59, -0.27], [0.25, -0.56]], [[0.06, -0.67], [0.91, 0.3]]], [[[0.57, -0.66], [0.26, 0.75]], [[-0.74, -0.79], [0.82, 0.73]]]]> : tensor<2x2x2x2xf32>
  %b = arith.constant dense<[0.33, -0.21]> : tensor<2xf32>
  %result0 = rnnx.conv_transpose %x, %w, %b
      {strides = array<i64: 2, 1>, dilations = array<i64: 1, 2>, groups = 1}
      : (tensor<1x2x?x2xf32>, tensor<2x2x2x2xf32>, tensor<2xf32>) -> (tensor<1x2x?x4xf32>)
  return %result0 : tensor<1x2x?x4xf32>
}
// CALL: @two_axes
// WITH: dense<[[[[0.8, 0.65], [-0.18, -0.2], [0.94, 0.85], [0.98, 0.08]], [[0.48, 0.51], [0.97, 0.24], [0.13, 0.59], [0.07, -0.84]]]]> : tensor<1x2x4x2xf32>
// CHECK: @two_axes
// CHECK-NEXT: tensor<1x2x8x4xf32>: 1.076 1.004 -0.203 -0.182 0.655 0.625 0.242 {{0.348|0.349}} 0.777 0.349 -0.262 0.226 0.537 {{0.342|0.343}} 1.158 0.622 0.959 1.168 {{-0.010|-0.009}} -0.289 0.599 0.696 -0.099 {{0.296|0.297}} 0.948 {{-0.102|-0.101}} 0.019 0.863 0.593 0.132 -0.166 -0.345 -0.517 -0.548 -1.125 {{-1.049|-1.048}} 0.912 0.800 {{0.380|0.381}} 0.357 -0.939 {{-0.400|-0.399}} -0.856 {{-0.266|-0.265}} 0.422 -0.195 0.444 -0.095 -0.250 -0.596 {{-0.943|-0.942}} {{-1.246|-1.245}} 0.752 1.047 0.167 0.476 -0.203 0.416 -0.922 0.400 0.739 -0.826 0.135 -0.799

func.func @three_axes(%x: tensor<1x1x?x2x3xf32>) -> (tensor<1x1x?x2x4xf32>) {
  %w = arith.constant dense<[[[[[0.94, 0.6]], [[-0.7, -0.18]]]]]> : tensor<1x1x2x1x2xf32>
  %b = arith.constant dense<[0.08]> : tensor<1xf32>
  %result0 = rnnx.conv_transpose %x, %w, %b
      {strides = array<i64: 1, 1, 1>, dilations = array<i64: 1, 1, 1>, groups = 1}
      : (tensor<1x1x?x2x3xf32>, tensor<1x1x2x1x2xf32>, tensor<1xf32>) -> (tensor<1x1x?x2x4xf32>)
  return %result0 : tensor<1x1x?x2x4xf32>
}
// CALL: @three_axes
// WITH: dense<[[[[[0.16, 0.93, 0.96], [-0.37, 0.87, 0.63]], [[0.92, 0.41, 0.74], [0.45, -0.26, -0.91]], [[0.57, -0.78, -0.22], [0.08, 0.81, 0.34]]]]]> : tensor<1x1x3x2x3xf32>
// CHECK: @three_axes
// CHECK-NEXT: tensor<1x1x4x2x4xf32>: 0.230 1.050 {{1.540|1.541}} 0.656 -0.268 0.676 1.194 0.458 0.833 0.338 0.182 0.351 0.762 -0.437 -1.529 {{-0.580|-0.579}} -0.028 -0.764 {{-1.187|-1.186}} -0.185 -0.160 {{0.990|0.991}} {{1.569|1.570}} 0.448 -0.319 0.523 0.374 {{0.119|0.120}} 0.024 -0.501 -0.304 0.019
