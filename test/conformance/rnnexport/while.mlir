// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @halve(%start: tensor<?xf32>) -> (tensor<i64>, tensor<?xf32>) {
  %first = arith.constant 0 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %limit = arith.constant 0.1 : f32
  %size = tensor.dim %start, %first : tensor<?xf32>
  %factor = arith.constant -0.5 : f32
  %factors = tensor.splat %factor[%size] : tensor<?xf32>
  %steps, %last = rnnexport.while (%i = %zero : i64, %x = %start : tensor<?xf32>) {
    %head = tensor.extract %x[%first] : tensor<?xf32>
    %more = arith.cmpf ogt, %head, %limit : f32
    %negated = arith.negf %x : tensor<?xf32>
    rnnexport.condition(%more : i1) %i, %negated : i64, tensor<?xf32>
  } do {
  ^bb0(%i: i64, %x: tensor<?xf32>):
    %next = arith.addi %i, %one : i64
    %half = arith.mulf %x, %factors : tensor<?xf32>
    rnnexport.yield %next, %half : i64, tensor<?xf32>
  }
  %count = tensor.from_elements %steps : tensor<i64>
  return %count, %last : tensor<i64>, tensor<?xf32>
}
// CALL: @halve
// WITH: dense<[0.93, -0.4, 0.7]> : tensor<3xf32>
// CHECK: @halve
// CHECK-NEXT: tensor<i64>: 4
// CHECK-NEXT: tensor<3xf32>: -0.058 0.025 -0.044
// CALL: @halve
// WITH: dense<[0.05, 0.6]> : tensor<2xf32>
// CHECK: @halve
// CHECK-NEXT: tensor<i64>: 0
// CHECK-NEXT: tensor<2xf32>: -0.050 -0.600

func.func @resizes(%start: tensor<?xf32>) -> tensor<?xf32> {
  %first = arith.constant 0 : index
  %five = arith.constant 5 : index
  %last = rnnexport.while (%x = %start : tensor<?xf32>) resizes [0] {
    %size = tensor.dim %x, %first : tensor<?xf32>
    %short = arith.cmpi slt, %size, %five : index
    %more = tensor.from_elements %short : tensor<i1>
    rnnexport.condition(%more : tensor<i1>) %x : tensor<?xf32>
  } do {
  ^bb0(%x: tensor<?xf32>):
    %negated = arith.negf %x : tensor<?xf32>
    %longer = tensor.concat dim(0) %x, %negated
        : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    rnnexport.yield %longer : tensor<?xf32>
  }
  return %last : tensor<?xf32>
}
// CALL: @resizes
// WITH: dense<[-0.3, 0.8]> : tensor<2xf32>
// CHECK: @resizes
// CHECK-NEXT: tensor<8xf32>: -0.300 0.800 0.300 -0.800 0.300 -0.800 -0.300 0.800

func.func @keeps_its_size(%start: tensor<?xf32>) -> tensor<?xf32> {
  %first = arith.constant 0 : index
  %five = arith.constant 5 : index
  %last = rnnexport.while (%x = %start : tensor<?xf32>) {
    %size = tensor.dim %x, %first : tensor<?xf32>
    %short = arith.cmpi slt, %size, %five : index
    %more = tensor.from_elements %short : tensor<i1>
    rnnexport.condition(%more : tensor<i1>) %x : tensor<?xf32>
  } do {
  ^bb0(%x: tensor<?xf32>):
    %negated = arith.negf %x : tensor<?xf32>
    %longer = tensor.concat dim(0) %x, %negated
        : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    rnnexport.yield %longer : tensor<?xf32>
  }
  return %last : tensor<?xf32>
}
// CALL: @keeps_its_size
// WITH: dense<[0.41, 0.65, -0.17, -0.99, 0.71]> : tensor<5xf32>
// CHECK: @keeps_its_size
// CHECK-NEXT: tensor<5xf32>: 0.410 0.650 -0.170 -0.990 0.710
// CALL: @keeps_its_size
// WITH: dense<[-0.3, 0.8]> : tensor<2xf32>
// CHECK: @keeps_its_size
// CHECK-NEXT: failed: {{.*}}
