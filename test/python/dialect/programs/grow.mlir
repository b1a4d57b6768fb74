!t = tensor<?x2xf32>
!row = tensor<1x2xf32>
func.func @main(%x: !t, %limit: tensor<i64>) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %wide = tensor.extract %limit[] : tensor<i64>
  %n = arith.index_cast %wide : i64 to index
  %0 = rnnexport.while (%all = %x : !t) resizes [0] {
    %rows = tensor.dim %all, %c0 : !t
    %more = arith.cmpi slt, %rows, %n : index
    rnnexport.condition(%more : i1) %all : !t
  } do {
  ^bb0(%all: !t):
    %rows = tensor.dim %all, %c0 : !t
    %end = arith.subi %rows, %c1 : index
    %first = tensor.extract_slice %all[0, 0] [1, 2] [1, 1] : !t to !row
    %last = tensor.extract_slice %all[%end, 0] [1, 2] [1, 1] : !t to !row
    %sum = arith.addf %first, %last : !row
    %longer = tensor.concat dim(0) %all, %sum, %x : (!t, !row, !t) -> !t
    rnnexport.yield %longer : !t
  }
  return %0 : !t
}
