// RUN: rnnexport-opt %s --rnn-place-updates | FileCheck %s

!cache = tensor<1024x64xf32>

// One copy serves both arms.
// CHECK-LABEL: func @written_in_a_branch
// CHECK: %[[COPY:.*]] = bufferization.alloc_tensor() copy
// CHECK: tensor.insert %{{.*}} into %[[COPY]]
// CHECK: scf.yield %[[COPY]]
func.func @written_in_a_branch(%x: f32, %at: index, %flag: i1)
    attributes {rnnabi.next_arguments = array<i64: 0>} {
  %buffer = rnnabi.argument 0 : memref<1024x64xf32>
  %old = bufferization.to_tensor %buffer restrict : memref<1024x64xf32> to !cache
  %new = scf.if %flag -> !cache {
    %written = tensor.insert %x into %old[%at, %at] : !cache
    scf.yield %written : !cache
  } else {
    scf.yield %old : !cache
  }
  %result = bufferization.to_buffer %new read_only : !cache to memref<1024x64xf32>
  rnnabi.publish 0, %result : memref<1024x64xf32>
  return
}

// A cache that may start anew at another size gets one room for both arms.
// CHECK-LABEL: func @restarted
// CHECK: %[[SIZE:.*]] = arith.select %arg2
// CHECK: %[[ROOM:.*]] = bufferization.alloc_tensor(%[[SIZE]])
// CHECK: bufferization.materialize_in_destination %{{.*}} in %[[ROOM]]
// CHECK: linalg.fill {{.*}} outs(%[[ROOM]]
func.func @restarted(%x: f32, %at: index, %keeps: i1, %batch: index)
    attributes {rnnabi.next_arguments = array<i64: 0>} {
  %buffer = rnnabi.argument 0 : memref<1024x?xf32>
  %old = bufferization.to_tensor %buffer restrict : memref<1024x?xf32> to tensor<1024x?xf32>
  %cache = scf.if %keeps -> tensor<1024x?xf32> {
    scf.yield %old : tensor<1024x?xf32>
  } else {
    %empty = tensor.empty(%batch) : tensor<1024x?xf32>
    %fresh = linalg.fill ins(%x : f32) outs(%empty : tensor<1024x?xf32>) -> tensor<1024x?xf32>
    scf.yield %fresh : tensor<1024x?xf32>
  }
  %new = tensor.insert %x into %cache[%at, %at] : tensor<1024x?xf32>
  %result = bufferization.to_buffer %new read_only : tensor<1024x?xf32> to memref<1024x?xf32>
  rnnabi.publish 0, %result : memref<1024x?xf32>
  return
}
