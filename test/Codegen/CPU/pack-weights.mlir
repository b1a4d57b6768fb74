// RUN: rnnexport-opt %s --split-input-file --convert-rnnx-to-linalg --canonicalize \
// RUN:   --rnnabi-set-target=name=x86-64-v2 --rnncpu-pack-weights --canonicalize | FileCheck %s

// A panel holds its columns' biases, then their weights, and is padded with zeros.
// CHECK-LABEL: func @layout
// CHECK: %[[PANELS:.*]] = arith.constant dense<{{\[\[\[}}7.000000e+00, 8.000000e+00, 9.000000e+00, 0.000000e+00], [1.000000e+00, 3.000000e+00, 5.000000e+00, 0.000000e+00], [2.000000e+00, 4.000000e+00, 6.000000e+00, 0.000000e+00]]]>
// CHECK-NOT: linalg.
// CHECK: rnncpu.product float %arg0, %[[PANELS]]
// CHECK-NOT: linalg.
func.func @layout(%x: tensor<?x2xf64>) -> tensor<?x3xf64> {
  %w = arith.constant dense<[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]> : tensor<3x2xf64>
  %b = arith.constant dense<[7.0, 8.0, 9.0]> : tensor<3xf64>
  %y = rnnx.matmul %x, %w, %b {transpose_rhs} : (tensor<?x2xf64>, tensor<3x2xf64>, tensor<3xf64>) -> tensor<?x3xf64>
  return %y : tensor<?x3xf64>
}

// -----

// CHECK-LABEL: func @run_time_bias_is_added_afterwards
// CHECK: rnncpu.product
// CHECK: arith.addf
func.func @run_time_bias_is_added_afterwards(%x: tensor<?x4xf32>, %b: tensor<8xf32>) -> tensor<?x8xf32> {
  %w = arith.constant dense<0.5> : tensor<4x8xf32>
  %y = rnnx.matmul %x, %w, %b : (tensor<?x4xf32>, tensor<4x8xf32>, tensor<8xf32>) -> tensor<?x8xf32>
  return %y : tensor<?x8xf32>
}

// -----

// CHECK-LABEL: func @run_time_weights_stay
// CHECK-NOT: rnncpu.product
func.func @run_time_weights_stay(%x: tensor<?x4xf32>, %w: tensor<4x8xf32>) -> tensor<?x8xf32> {
  %y = rnnx.matmul %x, %w : (tensor<?x4xf32>, tensor<4x8xf32>) -> tensor<?x8xf32>
  return %y : tensor<?x8xf32>
}

// -----

// CHECK-LABEL: func @convolution_multiplies_its_windows
// CHECK-NOT: linalg.
// CHECK: rnncpu.product float %arg0, {{.*}}depth = array<i64: 4, 3>, windows = {{.*}} tensor<1x13x8xf32>,
// CHECK-NOT: arith.mulf
func.func @convolution_multiplies_its_windows(%x: tensor<?x4x?xf32>) -> tensor<?x8x?xf32> {
  %w = arith.constant dense<0.5> : tensor<8x4x3xf32>
  %y = rnnx.conv %x, %w {strides = array<i64: 2>, dilations = array<i64: 1>, groups = 1} : (tensor<?x4x?xf32>, tensor<8x4x3xf32>) -> tensor<?x8x?xf32>
  return %y : tensor<?x8x?xf32>
}

// -----

// Nothing as long as the sequence is computed before the loop.
// CHECK-LABEL: func @product_before_loop
// CHECK-NOT: rnncpu.product
// CHECK: scf.for
// CHECK:   } else {
// CHECK:     rnncpu.product
// CHECK-NOT: rnncpu.product
func.func @product_before_loop(%x: tensor<?x2x12xf32>, %h: tensor<2x8xf32>, %n: index) -> tensor<2x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %w = arith.constant dense<0.5> : tensor<12x8xf32>
  %all = rnnx.matmul %x, %w : (tensor<?x2x12xf32>, tensor<12x8xf32>) -> tensor<?x2x8xf32>
  %r = scf.for %t = %c0 to %n step %c1 iter_args(%s = %h) -> tensor<2x8xf32> {
    %step = tensor.extract_slice %all[%t, 0, 0] [1, 2, 8] [1, 1, 1] : tensor<?x2x8xf32> to tensor<2x8xf32>
    %next = arith.addf %s, %step : tensor<2x8xf32>
    scf.yield %next : tensor<2x8xf32>
  }
  return %r : tensor<2x8xf32>
}

