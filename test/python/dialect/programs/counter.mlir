!n = tensor<i64>
func.func @main(%start: !n, %bound: !n) -> (!n, !n) {
  %zero = arith.constant dense<0> : !n
  %three = arith.constant dense<3> : !n
  %0:2 = rnnexport.while (%sum = %zero : !n, %i = %start : !n) {
    %more = arith.cmpi slt, %i, %bound : !n
    rnnexport.condition(%more : tensor<i1>) %sum, %i : !n, !n
  } do {
  ^bb0(%sum: !n, %i: !n):
    %total = arith.addi %sum, %i : !n
    %next = arith.addi %i, %three : !n
    rnnexport.yield %total, %next : !n, !n
  }
  return %0#0, %0#1 : !n, !n
}
