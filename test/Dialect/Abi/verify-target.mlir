// RUN: rnnexport-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{indices as wide as those}}
#target = #rnnabi.target<name = "small", triple = "wasm32-unknown-unknown", object_format = "wasm", pointer_bits = 64, index_bits = 32, cpu = "generic", tune_cpu = "generic", level = 1, vector_bits = 128, vector_registers = 16, dots = <>, cache_bytes = 65536>

// -----

// expected-error @below {{threads and devices need indices of 64 bits}}
#target = #rnnabi.target<name = "small", triple = "wasm32-unknown-unknown", object_format = "wasm", pointer_bits = 32, index_bits = 32, cpu = "generic", tune_cpu = "generic", level = 1, vector_bits = 128, vector_registers = 16, dots = <>, cache_bytes = 65536, has_threads = true>

// -----

// expected-error @below {{of 128, 256 or 512 bits}}
#target = #rnnabi.target<name = "small", triple = "wasm32-unknown-unknown", object_format = "wasm", pointer_bits = 32, index_bits = 32, cpu = "generic", tune_cpu = "generic", level = 1, vector_bits = 96, vector_registers = 16, dots = <>, cache_bytes = 65536>

// -----

// expected-error @below {{a cache of some size}}
#target = #rnnabi.target<name = "small", triple = "wasm32-unknown-unknown", object_format = "wasm", pointer_bits = 32, index_bits = 32, cpu = "generic", tune_cpu = "generic", level = 1, vector_bits = 128, vector_registers = 16, dots = <>, cache_bytes = 0>
