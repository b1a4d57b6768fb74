// RUN: rnnexport-opt %s --split-input-file --verify-diagnostics --rnngpu-prepare-buffers \
// RUN:   --rnngpu-form-stages --rnngpu-outline-kernels --canonicalize --rnngpu-gather-weights \
// RUN:   --canonicalize --symbol-dce | FileCheck %s

// The index and its check stay on the device, so the host does not wait.
// CHECK: memref.global constant @rnnexport_model_weights : memref<64xi8>
// CHECK-NOT: memref.global
// CHECK-LABEL: func @lookup
// CHECK-NOT: {{rnngpu.read|rnnexport.assert}}
// CHECK-COUNT-1: gpu.launch_func
// CHECK-NOT: gpu.launch_func
// CHECK: gpu.module @kernels attributes {rnngpu.messages = ["no row {}"]}
memref.global "private" constant @table : memref<2x2xf32> = dense<[[1.0, 2.0], [3.0, 4.0]]>
func.func @lookup() {
  %c2 = arith.constant 2 : index
  %table = memref.get_global @table : memref<2x2xf32>
  %at = rnnabi.argument 0 : memref<index>
  %y = rnnabi.result_buffer 0() : memref<2xf32>
  %row = memref.load %at[] : memref<index>
  %inside = arith.cmpi ult, %row, %c2 : index
  rnnexport.assert %inside, "no row {}"(%row : index) : i1
  %view = memref.subview %table[%row, 0] [1, 2] [1, 1] : memref<2x2xf32> to memref<2xf32, strided<[1], offset: ?>>
  memref.copy %view, %y : memref<2xf32, strided<[1], offset: ?>> to memref<2xf32>
  return
}

// -----

// A size must reach the host, and so must all that its check needs.
// CHECK-LABEL: func @sized
// CHECK-COUNT-2: rnngpu.read
// CHECK: rnnexport.assert
// CHECK: rnnabi.result_buffer
func.func @sized(%zero: f32) {
  %size = rnnabi.argument 0 : memref<index>
  %limit = rnnabi.argument 1 : memref<index>
  %n = memref.load %size[] : memref<index>
  %most = memref.load %limit[] : memref<index>
  %fits = arith.cmpi ule, %n, %most : index
  rnnexport.assert %fits, "too long" : i1
  %y = rnnabi.result_buffer 0(%n) : memref<?xf32>
  linalg.fill ins(%zero : f32) outs(%y : memref<?xf32>)
  return
}

// -----

// A running sum down the columns: each column gets a thread.
// CHECK-LABEL: func @running_sum
// CHECK-NOT: scf.for
// CHECK: gpu.func @loops_0
// CHECK: scf.for
// CHECK-NOT: scf.for
// CHECK: gpu.return
func.func @running_sum(%rows: index, %columns: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = rnnabi.result_buffer 0(%rows, %columns) : memref<?x?xf32>
  scf.for %i = %c1 to %rows step %c1 {
    scf.for %j = %c0 to %columns step %c1 {
      %above = arith.subi %i, %c1 : index
      %a = memref.load %y[%above, %j] : memref<?x?xf32>
      %b = memref.load %y[%i, %j] : memref<?x?xf32>
      %sum = arith.addf %a, %b : f32
      memref.store %sum, %y[%i, %j] : memref<?x?xf32>
    }
  }
  return
}

// -----

// Loops that do not depend on each other share a launch.
// CHECK-LABEL: func @side_by_side
// CHECK: gpu.launch_func @kernels::@persistent_0
// CHECK-NOT: gpu.launch_func
func.func @side_by_side(%steps: index, %rows: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = rnnabi.result_buffer 0(%rows) : memref<?x64xf32>
  %b = rnnabi.result_buffer 1(%rows) : memref<?x64xf32>
  scf.for %t = %c0 to %steps step %c1 {
    linalg.tanh ins(%a : memref<?x64xf32>) outs(%a : memref<?x64xf32>)
  }
  scf.for %t = %c0 to %steps step %c1 {
    linalg.exp ins(%b : memref<?x64xf32>) outs(%b : memref<?x64xf32>)
  }
  return
}

// -----

// Several rows share each load of a weight, and one row keeps its own kernel.
// CHECK-LABEL: func @few_rows
// CHECK: arith.cmpi sgt
// CHECK: gpu.launch_func @kernels::@rows_
// CHECK: else
// CHECK: gpu.launch_func @kernels::@reduce_
func.func @few_rows(%rows: index) {
  %w = rnnabi.argument 0 : memref<4096x8xf32>
  %x = rnnabi.result_buffer 0(%rows) : memref<?x4096xf32>
  %y = rnnabi.result_buffer 1(%rows) : memref<?x8xf32>
  linalg.matmul ins(%x, %w : memref<?x4096xf32>, memref<4096x8xf32>) outs(%y : memref<?x8xf32>)
  return
}

// -----

// Rows that meet cannot each have a block, so the host keeps the loop.
// CHECK-LABEL: func @rows_meet
// CHECK: scf.for
// CHECK-COUNT-2: gpu.launch_func
func.func @rows_meet(%steps: index, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = rnnabi.result_buffer 0(%n, %n) : memref<?x?xf32>
  %b = rnnabi.result_buffer 1(%n, %n) : memref<?x?xf32>
  scf.for %t = %c0 to %steps step %c1 {
    linalg.transpose ins(%a : memref<?x?xf32>) outs(%b : memref<?x?xf32>) permutation = [1, 0]
    linalg.tanh ins(%b : memref<?x?xf32>) outs(%a : memref<?x?xf32>)
  }
  return
}
