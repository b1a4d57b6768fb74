// RUN: rnnexport-opt %s --rnnabi-set-target=name=x86-64-v3 --rnncpu-vectorize --canonicalize \
// RUN:   | FileCheck %s --implicit-check-not=linalg.

#each = affine_map<(i) -> (i)>

// CHECK-LABEL: func @static_rest_is_one_short_vector
// CHECK: arith.negf {{.*}} : vector<16xf32>
// CHECK: arith.negf {{.*}} : vector<5xf32>
// CHECK-NOT: arith.negf
func.func @static_rest_is_one_short_vector(%x: memref<37xf32>, %y: memref<37xf32>) {
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]} ins(%x : memref<37xf32>) outs(%y : memref<37xf32>) {
  ^bb0(%a: f32, %b: f32):
    %n = arith.negf %a : f32
    linalg.yield %n : f32
  }
  return
}

// CHECK-LABEL: func @row_sums_reduce_across_lanes
// CHECK: arith.addf {{.*}} : vector<32xf32>
// CHECK: vector.reduction <add>
func.func @row_sums_reduce_across_lanes(%x: memref<?x256xf32>, %y: memref<?xf32>) {
  linalg.reduce { arith.addf } ins(%x : memref<?x256xf32>) outs(%y : memref<?xf32>) dimensions = [1]
  return
}

// CHECK-LABEL: func @column_sums_stay_in_their_lanes
// CHECK: scf.for {{.*}} -> (vector<32xf32>)
// CHECK-NOT: vector.reduction
func.func @column_sums_stay_in_their_lanes(%x: memref<?x256xf32>, %y: memref<256xf32>) {
  linalg.reduce { arith.addf } ins(%x : memref<?x256xf32>) outs(%y : memref<256xf32>) dimensions = [0]
  return
}

// CHECK-LABEL: func @embedding_loads_whole_rows
// CHECK: vector.load {{.*}} vector<16xf32>
// CHECK-NOT: vector.from_elements
func.func @embedding_loads_whole_rows(%table: memref<10x32xf32>, %words: memref<?xindex>, %y: memref<?x32xf32>) {
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]} ins(%words : memref<?xindex>) outs(%y : memref<?x32xf32>) {
  ^bb0(%word: index, %old: f32):
    %j = linalg.index 1 : index
    %v = memref.load %table[%word, %j] : memref<10x32xf32>
    linalg.yield %v : f32
  }
  return
}

// A vector of booleans would be stored as bits.
// CHECK-LABEL: func @booleans_take_a_byte_each
// CHECK-NOT: vector.load
// CHECK-NOT: vector.store
// CHECK: return
func.func @booleans_take_a_byte_each(%x: memref<64xi1>, %y: memref<64xi1>) {
  memref.copy %x, %y : memref<64xi1> to memref<64xi1>
  return
}

// Six rows share each vector of the right side. The rows left over go singly.
// CHECK-LABEL: func @product_takes_a_tile_of_rows
// CHECK: :6 = scf.for {{.*}} -> (vector<16xf32>,
// CHECK: scf.for {{.*}} -> (vector<16xf32>) {
func.func @product_takes_a_tile_of_rows(%a: memref<?x64xf32>, %b: memref<64x64xf32>, %c: memref<?x64xf32>) {
  linalg.matmul ins(%a, %b : memref<?x64xf32>, memref<64x64xf32>) outs(%c : memref<?x64xf32>)
  return
}

// CHECK-LABEL: func @transposition_turns_tiles_in_registers
// CHECK: vector.shuffle
// CHECK-COUNT-4: vector.store {{.*}} vector<8xf32>
// CHECK-NOT: memref.load
// CHECK: return
func.func @transposition_turns_tiles_in_registers(%x: memref<32x128xf32>, %y: memref<128x32xf32>) {
  linalg.transpose ins(%x : memref<32x128xf32>) outs(%y : memref<128x32xf32>) permutation = [1, 0]
  return
}

// The second load ends at the last element that is wanted.
// CHECK-LABEL: func @every_other_element_is_picked_from_vectors
// CHECK-NOT: memref.load
// CHECK: vector.shuffle {{.*}}, 9, 11, 13, 15]
func.func @every_other_element_is_picked_from_vectors(%x: memref<64xf32, strided<[2]>>, %y: memref<64xf32>) {
  memref.copy %x, %y : memref<64xf32, strided<[2]>> to memref<64xf32>
  return
}

