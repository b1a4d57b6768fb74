// RUN: rnnexport-opt %s --split-input-file --rnnabi-outline-entry-points | FileCheck %s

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

// -----

// The entries' tensors are numbered in one table, which has the state once.
// CHECK-LABEL: func.func @rnnexport_model_run(
// CHECK:         rnnabi.argument 1
// CHECK:         rnnabi.publish 0
func.func @first(%h: tensor<f32> {rnnexport.role = "buffer"}, %x: tensor<f32>) -> tensor<f32> {
  return %x : tensor<f32>
}

// CHECK-LABEL: func.func @rnnexport_model_run.1(
// CHECK-SAME:    rnnabi.next_arguments = array<i64: -1, 2>, rnnabi.state_count = 1
// CHECK-DAG:     rnnabi.argument 0
// CHECK-DAG:     rnnabi.argument 2
// CHECK:         rnnabi.publish 1
// CHECK-LABEL: func.func @rnnexport_model_shapes.1(
func.func @second(%h: tensor<f32> {rnnexport.role = "buffer"}, %x: tensor<f32>)
    -> (tensor<f32> {rnnexport.role = "input_update", rnnexport.target = 1}) {
  %y = arith.addf %h, %x : tensor<f32>
  return %y : tensor<f32>
}
