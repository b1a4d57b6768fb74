// RUN: rnnexport-opt %s | rnnexport-opt | FileCheck %s
// RUN: rnnexport-opt %s --mlir-print-op-generic | rnnexport-opt | FileCheck %s
// RUN: rnnexport-opt %s --emit-bytecode | rnnexport-opt | FileCheck %s

!h = tensor<?x2xf32>

// CHECK: rnnexport.param @"a b" : tensor<2xf32>{{$}}
rnnexport.param @"a b" : tensor<2xf32>
// CHECK: rnnexport.buffer non_persistent @b : tensor<?xi8> = dense<1> : tensor<3xi8> {dtype = "uint8"}
rnnexport.buffer non_persistent @b : tensor<?xi8> = dense<1> : tensor<3xi8> {dtype = "uint8"}
// CHECK: rnnexport.constant @c : tensor<i1> = dense<true>
rnnexport.constant @c : tensor<i1> = dense<true> : tensor<i1>

// CHECK-LABEL: @state
func.func @state(%x: tensor<?xi8>) {
  // CHECK: %[[B:.*]] = rnnexport.get @b : tensor<?xi8>
  %b = rnnexport.get @b : tensor<?xi8>
  // CHECK: rnnexport.set @b, %arg0
  rnnexport.set @b, %x : tensor<?xi8>
  // CHECK: rnnexport.write_back %[[B]] to %arg0
  rnnexport.write_back %b to %x : tensor<?xi8>
  return
}

// CHECK-LABEL: @layer
func.func @layer(%x: tensor<?x?x3xf32>, %h: tensor<?x1xf32>, %c: !h, %w: tensor<8x3xf32>,
                 %r: tensor<8x1xf32>, %b: tensor<8xf32>, %p: tensor<1x2xf32>,
                 %e: tensor<6xf32>, %n: tensor<?xi32>) {
  // CHECK: rnnexport.lstm %arg0 state(%arg1, %arg2) weights(%arg3, %arg4) recurrent_bias(%arg5)
  // CHECK-SAME: projection(%arg6) peepholes(%arg7) lengths(%arg8) reverse
  // CHECK-SAME: gate_activation = #rnnexport.activation<hard_sigmoid, 2.000000e-01, -5.000000e-01>
  %0:3 = rnnexport.lstm %x state(%h, %c) weights(%w, %r) recurrent_bias(%b) projection(%p)
      peepholes(%e) lengths(%n) reverse
      {gate_activation = #rnnexport.activation<hard_sigmoid, 0.2, -0.5>}
      : (tensor<?x?x3xf32>, tensor<?x1xf32>, !h, tensor<8x3xf32>, tensor<8x1xf32>, tensor<8xf32>,
         tensor<1x2xf32>, tensor<6xf32>, tensor<?xi32>) -> (tensor<?x?x1xf32>, tensor<?x1xf32>, !h)
  return
}

// CHECK-LABEL: @control
func.func @control(%n: index, %p: i1, %t: tensor<i1>, %x: !h) {
  // CHECK: rnnexport.while (%{{.*}} = %arg0 : index, %{{.*}} = %arg3 : tensor<?x2xf32>) resizes [1] attributes {host.note} {
  %0:2 = rnnexport.while (%i = %n : index, %y = %x : !h) resizes [1] attributes {host.note} {
    // CHECK: rnnexport.condition(%arg2 : tensor<i1>)
    rnnexport.condition(%t : tensor<i1>) %i, %y : index, !h
  } do {
  ^bb0(%i: index, %y: !h):
    rnnexport.yield %i, %y : index, !h
  }
  // CHECK: rnnexport.while () {
  rnnexport.while () {
    rnnexport.condition(%p : i1)
  } do {
    rnnexport.yield
  }
  // CHECK: rnnexport.loop_for %[[I:.*]] to %arg0 while(%arg1 : i1) carry(%[[Y:.*]] = %arg3 : tensor<?x2xf32>)
  // CHECK-SAME: concat(%arg3 along 1 : tensor<?x2xf32> -> tensor<?x?xf32>) resizes [0]
  %1:2 = rnnexport.loop_for %i to %n while(%p : i1) carry(%y = %x : !h)
      concat(%x along 1 : !h -> tensor<?x?xf32>) resizes [0] {
    // CHECK: rnnexport.assert %arg1, "step {}"(%[[I]] : index) : i1
    rnnexport.assert %p, "step {}"(%i : index) : i1
    // CHECK: rnnexport.continue while(%arg2 : tensor<i1>) carry(%[[Y]] : {{.*}}) concat(%[[Y]] :
    rnnexport.continue while(%t : tensor<i1>) carry(%y : !h) concat(%y : !h)
  }
  // CHECK: rnnexport.cond %arg1 : i1 -> index {
  %2 = rnnexport.cond %p : i1 -> index {
    rnnexport.yield %n : index
  } else {
    rnnexport.yield %0#0 : index
  }
  return
}
