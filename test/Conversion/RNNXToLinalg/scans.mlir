// RUN: rnnexport-opt %s --convert-rnnx-to-linalg=scan-rows | FileCheck %s

// CHECK-LABEL: @a_line_runs_in_double
// CHECK: scf.for {{.*}} -> (tensor<2x?xf32>, f64)
// CHECK: arith.addf {{.*}} : f64
func.func @a_line_runs_in_double(%x: tensor<2x?xf32>) -> tensor<2x?xf32> {
  %0 = rnnx.cumulate %x {combiner = #rnnx.combiner<add>, axis = 1} : (tensor<2x?xf32>) -> tensor<2x?xf32>
  return %0 : tensor<2x?xf32>
}

// CHECK-LABEL: @an_outer_axis_takes_whole_rows
// CHECK: scf.for {{.*}} -> (tensor<2x?x16xf32>, tensor<16xf64>)
// CHECK: linalg.generic
// CHECK: arith.mulf {{.*}} : f64
// CHECK-NOT: tensor.insert %
func.func @an_outer_axis_takes_whole_rows(%x: tensor<2x?x16xf32>) -> tensor<2x?x16xf32> {
  %0 = rnnx.cumulate %x {combiner = #rnnx.combiner<mul>, axis = 1} : (tensor<2x?x16xf32>) -> tensor<2x?x16xf32>
  return %0 : tensor<2x?x16xf32>
}
