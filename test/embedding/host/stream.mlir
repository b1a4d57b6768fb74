func.func @forward(%samples: tensor<?xf32> {rnnexport.axes = ["T"]}) -> tensor<?xf32> {
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32
  %padded = rnnx.pad %samples low[%c2] high[%c2] value %zero {mode = #rnnx.pad_mode<constant>}
      : (tensor<?xf32>, index, index, f32) -> tensor<?xf32>
  %half = audio.halve %padded : tensor<?xf32> -> tensor<?xf32>
  %quarter = audio.halve %half : tensor<?xf32> -> tensor<?xf32>
  return %quarter : tensor<?xf32>
}
