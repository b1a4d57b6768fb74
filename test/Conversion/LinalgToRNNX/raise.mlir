// RUN: rnnexport-opt %s --convert-linalg-to-rnnx --canonicalize | FileCheck %s

#same = affine_map<(a, b) -> (a, b)>

// The weights go second, and a step stays a plain slice.
// CHECK-LABEL: @matrix_times_step
// CHECK: %[[STEP:.*]] = tensor.extract_slice {{.*}} to tensor<1x3xf32>
// CHECK: rnnx.matmul %[[STEP]], %{{.*}} : (tensor<1x3xf32>, tensor<3x2xf32>)
// CHECK-NOT: arith.addf
func.func @matrix_times_step(%x: tensor<?x3xf32>, %t: index) -> tensor<2xf32> {
  %w = arith.constant dense<[[1., 2., 3.], [4., 5., 6.]]> : tensor<2x3xf32>
  %zero = arith.constant dense<0.> : tensor<2xf32>
  %step = tensor.extract_slice %x[%t, 0] [1, 3] [1, 1] : tensor<?x3xf32> to tensor<3xf32>
  %y = linalg.matvec ins(%w, %step : tensor<2x3xf32>, tensor<3xf32>) outs(%zero : tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: @repeated_matrix
// CHECK: %[[PRODUCT:.*]] = rnnx.matmul %arg0, %arg1
// CHECK: arith.addf %[[PRODUCT]], %arg2
func.func @repeated_matrix(%x: tensor<5x1x3xf32>, %w: tensor<3x2xf32>, %start: tensor<5x1x2xf32>) -> tensor<5x1x2xf32> {
  %empty = tensor.empty() : tensor<5x3x2xf32>
  %all = linalg.broadcast ins(%w : tensor<3x2xf32>) outs(%empty : tensor<5x3x2xf32>) dimensions = [0]
  %y = linalg.batch_matmul ins(%x, %all : tensor<5x1x3xf32>, tensor<5x3x2xf32>) outs(%start : tensor<5x1x2xf32>) -> tensor<5x1x2xf32>
  return %y : tensor<5x1x2xf32>
}

// CHECK-LABEL: @halves
// CHECK: rnnx.matmul {{.*}} -> tensor<2x2xf32>
// CHECK: arith.truncf
// CHECK: math.tanh {{.*}} : tensor<2x2xf32>
func.func @halves(%x: tensor<2x2xbf16>) -> tensor<2x2xbf16> {
  %y = linalg.matmul ins(%x, %x : tensor<2x2xbf16>, tensor<2x2xbf16>) outs(%x : tensor<2x2xbf16>) -> tensor<2x2xbf16>
  %z = linalg.tanh ins(%y : tensor<2x2xbf16>) outs(%y : tensor<2x2xbf16>) -> tensor<2x2xbf16>
  return %z : tensor<2x2xbf16>
}

// CHECK-LABEL: @elementwise
// CHECK-DAG: rnnx.transpose %arg0
// CHECK-DAG: rnnx.broadcast {{.*}} : (tensor<1x4xf32>, index) -> tensor<?x4xf32>
// CHECK: arith.mulf {{.*}} : tensor<?x4xf32>
// CHECK: math.tanh {{.*}} : tensor<?x4xf32>
// CHECK-NOT: linalg
func.func @elementwise(%x: tensor<4x?xf32>, %scale: tensor<4xf32>, %out: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %y = linalg.generic {indexing_maps = [affine_map<(a, b) -> (b, a)>, affine_map<(a, b) -> (b)>, #same], iterator_types = ["parallel", "parallel"]}
      ins(%x, %scale : tensor<4x?xf32>, tensor<4xf32>) outs(%out : tensor<?x4xf32>) {
  ^bb0(%a: f32, %b: f32, %unused: f32):
    %product = arith.mulf %a, %b : f32
    %result = math.tanh %product : f32
    linalg.yield %result : f32
  } -> tensor<?x4xf32>
  return %y : tensor<?x4xf32>
}

// CHECK-LABEL: @counter
// CHECK: arith.addi %{{.*}}, %{{.*}} : i32
func.func @counter(%a: tensor<i32>, %b: tensor<i32>) -> tensor<i32> {
  %sum = linalg.add ins(%a, %b : tensor<i32>, tensor<i32>) outs(%a : tensor<i32>) -> tensor<i32>
  return %sum : tensor<i32>
}

// CHECK-LABEL: @bias_of_a_convolution
// CHECK: linalg.broadcast
// CHECK: linalg.conv_1d_nwc_wcf
func.func @bias_of_a_convolution(%x: tensor<1x6x2xf32>, %w: tensor<3x2x5xf32>, %bias: tensor<5xf32>) -> tensor<1x4x5xf32> {
  %empty = tensor.empty() : tensor<1x4x5xf32>
  %start = linalg.broadcast ins(%bias : tensor<5xf32>) outs(%empty : tensor<1x4x5xf32>) dimensions = [0, 1]
  %y = linalg.conv_1d_nwc_wcf ins(%x, %w : tensor<1x6x2xf32>, tensor<3x2x5xf32>) outs(%start : tensor<1x4x5xf32>) -> tensor<1x4x5xf32>
  return %y : tensor<1x4x5xf32>
}

// CHECK-LABEL: @table
// CHECK: rnnx.gather {{.*}} : (tensor<2x2xf32>, tensor<5xi64>) -> tensor<5x2xf32>
func.func @table(%tokens: tensor<5xi32>) -> tensor<5x2xf32> {
  %table = arith.constant dense<[[1., 2.], [3., 4.]]> : tensor<2x2xf32>
  %empty = tensor.empty() : tensor<5x2xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(a, b) -> (a)>, #same], iterator_types = ["parallel", "parallel"]}
      ins(%tokens : tensor<5xi32>) outs(%empty : tensor<5x2xf32>) {
  ^bb0(%token: i32, %unused: f32):
    %row = arith.index_cast %token : i32 to index
    %column = linalg.index 1 : index
    %element = tensor.extract %table[%row, %column] : tensor<2x2xf32>
    linalg.yield %element : f32
  } -> tensor<5x2xf32>
  return %y : tensor<5x2xf32>
}

// CHECK-LABEL: @join
// CHECK: tensor.concat dim(1) %arg0, %arg1
func.func @join(%a: tensor<2x3xf32>, %b: tensor<2x1xf32>) -> tensor<2x4xf32> {
  %empty = tensor.empty() : tensor<2x4xf32>
  %half = tensor.insert_slice %a into %empty[0, 0] [2, 3] [1, 1] : tensor<2x3xf32> into tensor<2x4xf32>
  %all = tensor.insert_slice %b into %half[0, 3] [2, 1] [1, 1] : tensor<2x1xf32> into tensor<2x4xf32>
  return %all : tensor<2x4xf32>
}
