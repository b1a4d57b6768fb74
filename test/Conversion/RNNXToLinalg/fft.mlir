// RUN: rnnexport-opt %s --convert-rnnx-to-linalg --canonicalize --split-input-file | FileCheck %s --implicit-check-not=rnnx.

// The stages of a fixed length have their roots in tables, and need no loop.
// CHECK-LABEL: func @frames(
// CHECK-NOT: {{math\.|scf\.}}
// CHECK: :16 = linalg.generic
// CHECK-NOT: {{math\.|scf\.}}
// CHECK: :64 = linalg.generic
// CHECK-NOT: {{math\.|scf\.}}
// CHECK: return
func.func @frames(%x: tensor<?x512xf32>, %n: index) -> (tensor<?x257xf32>, tensor<?x257xf32>) {
  %re, %im = rnnx.fft %x, %n : (tensor<?x512xf32>, index) -> (tensor<?x257xf32>, tensor<?x257xf32>)
  return %re, %im : tensor<?x257xf32>, tensor<?x257xf32>
}

// -----

// A large prime goes through transforms of a power of two.
// CHECK-LABEL: func @prime(
// CHECK: math.cos
// CHECK: tensor<2x256xf64>
// CHECK-NOT: scf.for
// CHECK: return
func.func @prime(%a: tensor<51xf64>, %b: tensor<51xf64>, %n: index) -> tensor<101xf64> {
  %x = rnnx.fft %a, %b, %n : (tensor<51xf64>, tensor<51xf64>, index) -> tensor<101xf64>
  return %x : tensor<101xf64>
}

// -----

// So does a dynamic length that is not such a power, in loops over the stages.
// CHECK-LABEL: func @dynamic(
// CHECK: scf.if
// CHECK-COUNT-2: scf.for
// CHECK: else
// CHECK: math.ctlz
// CHECK-COUNT-4: scf.for
// CHECK-NOT: scf.for
// CHECK: return
func.func @dynamic(%a: tensor<?xf32>, %b: tensor<?xf32>, %n: index) -> (tensor<?xf32>, tensor<?xf32>) {
  %re, %im = rnnx.fft %a, %b, %n : (tensor<?xf32>, tensor<?xf32>, index) -> (tensor<?xf32>, tensor<?xf32>)
  return %re, %im : tensor<?xf32>, tensor<?xf32>
}
