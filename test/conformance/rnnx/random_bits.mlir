// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @carry(%key_in: tensor<i64>, %counter_in: tensor<i64>, %n_i64_in: tensor<i64>) -> (tensor<?xi32>, tensor<?xi32>) {
  %key = tensor.extract %key_in[] : tensor<i64>
  %counter = tensor.extract %counter_in[] : tensor<i64>
  %n_i64 = tensor.extract %n_i64_in[] : tensor<i64>
  %n = arith.index_cast %n_i64 : i64 to index
  %result0, %result1 = rnnx.random_bits %key, %counter, %n
      : (i64, i64, index) -> (tensor<?xi32>, tensor<?xi32>)
  return %result0, %result1 : tensor<?xi32>, tensor<?xi32>
}
// CALL: @carry
// WITH: dense<247824715720788526> : tensor<i64>
// WITH: dense<8589934590> : tensor<i64>
// WITH: dense<4> : tensor<i64>
// CHECK: @carry
// CHECK-NEXT: tensor<4xi32>: 116310530 -794573521 -55952676 1990970510
// CHECK-NEXT: tensor<4xi32>: -1791843926 -1089968634 -1939704245 681072484