// -----

// The product with the input runs once per block, and that with the state on
// every trip.
// CHECK-LABEL: func @hand_written_cell
// CHECK: scf.for {{.*}} iter_args(%[[STATE:[a-z0-9]+]] =
// CHECK:   } else {
// CHECK:     rnncpu.product {{.*}} (tensor<?x12xf32>,
// CHECK:   }
// CHECK:   rnncpu.product float %[[STATE]],
func.func @hand_written_cell(%x: tensor<2x?x12xf32>, %h: tensor<2x8xf32>, %n: index) -> tensor<2x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %w = arith.constant dense<0.5> : tensor<12x8xf32>
  %u = arith.constant dense<0.25> : tensor<8x8xf32>
  %r = scf.for %t = %c0 to %n step %c1 iter_args(%s = %h) -> tensor<2x8xf32> {
    %step = tensor.extract_slice %x[0, %t, 0] [2, 1, 12] [1, 1, 1] : tensor<2x?x12xf32> to tensor<2x12xf32>
    %a = rnnx.matmul %step, %w : (tensor<2x12xf32>, tensor<12x8xf32>) -> tensor<2x8xf32>
    %b = rnnx.matmul %s, %u : (tensor<2x8xf32>, tensor<8x8xf32>) -> tensor<2x8xf32>
    %next = arith.addf %a, %b : tensor<2x8xf32>
    scf.yield %next : tensor<2x8xf32>
  }
  return %r : tensor<2x8xf32>
}

// -----

// CHECK-LABEL: func @position_from_data_gets_no_block
// CHECK-NOT: scf.if
// CHECK: rnncpu.product
func.func @position_from_data_gets_no_block(%x: tensor<?x2x12xf32>, %order: tensor<?xindex>, %h: tensor<2x8xf32>, %n: index) -> tensor<2x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %w = arith.constant dense<0.5> : tensor<12x8xf32>
  %r = scf.for %t = %c0 to %n step %c1 iter_args(%s = %h) -> tensor<2x8xf32> {
    %position = tensor.extract %order[%t] : tensor<?xindex>
    %step = tensor.extract_slice %x[%position, 0, 0] [1, 2, 12] [1, 1, 1] : tensor<?x2x12xf32> to tensor<2x12xf32>
    %a = rnnx.matmul %step, %w : (tensor<2x12xf32>, tensor<12x8xf32>) -> tensor<2x8xf32>
    %next = arith.addf %a, %s : tensor<2x8xf32>
    scf.yield %next : tensor<2x8xf32>
  }
  return %r : tensor<2x8xf32>
}

// -----

// CHECK-LABEL: func @tiny_product_moves_into_the_step
// CHECK-NOT: rnncpu.product
// CHECK: scf.for
// CHECK-NOT: scf.if
// CHECK: rnncpu.product {{.*}} (tensor<2x1xf32>,
func.func @tiny_product_moves_into_the_step(%x: tensor<?x2x1xf32>, %h: tensor<2x8xf32>, %n: index) -> tensor<2x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %w = arith.constant dense<0.5> : tensor<1x8xf32>
  %all = rnnx.matmul %x, %w : (tensor<?x2x1xf32>, tensor<1x8xf32>) -> tensor<?x2x8xf32>
  %r = scf.for %t = %c0 to %n step %c1 iter_args(%s = %h) -> tensor<2x8xf32> {
    %step = tensor.extract_slice %all[%t, 0, 0] [1, 2, 8] [1, 1, 1] : tensor<?x2x8xf32> to tensor<2x8xf32>
    %next = arith.addf %s, %step : tensor<2x8xf32>
    scf.yield %next : tensor<2x8xf32>
  }
  return %r : tensor<2x8xf32>
}

// -----

// CHECK-LABEL: func @loop_with_an_early_exit
// CHECK: } do {
// CHECK:   } else {
// CHECK:     rnncpu.product {{.*}} (tensor<?x12xf32>,
// CHECK-NOT: rnncpu.product
func.func @loop_with_an_early_exit(%x: tensor<?x2x12xf32>, %h: tensor<2x8xf32>, %limit: f32) -> tensor<2x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %w = arith.constant dense<0.5> : tensor<12x8xf32>
  %r:2 = scf.while (%t = %c0, %s = %h) : (index, tensor<2x8xf32>) -> (tensor<2x8xf32>, index) {
    %first = tensor.extract %s[%c0, %c0] : tensor<2x8xf32>
    %more = arith.cmpf olt, %first, %limit : f32
    scf.condition(%more) %s, %t : tensor<2x8xf32>, index
  } do {
  ^bb0(%s: tensor<2x8xf32>, %t: index):
    %step = tensor.extract_slice %x[%t, 0, 0] [1, 2, 12] [1, 1, 1] : tensor<?x2x12xf32> to tensor<2x12xf32>
    %a = rnnx.matmul %step, %w : (tensor<2x12xf32>, tensor<12x8xf32>) -> tensor<2x8xf32>
    %next = arith.addf %a, %s : tensor<2x8xf32>
    %later = arith.addi %t, %c1 : index
    scf.yield %later, %next : index, tensor<2x8xf32>
  }
  return %r#0 : tensor<2x8xf32>
}

