// RUN: rnnexport-opt %s --split-input-file --rnnexport-lower-to-gpu \
// RUN:   | FileCheck %s --implicit-check-not=linalg. --implicit-check-not=rnngpu.read

// A small layer is one product for the inputs, then one launch. Its weights are
// loaded ahead of the time loop, and a step has one barrier.
// CHECK-LABEL: func @rnnexport_model_run
// CHECK-NOT: scf.for
// CHECK: gpu.launch_func @kernels::@tiles_0
// CHECK-NOT: scf.for
// CHECK: gpu.launch_func @kernels::@persistent_
// CHECK-NOT: {{scf.for|gpu.launch_func}}
// CHECK: gpu.func @tiles_0
// CHECK: gpu.dynamic_shared_memory
// CHECK: gpu.func @persistent_
// CHECK: gpu.barrier
// CHECK-COUNT-64: memref.load %arg
// CHECK: scf.for
// CHECK-NOT: gpu.barrier
// CHECK: vector.load {{.*}}#gpu.address_space<workgroup>
// CHECK-NOT: {{memref.load %arg|gpu.barrier}}
// CHECK: math.tanh
// CHECK: gpu.barrier
// CHECK-NEXT: }
func.func @small(%x: tensor<?x?x5xf32>, %h: tensor<?x32xf32>, %c: tensor<?x32xf32>,
                 %w: tensor<128x5xf32>, %u: tensor<128x32xf32>) -> tensor<?x?x32xf32> {
  %y, %h1, %c1 = rnnexport.lstm %x state(%h, %c) weights(%w, %u)
      : (tensor<?x?x5xf32>, tensor<?x32xf32>, tensor<?x32xf32>, tensor<128x5xf32>, tensor<128x32xf32>)
      -> (tensor<?x?x32xf32>, tensor<?x32xf32>, tensor<?x32xf32>)
  return %y : tensor<?x?x32xf32>
}

// -----

// Several blocks hold the weights between them, if the device has room for all.
// With less room, each team loops over several rows between its barriers.
// CHECK-LABEL: func @rnnexport_model_run
// CHECK: rnngpu.resident_blocks @kernels::@[[TEAMS:persistent_[0-9]+]]
// CHECK: scf.if
// CHECK: gpu.launch_func @kernels::@[[TEAMS]] {{.*}}rnngpu.together
// CHECK: gpu.launch_func @kernels::@persistent_rows_{{.*}}rnngpu.together
// CHECK: } else {
// CHECK: scf.for
// CHECK: gpu.launch_func
// CHECK: gpu.func @[[TEAMS]]
// CHECK: red.release.gpu
// CHECK: llvm.load {{.*}} acquire
// CHECK: gpu.func @persistent_rows_
// CHECK-COUNT-2: scf.for
// CHECK-NOT: gpu.barrier
// CHECK: math.tanh
// CHECK: gpu.barrier
func.func @medium(%x: tensor<?x?x5xf32>, %h: tensor<?x256xf32>, %c: tensor<?x256xf32>,
                 %w: tensor<1024x5xf32>, %u: tensor<1024x256xf32>) -> tensor<?x?x256xf32> {
  %y, %h1, %c1 = rnnexport.lstm %x state(%h, %c) weights(%w, %u)
      : (tensor<?x?x5xf32>, tensor<?x256xf32>, tensor<?x256xf32>, tensor<1024x5xf32>, tensor<1024x256xf32>)
      -> (tensor<?x?x256xf32>, tensor<?x256xf32>, tensor<?x256xf32>)
  return %y : tensor<?x?x256xf32>
}

// -----

// Each step is one launch, of whichever kernel suits the batch.
// CHECK-LABEL: func @rnnexport_model_run
// CHECK: scf.for
// CHECK-NOT: gpu.launch_func
// CHECK: scf.if
// CHECK: gpu.launch_func @kernels::@tiles_
// CHECK-NEXT: } else {
// CHECK: gpu.launch_func @kernels::@rows_
// CHECK-NEXT: } else {
// CHECK: gpu.launch_func @kernels::@reduce_
// CHECK-NOT: gpu.launch_func
// CHECK: gpu.module
// CHECK-NOT: persistent
func.func @large(%x: tensor<?x?x5xf32>, %h: tensor<?x2048xf32>, %c: tensor<?x2048xf32>,
                 %w: tensor<8192x5xf32>, %u: tensor<8192x2048xf32>) -> tensor<?x?x2048xf32> {
  %y, %h1, %c1 = rnnexport.lstm %x state(%h, %c) weights(%w, %u)
      : (tensor<?x?x5xf32>, tensor<?x2048xf32>, tensor<?x2048xf32>, tensor<8192x5xf32>, tensor<8192x2048xf32>)
      -> (tensor<?x?x2048xf32>, tensor<?x2048xf32>, tensor<?x2048xf32>)
  return %y : tensor<?x?x2048xf32>
}
