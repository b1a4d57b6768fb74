// RUN: rnnexport-opt %s --split-input-file --rnnabi-set-target=name=x86-64-v3 --rnn-share-functions | FileCheck %s

// Callers become equal once their callees are one. Another constant differs.
// CHECK: func private @one
// CHECK-NOT: @also_one
// CHECK: func private @two
// CHECK: func private @first
// CHECK-NOT: @second
// CHECK-LABEL: func @run
// CHECK-NEXT: call @first
// CHECK-NEXT: constant @first
func.func private @one() -> i32 {
  %x = arith.constant 1 : i32
  return %x : i32
}
func.func private @also_one() -> i32 {
  %x = arith.constant 1 : i32
  return %x : i32
}
func.func private @two() -> i32 {
  %x = arith.constant 2 : i32
  return %x : i32
}
func.func private @first() -> i32 {
  %x = call @one() : () -> i32
  return %x : i32
}
func.func private @second() -> i32 {
  %x = call @also_one() : () -> i32
  return %x : i32
}
func.func @run() {
  %x = call @second() : () -> i32
  %task = constant @second : () -> i32
  return
}

// -----

// CHECK-LABEL: func private @reads_a
// CHECK: get_global @a
// CHECK: call @[[SHARED:[a-z_0-9]+]]
// CHECK-LABEL: func private @reads_b
// CHECK: get_global @b
// CHECK: call @[[SHARED]]
// CHECK: func private @[[SHARED]]({{.*}}llvm.noalias
// CHECK-NOT: get_global
// CHECK: memref.copy
memref.global "private" constant @a : memref<2xf32> = dense<1.0>
memref.global "private" constant @b : memref<2xf32> = dense<2.0>
func.func private @reads_a(%to: memref<2xf32>) {
  %weights = memref.get_global @a : memref<2xf32>
  memref.copy %weights, %to : memref<2xf32> to memref<2xf32>
  return
}
func.func private @reads_b(%to: memref<2xf32>) {
  %weights = memref.get_global @b : memref<2xf32>
  memref.copy %weights, %to : memref<2xf32> to memref<2xf32>
  return
}
