// The numbers below n: a result whose size depends on data. The runtime, and
// no assertion, is to refuse one that is too large.
module attributes {rnnexport.checked} {
  func.func @forward(%n: tensor<i64>) -> tensor<?xi64> {
    %value = tensor.extract %n[] : tensor<i64>
    %size = arith.index_cast %value : i64 to index
    %empty = tensor.empty(%size) : tensor<?xi64>
    %numbers = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
        outs(%empty : tensor<?xi64>) {
    ^bb0(%unused: i64):
      %i = linalg.index 0 : index
      %number = arith.index_cast %i : index to i64
      linalg.yield %number : i64
    } -> tensor<?xi64>
    return %numbers : tensor<?xi64>
  }
}
