// RUN: mlir-opt %s --inline --linalg-generalize-named-ops \
// RUN:   | rnnexport-opt --rnngpu-hoist-products --canonicalize | FileCheck %s

// The loop takes its step from one product over the whole sequence.
// CHECK-LABEL: func @counted
// CHECK: %[[ALL:.*]] = linalg.generic {{.*}}"reduction"{{.*}} tensor<?x?x2xf32>, tensor<3x2xf32>
// CHECK: scf.for
// CHECK-NOT: "reduction"
// CHECK: tensor.extract_slice %[[ALL]]
// CHECK-NOT: "reduction"
// CHECK: return
func.func @counted(%x: tensor<?x?x2xf32>, %h: tensor<?x3xf32>, %n: index, %b: index) -> tensor<?x3xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %w = arith.constant dense<[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]> : tensor<3x2xf32>
  %r = scf.for %t = %c0 to %n step %c1 iter_args(%s = %h) -> tensor<?x3xf32> {
    %row = tensor.extract_slice %x[%t, 0, 0] [1, %b, 2] [1, 1, 1] : tensor<?x?x2xf32> to tensor<?x2xf32>
    %p = func.call @product(%row, %w, %b) : (tensor<?x2xf32>, tensor<3x2xf32>, index) -> tensor<?x3xf32>
    %next = linalg.add ins(%p, %s : tensor<?x3xf32>, tensor<?x3xf32>) outs(%s : tensor<?x3xf32>) -> tensor<?x3xf32>
    scf.yield %next : tensor<?x3xf32>
  }
  return %r : tensor<?x3xf32>
}

// A position that comes from data may visit few of the rows.
// CHECK-LABEL: func @looked_up
// CHECK-NOT: "reduction"
// CHECK: scf.for
// CHECK: "reduction"
func.func @looked_up(%x: tensor<?x?x2xf32>, %at: tensor<?xindex>, %h: tensor<?x3xf32>, %n: index, %b: index) -> tensor<?x3xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %w = arith.constant dense<[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]> : tensor<3x2xf32>
  %r = scf.for %t = %c0 to %n step %c1 iter_args(%s = %h) -> tensor<?x3xf32> {
    %i = tensor.extract %at[%t] : tensor<?xindex>
    %row = tensor.extract_slice %x[%i, 0, 0] [1, %b, 2] [1, 1, 1] : tensor<?x?x2xf32> to tensor<?x2xf32>
    %p = func.call @product(%row, %w, %b) : (tensor<?x2xf32>, tensor<3x2xf32>, index) -> tensor<?x3xf32>
    %next = linalg.add ins(%p, %s : tensor<?x3xf32>, tensor<?x3xf32>) outs(%s : tensor<?x3xf32>) -> tensor<?x3xf32>
    scf.yield %next : tensor<?x3xf32>
  }
  return %r : tensor<?x3xf32>
}

// CHECK-LABEL: func @depth_outermost
// CHECK: dense<{{\[\[}}1.0{{.*}}, 4.0{{.*}}], [2.0{{.*}}, 5.0{{.*}}], [3.0{{.*}}, 6.0{{.*}}]]> : tensor<3x2xf32>
func.func @depth_outermost(%x: tensor<?x2xf32>, %start: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %w = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
  %p = linalg.matmul ins(%x, %w : tensor<?x2xf32>, tensor<2x3xf32>) outs(%start : tensor<?x3xf32>) -> tensor<?x3xf32>
  return %p : tensor<?x3xf32>
}

func.func private @product(%row: tensor<?x2xf32>, %w: tensor<3x2xf32>, %b: index) -> tensor<?x3xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty(%b) : tensor<?x3xf32>
  %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x3xf32>) -> tensor<?x3xf32>
  %p = linalg.matmul
      indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%row, %w : tensor<?x2xf32>, tensor<3x2xf32>) outs(%start : tensor<?x3xf32>) -> tensor<?x3xf32>
  return %p : tensor<?x3xf32>
}