// CHECK-LABEL: func @few_filters_share_each_vector_of_positions
// CHECK: :3 = scf.for {{.*}} -> (vector<32xf32>,
func.func @few_filters_share_each_vector_of_positions(%x: memref<1x2x?xf32>, %w: memref<3x2x9xf32>, %y: memref<1x3x?xf32>) {
  linalg.conv_1d_ncw_fcw ins(%x, %w : memref<1x2x?xf32>, memref<3x2x9xf32>) outs(%y : memref<1x3x?xf32>)
  return
}

// CHECK-LABEL: func @unknown_last_stride_is_tested
// CHECK: scf.if
// CHECK: vector.load
// CHECK: } else {
// CHECK-NOT: vector.load
// CHECK: return
func.func @unknown_last_stride_is_tested(%x: memref<32xf32, strided<[?]>>, %y: memref<32xf32>) {
  memref.copy %x, %y : memref<32xf32, strided<[?]>> to memref<32xf32>
  return
}

// CHECK-LABEL: func @gather_loads_neighbours_as_one
// CHECK: vector.reduction <and>
// CHECK: scf.if
// CHECK: vector.load {{.*}} vector<{{[0-9]+}}xf32>
func.func @gather_loads_neighbours_as_one(%x: memref<?xf32>, %at: memref<64xi64>, %y: memref<64xf32>) {
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]} ins(%at : memref<64xi64>) outs(%y : memref<64xf32>) {
  ^bb0(%a: i64, %b: f32):
    %i = arith.index_cast %a : i64 to index
    %v = memref.load %x[%i] : memref<?xf32>
    linalg.yield %v : f32
  }
  return
}

// CHECK-LABEL: func @even_gather_tests_its_stride_alone
// CHECK-NOT: vector.reduction
// CHECK: scf.if
// CHECK: vector.load
// CHECK: vector.gather
func.func @even_gather_tests_its_stride_alone(%x: memref<?xf32>, %step: index, %y: memref<64xf32>) {
  linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]} outs(%y : memref<64xf32>) {
  ^bb0(%b: f32):
    %k = linalg.index 0 : index
    %i = arith.muli %k, %step : index
    %v = memref.load %x[%i] : memref<?xf32>
    linalg.yield %v : f32
  }
  return
}

// CHECK-LABEL: func @scatter_of_a_row_stores_vectors
// CHECK: vector.store
// CHECK: memref.store
func.func @scatter_of_a_row_stores_vectors(%n: index, %row: index) -> memref<4x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %x = memref.alloc(%n) : memref<?xf32>
  %y = memref.alloc(%n) : memref<4x?xf32>
  scf.for %k = %c0 to %n step %c1 {
    %v = memref.load %x[%k] : memref<?xf32>
    memref.store %v, %y[%row, %k] : memref<4x?xf32>
  }
  return %y : memref<4x?xf32>
}

// CHECK-LABEL: func @loop_that_reads_what_it_wrote_stays_scalar
// CHECK-NOT: vector.
func.func @loop_that_reads_what_it_wrote_stays_scalar(%x: memref<?xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %k = %c0 to %n step %c1 {
    %v = memref.load %x[%k] : memref<?xf32>
    %next = arith.addi %k, %c1 : index
    memref.store %v, %x[%next] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: func @sums_start_in_registers
// CHECK-NOT: vector.store
// CHECK: arith.addf
// CHECK: vector.store
func.func @sums_start_in_registers(%first: f32) -> memref<32xf32> {
  %y = memref.alloc() : memref<32xf32>
  %own = memref.alloc() : memref<9x32xf32>
  linalg.fill ins(%first : f32) outs(%y : memref<32xf32>)
  linalg.reduce { arith.addf } ins(%own : memref<9x32xf32>) outs(%y : memref<32xf32>) dimensions = [0]
  return %y : memref<32xf32>
}

// CHECK-LABEL: func @short_last_axis_is_interleaved
// CHECK: vector.shuffle
// CHECK: vector.store {{.*}} vector<16xf32>
// CHECK-NOT: memref.store
func.func @short_last_axis_is_interleaved(%x: memref<64xf32>, %y: memref<64x2xf32>) {
  linalg.broadcast ins(%x : memref<64xf32>) outs(%y : memref<64x2xf32>) dimensions = [1]
  return
}
