// RUN: rnnexport-opt %s --split-input-file --rnnexport-add-checks --rnnexport-add-checks \
// RUN:   | FileCheck %s --implicit-check-not=assert

!v = tensor<?xf32>

// Sizes are compared once, and the counter needs no check.
// CHECK: module attributes {rnnexport.checked}
// CHECK-LABEL: func @recurrence
// CHECK: rnnexport.assert {{.*}}add-checks.mlir:[[@LINE+9]]: size of operand 1 along axis 0
// CHECK-NEXT: arith.addf
func.func @recurrence(%x: tensor<?x?xf32>, %h: !v) -> !v {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %steps = tensor.dim %x, %c0 : tensor<?x?xf32>
  %width = tensor.dim %x, %c1 : tensor<?x?xf32>
  %last = scf.for %t = %c0 to %steps step %c1 iter_args(%state = %h) -> !v {
    %step = tensor.extract_slice %x[%t, 0] [1, %width] [1, 1] : tensor<?x?xf32> to !v
    %sum = arith.addf %step, %state : !v
    %next = arith.mulf %sum, %state : !v
    scf.yield %next : !v
  }
  return %last : !v
}

// CHECK-LABEL: func @clamped_and_reversed
func.func @clamped_and_reversed(%x: tensor<9xf32>, %y: !v, %at: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %wide = arith.index_cast %at : i32 to index
  %low = arith.maxsi %wide, %c0 : index
  %clamped = arith.minsi %low, %c8 : index
  %a = tensor.extract %x[%clamped] : tensor<9xf32>
  %steps = tensor.dim %y, %c0 : !v
  %last = arith.subi %steps, %c1 : index
  scf.for %t = %c0 to %steps step %c1 {
    %back = arith.subi %last, %t : index
    %b = tensor.extract %y[%back] : !v
  }
  return
}

// The check leaves the body, and runs over the tokens alone.
// CHECK-LABEL: func @lookup
// CHECK: linalg.generic {{.*}} outs(%{{.*}} : tensor<3xi1>)
// CHECK: cf.assert {{.*}}the index along axis 0 is out of bounds
// CHECK-NEXT: linalg.generic {{.*}} outs(%{{.*}} : tensor<3x8xf32>)
func.func @lookup(%table: tensor<5x8xf32>, %tokens: tensor<3xindex>, %out: tensor<3x8xf32>) -> tensor<3x8xf32> {
  %y = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
                       iterator_types = ["parallel", "parallel"]}
      ins(%tokens : tensor<3xindex>) outs(%out : tensor<3x8xf32>) {
  ^bb0(%token: index, %old: f32):
    %j = linalg.index 1 : index
    %element = tensor.extract %table[%token, %j] : tensor<5x8xf32>
    linalg.yield %element : f32
  } -> tensor<3x8xf32>
  return %y : tensor<3x8xf32>
}

// -----

// Our importers write their own checks.
// CHECK: module attributes {rnnexport.version = 1 : i64}
module attributes {rnnexport.version = 1} {
  func.func @main(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
    %z = arith.addf %x, %y : tensor<?xf32>
    return %z : tensor<?xf32>
  }
}
