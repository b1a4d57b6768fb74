// RUN: rnnexport-opt %s --rnngpu-gather-weights --canonicalize --symbol-dce | FileCheck %s

// Each constant starts at a multiple of 64 bytes. The host keeps what it reads.
// CHECK-DAG: memref.global constant @rnnexport_model_weights : memref<128xi8>
// CHECK-DAG: memref.global "private" constant @on_host
// CHECK-LABEL: func @f
// CHECK-DAG: %[[SECOND:.*]] = arith.constant 64 : index
// CHECK-DAG: memref.view %{{.*}}[%[[SECOND]]]
// CHECK-DAG: memref.get_global @on_host
memref.global "private" constant @first : memref<3xf32> = dense<[1.0, 2.0, 3.0]>
memref.global "private" constant @second : memref<3xf32> = dense<4.0>
memref.global "private" constant @on_host : memref<2xf32> = dense<[5.0, 6.0]>
func.func @f(%y: memref<3xf32>, %i: index) -> f32 {
  %first = memref.get_global @first : memref<3xf32>
  %second = memref.get_global @second : memref<3xf32>
  linalg.add ins(%first, %second : memref<3xf32>, memref<3xf32>) outs(%y : memref<3xf32>)
  %table = memref.get_global @on_host : memref<2xf32>
  %entry = memref.load %table[%i] : memref<2xf32>
  return %entry : f32
}
