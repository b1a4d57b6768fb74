// Even steps append the input to a buffer, and odd ones write back its negation.
!t = tensor<?xf32>
rnnexport.buffer @log : !t = dense<0.0> : tensor<1xf32>
func.func @main(%x: !t, %trips: tensor<i64>) -> (!t, !t) {
  %wide = tensor.extract %trips[] : tensor<i64>
  %n = arith.index_cast %wide : i64 to index
  %before = rnnexport.get @log : !t
  rnnexport.loop_for %i to %n {
    %c5 = arith.constant 5 : index
    %near = arith.cmpi slt, %i, %c5 : index
    rnnexport.assert %near, "step {} is too far"(%i : index) : i1
    %odd = arith.index_cast %i : index to i1
    rnnexport.cond %odd : i1 {
      %negated = arith.negf %x : !t
      rnnexport.write_back %negated to %x : !t
      rnnexport.yield
    } else {
      %log = rnnexport.get @log : !t
      %longer = tensor.concat dim(0) %log, %x : (!t, !t) -> !t
      rnnexport.set @log, %longer : !t
      rnnexport.yield
    }
    rnnexport.continue
  }
  %after = rnnexport.get @log : !t
  return %before, %after : !t, !t
}
