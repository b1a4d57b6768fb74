// Written by write_examples.py, with results from NumPy.
// RUN: %lower '%s' | %run --calls '%s' \
// RUN:   | FileCheck '%s' --match-full-lines --implicit-check-not=:

func.func @scan(%x: tensor<?x2xf32> {rnnexport.axes = ["T", "F"]})
    -> (tensor<1x2xf32>, tensor<?x2xf32>) {
  %first = arith.constant 0 : index
  %w = arith.constant dense<[[0.16, 0.77]]> : tensor<1x2xf32>
  %start = arith.constant dense<[[-0.56, -0.94]]> : tensor<1x2xf32>
  %none = tensor.empty() : tensor<0x2xf32>
  %steps = tensor.dim %x, %first : tensor<?x2xf32>
  %last, %all = rnnexport.loop_for %i to %steps carry(%h = %start : tensor<1x2xf32>)
      concat(%none along 0 : tensor<0x2xf32> -> tensor<?x2xf32>) {
    %row = tensor.extract_slice %x[%i, 0] [1, 2] [1, 1] : tensor<?x2xf32> to tensor<1x2xf32>
    %kept = arith.mulf %h, %w : tensor<1x2xf32>
    %sum = arith.addf %kept, %row : tensor<1x2xf32>
    %next = math.tanh %sum : tensor<1x2xf32>
    rnnexport.continue carry(%next : tensor<1x2xf32>) concat(%next : tensor<1x2xf32>)
  }
  return %last, %all : tensor<1x2xf32>, tensor<?x2xf32>
}
// CALL: @scan
// WITH: dense<[[-0.35, 0.3], [0.48, 0.31], [0.93, -0.29], [0.26, 0.63]]> : tensor<4x2xf32>
// CHECK: @scan
// CHECK-NEXT: tensor<1x2xf32>: 0.364 0.392
// CHECK-NEXT: tensor<4x2xf32>: -0.413 -0.400 0.392 0.002 {{0.758|0.759}} -0.281 0.364 0.392
// CALL: @scan
// WITH: dense<> : tensor<0x2xf32>
// CHECK: @scan
// CHECK-NEXT: tensor<1x2xf32>: -0.560 -0.940
// CHECK-NEXT: tensor<0x2xf32>:

func.func @until_negative(%start: tensor<i1>, %x: tensor<?xf32>) -> tensor<?xf32> {
  %first = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %none = tensor.empty() : tensor<0xf32>
  %steps = tensor.dim %x, %first : tensor<?xf32>
  %all = rnnexport.loop_for %i to %steps while(%start : tensor<i1>)
      concat(%none along 0 : tensor<0xf32> -> tensor<?xf32>) {
    %value = tensor.extract %x[%i] : tensor<?xf32>
    %more = arith.cmpf oge, %value, %zero : f32
    %piece = tensor.from_elements %value : tensor<1xf32>
    rnnexport.continue while(%more : i1) concat(%piece : tensor<1xf32>)
  }
  return %all : tensor<?xf32>
}
// CALL: @until_negative
// WITH: dense<true> : tensor<i1>
// WITH: dense<[0.3, 0.8, -0.2, 0.5]> : tensor<4xf32>
// CHECK: @until_negative
// CHECK-NEXT: tensor<3xf32>: 0.300 0.800 -0.200
// CALL: @until_negative
// WITH: dense<true> : tensor<i1>
// WITH: dense<[0.3, 0.8]> : tensor<2xf32>
// CHECK: @until_negative
// CHECK-NEXT: tensor<2xf32>: 0.300 0.800
// CALL: @until_negative
// WITH: dense<false> : tensor<i1>
// WITH: dense<[0.3, 0.8, -0.2, 0.5]> : tensor<4xf32>
// CHECK: @until_negative
// CHECK-NEXT: tensor<0xf32>:

!rows = tensor<2x?xf32>
func.func @resizes(%trips: tensor<i64>, %x: !rows) -> (!rows, !rows) {
  %wide = tensor.extract %trips[] : tensor<i64>
  %n = arith.index_cast %wide : i64 to index
  %prefix = arith.negf %x : !rows
  %last, %all = rnnexport.loop_for %i to %n carry(%now = %x : !rows)
      concat(%prefix along 1 : !rows -> !rows) resizes [0] {
    %longer = tensor.concat dim(1) %now, %now : (!rows, !rows) -> !rows
    rnnexport.continue carry(%longer : !rows) concat(%now : !rows)
  }
  return %last, %all : !rows, !rows
}
// CALL: @resizes
// WITH: dense<2> : tensor<i64>
// WITH: dense<[[-0.35, 0.3], [0.48, 0.31]]> : tensor<2x2xf32>
// CHECK: @resizes
// CHECK-NEXT: tensor<2x8xf32>: -0.350 0.300 -0.350 0.300 -0.350 0.300 -0.350 0.300 0.480 0.310 0.480 0.310 0.480 0.310 0.480 0.310
// CHECK-NEXT: tensor<2x8xf32>: 0.350 -0.300 -0.350 0.300 -0.350 0.300 -0.350 0.300 -0.480 -0.310 0.480 0.310 0.480 0.310 0.480 0.310
// CALL: @resizes
// WITH: dense<-1> : tensor<i64>
// WITH: dense<[[-0.35, 0.3], [0.48, 0.31]]> : tensor<2x2xf32>
// CHECK: @resizes
// CHECK-NEXT: tensor<2x2xf32>: -0.350 0.300 0.480 0.310
// CHECK-NEXT: tensor<2x2xf32>: 0.350 -0.300 -0.480 -0.310
