// RUN: rnnexport-opt %s --split-input-file --rnnexport-stream | FileCheck %s

!t = tensor<?x3xf32>

// CHECK: rnnexport.buffer @rnnexport.stream.total.0 : tensor<1x3xf64>
// CHECK-LABEL: func @running(
// CHECK-SAME: lookahead = 0 : i64
// CHECK: rnnx.cumulate {{.*}}xf64>
func.func @running(%x: !t {rnnexport.axes = ["T", ""]}) -> !t {
  %0 = rnnx.cumulate %x {combiner = #rnnx.combiner<add>, axis = 0} : (!t) -> !t
  return %0 : !t
}

// -----

!t = tensor<?x3xf32>

// Only a sum needs more digits than its terms.
// CHECK-DAG: rnnexport.buffer @rnnexport.stream.total.{{.}} : tensor<1x3xf64>
// CHECK-DAG: rnnexport.buffer @rnnexport.stream.total.{{.}} : tensor<1x3xf32>
// CHECK-LABEL: func @totals(
// CHECK-SAME: -> (tensor<3xf32>, tensor<3xf32>) attributes
func.func @totals(%x: !t {rnnexport.axes = ["T", ""]}) -> (tensor<3xf32>, tensor<3xf32>) {
  %0 = rnnx.reduce %x {combiner = #rnnx.combiner<add>, axes = array<i64: 0>} : (!t) -> tensor<3xf32>
  %1 = rnnx.reduce %x {combiner = #rnnx.combiner<max>, axes = array<i64: 0>} : (!t) -> tensor<3xf32>
  return %0, %1 : tensor<3xf32>, tensor<3xf32>
}

// -----

!t = tensor<?x3xf32>

// CHECK-DAG: rnnexport.buffer @rnnexport.stream.best.0 : tensor<1x3xf32>
// CHECK-DAG: rnnexport.buffer @rnnexport.stream.best_step.0 : tensor<3xi64>
// CHECK-LABEL: func @best_step(
func.func @best_step(%x: !t {rnnexport.axes = ["T", ""]}) -> tensor<3xi64> {
  %0 = rnnx.arg_reduce %x {combiner = #rnnx.combiner<max>, axis = 0} : (!t) -> tensor<3xi64>
  return %0 : tensor<3xi64>
}

// -----

!t = tensor<3x?xf32>

// CHECK: rnnexport.buffer @rnnexport.stream.total.0 : tensor<1x3x3xf64>
// CHECK-LABEL: func @covariance(
func.func @covariance(%x: !t {rnnexport.axes = ["", "T"]}) -> tensor<3x3xf32> {
  %0 = rnnx.matmul %x, %x {transpose_rhs} : (!t, !t) -> tensor<3x3xf32>
  return %0 : tensor<3x3xf32>
}

// -----

!t = tensor<?xf32>

// The squares of differences from a total are expanded into plain sums.
// CHECK-LABEL: func @spread(
// CHECK: arith.mulf {{.*}} : tensor<?xf64>
func.func @spread(%x: !t {rnnexport.axes = ["T"]}) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : !t
  %top = rnnx.reduce %x {combiner = #rnnx.combiner<max>, axes = array<i64: 0>} : (!t) -> tensor<f32>
  %tops = rnnx.broadcast %top, %n : (tensor<f32>, index) -> !t
  %gap = arith.subf %x, %tops : !t
  %square = arith.mulf %gap, %gap : !t
  %0 = rnnx.reduce %square {combiner = #rnnx.combiner<add>, axes = array<i64: 0>} : (!t) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

!t = tensor<?x3xf32>

// CHECK-LABEL: func @across_channels.one_frame(
// CHECK: rnnx.softmax {{.*}} -> tensor<1x3xf32>
// CHECK: rnnx.reduce {{.*}} -> tensor<1xf32>
// CHECK-NOT: rnnexport.stream.total
func.func @across_channels(%x: !t {rnnexport.axes = ["T", ""]}) -> tensor<?xf32> {
  %0 = rnnx.softmax %x {axis = 1} : (!t) -> !t
  %1 = rnnx.reduce %0 {combiner = #rnnx.combiner<max>, axes = array<i64: 1>} : (!t) -> tensor<?xf32>
  return %1 : tensor<?xf32>
}
