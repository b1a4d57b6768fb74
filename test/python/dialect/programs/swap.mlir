!t = tensor<?xf32>
func.func @main(%trips: tensor<i64>, %x: !t, %y: !t, %longer: !t) -> (!t, !t, !t, !t, !t) {
  %wide = tensor.extract %trips[] : tensor<i64>
  %n = arith.index_cast %wide : i64 to index
  %kept:3 = rnnexport.loop_for %i to %n carry(%a = %x : !t, %b = %y : !t, %c = %y : !t) {
    %c0 = arith.constant 0 : index
    %size = tensor.dim %a, %c0 : !t
    %other = tensor.dim %b, %c0 : !t
    %same = arith.cmpi eq, %size, %other : index
    %sum = rnnexport.cond %same : i1 -> !t {
      %0 = arith.addf %a, %b : !t
      rnnexport.yield %0 : !t
    } else {
      rnnexport.yield %a : !t
    }
    rnnexport.continue carry(%b, %sum, %a : !t, !t, !t)
  }

  // Counting down keeps this a `while`.
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %resized:3 = rnnexport.while (%a = %x : !t, %b = %longer : !t, %i = %wide : i64) resizes [0, 1] {
    %more = arith.cmpi sgt, %i, %zero : i64
    rnnexport.condition(%more : i1) %a, %b, %i : !t, !t, i64
  } do {
  ^bb0(%a: !t, %b: !t, %i: i64):
    %next = arith.subi %i, %one : i64
    rnnexport.yield %b, %a, %next : !t, !t, i64
  }
  return %kept#0, %kept#1, %kept#2, %resized#0, %resized#1 : !t, !t, !t, !t, !t
}
