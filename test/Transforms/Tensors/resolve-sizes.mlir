// RUN: rnnexport-opt %s --rnn-resolve-sizes --cse | FileCheck %s

// A size is followed through ops and casts, to the argument that it comes from.
// CHECK-LABEL: func @chain
// CHECK: %[[SIZE:.*]] = tensor.dim %arg0
// CHECK-NOT: tensor.dim
// CHECK: return %[[SIZE]]
func.func @chain(%x: tensor<?x4xf32>) -> index {
  %c0 = arith.constant 0 : index
  %a = linalg.exp ins(%x : tensor<?x4xf32>) outs(%x : tensor<?x4xf32>) -> tensor<?x4xf32>
  %b = tensor.cast %a : tensor<?x4xf32> to tensor<?x?xf32>
  %c = linalg.exp ins(%b : tensor<?x?xf32>) outs(%b : tensor<?x?xf32>) -> tensor<?x?xf32>
  %size = tensor.dim %c, %c0 : tensor<?x?xf32>
  return %size : index
}

// CHECK-LABEL: func @unknown
// CHECK: %[[CHOSEN:.*]] = scf.if
// CHECK: %[[SIZE:.*]] = tensor.dim %[[CHOSEN]]
// CHECK: return %[[SIZE]]
func.func @unknown(%which: i1, %x: tensor<?xf32>, %y: tensor<?xf32>) -> index {
  %c0 = arith.constant 0 : index
  %chosen = scf.if %which -> tensor<?xf32> {
    scf.yield %x : tensor<?xf32>
  } else {
    scf.yield %y : tensor<?xf32>
  }
  %size = tensor.dim %chosen, %c0 : tensor<?xf32>
  return %size : index
}
