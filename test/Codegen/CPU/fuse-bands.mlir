// RUN: rnnexport-opt %s --split-input-file --rnnabi-set-target=name=x86-64-v3 --rnncpu-fuse-bands | FileCheck %s

// CHECK-LABEL: func @product_and_activation_share_a_band
// CHECK-NOT: memref.alloc{{.*}}x32xf32>
// CHECK: memref.alloc(%{{.*}}) {rnnabi.per_thread} : memref<?x{{[0-9]+}}xf32>
// CHECK: rnnexport_rt_parallel
// CHECK: func private @bands(
// CHECK: scf.for
// CHECK: rnncpu.product
// CHECK-NOT: scf.for
// CHECK: math.tanh
func.func @product_and_activation_share_a_band(%context: !llvm.ptr, %n: index) {
  %y = rnnabi.result_buffer 0(%n) : memref<?x32xf32>
  %data = rnnabi.argument 0 : memref<?x4xf32>
  %panels = rnnabi.argument 1 : memref<2x13x16xf32>
  %sums = memref.alloc(%n) : memref<?x32xf32>
  rnncpu.product float %data, %panels into %sums {depth = array<i64: 3, 4>, windows = affine_map<(t, k, c) -> (t + k, c)>} : (memref<?x4xf32>, memref<2x13x16xf32>, memref<?x32xf32>) -> ()
  linalg.map { math.tanh } ins(%sums : memref<?x32xf32>) outs(%y : memref<?x32xf32>)
  memref.dealloc %sums : memref<?x32xf32>
  return
}

// -----

// CHECK-LABEL: func @overlapping_windows_keep_their_whole_input
// CHECK: memref.alloc() : memref<100002xf32>
// CHECK-COUNT-2: llvm.call @rnnexport_rt_parallel
func.func @overlapping_windows_keep_their_whole_input(%context: !llvm.ptr) {
  %x = rnnabi.argument 0 : memref<100002xf32>
  %w = rnnabi.argument 1 : memref<3xf32>
  %y = rnnabi.result_buffer 0() : memref<100000xf32>
  %between = memref.alloc() : memref<100002xf32>
  linalg.map { math.tanh } ins(%x : memref<100002xf32>) outs(%between : memref<100002xf32>)
  linalg.conv_1d ins(%between, %w : memref<100002xf32>, memref<3xf32>) outs(%y : memref<100000xf32>)
  memref.dealloc %between : memref<100002xf32>
  return
}

// -----

// CHECK-LABEL: func @small_work_stays
// CHECK-NOT: call
// CHECK: math.tanh
func.func @small_work_stays(%context: !llvm.ptr) {
  %x = rnnabi.argument 0 : memref<8x32xf32>
  %y = rnnabi.result_buffer 0() : memref<8x32xf32>
  linalg.map { math.tanh } ins(%x : memref<8x32xf32>) outs(%y : memref<8x32xf32>)
  return
}

// -----

// CHECK-LABEL: func @a_shift_within_one_buffer_stays_in_order
// CHECK-NOT: call
// CHECK: return
func.func @a_shift_within_one_buffer_stays_in_order(%context: !llvm.ptr) {
  %y = rnnabi.result_buffer 0() : memref<1000001xf32>
  %late = memref.subview %y[1] [1000000] [1] : memref<1000001xf32> to memref<1000000xf32, strided<[1], offset: 1>>
  %early = memref.subview %y[0] [1000000] [1] : memref<1000001xf32> to memref<1000000xf32, strided<[1]>>
  linalg.map { math.tanh } ins(%late : memref<1000000xf32, strided<[1], offset: 1>>) outs(%early : memref<1000000xf32, strided<[1]>>)
  return
}

// -----

// CHECK-LABEL: func @each_band_has_all_the_filters
// CHECK: linalg.conv_2d_nchw_fchw {{.*}} outs({{.*}} : memref<1x24x?x32xf32
func.func @each_band_has_all_the_filters(%context: !llvm.ptr, %zero: f32) {
  %x = rnnabi.argument 0 : memref<1x24x502x34xf32>
  %w = rnnabi.argument 1 : memref<24x24x3x3xf32>
  %y = rnnabi.result_buffer 0() : memref<1x24x500x32xf32>
  linalg.fill ins(%zero : f32) outs(%y : memref<1x24x500x32xf32>)
  linalg.conv_2d_nchw_fchw ins(%x, %w : memref<1x24x502x34xf32>, memref<24x24x3x3xf32>) outs(%y : memref<1x24x500x32xf32>)
  return
}
