// RUN: rnnexport-opt %s --rnnabi-set-target=name=x86-64-v3 --rnn-split-functions=length=2 | FileCheck %s
// RUN: rnnexport-opt %s --rnnabi-set-target=name=cortex-m55 --rnn-split-functions=length=2 | FileCheck %s --check-prefix=HELIUM

// A value goes from section to section through the stack. A buffer on the stack
// stays with the caller, and a failure ends the call.
// CHECK-LABEL: func @long
// CHECK-NOT: arith.mulf
// CHECK: memref.alloca
// CHECK: %[[STATUS:.*]] = call @section(
// CHECK-NEXT: rnnabi.stop_if %[[STATUS]]
// CHECK-NEXT: llvm.load
// CHECK-COUNT-2: call @section_
func.func @long(%context: !llvm.ptr, %x: f32) {
  %room = memref.alloca() : memref<f32>
  %a = arith.mulf %x, %x : f32
  %b = arith.mulf %a, %a : f32
  %c = arith.mulf %b, %a : f32
  memref.store %c, %room[] : memref<f32>
  return
}

// CHECK-LABEL: func @short
// CHECK-NEXT: arith.mulf
// CHECK: func private @section(
// CHECK-NEXT: arith.mulf
func.func @short(%context: !llvm.ptr, %x: f32) {
  %a = arith.mulf %x, %x : f32
  return
}

// Helium's predicates go to a section as bytes.
// HELIUM-LABEL: func @masked
// HELIUM: %[[BYTES:.*]] = arith.extui {{.*}} : vector<4xi1> to vector<4xi8>
// HELIUM: call @section{{.*}}%[[BYTES]]
func.func @masked(%context: !llvm.ptr, %x: vector<4xf32>) {
  %a = arith.mulf %x, %x : vector<4xf32>
  %mask = arith.cmpf olt, %a, %x : vector<4xf32>
  %b = arith.select %mask, %a, %x : vector<4xi1>, vector<4xf32>
  %c = arith.mulf %b, %a : vector<4xf32>
  return
}
