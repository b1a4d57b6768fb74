// RUN: rnnexport-opt %s --rnnexport-simplify-linalg | FileCheck %s

!v = tensor<4xf32>
!m = tensor<4x4xf32>

// CHECK-LABEL: func @named
// CHECK-NEXT: linalg.generic {{.*}}["parallel", "reduction"]
func.func @named(%x: !v, %w: !m) -> !v {
  %y = linalg.vecmat ins(%x, %w : !v, !m) outs(%x : !v) -> !v
  return %y : !v
}

// CHECK-LABEL: func @partly_written
// CHECK-NOT: linalg.generic
// CHECK: scf.for
// CHECK: tensor.insert
func.func @partly_written(%x: !v, %w: !m) -> !m {
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i, i)>],
                       iterator_types = ["parallel"]} ins(%x : !v) outs(%w : !m) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> !m
  return %y : !m
}

// CHECK-LABEL: func @not_strided
// CHECK: linalg.generic
// CHECK-NOT: ins(
// CHECK: tensor.extract
func.func @not_strided(%x: !v) -> !v {
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i floordiv 2)>, affine_map<(i) -> (i)>],
                       iterator_types = ["parallel"]} ins(%x : !v) outs(%x : !v) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> !v
  return %y : !v
}
