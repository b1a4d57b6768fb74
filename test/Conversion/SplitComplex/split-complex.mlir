// RUN: rnnexport-opt %s --rnnexport-split-complex --split-input-file --verify-diagnostics | FileCheck %s --implicit-check-not=complex

// CHECK-LABEL: func @moves(
// CHECK-SAME: %[[RE:.*]]: tensor<2x?xf32>, %[[IM:.*]]: tensor<2x?xf32>)
// CHECK: %[[TURNED_RE:.*]] = rnnx.transpose %[[RE]]
// CHECK: %[[TURNED_IM:.*]] = rnnx.transpose %[[IM]]
// CHECK: %[[SIZE:.*]] = tensor.dim %[[TURNED_RE]]
// CHECK: return %[[TURNED_IM]], %[[SIZE]]
func.func @moves(%re: tensor<2x?xf32>, %im: tensor<2x?xf32>) -> (tensor<?x2xf32>, index) {
  %z = rnnx.complex %re, %im : (tensor<2x?xf32>, tensor<2x?xf32>) -> tensor<2x?xcomplex<f32>>
  %turned = rnnx.transpose %z {permutation = array<i64: 1, 0>}
      : (tensor<2x?xcomplex<f32>>) -> tensor<?x2xcomplex<f32>>
  %c0 = arith.constant 0 : index
  %size = tensor.dim %turned, %c0 : tensor<?x2xcomplex<f32>>
  %a, %b = rnnx.parts %turned : (tensor<?x2xcomplex<f32>>) -> (tensor<?x2xf32>, tensor<?x2xf32>)
  return %b, %size : tensor<?x2xf32>, index
}

// -----

// CHECK-LABEL: func @loop(
// CHECK-DAG: arith.constant dense<[1.000000e+00, 3.000000e+00]> : tensor<2xf64>
// CHECK-DAG: arith.constant dense<[2.000000e+00, 4.000000e+00]> : tensor<2xf64>
// CHECK: %[[RESULTS:.*]]:5 = rnnexport.loop_for
// CHECK-SAME: resizes [0, 1, 2]
// CHECK: return %[[RESULTS]]#2, %[[RESULTS]]#4
func.func @loop(%n: index, %x: tensor<?xf64>) -> (tensor<?xf64>, tensor<?xf64>) {
  %piece = arith.constant dense<[(1.0, 2.0), (3.0, 4.0)]> : tensor<2xcomplex<f64>>
  %start = tensor.cast %piece : tensor<2xcomplex<f64>> to tensor<?xcomplex<f64>>
  %none = tensor.empty() : tensor<0xcomplex<f64>>
  %last:3 = rnnexport.loop_for %i to %n
      carry(%z = %start : tensor<?xcomplex<f64>>, %y = %x : tensor<?xf64>)
      concat(%none along 0 : tensor<0xcomplex<f64>> -> tensor<?xcomplex<f64>>) resizes [0, 1] {
    rnnexport.continue carry(%z, %y : tensor<?xcomplex<f64>>, tensor<?xf64>)
        concat(%piece : tensor<2xcomplex<f64>>)
  }
  %re, %im = rnnx.parts %last#2 : (tensor<?xcomplex<f64>>) -> (tensor<?xf64>, tensor<?xf64>)
  return %last#1, %im : tensor<?xf64>, tensor<?xf64>
}

// -----

// expected-error @below {{give it a real type with a last axis of 2}}
func.func @argument(%z: tensor<2xcomplex<f32>>) {
  return
}

// -----

func.func private @sink(tensor<1xcomplex<f32>>)
func.func @unknown(%x: tensor<1xf32>) {
  %z = rnnx.complex %x, %x : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xcomplex<f32>>
  // expected-error @below {{not supported in func.call}}
  call @sink(%z) : (tensor<1xcomplex<f32>>) -> ()
  return
}
