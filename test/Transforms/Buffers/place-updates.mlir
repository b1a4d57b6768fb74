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
