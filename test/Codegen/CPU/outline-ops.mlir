// RUN: rnnexport-opt %s --split-input-file --rnnabi-set-target=name=x86-64-v3 --rnncpu-outline-ops --canonicalize | FileCheck %s

// A long op gets only addresses and dynamic sizes, and a short one stays.
// CHECK-LABEL: func @long_and_short
// CHECK: rnnabi.work
// CHECK: %[[STATUS:.*]] = call @fill({{.*}}) : (!llvm.ptr, f32, !llvm.ptr, index) -> i32
// CHECK-NEXT: rnnabi.stop_if %[[STATUS]]
// CHECK-NEXT: linalg.fill {{.*}} memref<16xf32>
// CHECK: func private @fill{{.*}}no_inline
// CHECK: linalg.fill {{.*}} memref<?x512xf32>
func.func @long_and_short(%context: !llvm.ptr, %x: f32, %long: memref<?x512xf32>, %short: memref<16xf32>) {
  linalg.fill ins(%x : f32) outs(%long : memref<?x512xf32>)
  linalg.fill ins(%x : f32) outs(%short : memref<16xf32>)
  return
}

// -----

// A loop moves as a whole, so that its steps make no call.
// CHECK-LABEL: func @steps
// CHECK-NOT: scf.for
// CHECK: call @loop
// CHECK: func private @loop
// CHECK: scf.for
// CHECK-NEXT: linalg.fill
func.func @steps(%context: !llvm.ptr, %x: f32, %n: index, %state: memref<?x64xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %t = %c0 to %n step %c1 {
    linalg.fill ins(%x : f32) outs(%state : memref<?x64xf32>)
  }
  return
}
