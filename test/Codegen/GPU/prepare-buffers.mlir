// RUN: rnnexport-opt %s --split-input-file --verify-diagnostics --rnngpu-prepare-buffers | FileCheck %s

// After the check, both buffers have one size, so that their ops can fuse.
// CHECK-LABEL: func @copies_and_sizes
// CHECK: rnnexport.assert
// CHECK: memref.alloc(%[[N:.*]]) :
// CHECK: memref.alloc(%[[N]]) :
// CHECK-NOT: memref.copy
// CHECK: linalg.generic
func.func @copies_and_sizes(%given: index) {
  %c0 = arith.constant 0 : index
  %x = rnnabi.argument 0 : memref<?xf32>
  %other = arith.addi %given, %given : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  %same = arith.cmpi eq, %n, %other : index
  rnnexport.assert %same, "sizes differ" : i1
  %a = memref.alloc(%n) : memref<?xf32>
  %b = memref.alloc(%other) : memref<?xf32>
  memref.copy %a, %b : memref<?xf32> to memref<?xf32>
  return
}

// -----

// No stage can take an op whose strides are not fixed.
// CHECK-LABEL: func @wraps_around
// CHECK: scf.for
// CHECK-NOT: linalg.generic
func.func @wraps_around() {
  %x = rnnabi.argument 0 : memref<4xf32>
  %y = rnnabi.result_buffer 0() : memref<8xf32>
  linalg.generic {indexing_maps = [affine_map<(i) -> (i mod 4)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%x : memref<4xf32>) outs(%y : memref<8xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  }
  return
}

// -----

func.func @unknown_access(%i: index) -> vector<4xf32> {
  %x = rnnabi.argument 0 : memref<8xf32>
  // expected-error @+1 {{'vector.load' op cannot run on a GPU}}
  %v = vector.load %x[%i] : memref<8xf32>, vector<4xf32>
  return %v : vector<4xf32>
}
