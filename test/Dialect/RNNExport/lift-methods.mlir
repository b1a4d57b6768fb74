// RUN: rnnexport-opt %s --rnnexport-lift=only-mutable | FileCheck %s
// RUN: rnnexport-opt %s --rnnexport-lift --rnnexport-inline-symbols --rnnexport-unlift \
// RUN:   | FileCheck %s --check-prefix=BACK

// BACK: rnnexport.param @w
// BACK-NEXT: rnnexport.buffer @h
// BACK-NEXT: func @write(%{{[^,]*}}: tensor<f32>) {
// BACK: rnnexport.set @h
// BACK-NOT: rnnexport.{{param|buffer}}
// BACK: func @read() -> tensor<f32>
// BACK-NOT: rnnexport.set
rnnexport.param @w : tensor<f32> = dense<2.0> : tensor<f32>
rnnexport.buffer @h : tensor<f32> = dense<1.0> : tensor<f32>

// CHECK-LABEL: func @write
// CHECK-SAME: rnnexport.symbol = @h
// CHECK-SAME: "buffer_update"
func.func @write(%x: tensor<f32>) {
  rnnexport.set @h, %x : tensor<f32>
  return
}

// What another entry writes is state here too, and has no update.
// CHECK-LABEL: func @read
// CHECK-SAME: (%[[H:[^:]*]]: tensor<f32> {{.*}}rnnexport.symbol = @h}) -> (tensor<f32> {rnnexport.role = "output"})
// CHECK: %[[W:.*]] = rnnexport.get @w
// CHECK: arith.mulf %[[H]], %[[W]]
func.func @read() -> tensor<f32> {
  %h = rnnexport.get @h : tensor<f32>
  %w = rnnexport.get @w : tensor<f32>
  %y = arith.mulf %h, %w : tensor<f32>
  return %y : tensor<f32>
}
