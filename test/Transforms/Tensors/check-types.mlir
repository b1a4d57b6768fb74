// RUN: rnnexport-opt %s --rnn-check-types --split-input-file --verify-diagnostics

func.func @narrow(%x: tensor<4xf32>) -> tensor<4xi24> {
  // expected-error @+1 {{the type 'i24' is not supported}}
  %y = arith.fptosi %x : tensor<4xf32> to tensor<4xi24>
  return %y : tensor<4xi24>
}

// -----

func.func @scalar_in_a_region(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = linalg.map ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) (%a: f32, %old: f32) {
    // expected-error @+1 {{the type 'f8E5M2' is not supported}}
    %narrow = arith.truncf %a : f32 to f8E5M2
    %wide = arith.extf %narrow : f8E5M2 to f32
    linalg.yield %wide : f32
  }
  return %y : tensor<4xf32>
}

// -----

func.func @vectors_as_elements() -> memref<4xvector<2xf32>> {
  // expected-error @+1 {{the type 'vector<2xf32>' is not supported}}
  %y = memref.alloc() : memref<4xvector<2xf32>>
  return %y : memref<4xvector<2xf32>>
}
