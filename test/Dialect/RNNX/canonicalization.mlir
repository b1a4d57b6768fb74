// RUN: rnnexport-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @identities
// CHECK-NEXT: return %arg0
func.func @identities(%x: tensor<?x1xf32>, %n: index) -> tensor<?x1xf32> {
  %c0 = arith.constant 0 : index
  %0 = rnnx.reshape %x, %n : (tensor<?x1xf32>, index) -> tensor<?x1xf32>
  %1 = rnnx.broadcast %0, %n : (tensor<?x1xf32>, index) -> tensor<?x1xf32>
  %2 = rnnx.transpose %1 {permutation = array<i64: 0, 1>} : (tensor<?x1xf32>) -> tensor<?x1xf32>
  %3 = rnnx.reverse %2 {axes = array<i64: 1>} : (tensor<?x1xf32>) -> tensor<?x1xf32>
  %4 = rnnx.pad %3 low [%c0, %c0] high [%c0, %c0] {mode = #rnnx.pad_mode<circular>} : (tensor<?x1xf32>, index, index, index, index) -> tensor<?x1xf32>
  %5 = rnnx.reduce %4 {combiner = #rnnx.combiner<add>, axes = array<i64>} : (tensor<?x1xf32>) -> tensor<?x1xf32>
  return %5 : tensor<?x1xf32>
}

// CHECK-LABEL: @same_type_but_other_sizes
// CHECK-NEXT: rnnx.reshape
func.func @same_type_but_other_sizes(%x: tensor<?x?xf32>, %m: index, %n: index) -> tensor<?x?xf32> {
  %0 = rnnx.reshape %x, %m, %n : (tensor<?x?xf32>, index, index) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// CHECK-LABEL: @reshape_twice
// CHECK-NEXT: rnnx.reshape %arg0, %arg1 {same_size_as = array<i64: -1, 0, -1>}
// CHECK-NEXT: return
func.func @reshape_twice(%x: tensor<?x2x3xf32>, %n: index) -> tensor<1x?x6xf32> {
  %0 = rnnx.reshape %x, %n {same_size_as = array<i64: 0, -1>} : (tensor<?x2x3xf32>, index) -> tensor<?x6xf32>
  %1 = rnnx.reshape %0, %n {same_size_as = array<i64: -1, 0, 1>} : (tensor<?x6xf32>, index) -> tensor<1x?x6xf32>
  return %1 : tensor<1x?x6xf32>
}

// CHECK-LABEL: @transpose_twice
// CHECK-NEXT: rnnx.transpose %arg0 {permutation = array<i64: 2, 1, 0>}
// CHECK-NEXT: return
func.func @transpose_twice(%x: tensor<2x3x4xf32>) -> tensor<4x3x2xf32> {
  %0 = rnnx.transpose %x {permutation = array<i64: 1, 2, 0>} : (tensor<2x3x4xf32>) -> tensor<3x4x2xf32>
  %1 = rnnx.transpose %0 {permutation = array<i64: 1, 0, 2>} : (tensor<3x4x2xf32>) -> tensor<4x3x2xf32>
  return %1 : tensor<4x3x2xf32>
}

// CHECK-LABEL: @transposed_rhs
// CHECK-NEXT: rnnx.matmul %arg0, %arg1 {transpose_rhs}
func.func @transposed_rhs(%x: tensor<2x3xf32>, %w: tensor<4x3xf32>) -> tensor<2x4xf32> {
  %0 = rnnx.transpose %w {permutation = array<i64: 1, 0>} : (tensor<4x3xf32>) -> tensor<3x4xf32>
  %1 = rnnx.matmul %x, %0 : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
  return %1 : tensor<2x4xf32>
}

// CHECK-LABEL: @constants
// CHECK-NEXT: arith.constant dense<{{\[\[}}3, 6], [2, 5], [1, 4]]> : tensor<3x2xi16>
// CHECK-NEXT: return
func.func @constants() -> tensor<3x2xi16> {
  %w = arith.constant dense<[1, 2, 3, 4, 5, 6]> : tensor<6xi16>
  %0 = rnnx.reshape %w : (tensor<6xi16>) -> tensor<2x3xi16>
  %1 = rnnx.transpose %0 {permutation = array<i64: 1, 0>} : (tensor<2x3xi16>) -> tensor<3x2xi16>
  %2 = rnnx.reverse %1 {axes = array<i64: 0>} : (tensor<3x2xi16>) -> tensor<3x2xi16>
  return %2 : tensor<3x2xi16>
}

// CHECK-LABEL: @splat
// CHECK-NEXT: arith.constant dense<true> : tensor<9x9xi1>
func.func @splat() -> tensor<9x9xi1> {
  %w = arith.constant dense<true> : tensor<i1>
  %0 = rnnx.broadcast %w : (tensor<i1>) -> tensor<9x9xi1>
  return %0 : tensor<9x9xi1>
}

// CHECK-LABEL: @write_through_a_transpose_turns_only_its_part
// CHECK-NEXT: %[[PART:.*]] = rnnx.transpose %arg1
// CHECK-NEXT: tensor.insert_slice %[[PART]] into %arg0[0, 3] [8, 2] [1, 1]
// CHECK-NEXT: return
func.func @write_through_a_transpose_turns_only_its_part(%x: tensor<8x6xf32>, %part: tensor<2x8xf32>) -> tensor<8x6xf32> {
  %there = rnnx.transpose %x {permutation = array<i64: 1, 0>} : (tensor<8x6xf32>) -> tensor<6x8xf32>
  %written = tensor.insert_slice %part into %there[3, 0] [2, 8] [1, 1] : tensor<2x8xf32> into tensor<6x8xf32>
  %back = rnnx.transpose %written {permutation = array<i64: 1, 0>} : (tensor<6x8xf32>) -> tensor<8x6xf32>
  return %back : tensor<8x6xf32>
}
