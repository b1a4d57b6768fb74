// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: not rnnexport-opt %s --rnnexport-load-weights=folder=%t 2>&1 | FileCheck %s --check-prefix=MISSING
// The length of the header, the header, then two bytes.
// RUN: printf '\065\0\0\0\0\0\0\0{"w":{"dtype":"I8","shape":[2],"data_offsets":[0,2]}}\003\004' > w.safetensors
// RUN: rnnexport-opt %s --rnnexport-load-weights=folder=%t | FileCheck %s

// MISSING: error: {{.*}}w.safetensors
// CHECK-NOT: rnnexport.weights
// CHECK: rnnexport.param @w : tensor<2xi8> = dense<[3, 4]>
module attributes {rnnexport.weights = "w.safetensors"} {
  rnnexport.param @w : tensor<2xi8>
}
