// RUN: rnnexport-opt %s --convert-rnnx-to-linalg --mlir-print-local-scope | FileCheck %s --implicit-check-not=rnnx.

// CHECK-LABEL: @merge_trailing
// CHECK: tensor.collapse_shape %{{.*}} {{\[}}[0], [1], [2, 3]]
// CHECK-NOT: expand_shape
func.func @merge_trailing(%x: tensor<?x?x2x8xf32>, %t: index, %b: index) -> tensor<?x?x16xf32> {
  %0 = rnnx.reshape %x, %t, %b {same_size_as = array<i64: 0, 1, -1>} : (tensor<?x?x2x8xf32>, index, index) -> tensor<?x?x16xf32>
  return %0 : tensor<?x?x16xf32>
}

// CHECK-LABEL: @split_dynamic
// CHECK-NOT: collapse_shape
// CHECK: tensor.expand_shape %{{.*}} {{\[}}[0, 1], [2]]
func.func @split_dynamic(%x: tensor<?x8xf32>, %t: index, %b: index) -> tensor<?x?x8xf32> {
  %0 = rnnx.reshape %x, %t, %b : (tensor<?x8xf32>, index, index) -> tensor<?x?x8xf32>
  return %0 : tensor<?x?x8xf32>
}

// CHECK-LABEL: @regroup_static
// CHECK: tensor.collapse_shape %{{.*}} {{\[}}[0], [1, 2], [3]]
// CHECK: tensor.expand_shape %{{.*}} {{\[}}[0], [1, 2], [3, 4]]
func.func @regroup_static(%x: tensor<5x2x3x7xi8>) -> tensor<5x3x2x7x1xi8> {
  %0 = rnnx.reshape %x : (tensor<5x2x3x7xi8>) -> tensor<5x3x2x7x1xi8>
  return %0 : tensor<5x3x2x7x1xi8>
}

// CHECK-LABEL: @insert_unit_axis
// CHECK-NOT: collapse_shape
// CHECK: tensor.expand_shape
func.func @insert_unit_axis(%x: tensor<?x?xf32>, %t: index, %b: index) -> tensor<?x1x?xf32> {
  %0 = rnnx.reshape %x, %t, %b {same_size_as = array<i64: 0, -1, 1>} : (tensor<?x?xf32>, index, index) -> tensor<?x1x?xf32>
  return %0 : tensor<?x1x?xf32>
}

// CHECK-LABEL: @scalars
// CHECK: tensor.collapse_shape %{{.*}} [] : tensor<1x1xf32> into tensor<f32>
// CHECK: tensor.expand_shape %{{.*}} [] output_shape [1] : tensor<f32> into tensor<1xf32>
func.func @scalars(%x: tensor<?x1xf32>, %y: tensor<f32>, %n: index) -> (tensor<f32>, tensor<?xf32>) {
  %0 = rnnx.reshape %x : (tensor<?x1xf32>) -> tensor<f32>
  %1 = rnnx.reshape %y, %n : (tensor<f32>, index) -> tensor<?xf32>
  return %0, %1 : tensor<f32>, tensor<?xf32>
}

// CHECK-LABEL: @no_elements
// CHECK-NEXT: tensor.empty() : tensor<4x0xf32>
func.func @no_elements(%x: tensor<0x3xf32>) -> tensor<4x0xf32> {
  %0 = rnnx.reshape %x : (tensor<0x3xf32>) -> tensor<4x0xf32>
  return %0 : tensor<4x0xf32>
}

// CHECK-LABEL: @broadcast
// CHECK: affine_map<(d0, d1, d2) -> (0, d2)>
// CHECK-NEXT: ^bb0
// CHECK-NEXT: linalg.yield
func.func @broadcast(%x: tensor<1x?xi1>, %n: index) -> tensor<2x?x4xi1> {
  %0 = rnnx.broadcast %x, %n : (tensor<1x?xi1>, index) -> tensor<2x?x4xi1>
  return %0 : tensor<2x?x4xi1>
}

// CHECK-LABEL: @transpose
// CHECK: [affine_map<(d0, d1, d2) -> (d2, d0, d1)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>]
func.func @transpose(%x: tensor<2x?x4xbf16>) -> tensor<?x4x?xbf16> {
  %0 = rnnx.transpose %x {permutation = array<i64: 1, 2, 0>} : (tensor<2x?x4xbf16>) -> tensor<?x4x?xbf16>
  return %0 : tensor<?x4x?xbf16>
}

// CHECK-LABEL: @reverse
// CHECK: %[[AT:.*]] = arith.subi %c4
// CHECK: tensor.extract %arg0[%{{.*}}, %[[AT]]]
func.func @reverse(%x: tensor<?x5xf32>) -> tensor<?x5xf32> {
  %0 = rnnx.reverse %x {axes = array<i64: 1>} : (tensor<?x5xf32>) -> tensor<?x5xf32>
  return %0 : tensor<?x5xf32>
}

// CHECK-LABEL: @pad_constant
// CHECK: %[[FILLED:.*]] = linalg.fill ins(%arg2
// CHECK: tensor.insert_slice %arg0 into %[[FILLED]][%arg1] [5]
func.func @pad_constant(%x: tensor<5xf32>, %n: index, %v: f32) -> tensor<?xf32> {
  %0 = rnnx.pad %x low [%n] high [%n] value %v {mode = #rnnx.pad_mode<constant>} : (tensor<5xf32>, index, index, f32) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// Only the padded axis pays for the arithmetic.
// CHECK-LABEL: @pad_reflect
// CHECK: %[[ROW:.*]] = linalg.index 0
// CHECK: arith.remsi
// CHECK: tensor.extract %arg0[%[[ROW]],
func.func @pad_reflect(%x: tensor<3x?xf32>, %n: index) -> tensor<3x?xf32> {
  %c0 = arith.constant 0 : index
  %0 = rnnx.pad %x low [%c0, %n] high [%c0, %c0] {mode = #rnnx.pad_mode<reflect>} : (tensor<3x?xf32>, index, index, index, index) -> tensor<3x?xf32>
  return %0 : tensor<3x?xf32>
}

// CHECK-LABEL: @iota
// CHECK: linalg.index 1
func.func @iota(%n: index) -> tensor<2x?xi64> {
  %0 = rnnx.iota %n {axis = 1} : (index) -> tensor<2x?xi64>
  return %0 : tensor<2x?xi64>
}

// CHECK-LABEL: @upstream_ops
// CHECK: linalg.fill
// CHECK: linalg.generic
// CHECK: arith.addf {{.*}} : f32
// CHECK-COUNT-2: tensor.insert_slice
func.func @upstream_ops(%x: tensor<?xf32>, %v: f32, %n: index) -> tensor<?xf32> {
  %0 = tensor.splat %v[%n] : tensor<?xf32>
  %1 = arith.addf %x, %0 : tensor<?xf32>
  %2 = tensor.concat dim(0) %x, %1 : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  return %2 : tensor<?xf32>
}
