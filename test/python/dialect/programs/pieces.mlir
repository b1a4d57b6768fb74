!t = tensor<?x?xf32>
func.func @main(%trips: tensor<i64>, %x: !t, %prefix: !t) -> (!t, !t) {
  %wide = tensor.extract %trips[] : tensor<i64>
  %n = arith.index_cast %wide : i64 to index
  %0:2 = rnnexport.loop_for %i to %n concat(%prefix along 1 : !t -> !t, %prefix along 1 : !t -> !t) {
    %c0 = arith.constant 0 : index
    %rows = tensor.dim %x, %c0 : !t
    %column = tensor.extract_slice %x[0, %i] [%rows, 1] [1, 1] : !t to tensor<?x1xf32>
    %earlier = tensor.extract_slice %x[0, 0] [%rows, %i] [1, 1] : !t to !t
    rnnexport.continue concat(%column, %earlier : tensor<?x1xf32>, !t)
  }
  return %0#0, %0#1 : !t, !t
}
