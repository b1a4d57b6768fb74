#map = affine_map<(d0, d1, d2) -> (d1, d0, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map2 = affine_map<(d0, d1) -> (d1, d0)>
#map3 = affine_map<(d0, d1) -> (d0, d1)>
#map4 = affine_map<(d0, d1) -> (d1)>
#map5 = affine_map<(d0, d1, d2) -> (d1, d2)>
module @jit_run {
  func.func public @main(%arg0: tensor<2x7x8xf32>, %arg1: tensor<2x6xf32>) -> (tensor<2x7x6xf32>, tensor<2x6xf32>) {
    %cst = arith.constant 1.000000e+00 : f32
    %cst_0 = arith.constant 0.000000e+00 : f32
    %c6 = arith.constant 6 : index
    %c0 = arith.constant 0 : index
    %c1_i32 = arith.constant 1 : i32
    %c7_i32 = arith.constant 7 : i32
    %c0_i32 = arith.constant 0 : i32
    %cst_1 = arith.constant dense<0.000000e+00> : tensor<7x2x6xf32>
    %cst_2 = arith.constant dense<"0xCA24F6BE8D4456BF9845E2BC3ECD09BF126CE0BD386E81BFCDD347BF86F1FBBEF1D8B83EC9148F3EB89493BDE9E0CF3E93900FBDBD98B03E6A0B3FBFEE42833E6DD838BE4467333FBFFDAC3E86203D3E2FBA9BBECC7138BEB64BCD3EE043AD3E788D5ABED41106BF3DBB23BE56BFA13EBF2989BE3FA8003EDB2F1A3E610A40BE1FC3A73ECA8E873DE8380D3FE140213E989F773E7C169EBEC9A1E53D9C5B82BEA430F0BEEBEAD93EEE4DE53E720E053F518836BE684BB13E155F20BE2486DC3C7B0F8CBEF37E95BE749E91BE7F844F3EC36CF03E6C3AC2BC6982963DC381613E1960B0BE8FD4013D520A903DA78E4DBCEB4274BE32A02E3E60F963BF41BBA2BD47A6333FEF3244BFFF59BCBE6F10303BBDA109BECB00513F6C05EB3EC3BB44BE06D919BFCDCA6BBF1122AFBE005F03BFFAD5803FE784383E2F232DBFF34F18BF3C68BCBE337532BE80B19B3D3C791CBE639A873C9E362A3F8C4D65BE74C7A7BE7E9AB93E2739173E7E7FD1B87E17183FA86C8ABE8B0F06BE797DD23E7D7EDD3E1725903D6C60BC3EC75C58BFA0FCDFBE2539153ED993073E23F8F73DB891B53ED808E0BE92D027BF842304BFC7F3023F2AA4A2BE10BF76BD15A697BE872078BFC4848FBE0736A23E26A85C3F5F062D3E6E51973E182829BFD203E5BE9C76F7BC44854EBE5D6F963F4A589BBD6321C0BEC60C8D3DFE54193F862762BD779B2ABF53A4DF3E34181B3F60FEDD3E6A6528BFD0BE4CBF0F2E363E033B26BE1FCAE13C1FD83CBF944EE1BCFC028BBE26B61C3D2A15A4BEED93CFBCAF68B7BC13230EBF"> : tensor<18x8xf32>
    %cst_3 = arith.constant dense<[0.166328177, 0.65124023, -0.108515017, 0.294348896, 0.341626108, -0.734511196, -0.671990871, -0.0760804489, -0.135641798, -0.19759056, 0.195290551, -0.780886471, -0.0171535332, 0.396256834, -0.767592132, -5.911900e-01, -0.448836237, -0.151993454]> : tensor<18xf32>
    %cst_4 = arith.constant dense<"0xF414203FA0D83A3F1141E0BED3403D3FCF12983D0AB9063E323DA73D6CACABBEEEEB00BE252817BFED1C06BF874995BC2DB032BDC3C7693E5C1DC1BC0450B1BC21953FBF4739E23DE1E9053F5266123E3F128C3F9CD52ABEE3B167BE788A073FF95451BF1374F1BE36374EBFC65F183E0EC5E73D71FBE73ED089433FDFE7EE3E828106BF47BEC2BC3E3DE8BE3AB3F3BEF8A340BE20BFBB3DD4B1FCBE12C8C33B60C3083F1511A93DC3D582BF3DC85CBEEE3C973E2C4607BE506098BE7EA1BCBE7D899FBEA9C3B23CB45722BEACF6BF3EC91641BEDACD8BBD0662C4BC4D86D93E68FB03BFEBD1253FE8C20A3FEAE9C23E0684F03EFCD53C3F843EE2BE9F6B17BEE155253F34E5443E19C432BE5433B3BD595F2E3E2E5BCEBE2BC4913EDFB672BF3B480B3E538A93BF23B7E9BE1E2D0EBF6346E8BED33C333E3294873F43FBC6BE5F8C303F4519AE3D3A42A83E0EE5883EA5A5B83EA286153ED72B133F1F01053F65AD0EBF740124BE59978DBE0B07743DCE71183F8C80FEBE7FAA103FFCA3C33DB7ABACBD62B047BFDEF5B83D6719F6BEE1DD1DBF0B23A0BE0FC255BE4239B43D04A250BF651A09BF11514CBE1B55A1BE"> : tensor<18x6xf32>
    %0 = tensor.empty() : tensor<7x2x8xf32>
    %1 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0 : tensor<2x7x8xf32>) outs(%0 : tensor<7x2x8xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<7x2x8xf32>
    %2:2 = scf.for %arg2 = %c0_i32 to %c7_i32 step %c1_i32 iter_args(%arg3 = %arg1, %arg4 = %cst_1) -> (tensor<2x6xf32>, tensor<7x2x6xf32>)  : i32 {
      %5 = arith.index_cast %arg2 : i32 to index
      %6 = arith.maxsi %5, %c0 : index
      %7 = arith.minsi %6, %c6 : index
      %extracted_slice = tensor.extract_slice %1[%7, 0, 0] [1, 2, 8] [1, 1, 1] : tensor<7x2x8xf32> to tensor<1x2x8xf32>
      %collapsed = tensor.collapse_shape %extracted_slice [[0, 1], [2]] : tensor<1x2x8xf32> into tensor<2x8xf32>
      %8 = tensor.empty() : tensor<8x2xf32>
      %9 = linalg.generic {indexing_maps = [#map2, #map3], iterator_types = ["parallel", "parallel"]} ins(%collapsed : tensor<2x8xf32>) outs(%8 : tensor<8x2xf32>) {
      ^bb0(%in: f32, %out: f32):
        linalg.yield %in : f32
      } -> tensor<8x2xf32>
      %10 = tensor.empty() : tensor<18x2xf32>
      %11 = linalg.fill ins(%cst_0 : f32) outs(%10 : tensor<18x2xf32>) -> tensor<18x2xf32>
      %12 = linalg.matmul ins(%cst_2, %9 : tensor<18x8xf32>, tensor<8x2xf32>) outs(%11 : tensor<18x2xf32>) -> tensor<18x2xf32>
      %13 = tensor.empty() : tensor<2x18xf32>
      %14 = linalg.generic {indexing_maps = [#map2, #map3], iterator_types = ["parallel", "parallel"]} ins(%12 : tensor<18x2xf32>) outs(%13 : tensor<2x18xf32>) {
      ^bb0(%in: f32, %out: f32):
        linalg.yield %in : f32
      } -> tensor<2x18xf32>
      %15 = tensor.empty() : tensor<2x18xf32>
      %16 = linalg.generic {indexing_maps = [#map4, #map3], iterator_types = ["parallel", "parallel"]} ins(%cst_3 : tensor<18xf32>) outs(%15 : tensor<2x18xf32>) {
      ^bb0(%in: f32, %out: f32):
        linalg.yield %in : f32
      } -> tensor<2x18xf32>
      %17 = tensor.empty() : tensor<2x18xf32>
      %18 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%14, %16 : tensor<2x18xf32>, tensor<2x18xf32>) outs(%17 : tensor<2x18xf32>) {
      ^bb0(%in: f32, %in_11: f32, %out: f32):
        %67 = arith.addf %in, %in_11 : f32
        linalg.yield %67 : f32
      } -> tensor<2x18xf32>
      %extracted_slice_5 = tensor.extract_slice %18[0, 0] [2, 6] [1, 1] : tensor<2x18xf32> to tensor<2x6xf32>
      %extracted_slice_6 = tensor.extract_slice %18[0, 6] [2, 6] [1, 1] : tensor<2x18xf32> to tensor<2x6xf32>
      %extracted_slice_7 = tensor.extract_slice %18[0, 12] [2, 6] [1, 1] : tensor<2x18xf32> to tensor<2x6xf32>
      %19 = tensor.empty() : tensor<6x2xf32>
      %20 = linalg.generic {indexing_maps = [#map2, #map3], iterator_types = ["parallel", "parallel"]} ins(%arg3 : tensor<2x6xf32>) outs(%19 : tensor<6x2xf32>) {
      ^bb0(%in: f32, %out: f32):
        linalg.yield %in : f32
      } -> tensor<6x2xf32>
      %21 = tensor.empty() : tensor<18x2xf32>
      %22 = linalg.fill ins(%cst_0 : f32) outs(%21 : tensor<18x2xf32>) -> tensor<18x2xf32>
      %23 = linalg.matmul ins(%cst_4, %20 : tensor<18x6xf32>, tensor<6x2xf32>) outs(%22 : tensor<18x2xf32>) -> tensor<18x2xf32>
      %extracted_slice_8 = tensor.extract_slice %23[0, 0] [6, 2] [1, 1] : tensor<18x2xf32> to tensor<6x2xf32>
      %extracted_slice_9 = tensor.extract_slice %23[6, 0] [6, 2] [1, 1] : tensor<18x2xf32> to tensor<6x2xf32>
      %extracted_slice_10 = tensor.extract_slice %23[12, 0] [6, 2] [1, 1] : tensor<18x2xf32> to tensor<6x2xf32>
      %24 = tensor.empty() : tensor<2x6xf32>
      %25 = linalg.generic {indexing_maps = [#map2, #map3], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice_8 : tensor<6x2xf32>) outs(%24 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        linalg.yield %in : f32
      } -> tensor<2x6xf32>
      %26 = tensor.empty() : tensor<2x6xf32>
      %27 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice_5, %25 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%26 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_11: f32, %out: f32):
        %67 = arith.addf %in, %in_11 : f32
        linalg.yield %67 : f32
      } -> tensor<2x6xf32>
      %28 = tensor.empty() : tensor<2x6xf32>
      %29 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%27 : tensor<2x6xf32>) outs(%28 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %67 = arith.negf %in : f32
        linalg.yield %67 : f32
      } -> tensor<2x6xf32>
      %30 = tensor.empty() : tensor<2x6xf32>
      %31 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%29 : tensor<2x6xf32>) outs(%30 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %67 = math.exp %in : f32
        linalg.yield %67 : f32
      } -> tensor<2x6xf32>
      %32 = tensor.empty() : tensor<2x6xf32>
      %33 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%31 : tensor<2x6xf32>) outs(%32 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %67 = arith.addf %in, %cst : f32
        linalg.yield %67 : f32
      } -> tensor<2x6xf32>
      %34 = tensor.empty() : tensor<2x6xf32>
      %35 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%33 : tensor<2x6xf32>) outs(%34 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %67 = arith.divf %cst, %in : f32
        linalg.yield %67 : f32
      } -> tensor<2x6xf32>
      %36 = tensor.empty() : tensor<2x6xf32>
      %37 = linalg.generic {indexing_maps = [#map2, #map3], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice_9 : tensor<6x2xf32>) outs(%36 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        linalg.yield %in : f32
      } -> tensor<2x6xf32>
      %38 = tensor.empty() : tensor<2x6xf32>
      %39 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice_6, %37 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%38 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_11: f32, %out: f32):
        %67 = arith.addf %in, %in_11 : f32
        linalg.yield %67 : f32
      } -> tensor<2x6xf32>
      %40 = tensor.empty() : tensor<2x6xf32>
      %41 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%39 : tensor<2x6xf32>) outs(%40 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %67 = arith.negf %in : f32
        linalg.yield %67 : f32
      } -> tensor<2x6xf32>
      %42 = tensor.empty() : tensor<2x6xf32>
      %43 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%41 : tensor<2x6xf32>) outs(%42 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %67 = math.exp %in : f32
        linalg.yield %67 : f32
      } -> tensor<2x6xf32>
      %44 = tensor.empty() : tensor<2x6xf32>
      %45 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%43 : tensor<2x6xf32>) outs(%44 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %67 = arith.addf %in, %cst : f32
        linalg.yield %67 : f32
      } -> tensor<2x6xf32>
      %46 = tensor.empty() : tensor<2x6xf32>
      %47 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%45 : tensor<2x6xf32>) outs(%46 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %67 = arith.divf %cst, %in : f32
        linalg.yield %67 : f32
      } -> tensor<2x6xf32>
      %48 = tensor.empty() : tensor<2x6xf32>
      %49 = linalg.generic {indexing_maps = [#map2, #map3], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice_10 : tensor<6x2xf32>) outs(%48 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        linalg.yield %in : f32
      } -> tensor<2x6xf32>
      %50 = tensor.empty() : tensor<2x6xf32>
      %51 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%35, %49 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%50 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_11: f32, %out: f32):
        %67 = arith.mulf %in, %in_11 : f32
        linalg.yield %67 : f32
      } -> tensor<2x6xf32>
      %52 = tensor.empty() : tensor<2x6xf32>
      %53 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice_7, %51 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%52 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_11: f32, %out: f32):
        %67 = arith.addf %in, %in_11 : f32
        linalg.yield %67 : f32
      } -> tensor<2x6xf32>
      %54 = tensor.empty() : tensor<2x6xf32>
      %55 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%53 : tensor<2x6xf32>) outs(%54 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %67 = math.tanh %in : f32
        linalg.yield %67 : f32
      } -> tensor<2x6xf32>
      %56 = tensor.empty() : tensor<2x6xf32>
      %57 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%arg3, %55 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%56 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_11: f32, %out: f32):
        %67 = arith.subf %in, %in_11 : f32
        linalg.yield %67 : f32
      } -> tensor<2x6xf32>
      %58 = tensor.empty() : tensor<2x6xf32>
      %59 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%47, %57 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%58 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_11: f32, %out: f32):
        %67 = arith.mulf %in, %in_11 : f32
        linalg.yield %67 : f32
      } -> tensor<2x6xf32>
      %60 = tensor.empty() : tensor<2x6xf32>
      %61 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%55, %59 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%60 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_11: f32, %out: f32):
        %67 = arith.addf %in, %in_11 : f32
        linalg.yield %67 : f32
      } -> tensor<2x6xf32>
      %62 = tensor.empty() : tensor<1x2x6xf32>
      %63 = linalg.generic {indexing_maps = [#map5, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%61 : tensor<2x6xf32>) outs(%62 : tensor<1x2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        linalg.yield %in : f32
      } -> tensor<1x2x6xf32>
      %64 = arith.index_cast %arg2 : i32 to index
      %65 = arith.maxsi %64, %c0 : index
      %66 = arith.minsi %65, %c6 : index
      %inserted_slice = tensor.insert_slice %63 into %arg4[%66, 0, 0] [1, 2, 6] [1, 1, 1] : tensor<1x2x6xf32> into tensor<7x2x6xf32>
      scf.yield %61, %inserted_slice : tensor<2x6xf32>, tensor<7x2x6xf32>
    }
    %3 = tensor.empty() : tensor<2x7x6xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%2#1 : tensor<7x2x6xf32>) outs(%3 : tensor<2x7x6xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x7x6xf32>
    return %4, %2#0 : tensor<2x7x6xf32>, tensor<2x6xf32>
  }
}
