// RUN: rnnexport-opt %s --rnnabi-set-target=name=x86-64-v2 --rnncpu-lower-products \
// RUN:   | FileCheck %s --check-prefixes=CHECK,THREADS --implicit-check-not=rnncpu.product --implicit-check-not=math.fma
// RUN: rnnexport-opt %s --rnncpu-lower-products \
// RUN:   | FileCheck %s --check-prefixes=CHECK,OWN --implicit-check-not=rnnexport_rt_parallel

// The description alone picks the instruction, and whether there are threads.
// OWN: rnnabi.features = ["dots"]
// THREADS-NOT: rnnabi.features

// Products of one shape share a kernel, and each reports its work.
// CHECK-LABEL: func @floats
// CHECK: rnnabi.work
// CHECK: call @[[KERNEL:[a-z0-9_]+]](
// CHECK: rnnabi.work
// CHECK: call @[[KERNEL]](
// THREADS-DAG: llvm.call @rnnexport_rt_parallel
// THREADS-DAG: "llvm.x86.ssse3.pmadd.ub.sw.128"
// OWN-DAG: "llvm.small.dot"
#target = #rnnabi.target<name = "small", triple = "wasm32-unknown-unknown", object_format = "wasm", pointer_bits = 32,
    index_bits = 32, cpu = "generic", tune_cpu = "generic", level = 1,
    vector_bits = 128, vector_registers = 16, dots = <bytes = "small.dot", bytes_feature = "dots">, cache_bytes = 65536>
module attributes {rnnabi.target = #target} {
  func.func @floats(%context: !llvm.ptr, %h: memref<?x16xf32>, %w: memref<2x17x8xf32>, %y: memref<?x16xf32>) {
    rnncpu.product float %h, %w into %y : (memref<?x16xf32>, memref<2x17x8xf32>, memref<?x16xf32>) -> ()
    rnncpu.product float %y, %w into %h : (memref<?x16xf32>, memref<2x17x8xf32>, memref<?x16xf32>) -> ()
    return
  }

  func.func @bytes(%context: !llvm.ptr, %h: memref<?x16xi8>, %scales: memref<?xf32>, %w: memref<2x7x8xi32>, %y: memref<?x16xf32>) {
    rnncpu.product dot %h, %w, %scales into %y : (memref<?x16xi8>, memref<2x7x8xi32>, memref<?xf32>, memref<?x16xf32>) -> ()
    return
  }
}
