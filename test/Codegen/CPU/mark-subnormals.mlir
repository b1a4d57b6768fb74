// RUN: rnnexport-opt %s --rnnabi-set-target=name=x86-64-v3 --rnncpu-mark-subnormals | FileCheck %s

// A logarithm tells a subnormal number from zero, so all that leads to it counts.
// CHECK-LABEL: func @tiny_epsilon
// CHECK: arith.mulf {{.*}}rnncpu.keeps_subnormals
// CHECK: arith.addf {{.*}}rnncpu.keeps_subnormals
// CHECK: math.log {{.*}}rnncpu.keeps_subnormals
func.func @tiny_epsilon() attributes {rnnabi.next_arguments = array<i64: -1>} {
  %x = rnnabi.argument 0 : memref<f32>
  %y = rnnabi.result_buffer 0() : memref<f32>
  %epsilon = arith.constant 1.0e-44 : f32
  %sample = memref.load %x[] : memref<f32>
  %power = arith.mulf %sample, %sample : f32
  %sum = arith.addf %power, %epsilon : f32
  %log = math.log %sum : f32
  memref.store %log, %y[] : memref<f32>
  return
}

// CHECK-LABEL: func @ordinary_epsilon
// CHECK-NOT: rnncpu.keeps_subnormals
func.func @ordinary_epsilon() attributes {rnnabi.next_arguments = array<i64: -1>} {
  %x = rnnabi.argument 0 : memref<f32>
  %y = rnnabi.result_buffer 0() : memref<f32>
  %epsilon = arith.constant 1.0e-8 : f32
  %sample = memref.load %x[] : memref<f32>
  %power = arith.mulf %sample, %sample : f32
  %sum = arith.addf %power, %epsilon : f32
  %log = math.log %sum : f32
  memref.store %log, %y[] : memref<f32>
  return
}
