// RUN: rnnexport-opt %s --rnnabi-set-target=name=wasm32 --rnn-widen-indices --canonicalize --cse | FileCheck %s
// RUN: rnnexport-opt %s --rnnabi-set-target=name=aarch64 --rnn-widen-indices | FileCheck %s --check-prefix=WIDE

// WIDE-NOT: arith.{{[a-z]+}}i {{.*}} : i64

// A size and a little more fits, so nothing changes.
// CHECK-LABEL: func @small
// CHECK-NOT: i64
func.func @small(%x: memref<?xf32>) -> memref<?xf32> {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  %more = arith.addi %n, %c3 : index
  %third = arith.divsi %more, %c3 : index
  %y = memref.alloc(%third) : memref<?xf32>
  return %y : memref<?xf32>
}

// A product may not fit. Its quotient is exact, and clamped to make a size.
// CHECK-LABEL: func @resampled
// CHECK: %[[PRODUCT:.*]] = arith.muli {{.*}} : i64
// CHECK: arith.divsi %[[PRODUCT]], {{.*}} : i64
// CHECK: %[[CLAMPED:.*]] = arith.minsi {{.*}} : i64
// CHECK: %[[SIZE:.*]] = arith.index_cast %[[CLAMPED]]
// CHECK: memref.alloc(%[[SIZE]])
func.func @resampled(%x: memref<?xf32>) -> memref<?xf32> {
  %c0 = arith.constant 0 : index
  %up = arith.constant 48000 : index
  %down = arith.constant 441 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  %product = arith.muli %n, %up : index
  %size = arith.divsi %product, %down : index
  %y = memref.alloc(%size) : memref<?xf32>
  return %y : memref<?xf32>
}

// A check sees all of an integer, and the address only what passed it.
// CHECK-LABEL: func @lookup
// CHECK-SAME: %[[TOKEN:[a-z0-9]+]]: i64
// CHECK: arith.cmpi ult, %[[TOKEN]], {{.*}} : i64
// CHECK: rnnexport.assert {{.*}}(%[[TOKEN]] : i64)
func.func @lookup(%table: memref<9xf32>, %token: i64) -> f32 {
  %c9 = arith.constant 9 : index
  %i = arith.index_cast %token : i64 to index
  %inside = arith.cmpi ult, %i, %c9 : index
  rnnexport.assert %inside, "{} is out of range"(%i : index) : i1
  %found = memref.load %table[%i] : memref<9xf32>
  return %found : f32
}

// A loop counts its trips from zero, and carries exact values.
// CHECK-LABEL: func @far_loop
// CHECK: cf.assert
// CHECK: scf.for %{{.*}} = %c0 to {{.*}} -> (i64)
func.func @far_loop(%begin: i64, %end: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %first = arith.index_cast %begin : i64 to index
  %last = arith.index_cast %end : i64 to index
  %sum = scf.for %i = %first to %last step %c2 iter_args(%total = %c0) -> index {
    %next = arith.addi %total, %i : index
    scf.yield %next : index
  }
  %result = arith.index_cast %sum : index to i64
  return %result : i64
}
