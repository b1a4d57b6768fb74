// Stock mlir-opt gets our dialect, passes and pipelines from the plugin.

// RUN: %mlir-opt-with-plugin %s --pass-pipeline='builtin.module(rnnexport-decompose-rnn, cse)' \
// RUN:   | FileCheck %s --check-prefix=PASS
// PASS: rnnexport.while
// PASS: rnnexport.gru_cell

// RUN: %mlir-opt-with-plugin %s --pass-pipeline='builtin.module(rnnexport-lower-to-linalg)' \
// RUN:   | mlir-opt | FileCheck %s --check-prefix=LINALG
// LINALG: scf.for
// LINALG: linalg.generic

// RUN: %mlir-opt-with-plugin %s --pass-pipeline='builtin.module(rnnexport-lower-to-llvm{target=aarch64})' \
// RUN:   | FileCheck %s --check-prefix=LLVM
// LLVM: llvm.func @rnnexport_model_run

// RUN: %mlir-opt-with-plugin %s --pass-pipeline='builtin.module(rnnexport-lower-to-gpu, rnnexport-gpu-to-llvm)' \
// RUN:   | FileCheck %s --check-prefix=GPU
// GPU-DAG: nvvm.kernel
// GPU-DAG: llvm.call @rnnexport_rt_launch

// RUN: %mlir-opt-with-plugin %s --pass-pipeline='builtin.module(rnnexport-feed-back{state=input1=output1})' \
// RUN:   | FileCheck %s --check-prefix=STATE
// STATE: rnnexport.buffer @input1

func.func @forward(%x: tensor<?x1x5xf32>, %h: tensor<1x8xf32>)
    -> (tensor<?x1x8xf32>, tensor<1x8xf32>) {
  %w = arith.constant dense<0.25> : tensor<24x5xf32>
  %r = arith.constant dense<0.125> : tensor<24x8xf32>
  %y, %last = rnnexport.gru %x state(%h) weights(%w, %r)
      : (tensor<?x1x5xf32>, tensor<1x8xf32>, tensor<24x5xf32>, tensor<24x8xf32>)
      -> (tensor<?x1x8xf32>, tensor<1x8xf32>)
  return %y, %last : tensor<?x1x8xf32>, tensor<1x8xf32>
}
