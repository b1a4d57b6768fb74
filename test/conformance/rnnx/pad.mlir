// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @constant(%x: tensor<2x?xf32>, %l1_i64_in: tensor<i64>, %h1_i64_in: tensor<i64>) -> (tensor<3x?xf32>) {
  %l0 = arith.constant 1 : index
  %l1_i64 = tensor.extract %l1_i64_in[] : tensor<i64>
  %l1 = arith.index_cast %l1_i64 : i64 to index
  %h0 = arith.constant 0 : index
  %h1_i64 = tensor.extract %h1_i64_in[] : tensor<i64>
  %h1 = arith.index_cast %h1_i64 : i64 to index
  %v = arith.constant 0.25 : f32
  %result0 = rnnx.pad %x low[%l0, %l1] high[%h0, %h1] value %v {mode = #rnnx.pad_mode<constant>}
      : (tensor<2x?xf32>, index, index, index, index, f32) -> (tensor<3x?xf32>)
  return %result0 : tensor<3x?xf32>
}
// CALL: @constant
// WITH: dense<[[-0.38, -0.49, -0.48], [-0.28, 0.57, -0.98]]> : tensor<2x3xf32>
// WITH: dense<2> : tensor<i64>
// WITH: dense<4> : tensor<i64>
// CHECK: @constant
// CHECK-NEXT: tensor<3x9xf32>: 0.250 0.250 0.250 0.250 0.250 0.250 0.250 0.250 0.250 0.250 0.250 -0.380 -0.490 -0.480 0.250 0.250 0.250 0.250 0.250 0.250 -0.280 0.570 -0.980 0.250 0.250 0.250 0.250

func.func @reflect(%x: tensor<2x?xf32>, %l1_i64_in: tensor<i64>, %h1_i64_in: tensor<i64>) -> (tensor<3x?xf32>) {
  %l0 = arith.constant 1 : index
  %l1_i64 = tensor.extract %l1_i64_in[] : tensor<i64>
  %l1 = arith.index_cast %l1_i64 : i64 to index
  %h0 = arith.constant 0 : index
  %h1_i64 = tensor.extract %h1_i64_in[] : tensor<i64>
  %h1 = arith.index_cast %h1_i64 : i64 to index
  %result0 = rnnx.pad %x low[%l0, %l1] high[%h0, %h1] {mode = #rnnx.pad_mode<reflect>}
      : (tensor<2x?xf32>, index, index, index, index) -> (tensor<3x?xf32>)
  return %result0 : tensor<3x?xf32>
}
// CALL: @reflect
// WITH: dense<[[-0.38, -0.49, -0.48], [-0.28, 0.57, -0.98]]> : tensor<2x3xf32>
// WITH: dense<2> : tensor<i64>
// WITH: dense<4> : tensor<i64>
// CHECK: @reflect
// CHECK-NEXT: tensor<3x9xf32>: -0.980 0.570 -0.280 0.570 -0.980 0.570 -0.280 0.570 -0.980 -0.480 -0.490 -0.380 -0.490 -0.480 -0.490 -0.380 -0.490 -0.480 -0.980 0.570 -0.280 0.570 -0.980 0.570 -0.280 0.570 -0.980

func.func @replicate(%x: tensor<2x?xf32>, %l1_i64_in: tensor<i64>, %h1_i64_in: tensor<i64>) -> (tensor<3x?xf32>) {
  %l0 = arith.constant 1 : index
  %l1_i64 = tensor.extract %l1_i64_in[] : tensor<i64>
  %l1 = arith.index_cast %l1_i64 : i64 to index
  %h0 = arith.constant 0 : index
  %h1_i64 = tensor.extract %h1_i64_in[] : tensor<i64>
  %h1 = arith.index_cast %h1_i64 : i64 to index
  %result0 = rnnx.pad %x low[%l0, %l1] high[%h0, %h1] {mode = #rnnx.pad_mode<replicate>}
      : (tensor<2x?xf32>, index, index, index, index) -> (tensor<3x?xf32>)
  return %result0 : tensor<3x?xf32>
}
// CALL: @replicate
// WITH: dense<[[-0.38, -0.49, -0.48], [-0.28, 0.57, -0.98]]> : tensor<2x3xf32>
// WITH: dense<2> : tensor<i64>
// WITH: dense<4> : tensor<i64>
// CHECK: @replicate
// CHECK-NEXT: tensor<3x9xf32>: -0.380 -0.380 -0.380 -0.490 -0.480 -0.480 -0.480 -0.480 -0.480 -0.380 -0.380 -0.380 -0.490 -0.480 -0.480 -0.480 -0.480 -0.480 -0.280 -0.280 -0.280 0.570 -0.980 -0.980 -0.980 -0.980 -0.980

func.func @circular(%x: tensor<2x?xf32>, %l1_i64_in: tensor<i64>, %h1_i64_in: tensor<i64>) -> (tensor<3x?xf32>) {
  %l0 = arith.constant 1 : index
  %l1_i64 = tensor.extract %l1_i64_in[] : tensor<i64>
  %l1 = arith.index_cast %l1_i64 : i64 to index
  %h0 = arith.constant 0 : index
  %h1_i64 = tensor.extract %h1_i64_in[] : tensor<i64>
  %h1 = arith.index_cast %h1_i64 : i64 to index
  %result0 = rnnx.pad %x low[%l0, %l1] high[%h0, %h1] {mode = #rnnx.pad_mode<circular>}
      : (tensor<2x?xf32>, index, index, index, index) -> (tensor<3x?xf32>)
  return %result0 : tensor<3x?xf32>
}
// CALL: @circular
// WITH: dense<[[-0.38, -0.49, -0.48], [-0.28, 0.57, -0.98]]> : tensor<2x3xf32>
// WITH: dense<2> : tensor<i64>
// WITH: dense<4> : tensor<i64>
// CHECK: @circular
// CHECK-NEXT: tensor<3x9xf32>: 0.570 -0.980 -0.280 0.570 -0.980 -0.280 0.570 -0.980 -0.280 -0.490 -0.480 -0.380 -0.490 -0.480 -0.380 -0.490 -0.480 -0.380 0.570 -0.980 -0.280 0.570 -0.980 -0.280 0.570 -0.980 -0.280
