// RUN: rnnexport-opt %s --verify-diagnostics

func.func @wrong_width(%x: memref<?x4xf32>, %w: memref<2x5x8xf32>, %y: memref<?x24xf32>) {
  // expected-error @below {{expects [M, K], [P, lines, W] and [M, P * W]}}
  rnncpu.product float %x, %w into %y : (memref<?x4xf32>, memref<2x5x8xf32>, memref<?x24xf32>) -> ()
  return
}
