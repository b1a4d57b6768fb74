// Written by write_examples.py, with results from PyTorch.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @bias(%x: tensor<2x2x?xf32>) -> (tensor<2x3x?xf32>) {
  %w = arith.constant dense<[[[0.46, 0.53], [-0.64, -0.8]], [[-0.05, 0.76], [-0.75, -0.68]], [[-0.21, 0.57], [0.62, -0.66]]]> : tensor<3x2x2xf32>
  %b = arith.constant dense<[-0.99, -0.62, -0.78]> : tensor<3xf32>
  %result0 = rnnx.conv %x, %w, %b
      {strides = array<i64: 1>, dilations = array<i64: 1>, groups = 1}
      : (tensor<2x2x?xf32>, tensor<3x2x2xf32>, tensor<3xf32>) -> (tensor<2x3x?xf32>)
  return %result0 : tensor<2x3x?xf32>
}
// CALL: @bias
// WITH: dense<[[[-0.71, 0.39, 0.09, 0.42], [0.54, 0.76, 0.96, -0.9]], [[-0.13, -0.92, -0.15, -0.98], [-0.3, 0.69, -0.91, -0.4]]]> : tensor<2x2x4xf32>
// CHECK: @bias
// CHECK-NEXT: tensor<2x3x3xf32>: {{-2.064|-2.063}} -2.017 {{-0.621|-0.620}} -1.210 -1.794 -0.413 -0.575 -0.973 0.630 {{-1.898|-1.897}} -1.206 -0.676 -1.557 -0.587 -0.403 {{-1.919|-1.918}} 0.356 -1.607

func.func @stride_and_dilation(%x: tensor<1x2x?xf32>) -> (tensor<1x2x?xf32>) {
  %w = arith.constant dense<[[[0.76, -0.14, -0.72], [0.85, -0.63, 0.69]], [[-0.29, -0.82, -0.91], [-0.16, 0.8, -0.9]]]> : tensor<2x2x3xf32>
  %result0 = rnnx.conv %x, %w
      {strides = array<i64: 3>, dilations = array<i64: 2>, groups = 1}
      : (tensor<1x2x?xf32>, tensor<2x2x3xf32>) -> (tensor<1x2x?xf32>)
  return %result0 : tensor<1x2x?xf32>
}
// CALL: @stride_and_dilation
// WITH: dense<[[[-0.49, -0.2, -0.97, 0.68, 0.72, -0.37, -0.57, 0.88], [-0.56, -0.52, 0.71, -0.66, -0.13, -0.25, 0.15, 0.8]]]> : tensor<1x2x8xf32>
// CHECK: @stride_and_dilation
// CHECK-NEXT: tensor<1x2x2xf32>: -1.768 {{0.083|0.084}} 1.057 -1.509

func.func @groups(%x: tensor<1x4x?xf32>) -> (tensor<1x4x?xf32>) {
  %w = arith.constant dense<[[[-0.79, -0.9], [-0.52, -0.2]], [[-0.46, 0.77], [-0.94, -0.93]], [[-0.97, 0.59], [0.05, -0.62]], [[-0.37, -0.76], [-0.5, -0.47]]]> : tensor<4x2x2xf32>
  %b = arith.constant dense<[0.11, 0.08, -0.8, -0.3]> : tensor<4xf32>
  %result0 = rnnx.conv %x, %w, %b
      {strides = array<i64: 1>, dilations = array<i64: 1>, groups = 2}
      : (tensor<1x4x?xf32>, tensor<4x2x2xf32>, tensor<4xf32>) -> (tensor<1x4x?xf32>)
  return %result0 : tensor<1x4x?xf32>
}
// CALL: @groups
// WITH: dense<[[[-0.6, 0.52, -0.93], [-0.2, -0.83, -0.59], [-0.34, 0.77, 0.61], [0.3, -0.87, 0.48]]]> : tensor<1x4x3xf32>
// CHECK: @groups
// CHECK-NEXT: tensor<1x4x2xf32>: 0.386 1.086 1.716 {{0.453|0.454}} {{0.538|0.539}} -1.528 {{-0.501|-0.500}} -0.839

func.func @two_axes(%x: tensor<1x2x?x4xf32>) -> (tensor<1x2x?x2xf32>) {
  %w = arith.constant dense<[[[[-0.78, -0.59], [-0.15, 0.45]], [[0.24, -0.3], [-0.65, -0.76]]], [[[-0.64, -0.34], [-0.73, 0.82]], [[-0.88, 0.57], [-0.58, -0.49]]]]> : tensor<2x2x2x2xf32>
  %b = arith.constant dense<[-0.08, -0.09]> : tensor<2xf32>
  %result0 = rnnx.conv %x, %w, %b
      {strides = array<i64: 2, 1>, dilations = array<i64: 1, 2>, groups = 1}
      : (tensor<1x2x?x4xf32>, tensor<2x2x2x2xf32>, tensor<2xf32>) -> (tensor<1x2x?x2xf32>)
  return %result0 : tensor<1x2x?x2xf32>
}
// CALL: @two_axes
// WITH: dense<[[[[0.11, 0.89, 0.49, -0.32], [-0.1, 0.45, -0.43, 0.87], [0.2, -0.98, -0.24, 0.68], [0.99, -0.16, 0.19, -0.53]], [[-0.17, -0.71, 0.18, -0.74], [0.27, -0.08, -0.67, 0.36], [-0.48, -0.95, -0.94, -0.56], [0.84, -0.5, 0.47, 0.77]]]]> : tensor<1x2x4x4xf32>
// CHECK: @two_axes
// CHECK-NEXT: tensor<1x2x2x2xf32>: {{-0.395|-0.394}} -0.431 -0.894 {{-0.252|-0.251}} -0.183 -0.093 -1.534 0.418

func.func @three_axes(%x: tensor<1x1x?x2x3xf32>) -> (tensor<1x1x?x2x2xf32>) {
  %w = arith.constant dense<[[[[[-0.26, -0.2]], [[0.27, 0.83]]]]]> : tensor<1x1x2x1x2xf32>
  %b = arith.constant dense<[-0.05]> : tensor<1xf32>
  %result0 = rnnx.conv %x, %w, %b
      {strides = array<i64: 1, 1, 1>, dilations = array<i64: 1, 1, 1>, groups = 1}
      : (tensor<1x1x?x2x3xf32>, tensor<1x1x2x1x2xf32>, tensor<1xf32>) -> (tensor<1x1x?x2x2xf32>)
  return %result0 : tensor<1x1x?x2x2xf32>
}
// CALL: @three_axes
// WITH: dense<[[[[[0.91, 0.66, -0.25], [-0.05, -0.38, 0.56]], [[-0.26, 0.8, -0.96], [-0.82, 0.83, -0.27]], [[-0.37, 0.39, -0.41], [0.9, -0.93, 0.78]]]]]> : tensor<1x1x3x2x3xf32>
// CHECK: @three_axes
// CHECK-NEXT: tensor<1x1x2x2x2xf32>: 0.175 -0.752 {{0.506|0.507}} -0.063 0.081 -0.301 -0.532 {{0.184|0.185}}
