// RUN: rnnexport-opt %s --convert-rnnx-to-linalg --mlir-print-local-scope | FileCheck %s --implicit-check-not=rnnx.

// CHECK-LABEL: @reduce
// CHECK: arith.constant 0xFF800000
// CHECK: iterator_types = ["reduction", "parallel", "reduction"]
// CHECK: arith.maximumf
func.func @reduce(%x: tensor<?x3x4xf32>) -> tensor<3xf32> {
  %0 = rnnx.reduce %x {combiner = #rnnx.combiner<max>, axes = array<i64: 0, 2>} : (tensor<?x3x4xf32>) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: @all
// CHECK: arith.constant true
// CHECK: arith.minui
func.func @all(%x: tensor<?xi1>) -> tensor<i1> {
  %0 = rnnx.reduce %x {combiner = #rnnx.combiner<min>, axes = array<i64: 0>} : (tensor<?xi1>) -> tensor<i1>
  return %0 : tensor<i1>
}

// CHECK-LABEL: @empty_product
// CHECK: arith.constant 1 : i64
// CHECK: linalg.fill
// CHECK-NEXT: return
func.func @empty_product(%x: tensor<2x0xi64>) -> tensor<2xi64> {
  %0 = rnnx.reduce %x {combiner = #rnnx.combiner<mul>, axes = array<i64: 1>} : (tensor<2x0xi64>) -> tensor<2xi64>
  return %0 : tensor<2xi64>
}

// CHECK-LABEL: @pool
// CHECK: affine_map<(d0, d1, d2) -> (d0, d1 * 2 + d2 * 3)>
func.func @pool(%x: tensor<2x?xf32>) -> tensor<2x?xf32> {
  %0 = rnnx.pool %x {combiner = #rnnx.combiner<add>, window = array<i64: 4>, strides = array<i64: 2>, dilations = array<i64: 3>} : (tensor<2x?xf32>) -> tensor<2x?xf32>
  return %0 : tensor<2x?xf32>
}

// CHECK-LABEL: @adaptive_pool
// CHECK: scf.for %{{.*}} to %arg1
// CHECK: tensor.extract_slice
// CHECK: arith.addf
// CHECK: tensor.insert_slice
func.func @adaptive_pool(%x: tensor<1x?x1xf32>, %n: index) -> tensor<1x?x1xf32> {
  %0 = rnnx.adaptive_pool %x, %n {combiner = #rnnx.combiner<add>, axis = 1} : (tensor<1x?x1xf32>, index) -> tensor<1x?x1xf32>
  return %0 : tensor<1x?x1xf32>
}

// CHECK-LABEL: @arg_reduce
// CHECK: arith.maxui
// CHECK: linalg.index 1
// CHECK: arith.minsi
func.func @arg_reduce(%x: tensor<?x5xi8>) -> tensor<?xi64> {
  %0 = rnnx.arg_reduce %x {combiner = #rnnx.combiner<max>, axis = 1, is_unsigned} : (tensor<?x5xi8>) -> tensor<?xi64>
  return %0 : tensor<?xi64>
}

// CHECK-LABEL: @log_softmax
// CHECK: arith.maximumf
// CHECK: math.exp
// CHECK: arith.addf
// CHECK: math.log
func.func @log_softmax(%x: tensor<?x5xf64>) -> tensor<?x5xf64> {
  %0 = rnnx.softmax %x {axis = 1, log} : (tensor<?x5xf64>) -> tensor<?x5xf64>
  return %0 : tensor<?x5xf64>
}

// CHECK-LABEL: @cumulate
// CHECK: scf.for {{.*}} -> (tensor<?x5xi32>, i32)
// CHECK: arith.addi {{.*}} : i32
// CHECK: tensor.insert
func.func @cumulate(%x: tensor<?x5xi32>) -> tensor<?x5xi32> {
  %0 = rnnx.cumulate %x {combiner = #rnnx.combiner<add>, axis = 0} : (tensor<?x5xi32>) -> tensor<?x5xi32>
  return %0 : tensor<?x5xi32>
}