// -----

// CHECK-LABEL: func @invariant_product_leaves_the_loop
// CHECK: rnncpu.product
// CHECK: scf.for
// CHECK-NOT: rnncpu.product
func.func @invariant_product_leaves_the_loop(%memory: tensor<?x4xf32>, %h: tensor<?x8xf32>, %n: index, %one: index) -> tensor<?x8xf32> {
  %w = arith.constant dense<0.5> : tensor<4x8xf32>
  %r = scf.for %t = %one to %n step %one iter_args(%s = %h) -> tensor<?x8xf32> {
    %keys = rnnx.matmul %memory, %w : (tensor<?x4xf32>, tensor<4x8xf32>) -> tensor<?x8xf32>
    %next = arith.addf %keys, %s : tensor<?x8xf32>
    scf.yield %next : tensor<?x8xf32>
  }
  return %r : tensor<?x8xf32>
}

// -----

// Pairs of bytes serve only where the weights show that they cannot saturate.
// CHECK-LABEL: func @rows_that_are_bytes
// CHECK: rnncpu.product offset_dot {{.*}} (tensor<?x32xi8>,
// CHECK: rnncpu.product word_dot {{.*}} (tensor<?x32xi16>,
func.func @rows_that_are_bytes(%q: tensor<?x32xi8>, %scale: tensor<f32>, %zero: tensor<i8>) -> (tensor<?x32xf32>, tensor<?x32xf32>) {
  %small = arith.constant dense<64> : tensor<32x32xi8>
  %large = arith.constant dense<65> : tensor<32x32xi8>
  %half = arith.constant dense<0.5> : tensor<f32>
  %x = rnnexport.dequantize %q scale(%scale) zero_point(%zero) {is_unsigned} : (tensor<?x32xi8>, tensor<f32>, tensor<i8>) -> tensor<?x32xf32>
  %w = rnnexport.dequantize %small scale(%half) : (tensor<32x32xi8>, tensor<f32>) -> tensor<32x32xf32>
  %u = rnnexport.dequantize %large scale(%half) : (tensor<32x32xi8>, tensor<f32>) -> tensor<32x32xf32>
  %y = rnnx.matmul %x, %w : (tensor<?x32xf32>, tensor<32x32xf32>) -> tensor<?x32xf32>
  %z = rnnx.matmul %x, %u : (tensor<?x32xf32>, tensor<32x32xf32>) -> tensor<?x32xf32>
  return %y, %z : tensor<?x32xf32>, tensor<?x32xf32>
}

// -----

// Without a dot instruction, a state is rounded to bytes and an input to 16 bits.
// CHECK-LABEL: func @integer_rows
// CHECK: rnncpu.product word_dot {{.*}} (tensor<?x32xi16>,
// CHECK: rnncpu.product dot {{.*}} (tensor<?x32xi8>,
func.func @integer_rows(%x: tensor<?x32xf32>) -> tensor<?x32xf32> {
  %levels = arith.constant dense<3> : tensor<32x32xi8>
  %scale = arith.constant dense<0.5> : tensor<32xf32>
  %w = rnnexport.dequantize %levels scale(%scale) {axis = 1, integer_products} : (tensor<32x32xi8>, tensor<32xf32>) -> tensor<32x32xf32>
  %u = rnnexport.dequantize %levels scale(%scale) {axis = 1, integer_products, rnnx.multiplies_state} : (tensor<32x32xi8>, tensor<32xf32>) -> tensor<32x32xf32>
  %y = rnnx.matmul %x, %w : (tensor<?x32xf32>, tensor<32x32xf32>) -> tensor<?x32xf32>
  %z = rnnx.matmul %y, %u : (tensor<?x32xf32>, tensor<32x32xf32>) -> tensor<?x32xf32>
  return %z : tensor<?x32xf32>
}
