// RUN: rnnexport-opt %s --rnnabi-set-target | rnnexport-opt | FileCheck %s --check-prefix=KEPT
// RUN: rnnexport-opt %s --rnnabi-set-target=name=x86-64-v3 | FileCheck %s --check-prefix=AVX2
// RUN: rnnexport-opt %s --rnnabi-set-target=name=aarch64+dot | rnnexport-opt | FileCheck %s --check-prefix=ARM
// RUN: rnnexport-opt %s --rnnabi-set-target='kind=cuda name=cuda:sm_120' | rnnexport-opt | FileCheck %s --check-prefix=CUDA
// RUN: not rnnexport-opt %s --rnnabi-set-target=name=x86-64-v2+dot 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// RUN: not rnnexport-opt %s --rnnabi-set-target=name=cuda 2>&1 | FileCheck %s --check-prefix=KIND
// RUN: echo | not rnnexport-opt --rnncpu-vectorize 2>&1 | FileCheck %s --check-prefix=NONE

// KEPT: name = "small", {{.*}} index_bits = 32
// AVX2: vector_bits = 256, {{.*}} has_fma = true, widens_float16 = true, dots = <word_pairs = {{.*}} has_threads = true>
// ARM: triple = "aarch64-{{.*}} bytes_feature = "dotprod", signed_rows = true
// CUDA: name = "cuda:sm_120", {{.*}} device = <sm = 120, ptx = 87>
// UNKNOWN: unknown target 'x86-64-v2+dot': expected cpu, x86-64-v2, x86-64-v3, x86-64-v3+dot,
// KIND: these passes generate code for cpu, but the target is cuda:sm_80
// NONE: the module has no target; run rnnabi-set-target first
#target = #rnnabi.target<name = "small", triple = "wasm32-unknown-unknown", object_format = "wasm", pointer_bits = 32,
    index_bits = 32, cpu = "generic", tune_cpu = "generic", level = 1,
    vector_bits = 128, vector_registers = 16, dots = <>, cache_bytes = 65536>
module attributes {rnnabi.target = #target} {}
