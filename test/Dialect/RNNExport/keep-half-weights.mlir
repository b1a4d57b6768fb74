// RUN: rnnexport-opt %s --rnnexport-evaluate-constants --rnnexport-keep-half-weights \
// RUN:   --canonicalize --mlir-elide-elementsattrs-if-larger=8 | FileCheck %s

// CHECK-LABEL: @product
// CHECK: %[[STORED:.*]] = arith.constant {{.*}} : tensor<64x64xbf16>
// CHECK: %[[W:.*]] = rnnexport.dequantize %[[STORED]]
// CHECK: rnnx.matmul %{{.*}}, %[[W]] {{.*}} -> tensor<?x64xf32>
func.func @product(%x: tensor<?x64xbf16>) -> tensor<?x64xbf16> {
  %positions = rnnx.iota {axis = 0} : () -> tensor<64x64xi64>
  %counts = arith.sitofp %positions : tensor<64x64xi64> to tensor<64x64xbf16>
  %w = math.sin %counts : tensor<64x64xbf16>
  %y = rnnx.matmul %x, %w : (tensor<?x64xbf16>, tensor<64x64xbf16>) -> tensor<?x64xbf16>
  return %y : tensor<?x64xbf16>
}

// CHECK-LABEL: @small_weights_are_widened
// CHECK-NEXT: arith.constant {{.*}} : tensor<1x2xf32>
func.func @small_weights_are_widened() -> tensor<1x2xf32> {
  %w = arith.constant dense<[[1.0, 2.0]]> : tensor<1x2xf16>
  %wide = arith.extf %w : tensor<1x2xf16> to tensor<1x2xf32>
  return %wide : tensor<1x2xf32>
}
