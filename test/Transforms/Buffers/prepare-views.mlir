// RUN: rnnexport-opt %s --rnn-prepare-views | FileCheck %s

// CHECK: tensor.extract_slice {{.*}} to tensor<3x1x1xf32>
// CHECK-NEXT: tensor.collapse_shape
// CHECK-NEXT: tensor.expand_shape
// CHECK-NEXT: tensor.insert_slice {{.*}} tensor<3x1x1xf32> into
// CHECK-NEXT: tensor.extract_slice {{.*}} to tensor<3xf32>
func.func @slices(%x: tensor<5x2x2xf32>) -> tensor<3xf32> {
  %part = tensor.extract_slice %x[1, 0, 1] [3, 1, 1] [1, -1, 2] : tensor<5x2x2xf32> to tensor<3x1xf32>
  %y = tensor.insert_slice %part into %x[0, 1, 0] [3, 1, 1] [2, 1, 1] : tensor<3x1xf32> into tensor<5x2x2xf32>
  %plain = tensor.extract_slice %y[0, 0, 0] [3, 1, 1] [1, 1, 1] : tensor<5x2x2xf32> to tensor<3xf32>
  return %plain : tensor<3xf32>
}

// CHECK-LABEL: func @empty_merge
// CHECK-NOT: tensor.collapse_shape
// CHECK: tensor.empty
func.func @empty_merge(%x: tensor<?x0xf32>) -> tensor<?xf32> {
  %y = tensor.collapse_shape %x [[0, 1]] : tensor<?x0xf32> into tensor<?xf32>
  return %y : tensor<?xf32>
}
