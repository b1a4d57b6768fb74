// RUN: rnnexport-opt %s --rnnabi-outline-entry-points | FileCheck %s

// A branch on sizes passes on its arms' sizes, and one on data does not.
// CHECK-LABEL: func.func @rnnexport_model_shapes
// CHECK:         %[[UNKNOWN:.*]] = arith.constant -1 : index
// CHECK-NOT:     tensor.
// CHECK:         %[[SIZE:.*]] = {{scf.if|arith.select}}
// CHECK:         rnnabi.result_shape 0{{.*}}%[[SIZE]]
// CHECK:         rnnabi.result_shape 1{{.*}}%[[UNKNOWN]]
func.func @forward(%x: tensor<?xf32>, %y: tensor<?xf32>, %flag: tensor<i1>)
    -> (tensor<?xf32>, tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %is_empty = arith.cmpi eq, %n, %c0 : index
  %by_size = scf.if %is_empty -> tensor<?xf32> {
    scf.yield %y : tensor<?xf32>
  } else {
    %twice = tensor.concat dim(0) %x, %x : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    scf.yield %twice : tensor<?xf32>
  }
  %is_set = tensor.extract %flag[] : tensor<i1>
  %by_data = scf.if %is_set -> tensor<?xf32> {
    scf.yield %y : tensor<?xf32>
  } else {
    %twice = tensor.concat dim(0) %y, %y : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    scf.yield %twice : tensor<?xf32>
  }
  return %by_size, %by_data : tensor<?xf32>, tensor<?xf32>
}
