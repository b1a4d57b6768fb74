// Writing out the constant took all memory.
// REFUSED: the constant is too large
module {
  rnnexport.buffer @total : tensor<2147483648xf32> = dense<1.000000e+00> : tensor<2147483648xf32>
  func.func @"read */ #error"() -> (tensor<2147483648xf32> {rnnexport.name = "shapes"}) {
    %0 = rnnexport.get @total : tensor<2147483648xf32>
    return %0 : tensor<2147483648xf32>
  }
}
