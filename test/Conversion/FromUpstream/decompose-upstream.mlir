// RUN: rnnexport-opt %s --rnnexport-decompose-upstream | FileCheck %s

// CHECK-LABEL: func @own_operators
// CHECK: rnnx.softmax
// CHECK: rnnx.pad
// CHECK: rnnx.reshape
// CHECK: rnnx.transpose
func.func @own_operators(%x: tensor<3x8xf32>, %zero: f32) -> tensor<2x8x2xf32> {
  %y = linalg.softmax dimension(1) ins(%x : tensor<3x8xf32>) outs(%x : tensor<3x8xf32>) -> tensor<3x8xf32>
  %empty = tensor.empty() : tensor<2x8x2xf32>
  %z = linalg.pack %y padding_value(%zero : f32) inner_dims_pos = [0] inner_tiles = [2] into %empty
      : tensor<3x8xf32> -> tensor<2x8x2xf32>
  return %z : tensor<2x8x2xf32>
}

// CHECK-LABEL: func @parallel_loops
// CHECK: scf.for
// CHECK-NEXT: tensor.insert_slice
// CHECK: scf.for
// CHECK-NOT: affine.
func.func @parallel_loops(%x: tensor<4xf32>, %one: tensor<1xf32>, %term: f32) -> (tensor<4xf32>, f32) {
  %y = scf.forall (%i) in (4) shared_outs(%out = %x) -> tensor<4xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %one into %out[%i] [1] [1] : tensor<1xf32> into tensor<4xf32>
    }
  }
  %sum = affine.parallel (%i) = (0) to (4) reduce ("addf") -> f32 {
    affine.yield %term : f32
  }
  return %y, %sum : tensor<4xf32>, f32
}

// A host's loops on buffers stay whole.
// CHECK-LABEL: func @on_buffers
// CHECK: affine.for
// CHECK-NEXT: affine.store
func.func @on_buffers(%buffer: memref<4xf32>, %value: f32) {
  affine.for %i = 0 to 4 {
    affine.store %value, %buffer[%i] : memref<4xf32>
  }
  return
}
