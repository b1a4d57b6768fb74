// RUN: rnnexport-opt %s --convert-rnnx-to-linalg --rnn-fuse-elementwise --rnn-place-pieces | FileCheck %s

// CHECK-LABEL: func @padding_fills_only_its_border
// CHECK-NOT: linalg.fill {{.*}} outs(%{{[0-9]}}
// CHECK-COUNT-2: linalg.fill {{.*}} outs(%extracted_slice
// CHECK: %[[INSIDE:.*]] = tensor.extract_slice %{{.*}}[1, 0]
// CHECK-NEXT: linalg.generic {{.*}} outs(%[[INSIDE]] :
func.func @padding_fills_only_its_border(%x: tensor<?x64xf32>) -> tensor<?x64xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %a = math.tanh %x : tensor<?x64xf32>
  %y = rnnx.pad %a low[%c1, %c0] high[%c1, %c0] value %zero {mode = #rnnx.pad_mode<constant>} : (tensor<?x64xf32>, index, index, index, index, f32) -> tensor<?x64xf32>
  return %y : tensor<?x64xf32>
}

// CHECK-LABEL: func @joined_pieces_are_not_copied
// CHECK: %[[LEFT:.*]] = tensor.extract_slice %{{.*}}[0, 0] [8, 4]
// CHECK-NEXT: linalg.generic {{.*}} outs(%[[LEFT]] :
// CHECK: %[[RIGHT:.*]] = tensor.extract_slice %{{.*}}[0, 4] [8, 6]
// CHECK-NEXT: linalg.generic {{.*}} outs(%[[RIGHT]] :
func.func @joined_pieces_are_not_copied(%x: tensor<8x4xf32>, %y: tensor<8x6xf32>) -> tensor<8x10xf32> {
  %a = math.tanh %x : tensor<8x4xf32>
  %b = math.exp %y : tensor<8x6xf32>
  %joined = tensor.concat dim(1) %a, %b : (tensor<8x4xf32>, tensor<8x6xf32>) -> tensor<8x10xf32>
  return %joined : tensor<8x10xf32>
}

// CHECK-LABEL: func @reflection_copies_only_its_border
// CHECK: %[[INSIDE:.*]] = tensor.extract_slice %{{.*}}[2, 0] [100, 8]
// CHECK-NEXT: linalg.generic {{.*}} outs(%[[INSIDE]] :
// CHECK-NOT: tensor.extract_slice
// CHECK: return
func.func @reflection_copies_only_its_border(%x: tensor<100x8xf32>) -> tensor<103x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %a = math.tanh %x : tensor<100x8xf32>
  %y = rnnx.pad %a low[%c2, %c0] high[%c1, %c0] {mode = #rnnx.pad_mode<reflect>} : (tensor<100x8xf32>, index, index, index, index) -> tensor<103x8xf32>
  return %y : tensor<103x8xf32>
}

// A flattened slice of a cache goes to its place with one copy.
// CHECK-LABEL: func @shifted
// CHECK: %[[PLACE:.*]] = tensor.extract_slice %{{.*}}[0] [32]
// CHECK: %[[ROWS:.*]] = tensor.expand_shape %[[PLACE]]
// CHECK: linalg.copy ins({{.*}}) outs(%[[ROWS]] :
func.func @shifted(%old: tensor<4x9xf32>, %x: tensor<32xf32>) -> tensor<64xf32> {
  %rest = tensor.extract_slice %old[0, 1] [4, 8] [1, 1] : tensor<4x9xf32> to tensor<4x8xf32>
  %flat = tensor.collapse_shape %rest [[0, 1]] : tensor<4x8xf32> into tensor<32xf32>
  %empty = tensor.empty() : tensor<64xf32>
  %half = tensor.insert_slice %flat into %empty[0] [32] [1] : tensor<32xf32> into tensor<64xf32>
  %new = tensor.insert_slice %x into %half[32] [32] [1] : tensor<32xf32> into tensor<64xf32>
  return %new : tensor<64xf32>
}
