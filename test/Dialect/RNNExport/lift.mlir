// RUN: rnnexport-opt %s --rnnexport-lift -o %t.lifted
// RUN: FileCheck %s --input-file %t.lifted --implicit-check-not='rnnexport.{{get|set|write_back}}'
// RUN: rnnexport-opt %t.lifted --rnnexport-unlift | FileCheck %s --check-prefix=UNLIFT \
// RUN:   --implicit-check-not=rnnexport.role
// RUN: rnnexport-opt %s --rnnexport-lift=only-mutable --rnnexport-inline-symbols -o %t.inlined
// RUN: FileCheck %s --input-file %t.inlined --check-prefix=INLINE
// RUN: rnnexport-opt %t.inlined --rnnexport-unlift | FileCheck %s --check-prefix=RESTORE

// Lifting and unlifting are inverses, and unlifting leaves a stateful program alone.
// RUN: rnnexport-opt %t.lifted --canonicalize -o %t.once
// RUN: rnnexport-opt %t.lifted --rnnexport-unlift --rnnexport-lift --canonicalize | diff - %t.once
// RUN: rnnexport-opt %s -o %t.plain
// RUN: rnnexport-opt %s --rnnexport-unlift | diff - %t.plain

!t = tensor<?xf32>
rnnexport.constant @unused : tensor<2xi1> = dense_resource<flags> : tensor<2xi1>
rnnexport.buffer @log : !t = dense<0.0> : tensor<1xf32>
rnnexport.buffer non_persistent @count : tensor<i8> = dense<0> : tensor<i8> {dtype = "uint8"}
rnnexport.param @w : tensor<2xf32> = dense_resource<numbers> : tensor<2xf32>

// CHECK: rnnexport.param @w
// CHECK: func.func @main(
// CHECK-SAME: %arg0: tensor<2xf32> {rnnexport.name = "w", rnnexport.role = "parameter", rnnexport.symbol = @w}
// CHECK-SAME: %arg1: tensor<?xf32> {rnnexport.name = "log", rnnexport.role = "buffer",
// CHECK-SAME: %arg2: tensor<i8> {rnnexport.dtype = "uint8", rnnexport.name = "count", rnnexport.role = "non_persistent_buffer"
// CHECK-SAME: %arg3: tensor<2xi1> {{.*}} "constant"
// CHECK-SAME: %arg4: tensor<?xf32> {rnnexport.name = "x", rnnexport.role = "input"}
// CHECK-SAME: -> (tensor<?xf32> {rnnexport.name = "log", rnnexport.role = "buffer_update", rnnexport.target = 1 : i64}
// CHECK-SAME: rnnexport.dtype = "uint8"{{.*}}rnnexport.target = 2
// CHECK-SAME: rnnexport.role = "input_update", rnnexport.target = 4
// CHECK-SAME: rnnexport.role = "output"

// CHECK: %[[LOOP:.*]]:2 = rnnexport.loop_for {{.*}} carry(%[[LOG:.*]] = %arg1 : {{.*}}, %[[X:.*]] = %arg4 : {{.*}}) resizes [0] {
// CHECK:   %[[BRANCH:.*]]:2 = rnnexport.cond
// CHECK:     %[[LONGER:.*]] = tensor.concat dim(0) %[[LOG]], %arg0
// CHECK:     rnnexport.yield %[[LONGER]], %[[X]]
// CHECK:     rnnexport.assert {{.*}}size of a mutated input along axis 0
// CHECK:     rnnexport.yield %[[LOG]], %[[LOG]]
// CHECK:   rnnexport.continue carry(%[[BRANCH]]#0, %[[BRANCH]]#1
// CHECK: %[[COUNT:.*]] = rnnexport.while (%[[OLD:.*]] = %arg2 : tensor<i8>) {
// CHECK:   %[[NEW:.*]] = arith.addi %[[OLD]], %[[OLD]]
// CHECK:   rnnexport.condition(%arg6 : i1) %[[NEW]]
// CHECK: return %[[LOOP]]#0, %[[COUNT]], %[[LOOP]]#1, %arg1, %[[LOOP]]#0

// UNLIFT: func.func @main(%arg0: tensor<?xf32> {rnnexport.name = "x"}, %arg1: index, %arg2: i1) -> (tensor<?xf32>, tensor<?xf32>)
// UNLIFT-NEXT: rnnexport.get @w
// UNLIFT-NEXT: %[[BEFORE:.*]] = rnnexport.get @log
// UNLIFT: rnnexport.set @log, %[[AFTER:.*]] :
// UNLIFT-NEXT: rnnexport.set @count
// UNLIFT-NEXT: rnnexport.write_back %{{.*}} to %arg0
// UNLIFT-NEXT: return %[[BEFORE]], %[[AFTER]]

// INLINE: module {
// INLINE-NEXT: func.func @main(%arg0: tensor<?xf32> {rnnexport.initial = dense<0.000000e+00> : tensor<1xf32>, rnnexport.name = "log", rnnexport.role = "buffer"}
// INLINE: arith.constant dense<[1.000000e+00, 2.000000e+00]>

// RESTORE: rnnexport.buffer @log : tensor<?xf32> = dense<0.000000e+00> : tensor<1xf32>
// RESTORE: rnnexport.buffer non_persistent @count {{.*}} {dtype = "uint8"}
// RESTORE: rnnexport.set @log
func.func @main(%x: !t {rnnexport.name = "x"}, %n: index, %p: i1) -> (!t, !t) {
  %before = rnnexport.get @log : !t
  rnnexport.loop_for %i to %n {
    %log = rnnexport.get @log : !t
    rnnexport.cond %p : i1 {
      %w = rnnexport.get @w : tensor<2xf32>
      %longer = tensor.concat dim(0) %log, %w : (!t, tensor<2xf32>) -> !t
      rnnexport.set @log, %longer : !t
      rnnexport.yield
    } else {
      rnnexport.write_back %log to %x : !t
      rnnexport.yield
    }
    rnnexport.continue
  }
  rnnexport.while () {
    %count = rnnexport.get @count : tensor<i8>
    %twice = arith.addi %count, %count : tensor<i8>
    rnnexport.set @count, %twice : tensor<i8>
    rnnexport.condition(%p : i1)
  } do {
    rnnexport.yield
  }
  %after = rnnexport.get @log : !t
  return %before, %after : !t, !t
}

{-# dialect_resources: {builtin: {flags: "0x010000000001", numbers: "0x040000000000803F00000040"}} #-}
