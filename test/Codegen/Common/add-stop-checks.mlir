// RUN: rnnexport-opt %s --split-input-file --rnn-mark-step-loops --rnnabi-set-target=name=x86-64-v3 --rnncpu-vectorize --rnn-add-stop-checks | FileCheck %s

// A step ends with one check, and the loops of its ops have none.
// CHECK-LABEL: func @steps
// CHECK: scf.for
// CHECK-NOT: call @rnnexport_rt_must_stop
// CHECK: arith.negf {{.*}} vector
// CHECK-NOT: call @rnnexport_rt_must_stop
// CHECK: arith.negf {{.*}} f32
// CHECK: %[[ANSWER:.*]] = llvm.call @rnnexport_rt_must_stop
// CHECK-NEXT: rnnabi.stop_if %[[ANSWER]]
// CHECK-NOT: call @rnnexport_rt_must_stop
func.func @steps(%context: !llvm.ptr, %n: index, %h: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %t = %c0 to %n step %c1 {
    linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
        outs(%h : memref<?xf32>) {
    ^bb0(%old: f32):
      %new = arith.negf %old : f32
      linalg.yield %new : f32
    }
  }
  return
}

// -----

// CHECK-LABEL: func @known_to_be_short
// CHECK-NOT: call @rnnexport_rt_must_stop
// CHECK-LABEL: func @known_to_be_long
// CHECK: must_stop
func.func @known_to_be_short(%context: !llvm.ptr, %x: f32, %to: memref<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 100 : index
  scf.for %t = %c0 to %n step %c1 {
    memref.store %x, %to[] : memref<f32>
  }
  return
}

func.func @known_to_be_long(%context: !llvm.ptr, %x: f32, %to: memref<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 4611686018427387904 : index
  scf.for %t = %c0 to %n step %c1 {
    memref.store %x, %to[] : memref<f32>
  }
  return
}
