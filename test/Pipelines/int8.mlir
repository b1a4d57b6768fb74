// RUN: rnnexport-compile %s -o %t.o --target x86-64-v3 --dump-asm - | FileCheck %s -DDOT=vpmaddwd
// RUN: rnnexport-compile %s -o %t.o --target x86-64-v4 --dump-asm - | FileCheck %s -DDOT=vpmaddwd
// RUN: rnnexport-compile %s -o %t.o --target x86-64-v3+dot --dump-asm - | FileCheck %s -DDOT=vpdpbusd
// RUN: rnnexport-compile %s -o %t.o --target x86-64-v4+dot --dump-asm - | FileCheck %s -DDOT=vpdpbusd
// RUN: rnnexport-compile %s -o %t.o --target aarch64+dot --dump-asm - | FileCheck %s -DDOT=sdot
// RUN: rnnexport-opt %s --rnnexport-lower-to-llvm=target=aarch64 | FileCheck %s --check-prefix=WIDENED

// CHECK: [[DOT]]

// With no dot instruction, the weights still take one byte each.
// WIDENED: llvm.sitofp {{.*}} : vector<4xi8> to vector<4xf32>

func.func @forward(%x: tensor<?x64xf32>) -> tensor<?x64xf32> {
  %q = arith.constant dense<3> : tensor<64x64xi8>
  %s = arith.constant dense<0.5> : tensor<f32>
  %w = rnnexport.dequantize %q scale(%s) {integer_products} : (tensor<64x64xi8>, tensor<f32>) -> tensor<64x64xf32>
  %y = rnnx.matmul %x, %w : (tensor<?x64xf32>, tensor<64x64xf32>) -> tensor<?x64xf32>
  return %y : tensor<?x64xf32>
}
