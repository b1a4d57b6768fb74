// RUN: rnnexport-opt %s --rnnabi-set-target=name=aarch64 --rnn-lower-to-model-abi \
// RUN:   | mlir-opt --reconcile-unrealized-casts | FileCheck %s -DINDEX=i64 -DTRIPLE=aarch64 -DMOST=281474976710656 --implicit-check-not=llvm.sext
// RUN: rnnexport-opt %s --rnn-lower-to-model-abi \
// RUN:   | mlir-opt --reconcile-unrealized-casts | FileCheck %s -DINDEX=i32 -DTRIPLE=wasm32 -DMOST=268435440

// Indices are as wide as the target says, but the runtime gets 64 bits.
// CHECK: llvm.target_triple = "[[TRIPLE]]
// CHECK-DAG: llvm.func @rnnexport_rt_result(!llvm.ptr, i64, i64) -> !llvm.ptr
// CHECK-DAG: "too long: {}\00"
// CHECK-LABEL: llvm.func @run
// CHECK: llvm.load {{.*}} -> [[INDEX]]
// CHECK: llvm.icmp "ult" {{.*}} : [[INDEX]]
// CHECK-DAG: llvm.mlir.constant([[MOST]] : i64)
// CHECK-DAG: llvm.call @rnnexport_rt_result
// CHECK-DAG: llvm.call @rnnexport_rt_fail
// CHECK-NOT: malloc
#target = #rnnabi.target<name = "small", triple = "wasm32-unknown-unknown", object_format = "wasm", pointer_bits = 32,
    index_bits = 32, cpu = "generic", tune_cpu = "generic", level = 1,
    vector_bits = 128, vector_registers = 16, dots = <>, cache_bytes = 65536>
module attributes {rnnabi.target = #target} {
  func.func @run(%context: !llvm.ptr, %arguments: !llvm.ptr, %results: !llvm.ptr) -> i32 {
    %c0 = arith.constant 0 : index
    %c9 = arith.constant 9 : index
    %x = rnnabi.argument 0 : memref<?xf32>
    %n = memref.dim %x, %c0 : memref<?xf32>
    %fits = arith.cmpi ult, %n, %c9 : index
    rnnexport.assert %fits, "too long: {}"(%n : index) : i1
    %y = rnnabi.result_buffer 0(%n) : memref<?xf32>
    rnnabi.result_shape 0[%n]
    %success = arith.constant 0 : i32
    return %success : i32
  }
}
