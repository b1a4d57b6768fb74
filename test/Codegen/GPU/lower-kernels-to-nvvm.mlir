// RUN: rnnexport-opt %s --rnnexport-gpu-to-llvm --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=unrealized --implicit-check-not=__nv_

// `rnngpu-lower-kernels-to-nvvm` needs branches, which the pipeline around it makes.

gpu.module @kernels {
  // CHECK: llvm.mlir.global external @__dynamic_shmem{{.*}} {addr_space = 3 : i32, alignment = 16 : i64}

  // CHECK-LABEL: llvm.func @parameters
  // CHECK-SAME: (%arg0: !llvm.ptr<1> {llvm.noalias, llvm.readonly}, %arg1: !llvm.ptr<1>, %arg2: i64, %arg3: i8, %arg4: f16)
  // CHECK-SAME: nvvm.kernel, nvvm.maxntid = array<i32: 256, 1, 1>, nvvm.minctasm = 1
  gpu.func @parameters(%from: memref<?xf16> {llvm.noalias, llvm.readonly}, %to: memref<?xf16>,
                       %at: index, %keep: i1, %other: f16)
      kernel attributes {known_block_size = array<i32: 256, 1, 1>} {
    %0 = memref.load %from[%at] : memref<?xf16>
    // CHECK: llvm.trunc %arg3 : i8 to i1
    %1 = arith.select %keep, %0, %other : f16
    memref.store %1, %to[%at] : memref<?xf16>
    gpu.return
  }

  // CHECK-LABEL: llvm.func @cooperation
  gpu.func @cooperation(%data: memref<?xf32>)
      kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
    %start = arith.constant 0 : index
    %one = arith.constant 1 : i32
    %warp = arith.constant 32 : i32
    %thread = gpu.thread_id x
    %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %shared = memref.view %bytes[%start][] : memref<?xi8, #gpu.address_space<workgroup>>
        to memref<32xf32, #gpu.address_space<workgroup>>
    // CHECK: llvm.load {{.*}}alignment = 16{{.*}} -> vector<4xf32>
    %four = vector.load %data[%start] {alignment = 16} : memref<?xf32>, vector<4xf32>
    // CHECK: llvm.store {{.*}} : vector<4xf32>, !llvm.ptr<3>
    vector.store %four, %shared[%start] {alignment = 16}
        : memref<32xf32, #gpu.address_space<workgroup>>, vector<4xf32>
    // CHECK: nvvm.barrier
    gpu.barrier
    %own = memref.load %shared[%thread] : memref<32xf32, #gpu.address_space<workgroup>>
    // CHECK: nvvm.shfl.sync bfly
    %next, %valid = gpu.shuffle xor %own, %one, %warp : f32
    memref.store %next, %data[%thread] : memref<?xf32>
    gpu.return
  }

  // CHECK-LABEL: llvm.func @wide_shuffle
  // CHECK-COUNT-2: nvvm.shfl.sync idx {{.*}} : i32
  gpu.func @wide_shuffle(%data: memref<?xf64>, %at: index, %x: f64, %lane: i32) kernel {
    %warp = arith.constant 32 : i32
    %other, %valid = gpu.shuffle idx %x, %lane, %warp : f64
    memref.store %other, %data[%at] : memref<?xf64>
    gpu.return
  }

  // Upstream would call libdevice for each of these.
  // CHECK-LABEL: llvm.func @instructions
  // CHECK: llvm.intr.floor
  // CHECK: llvm.intr.sqrt
  // CHECK: llvm.intr.fma
  // CHECK: llvm.intr.maxnum
  gpu.func @instructions(%data: memref<?xf32>, %at: index, %x: f32) kernel {
    %0 = math.floor %x : f32
    %1 = math.sqrt %0 : f32
    %2 = math.fma %0, %1, %x : f32
    %3 = arith.maxnumf %2, %x : f32
    memref.store %3, %data[%at] : memref<?xf32>
    gpu.return
  }
}

// -----

gpu.module @kernels {
  // expected-error @+1 {{a kernel takes only scalars and flat buffers, not 'memref<?x?xf32>'}}
  gpu.func @matrix(%data: memref<?x?xf32>) kernel {
    gpu.return
  }
}

// -----

gpu.module @kernels {
  gpu.func @size(%data: memref<?xindex>) kernel {
    %first = arith.constant 0 : index
    // expected-error @+1 {{asks for a size that a kernel is not given}}
    %size = memref.dim %data, %first : memref<?xindex>
    memref.store %size, %data[%first] : memref<?xindex>
    gpu.return
  }
}
