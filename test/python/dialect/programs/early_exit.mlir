!n = tensor<i64>
func.func @main(%trips: !n, %stop: !n) -> (!n, tensor<?xi64>) {
  %wide = tensor.extract %trips[] : !n
  %n = arith.index_cast %wide : i64 to index
  %zero = arith.constant dense<0> : !n
  %one = arith.constant dense<1> : !n
  %none = tensor.empty() : tensor<0xi64>
  %start = arith.cmpi slt, %zero, %stop : !n
  %0:2 = rnnexport.loop_for %i to %n while(%start : tensor<i1>) carry(%count = %zero : !n)
      concat(%none along 0 : tensor<0xi64> -> tensor<?xi64>) {
    %piece = tensor.expand_shape %count [] output_shape [1] : !n into tensor<1xi64>
    %next = arith.addi %count, %one : !n
    %more = arith.cmpi slt, %next, %stop : !n
    rnnexport.continue while(%more : tensor<i1>) carry(%next : !n) concat(%piece : tensor<1xi64>)
  }
  return %0#0, %0#1 : !n, tensor<?xi64>
}
