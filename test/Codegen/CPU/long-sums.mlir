// RUN: rnnexport-opt %s --rnnabi-set-target=name=x86-64-v3 --rnncpu-vectorize --canonicalize \
// RUN:   | FileCheck %s

// The outer loop carries the total and what it lacks, the inner one a block.
// CHECK-LABEL: func @long_row
// CHECK: scf.for {{.*}} step %c1024 {{.*}} -> (vector<32xf32>, vector<32xf32>)
// CHECK: scf.for {{.*}} step %c32 {{.*}} -> (vector<32xf32>)
// CHECK: arith.subf {{.*}} : vector<32xf32>
// CHECK: vector.reduction <add>
func.func @long_row(%x: memref<?xf32>, %y: memref<f32>) {
  linalg.reduce { arith.addf } ins(%x : memref<?xf32>) outs(%y : memref<f32>) dimensions = [0]
  return
}

// CHECK-LABEL: func @long_columns
// CHECK: scf.for {{.*}} step %c32 {{.*}} -> (vector<16xf64>, vector<16xf64>)
func.func @long_columns(%x: memref<1000x16xf64>, %y: memref<16xf64>) {
  linalg.reduce { arith.addf } ins(%x : memref<1000x16xf64>) outs(%y : memref<16xf64>) dimensions = [0]
  return
}

// CHECK-LABEL: func @short_axes_add_up
// CHECK: arith.subf
func.func @short_axes_add_up(%x: memref<40x40x32xf32>, %y: memref<32xf32>) {
  linalg.reduce { arith.addf } ins(%x : memref<40x40x32xf32>) outs(%y : memref<32xf32>) dimensions = [0, 1]
  return
}

// CHECK-LABEL: func @short_rows_and_maxima_need_no_blocks
// CHECK-NOT: arith.subf
func.func @short_rows_and_maxima_need_no_blocks(%x: memref<?x2048xf32>, %sums: memref<?xf32>, %peaks: memref<2048xf32>) {
  linalg.reduce { arith.addf } ins(%x : memref<?x2048xf32>) outs(%sums : memref<?xf32>) dimensions = [1]
  linalg.reduce { arith.maximumf } ins(%x : memref<?x2048xf32>) outs(%peaks : memref<2048xf32>) dimensions = [0]
  return
}
