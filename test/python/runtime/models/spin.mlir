// Counts up to `limit`, which may be infinite. Adds the count to the total, and
// 1 to `calls`.
rnnexport.buffer @total : tensor<f64> = dense<0.0> : tensor<f64>

!n = tensor<f64>
func.func @forward(%limit: !n {rnnexport.name = "limit"},
                   %calls: !n {rnnexport.name = "calls"}) -> !n {
  %zero = arith.constant dense<0.0> : !n
  %one = arith.constant dense<1.0> : !n
  %more = arith.addf %calls, %one : !n
  rnnexport.write_back %more to %calls : !n
  %count = rnnexport.while (%i = %zero : !n) {
    %goes_on = arith.cmpf olt, %i, %limit : !n
    rnnexport.condition(%goes_on : tensor<i1>) %i : !n
  } do {
  ^bb0(%i: !n):
    %next = arith.addf %i, %one : !n
    rnnexport.yield %next : !n
  }
  %before = rnnexport.get @total : !n
  %total = arith.addf %before, %count : !n
  rnnexport.set @total, %total : !n
  return %total : !n
}
