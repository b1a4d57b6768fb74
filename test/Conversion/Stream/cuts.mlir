// RUN: rnnexport-opt %s --split-input-file --rnnexport-stream | FileCheck %s

!t = tensor<?xf32>

// Where two branches meet, the earlier one is kept until the later one comes.
// CHECK: rnnexport.buffer @rnnexport.stream.history.0 : tensor<3xf32>
// CHECK-LABEL: func @difference(
// CHECK: func @difference.one_frame(
// CHECK: arith.subf %arg0, %{{.*}} : tensor<1xf32>
func.func @difference(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %n = tensor.dim %x, %c0 : !t
  %m = arith.subi %n, %c3 : index
  %late = tensor.extract_slice %x[3] [%m] [1] : !t to !t
  %early = tensor.extract_slice %x[0] [%m] [1] : !t to !t
  %0 = arith.subf %late, %early : !t
  return %0 : !t
}

// -----

!t = tensor<?xf32>

// CHECK-LABEL: func @every_third(
// CHECK-SAME: frame = 3 : i64
// CHECK: func @every_third.one_frame(%arg0: tensor<3xf32>
// CHECK: return %{{.*}} : tensor<1xf32>
func.func @every_third(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %n = tensor.dim %x, %c0 : !t
  %m = arith.ceildivsi %n, %c3 : index
  %0 = tensor.extract_slice %x[0] [%m] [3] : !t to !t
  return %0 : !t
}

// -----

!t = tensor<?xf32>

// The first step that is reflected is the third.
// CHECK-LABEL: func @reflected(
// CHECK-SAME: lookahead = 2 : i64
// CHECK: rnnx.pad {{.*}}reflect
// CHECK: func @flush()
// CHECK: rnnx.pad {{.*}}reflect
// CHECK: func @reflected.one_frame(
// CHECK-NOT: rnnx.pad
func.func @reflected(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %c2 = arith.constant 2 : index
  %0 = rnnx.pad %x low [%c2] high [%c2] {mode = #rnnx.pad_mode<reflect>} : (!t, index, index) -> !t
  return %0 : !t
}

// -----

!t = tensor<?xf32>

// The piece in front comes with the first call, and the one behind with `flush`.
// CHECK-LABEL: func @joined(
// CHECK-NOT: dense<[3.0
// CHECK: dense<[1.0
// CHECK-NOT: dense<[3.0
// CHECK: func @flush()
// CHECK: dense<[3.0
// CHECK: func @joined.one_frame(
// CHECK-NOT: tensor.concat
func.func @joined(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %front = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %back = arith.constant dense<[3.0, 4.0]> : tensor<2xf32>
  %0 = tensor.concat dim(0) %front, %x, %back : (tensor<2xf32>, !t, tensor<2xf32>) -> !t
  return %0 : !t
}

// -----

!t = tensor<?xf32>

// Any step may be the last until the next one comes.
// CHECK-LABEL: func @last_is_overwritten(
// CHECK-SAME: lookahead = 1 : i64
// CHECK-NOT: 7.0
// CHECK: func @flush()
// CHECK: 7.0
func.func @last_is_overwritten(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %seven = arith.constant 7.0 : f32
  %n = tensor.dim %x, %c0 : !t
  %last = arith.subi %n, %c1 : index
  %0 = tensor.insert %seven into %x[%last] : !t
  return %0 : !t
}

// -----

!t = tensor<?xf32>

// An output with no time axis has no `rnnexport.time`.
// CHECK: rnnexport.buffer @rnnexport.stream.history.0 : tensor<2xf32>
// CHECK-LABEL: func @last_steps(
// CHECK-SAME: -> tensor<2xf32> attributes
func.func @last_steps(%x: !t {rnnexport.axes = ["T"]}) -> tensor<2xf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %n = tensor.dim %x, %c0 : !t
  %start = arith.subi %n, %c2 : index
  %0 = tensor.extract_slice %x[%start] [2] [1] : !t to tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----

!t = tensor<?xf32>

// A branch that only pads to a multiple is taken apart.
// CHECK-LABEL: func @padded_to_even(
// CHECK-SAME: lookahead = 1 : i64
// CHECK: func @padded_to_even.one_frame(
// CHECK-NOT: rnnexport.cond
func.func @padded_to_even(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %x, %c0 : !t
  %rest = arith.remsi %n, %c2 : index
  %odd = arith.cmpi ne, %rest, %c0 : index
  %0 = rnnexport.cond %odd : i1 -> !t {
    %1 = rnnx.pad %x low [%c0] high [%c1] value %zero {mode = #rnnx.pad_mode<constant>} : (!t, index, index, f32) -> !t
    rnnexport.yield %1 : !t
  } else {
    rnnexport.yield %x : !t
  }
  return %0 : !t
}

// -----

!t = tensor<?xf32>

// The arm for short recordings runs only when one ends.
// CHECK-LABEL: func @special_if_short(
// CHECK-SAME: lookahead = 3 : i64
// CHECK-NOT: math.sin
// CHECK: math.cos
// CHECK-NOT: math.sin
// CHECK: func @flush()
// CHECK: math.sin
func.func @special_if_short(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %n = tensor.dim %x, %c0 : !t
  %short = arith.cmpi slt, %n, %c4 : index
  %0 = rnnexport.cond %short : i1 -> !t {
    %1 = math.sin %x : !t
    rnnexport.yield %1 : !t
  } else {
    %1 = math.cos %x : !t
    rnnexport.yield %1 : !t
  }
  return %0 : !t
}

// -----

!t = tensor<?xf32>

// A size in floats is followed where they are exact.
// CHECK-LABEL: func @size_in_floats(
// CHECK-SAME: frame = 3 : i64, lookahead = 0 : i64
// CHECK-NOT: math.ceil
func.func @size_in_floats(%x: !t {rnnexport.axes = ["T"]}) -> !t {
  %c0 = arith.constant 0 : index
  %three = arith.constant 3.0 : f32
  %n = tensor.dim %x, %c0 : !t
  %0 = arith.index_cast %n : index to i64
  %1 = arith.sitofp %0 : i64 to f32
  %2 = arith.divf %1, %three : f32
  %3 = math.ceil %2 : f32
  %4 = arith.fptosi %3 : f32 to i64
  %size = arith.index_cast %4 : i64 to index
  %5 = tensor.extract_slice %x[0] [%size] [3] : !t to !t
  return %5 : !t
}

// -----

!t = tensor<?x3xf32>
!i = tensor<?x2xi64>

// Writing at a grid of positions is writing to a slice.
// CHECK-LABEL: func @grid(
// CHECK-SAME: lookahead = 0 : i64
// CHECK-NOT: rnnx.scatter
// CHECK: tensor.insert_slice %{{.*}}[0, 0] [1, 2] [1, 2]
func.func @grid(%x: !t {rnnexport.axes = ["T", ""]}, %y: tensor<?x2xf32> {rnnexport.axes = ["T", ""]}) -> !t {
  %c0 = arith.constant 0 : index
  %ends = arith.constant dense<[0, 2]> : tensor<2xi64>
  %n = tensor.dim %x, %c0 : !t
  %rows = rnnx.iota %n {axis = 0} : (index) -> !i
  %columns = rnnx.broadcast %ends, %n : (tensor<2xi64>, index) -> !i
  %0 = rnnx.scatter %x, %y, %rows, %columns {axis = 0} : (!t, tensor<?x2xf32>, !i, !i) -> !t
  return %0 : !t
}
