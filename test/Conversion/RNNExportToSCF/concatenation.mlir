// RUN: rnnexport-opt %s --convert-rnnexport-to-scf -o %t
// RUN: FileCheck %s --input-file %t

// After bufferization, a loop allocates and copies whole buffers only when one is full.
// RUN: mlir-opt %t --convert-elementwise-to-linalg \
// RUN:   --one-shot-bufferize='bufferize-function-boundaries allow-return-allocs-from-loops' \
// RUN:   --canonicalize --cse --canonicalize | FileCheck %s --check-prefix=BUFFER

!t = tensor<?x?xf32>

// CHECK-LABEL: @pieces_of_fixed_size
// CHECK-NOT: memref
// CHECK: cf.assert {{.*}}iterations is too large
// CHECK: %[[ROOM:.*]] = tensor.empty
// CHECK: scf.for {{.*}} iter_args(%[[ALL:.*]] = %[[ROOM]])
// CHECK: tensor.insert_slice %{{.*}} into %[[ALL]][0, %{{.*}}]
// BUFFER-LABEL: @pieces_of_fixed_size
// BUFFER: scf.for
// BUFFER-NOT: memref.alloc
// BUFFER: memref.copy
// BUFFER-NOT: memref.{{alloc|copy}}
// BUFFER: return
func.func @pieces_of_fixed_size(%n: index, %x: !t, %none: tensor<?x0xf32>, %k: index) -> !t {
  %0 = rnnexport.loop_for %i to %n concat(%none along 1 : tensor<?x0xf32> -> !t) {
    %width = arith.addi %k, %k : index
    %piece = tensor.extract_slice %x[%i, 0] [%k, %width] [1, 1] : !t to !t
    rnnexport.continue concat(%piece : !t)
  }
  return %0 : !t
}

// CHECK-LABEL: @pieces_of_varying_size
// CHECK: scf.for
// CHECK: cf.assert {{.*}}size of a concatenated piece along axis 1
// CHECK: scf.if
// CHECK: memref.alloc
func.func @pieces_of_varying_size(%n: index, %x: !t, %none: tensor<0x?xf32>, %k: index) -> !t {
  %0 = rnnexport.loop_for %i to %n concat(%none along 0 : tensor<0x?xf32> -> !t) {
    %piece = tensor.extract_slice %x[0, 0] [%i, %k] [1, 1] : !t to !t
    rnnexport.continue concat(%piece : !t)
  }
  return %0 : !t
}

// A size is not worked out ahead of the check on its divisor.
// CHECK-LABEL: @guarded_size
// CHECK-NOT: arith.floordivsi
// CHECK: cf.assert
// CHECK: scf.for
// CHECK-NEXT: arith.floordivsi
func.func @guarded_size(%n: index, %k: index, %safe: i1, %none: tensor<0xf32>) -> tensor<?xf32> {
  %0 = rnnexport.loop_for %i to %n concat(%none along 0 : tensor<0xf32> -> tensor<?xf32>) {
    rnnexport.assert %safe, "division by zero" : i1
    %size = arith.floordivsi %n, %k : index
    %piece = tensor.empty(%size) : tensor<?xf32>
    rnnexport.continue concat(%piece : tensor<?xf32>)
  }
  return %0 : tensor<?xf32>
}

// BUFFER-LABEL: @early_exit
// BUFFER: scf.while
// BUFFER-NOT: memref.{{alloc|copy}}
// BUFFER: scf.if
// BUFFER: } else {
// BUFFER-NOT: memref.alloc
// BUFFER: memref.copy %arg2
// BUFFER-NOT: memref.{{alloc|copy}}
// BUFFER: scf.yield
func.func @early_exit(%n: index, %p: i1, %x: !t, %none: tensor<0x?xf32>) -> !t {
  %0 = rnnexport.loop_for %i to %n while(%p : i1) concat(%none along 0 : tensor<0x?xf32> -> !t) {
    rnnexport.continue while(%p : i1) concat(%x : !t)
  }
  return %0 : !t
}

// Reading the old value after the append costs no copy either.
// BUFFER-LABEL: @carried_value_appends_to_itself
// BUFFER: scf.while
// BUFFER-NOT: memref.{{alloc|copy}}
// BUFFER: scf.if
// BUFFER: } else {
// BUFFER-NOT: memref.alloc
// BUFFER: memref.copy %arg1
// BUFFER-NOT: memref.{{alloc|copy}}
// BUFFER: memref.load
// BUFFER-NOT: memref.{{alloc|copy}}
// BUFFER: scf.yield
func.func @carried_value_appends_to_itself(%a: tensor<?xi1>, %piece: tensor<2xi1>, %p: i1,
                                           %i: index) -> tensor<?xi1> {
  %0:2 = rnnexport.while (%x = %a : tensor<?xi1>, %more = %p : i1) resizes [0] {
    rnnexport.condition(%more : i1) %x, %more : tensor<?xi1>, i1
  } do {
  ^bb0(%x: tensor<?xi1>, %more: i1):
    %longer = tensor.concat dim(0) %x, %piece : (tensor<?xi1>, tensor<2xi1>) -> tensor<?xi1>
    %old = tensor.extract %x[%i] : tensor<?xi1>
    rnnexport.yield %longer, %old : tensor<?xi1>, i1
  }
  return %0#0 : tensor<?xi1>
}

// A greedy decoder: some steps of an inner loop emit a token.
// CHECK-LABEL: @appends_in_nested_regions
// CHECK: memref.alloc
// CHECK: scf.for
// CHECK-NOT: {{tensor.concat|memref.alloc}}
// CHECK: scf.for
// CHECK-NOT: tensor.concat
// CHECK: return
func.func @appends_in_nested_regions(%a: !t, %token: !t, %n: index, %p: i1) -> !t {
  %0 = rnnexport.loop_for %i to %n carry(%x = %a : !t) resizes [0] {
    %1 = rnnexport.loop_for %j to %i carry(%y = %x : !t) resizes [0] {
      %2 = rnnexport.cond %p : i1 -> !t {
        %longer = tensor.concat dim(0) %y, %token : (!t, !t) -> !t
        rnnexport.yield %longer : !t
      } else {
        rnnexport.yield %y : !t
      }
      rnnexport.continue carry(%2 : !t)
    }
    rnnexport.continue carry(%1 : !t)
  }
  return %0 : !t
}

// Two appends to one version cannot share its storage.
// CHECK-LABEL: @rival_appends
// CHECK-COUNT-2: tensor.concat
func.func @rival_appends(%a: !t, %b: !t, %n: index, %p: i1) -> !t {
  %0 = rnnexport.loop_for %i to %n carry(%x = %a : !t) resizes [0] {
    %first = tensor.concat dim(0) %x, %a : (!t, !t) -> !t
    %1 = rnnexport.cond %p : i1 -> !t {
      rnnexport.yield %first : !t
    } else {
      %second = tensor.concat dim(0) %x, %b : (!t, !t) -> !t
      rnnexport.yield %second : !t
    }
    rnnexport.continue carry(%1 : !t)
  }
  return %0 : !t
}
