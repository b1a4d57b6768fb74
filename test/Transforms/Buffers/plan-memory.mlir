// RUN: rnnexport-opt %s --split-input-file --rnnabi-set-target=name=x86-64-v3 --rnn-plan-memory | FileCheck %s

// A chain needs room for two neighbours, and no heap.
// CHECK: rnnabi.memory = {arena_bytes = 2048 : i64, needs_heap = false, {{.*}} result_bytes = array<i64: 1024>, thread_bytes = 0
// CHECK-LABEL: func @chain
// CHECK: memref.alloc() {rnnabi.offset = 0 :
// CHECK: memref.alloc() {rnnabi.offset = 1024 :
// CHECK: memref.alloc() {rnnabi.offset = 0 :
// CHECK: rnnabi.result_buffer 0() {rnnabi.fixed}
// CHECK-NOT: dealloc
func.func @chain(%x: memref<256xf32>) {
  %a = memref.alloc() : memref<256xf32>
  memref.copy %x, %a : memref<256xf32> to memref<256xf32>
  %b = memref.alloc() : memref<256xf32>
  memref.copy %a, %b : memref<256xf32> to memref<256xf32>
  memref.dealloc %a : memref<256xf32>
  %c = memref.alloc() : memref<256xf32>
  memref.copy %b, %c : memref<256xf32> to memref<256xf32>
  memref.dealloc %b : memref<256xf32>
  %y = rnnabi.result_buffer 0() : memref<256xf32>
  memref.copy %c, %y : memref<256xf32> to memref<256xf32>
  memref.dealloc %c : memref<256xf32>
  return
}

// -----

// A buffer that a branch hands on lives until that is freed. Those of the two
// arms, and of a later loop, share memory.
// CHECK: arena_bytes = 192 : i64, needs_heap = false
// CHECK-LABEL: func @branches
// CHECK: memref.alloc() {rnnabi.offset = [[SCRATCH:[0-9]+]] : i64} : memref<32xf32>
// CHECK: memref.alloc() {rnnabi.offset = 128 : i64} : memref<4xf32>
// CHECK: else
// CHECK: memref.alloc() {rnnabi.offset = [[SCRATCH]] :
// CHECK: scf.for
// CHECK: memref.alloc() {rnnabi.offset = [[SCRATCH]] :
func.func @branches(%flag: i1, %x: memref<4xf32>, %n: index) {
  %chosen = scf.if %flag -> memref<4xf32> {
    %scratch = memref.alloc() : memref<32xf32>
    %kept = memref.alloc() : memref<4xf32>
    memref.dealloc %scratch : memref<32xf32>
    scf.yield %kept : memref<4xf32>
  } else {
    %scratch = memref.alloc() : memref<32xf32>
    memref.dealloc %scratch : memref<32xf32>
    scf.yield %x : memref<4xf32>
  }
  scf.for %i = %n to %n step %n {
    %scratch = memref.alloc() : memref<32xf32>
    memref.dealloc %scratch : memref<32xf32>
  }
  scf.if %flag {
    memref.dealloc %chosen : memref<4xf32>
  }
  return
}

// -----

// Two trips' buffers are alive at once, so one place would not do.
// CHECK: arena_bytes = 0 : i64, needs_heap = true
// CHECK-LABEL: func @carried
// CHECK-NOT: rnnabi.offset
// CHECK: memref.dealloc
func.func @carried(%x: memref<4xf32>, %n: index) {
  %last = scf.for %i = %n to %n step %n iter_args(%old = %x) -> memref<4xf32> {
    %new = memref.alloc() : memref<4xf32>
    memref.copy %old, %new : memref<4xf32> to memref<4xf32>
    memref.dealloc %old : memref<4xf32>
    scf.yield %new : memref<4xf32>
  }
  return
}

// -----

// CHECK: arena_bytes = 64 : i64, needs_heap = true, {{.*}} thread_bytes = 384
// CHECK-LABEL: func @mixed
// CHECK: memref.alloc() {rnnabi.offset = 0 :
// CHECK: %[[DYNAMIC:.*]] = memref.alloc(%{{.*}}) : memref<?xf32>
// CHECK: memref.alloc(%{{.*}}) {rnnabi.offset = 0 : i64, rnnabi.per_thread}
// CHECK: memref.alloc(%{{.*}}) {rnnabi.offset = 128 : i64, rnnabi.per_thread}
// CHECK-NEXT: memref.dealloc %[[DYNAMIC]]
// CHECK-NEXT: return
func.func @mixed(%n: index) {
  %fixed = memref.alloc() : memref<3xf32>
  %dynamic = memref.alloc(%n) : memref<?xf32>
  %one = memref.alloc(%n) {rnnabi.per_thread} : memref<?x5x5xf32>
  %other = memref.alloc(%n) {rnnabi.per_thread} : memref<?x64xf32>
  memref.dealloc %fixed : memref<3xf32>
  memref.dealloc %dynamic : memref<?xf32>
  memref.dealloc %one : memref<?x5x5xf32>
  memref.dealloc %other : memref<?x64xf32>
  return
}

// -----

// CHECK: needs_heap = true
// CHECK-LABEL: func @sanitized
// CHECK-NOT: rnnabi.offset
module attributes {rnnabi.separate_buffers} {
  func.func @sanitized() {
    %a = memref.alloc() : memref<3xf32>
    memref.dealloc %a : memref<3xf32>
    return
  }
}
