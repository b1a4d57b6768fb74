// RUN: rnnexport-opt %s --rnnexport-inline-symbols \
// RUN:   | FileCheck %s --implicit-check-not='rnnexport.{{get|param|constant}}'

// A read in a region becomes a constant too, and unused symbols go.
// CHECK-LABEL: func @main
// CHECK: %[[W:.*]] = arith.constant dense<[1.000000e+00, 2.000000e+00]>
// CHECK: rnnexport.yield %[[W]]
!t = tensor<2xf32>
rnnexport.param @w : !t = dense<[1.0, 2.0]> : !t
rnnexport.constant @unused : !t = dense<3.0> : !t
func.func @main(%x: !t, %p: i1) -> !t {
  %y = rnnexport.cond %p : i1 -> !t {
    %w = rnnexport.get @w : !t
    rnnexport.yield %w : !t
  } else {
    rnnexport.yield %x : !t
  }
  return %y : !t
}
