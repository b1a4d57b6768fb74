// RUN: rnnexport-opt %s --rnnexport-unlift | FileCheck %s --implicit-check-not=rnnexport.role

// A lifted buffer is read on entry, and set before the return.
// CHECK: func @main(%[[X:[a-z0-9]+]]: tensor<2xf32>{{[^%]*}}) -> tensor<2xf32>
// CHECK-NEXT: %[[OLD:.*]] = rnnexport.get @sum
// CHECK-NEXT: %[[NEW:.*]] = arith.addf %[[OLD]], %[[X]]
// CHECK-NEXT: rnnexport.set @sum, %[[NEW]]
// CHECK-NEXT: return %[[OLD]]
!t = tensor<2xf32>
rnnexport.buffer @sum : !t = dense<1.0> : !t
func.func @main(%sum: !t {rnnexport.name = "sum", rnnexport.role = "buffer", rnnexport.symbol = @sum},
                %x: !t {rnnexport.role = "input"})
    -> (!t {rnnexport.name = "sum", rnnexport.role = "buffer_update", rnnexport.target = 0 : i64},
        !t {rnnexport.role = "output"}) {
  %new = arith.addf %sum, %x : !t
  return %new, %sum : !t, !t
}
