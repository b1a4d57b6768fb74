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

// The cast makes the op before it static, which must then not run on another size.
// CHECK-LABEL: func @checked_later
// CHECK: cf.assert %{{.*}}, "first"
// CHECK: cf.assert %{{.*}}, "second"
// CHECK: linalg.exp
func.func @checked_later(%x: tensor<?xf32>, %flag: i1) -> tensor<3xf32> {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %a = linalg.exp ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) -> tensor<?xf32>
  cf.assert %flag, "first"
  %size = tensor.dim %a, %c0 : tensor<?xf32>
  %same = arith.cmpi eq, %size, %c3 : index
  cf.assert %same, "second"
  %b = tensor.cast %a : tensor<?xf32> to tensor<3xf32>
  return %b : tensor<3xf32>
}
