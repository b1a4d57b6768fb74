// RUN: rnnexport-opt %s --rnnexport-lower-to-linalg | mlir-opt \
// RUN:   | FileCheck %s --check-prefix=UPSTREAM --implicit-check-not=memref
// RUN: rnnexport-opt %s --rnnexport-lower-to-llvm=target=x86-64-v3 -o %t \
// RUN:   --mlir-print-ir-before=rnncpu-parallelize-loops 2>&1 | FileCheck %s --check-prefix=BUFFERS
// RUN: FileCheck %s --check-prefix=LLVM -DLANES=8 --input-file %t \
// RUN:   --implicit-check-not='intr.exp(' --implicit-check-not=intr.tanh --implicit-check-not=malloc
// RUN: rnnexport-opt %s --rnnexport-lower-to-llvm=target=x86-64-v4 | FileCheck %s --check-prefix=LLVM -DLANES=16
// RUN: rnnexport-opt %s --rnnexport-lower-to-llvm=target=aarch64 | FileCheck %s --check-prefix=LLVM -DLANES=4
// RUN: not rnnexport-opt %s --rnnexport-lower-to-llvm=target=z80 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// UPSTREAM: linalg.generic {{.*}}"reduction"
// UPSTREAM: scf.for
// UPSTREAM: linalg.generic {{.*}}"reduction"

// The output is the caller's memory. The loop refills a block of input products,
// multiplies the state, and runs all the gates as one kernel. It never allocates.
// BUFFERS-LABEL: func @rnnexport_model_run
// BUFFERS: rnnabi.result_buffer 0
// BUFFERS: scf.for
// BUFFERS-NOT: memref.alloc
// BUFFERS: } else {
// BUFFERS-NOT: memref.alloc
// BUFFERS: rnncpu.product {{.*}} (memref<?x5xf32
// BUFFERS-NOT: memref.alloc
// BUFFERS: rnncpu.product {{.*}} (memref<?x32xf32
// BUFFERS-NOT: {{memref.alloc|linalg\.}}
// BUFFERS: linalg.generic
// BUFFERS-NOT: {{memref.alloc|linalg.generic}}

// The shapes of the results follow from those of the arguments.
// BUFFERS-LABEL: func @rnnexport_model_shapes
// BUFFERS-NOT: constant -1
// BUFFERS: rnnexport.assert
// BUFFERS: rnnabi.result_shape 0

// One row has a kernel of its own, chosen at run time.
// LLVM: llvm.func @rnnexport_model_run
// LLVM: llvm.func @product_float_f32_32x128
// LLVM: llvm.icmp "ule"
// LLVM: llvm.intr.fma{{.*}} -> vector<[[LANES]]xf32>
// LLVM: llvm.func @task_float_f32_32x128
// LLVM: llvm.call @cached_tiles_float_f32

// UNKNOWN: error: unknown target 'z80'

func.func @forward(%x: tensor<?x?x5xf32>, %h: tensor<?x32xf32>, %c: tensor<?x32xf32>) -> tensor<?x?x32xf32> {
  %w = arith.constant dense<0.25> : tensor<128x5xf32>
  %u = arith.constant dense<0.125> : tensor<128x32xf32>
  %b = arith.constant dense<0.5> : tensor<128xf32>
  %y, %h1, %c1 = rnnexport.lstm %x state(%h, %c) weights(%w, %u) input_bias(%b)
      : (tensor<?x?x5xf32>, tensor<?x32xf32>, tensor<?x32xf32>, tensor<128x5xf32>, tensor<128x32xf32>, tensor<128xf32>)
      -> (tensor<?x?x32xf32>, tensor<?x32xf32>, tensor<?x32xf32>)
  return %y : tensor<?x?x32xf32>
}
