// RUN: rnnexport-opt %s --split-input-file --rnnexport-convert-symbols | FileCheck %s

// CHECK-NOT: module @inner
// CHECK: rnnexport.buffer @count : tensor<i64> = dense<3>
// CHECK: rnnexport.param @table : tensor<2xf32> = dense<[1.000000e+00, 2.000000e+00]>
// CHECK: rnnexport.buffer @history : tensor<?xf32> = dense<{{.*}}> : tensor<0xf32>
// CHECK: func.func @main
// CHECK: arith.constant dense<{{\[}}[0, 7], [0, 0]]>
// CHECK: rnnexport.get @table
// CHECK: rnnexport.get @count
// CHECK: rnnexport.set @count
// CHECK-NOT: ml_program
// CHECK: return
module @outer {
  module @inner {
    ml_program.global private mutable @count(3 : index) : index
    ml_program.global private @table(dense_resource<table> : tensor<2xf32>) : tensor<?xf32>
    ml_program.global private mutable @history : tensor<?xf32>
    ml_program.func @main() -> (tensor<?xf32>, tensor<2x2xi32>) {
      %sparse = arith.constant sparse<[[0, 1]], [7]> : tensor<2x2xi32>
      %table = ml_program.global_load_const @table : tensor<?xf32>
      %count = ml_program.global_load @count : index
      ml_program.global_store @count = %count : index
      ml_program.return %table, %sparse : tensor<?xf32>, tensor<2x2xi32>
    }
  }
}
{-# dialect_resources: {builtin: {table: "0x040000000000803F00000040"}} #-}

// -----

// With no weights file, the global is left for the verifier.
// CHECK: ml_program.global private @w
// CHECK: ml_program.global_load_const @w
ml_program.global private @w(#ml_program.extern : tensor<2xf32>) : tensor<2xf32>
func.func @main() -> tensor<2xf32> {
  %w = ml_program.global_load_const @w : tensor<2xf32>
  return %w : tensor<2xf32>
}
