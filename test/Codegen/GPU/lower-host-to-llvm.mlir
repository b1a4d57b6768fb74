// RUN: rnnexport-opt %s --rnnexport-gpu-to-llvm --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=unrealized --implicit-check-not=llvm.alloca

// `rnngpu-lower-host-to-llvm` needs branches, which the pipeline around it makes.

module attributes {gpu.container_module} {
  // CHECK: llvm.mlir.global external constant @rnnexport_model_weights("\01\02\03\04")
  memref.global "private" constant @rnnexport_model_weights : memref<4xi8> = dense<[1, 2, 3, 4]>

  gpu.module @kernels {
    gpu.func @first(%status: memref<?xi64>) kernel {
      gpu.return
    }
    gpu.func @second(%weights: memref<?xi8>, %flag: i1) kernel {
      gpu.return
    }
  }

  // All launches share two arrays, which are outside any loop.
  // CHECK-LABEL: llvm.func @rnnexport_model_run
  // CHECK: %[[SLOTS:.*]] = llvm.alloca %{{.*}} x i64
  // CHECK: %[[ADDRESSES:.*]] = llvm.alloca %{{.*}} x !llvm.ptr
  // The loop counts its work.
  // CHECK: llvm.alloca %{{.*}} x i64
  func.func @rnnexport_model_run(%context: !llvm.ptr, %arguments: !llvm.ptr, %results: !llvm.ptr) -> i32 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %shared = arith.constant 1024 : i32
    %flags = rnnabi.argument 0 : memref<?xi1>
    // CHECK: llvm.call @rnnexport_rt_weights(%arg0)
    %weights = rnngpu.weights : memref<4xi8>
    %flat = memref.cast %weights : memref<4xi8> to memref<?xi8>
    // CHECK: llvm.call @rnnexport_rt_status(%arg0)
    %status = rnngpu.status : memref<10xi64>
    %words = memref.cast %status : memref<10xi64> to memref<?xi64>
    // CHECK: %[[KERNEL:.*]] = llvm.mlir.constant(1 : i64)
    // CHECK: %[[BLOCKS:.*]] = llvm.call @rnnexport_rt_resident_blocks(%arg0, %[[KERNEL]],
    %blocks = rnngpu.resident_blocks @kernels::@second {threads = 64, shared_bytes = 1024}
    // CHECK: llvm.br
    scf.for %step = %c0 to %c64 step %c1 {
      // CHECK: %[[BYTES:.*]] = llvm.mlir.constant(1 : i64)
      // CHECK: %[[READ:.*]] = llvm.call @rnnexport_rt_read(%arg0, %[[SLOTS]], %{{.*}}, %[[BYTES]])
      // CHECK: llvm.icmp "eq" %[[READ]]
      // CHECK: %[[BYTE:.*]] = llvm.load %[[SLOTS]] : !llvm.ptr -> i8
      // CHECK: %[[FLAG:.*]] = llvm.icmp "ne" %[[BYTE]]
      %flag = rnngpu.read %flags[%step] : memref<?xi1>
      // CHECK: llvm.zext %[[FLAG]] : i1 to i8
      // CHECK: %[[SECOND:.*]] = llvm.mlir.constant(1 : i64)
      // CHECK: %[[SHARED:.*]] = llvm.zext
      // CHECK: %[[TOGETHER:.*]] = llvm.mlir.constant(1 : i64)
      // CHECK: %[[LAUNCHED:.*]] = llvm.call @rnnexport_rt_launch(%arg0, %[[SECOND]], %[[BLOCKS]], %{{.*}}, %[[SHARED]], %[[TOGETHER]], %[[ADDRESSES]])
      // CHECK: llvm.icmp "eq" %[[LAUNCHED]]
      gpu.launch_func @kernels::@second blocks in (%blocks, %c1, %c1) threads in (%c64, %c1, %c1)
          dynamic_shared_memory_size %shared args(%flat : memref<?xi8>, %flag : i1) {rnngpu.together}
    }
    // CHECK: %[[FIRST:.*]] = llvm.mlir.constant(0 : i64)
    // CHECK: %[[NONE:.*]] = llvm.mlir.constant(0 : i64)
    // CHECK: %[[APART:.*]] = llvm.mlir.constant(0 : i64)
    // CHECK: llvm.call @rnnexport_rt_launch(%arg0, %[[FIRST]], %{{.*}}, %{{.*}}, %[[NONE]], %[[APART]], %[[ADDRESSES]])
    gpu.launch_func @kernels::@first blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1)
        args(%words : memref<?xi64>)
    %success = arith.constant 0 : i32
    return %success : i32
  }
}

// -----

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @kernel() kernel {
      gpu.return
    }
  }
  func.func @rnnexport_model_run(%context: !llvm.ptr, %arguments: !llvm.ptr, %results: !llvm.ptr) -> i32 {
    %c2 = arith.constant 2 : index
    // expected-error @+1 {{must have one dimension}}
    gpu.launch_func @kernels::@kernel blocks in (%c2, %c2, %c2) threads in (%c2, %c2, %c2)
    %success = arith.constant 0 : i32
    return %success : i32
  }
}
