// RUN: rnnexport-opt %s --rnncpu-interleave-loops | FileCheck %s

// CHECK-LABEL: func @short_independent_steps_alternate
// CHECK: scf.for
// CHECK-COUNT-2: rnncpu.product
// CHECK-NOT: scf.for
func.func @short_independent_steps_alternate(%n: index, %c0: index, %c1: index) {
  %w = memref.alloc() : memref<1x17x16xf32>
  %a = memref.alloc() : memref<1x16xf32>
  %b = memref.alloc() : memref<1x16xf32>
  %x = memref.alloc() : memref<1x16xf32>
  scf.for %t = %c0 to %n step %c1 {
    rnncpu.product float %x, %w into %a : (memref<1x16xf32>, memref<1x17x16xf32>, memref<1x16xf32>) -> ()
  }
  scf.for %t = %c0 to %n step %c1 {
    rnncpu.product float %x, %w into %b : (memref<1x16xf32>, memref<1x17x16xf32>, memref<1x16xf32>) -> ()
  }
  return
}

// CHECK-LABEL: func @dependent_loops_and_other_counts_stay_apart
// CHECK-COUNT-3: scf.for
func.func @dependent_loops_and_other_counts_stay_apart(%n: index, %m: index, %c0: index, %c1: index) {
  %w = memref.alloc() : memref<1x17x16xf32>
  %a = memref.alloc() : memref<1x16xf32>
  %b = memref.alloc() : memref<1x16xf32>
  %c = memref.alloc() : memref<1x16xf32>
  %x = memref.alloc() : memref<1x16xf32>
  scf.for %t = %c0 to %n step %c1 {
    rnncpu.product float %x, %w into %a : (memref<1x16xf32>, memref<1x17x16xf32>, memref<1x16xf32>) -> ()
  }
  scf.for %t = %c0 to %n step %c1 {
    rnncpu.product float %a, %w into %b : (memref<1x16xf32>, memref<1x17x16xf32>, memref<1x16xf32>) -> ()
  }
  scf.for %t = %c0 to %m step %c1 {
    rnncpu.product float %x, %w into %c : (memref<1x16xf32>, memref<1x17x16xf32>, memref<1x16xf32>) -> ()
  }
  return
}

// CHECK-LABEL: func @long_steps_stay_apart
// CHECK-COUNT-2: scf.for
func.func @long_steps_stay_apart(%n: index, %c0: index, %c1: index) {
  %w = memref.alloc() : memref<1x513x16xf32>
  %a = memref.alloc() : memref<1x16xf32>
  %b = memref.alloc() : memref<1x16xf32>
  %x = memref.alloc() : memref<1x512xf32>
  scf.for %t = %c0 to %n step %c1 {
    rnncpu.product float %x, %w into %a : (memref<1x512xf32>, memref<1x513x16xf32>, memref<1x16xf32>) -> ()
  }
  scf.for %t = %c0 to %n step %c1 {
    rnncpu.product float %x, %w into %b : (memref<1x512xf32>, memref<1x513x16xf32>, memref<1x16xf32>) -> ()
  }
  return
}
