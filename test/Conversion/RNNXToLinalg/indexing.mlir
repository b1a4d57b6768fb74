// RUN: rnnexport-opt %s --convert-rnnx-to-linalg | FileCheck %s --implicit-check-not=rnnx.
// RUN: rnnexport-opt %s --convert-rnnx-to-linalg | mlir-opt --one-shot-bufferize=bufferize-function-boundaries | FileCheck %s --check-prefix=IN-PLACE

// IN-PLACE-NOT: memref.copy

// CHECK-LABEL: @gather
// CHECK: linalg.generic {{.*}} ins(%arg1, %arg2
// CHECK: tensor.extract %arg0
func.func @gather(%x: tensor<2x?x5x3xf32>, %i: tensor<?xi64>, %j: tensor<?xi64>) -> tensor<2x?x3xf32> {
  %0 = rnnx.gather %x, %i, %j {axis = 1} : (tensor<2x?x5x3xf32>, tensor<?xi64>, tensor<?xi64>) -> tensor<2x?x3xf32>
  return %0 : tensor<2x?x3xf32>
}

// CHECK-LABEL: @scatter
// CHECK: scf.for {{.*}} iter_args(%{{.*}} = %arg0)
// CHECK: tensor.extract %arg2
// CHECK: scf.for
// CHECK: arith.addf
// CHECK: tensor.insert
func.func @scatter(%x: tensor<?x3xf32>, %u: tensor<?x3xf32>, %i: tensor<?xi64>) -> tensor<?x3xf32> {
  %0 = rnnx.scatter %x, %u, %i {axis = 0, combiner = #rnnx.combiner<add>} : (tensor<?x3xf32>, tensor<?x3xf32>, tensor<?xi64>) -> tensor<?x3xf32>
  return %0 : tensor<?x3xf32>
}

// CHECK-LABEL: @scatter_one
// CHECK-NOT: scf.for
// CHECK: tensor.insert
func.func @scatter_one(%x: tensor<?xi1>, %u: tensor<i1>, %i: tensor<i64>) -> tensor<?xi1> {
  %0 = rnnx.scatter %x, %u, %i {axis = 0} : (tensor<?xi1>, tensor<i1>, tensor<i64>) -> tensor<?xi1>
  return %0 : tensor<?xi1>
}

// CHECK-LABEL: @nonzero
// CHECK: %[[FOUND:.*]]:2 = scf.for
// CHECK: tensor.extract_slice %[[FOUND]]#0[0] [%[[FOUND]]#1]
func.func @nonzero(%mask: tensor<7xi1>) -> tensor<?xi64> {
  %0 = rnnx.nonzero %mask : (tensor<7xi1>) -> tensor<?xi64>
  return %0 : tensor<?xi64>
}

// CHECK-LABEL: @sort
// CHECK-COUNT-2: scf.for
// CHECK: scf.while
func.func @sort(%x: tensor<2x?xf32>) -> (tensor<2x?xf32>, tensor<2x?xi64>) {
  %0:2 = rnnx.sort %x {axis = 1, descending} : (tensor<2x?xf32>) -> (tensor<2x?xf32>, tensor<2x?xi64>)
  return %0#0, %0#1 : tensor<2x?xf32>, tensor<2x?xi64>
}

// CHECK-LABEL: @only_the_first_few_are_sorted
// CHECK: scf.for {{.*}} -> (tensor<2x3xi64>)
// CHECK-NOT: tensor<2x100xi64>
// CHECK: return
func.func @only_the_first_few_are_sorted(%x: tensor<2x100xf32>) -> tensor<2x3xi64> {
  %0:2 = rnnx.sort %x {axis = 1, descending} : (tensor<2x100xf32>) -> (tensor<2x100xf32>, tensor<2x100xi64>)
  %best = tensor.extract_slice %0#1[0, 0] [2, 3] [1, 1] : tensor<2x100xi64> to tensor<2x3xi64>
  return %best : tensor<2x3xi64>
}
