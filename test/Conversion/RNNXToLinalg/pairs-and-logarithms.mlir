// RUN: rnnexport-opt %s --convert-rnnx-to-linalg | FileCheck %s

// CHECK-LABEL: func @pairs(
// CHECK: linalg.generic
// CHECK: arith.select
// CHECK-NOT: tensor.insert_slice
// CHECK: return
func.func @pairs(%a: tensor<?x1xf32>, %b: tensor<?x1xf32>) -> tensor<?x2xf32> {
  %y = tensor.concat dim(1) %a, %b : (tensor<?x1xf32>, tensor<?x1xf32>) -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}

// The only exponential is of a number that is not positive.
// CHECK-LABEL: func @logarithms(
// CHECK: scf.for
// CHECK: math.absf
// CHECK: %[[GAP:.*]] = arith.negf
// CHECK: %[[SHARE:.*]] = math.exp %[[GAP]]
// CHECK: math.log1p %[[SHARE]]
func.func @logarithms(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = rnnx.cumulate %x {combiner = #rnnx.combiner<add>, axis = 0, log} : (tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}
