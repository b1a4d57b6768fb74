#map = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map2 = affine_map<() -> ()>
#map3 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map4 = affine_map<(d0, d1, d2) -> ()>
#map5 = affine_map<(d0, d1, d2) -> (d1, d0, d2)>
#map6 = affine_map<(d0, d1) -> (d0, d1)>
#map7 = affine_map<(d0, d1) -> (d0)>
#map8 = affine_map<(d0, d1) -> (d1)>
#map9 = affine_map<(d0, d1) -> (d0, 0)>
#map10 = affine_map<(d0, d1, d2) -> (d1, d2)>
module @jit__unnamed_function {
  func.func public @main(%arg0: tensor<2x7x8xf32>) -> tensor<2x7x12xf32> {
    %c6_i32 = arith.constant 6 : i32
    %cst = arith.constant 1.000000e+00 : f32
    %true = arith.constant true
    %c6 = arith.constant 6 : index
    %c0 = arith.constant 0 : index
    %false = arith.constant false
    %cst_0 = arith.constant 0.000000e+00 : f32
    %c1_i32 = arith.constant 1 : i32
    %c7_i32 = arith.constant 7 : i32
    %c0_i32 = arith.constant 0 : i32
    %cst_1 = arith.constant dense<0.000000e+00> : tensor<7x2x6xf32>
    %cst_2 = arith.constant dense<0.000000e+00> : tensor<2x6xf32>
    %cst_3 = arith.constant dense<[[0.166328177, 0.65124023, -0.108515017, 0.294348896, 0.341626108, -0.734511196, -0.671990871, -0.0760804489, -0.135641798, -0.19759056, 0.195290551, -0.780886471, -0.0171535332, 0.396256834, -0.767592132, -5.911900e-01, -0.448836237, -0.151993454], [-1.10241961, -0.0617687963, -0.168060422, -0.241165549, 0.26063773, 0.870637118, -0.194043964, 0.676305711, -0.607470274, 0.336473018, -0.466727495, 0.341574878, 0.417770743, -0.415764272, -0.404859036, -3.677700e-01, 0.0169309881, 0.438012332]]> : tensor<2x18xf32>
    %cst_4 = arith.constant dense<"0xCA24F6BE8D4456BF9845E2BC3ECD09BF126CE0BD386E81BFCDD347BF86F1FBBEF1D8B83EC9148F3EB89493BDE9E0CF3E93900FBDBD98B03E6A0B3FBFEE42833E6DD838BE4467333FBFFDAC3E86203D3E2FBA9BBECC7138BEB64BCD3EE043AD3E788D5ABED41106BF3DBB23BE56BFA13EBF2989BE3FA8003EDB2F1A3E610A40BE1FC3A73ECA8E873DE8380D3FE140213E989F773E7C169EBEC9A1E53D9C5B82BEA430F0BEEBEAD93EEE4DE53E720E053F518836BE684BB13E155F20BE2486DC3C7B0F8CBEF37E95BE749E91BE7F844F3EC36CF03E6C3AC2BC6982963DC381613E1960B0BE8FD4013D520A903DA78E4DBCEB4274BE32A02E3E60F963BF41BBA2BD47A6333FEF3244BFFF59BCBE6F10303BBDA109BECB00513F6C05EB3EC3BB44BE06D919BFCDCA6BBF1122AFBE005F03BFFAD5803FE784383E2F232DBFF34F18BF3C68BCBE337532BE80B19B3D3C791CBE639A873C9E362A3F8C4D65BE74C7A7BE7E9AB93E2739173E7E7FD1B87E17183FA86C8ABE8B0F06BE797DD23E7D7EDD3E1725903D6C60BC3EC75C58BFA0FCDFBE2539153ED993073E23F8F73DB891B53ED808E0BE92D027BF842304BFC7F3023F2AA4A2BE10BF76BD15A697BE872078BFC4848FBE0736A23E26A85C3F5F062D3E6E51973E182829BFD203E5BE9C76F7BC44854EBE5D6F963F4A589BBD6321C0BEC60C8D3DFE54193F862762BD779B2ABF53A4DF3E34181B3F60FEDD3E6A6528BFD0BE4CBF0F2E363E033B26BE1FCAE13C1FD83CBF944EE1BCFC028BBE26B61C3D2A15A4BEED93CFBCAF68B7BC13230EBF"> : tensor<8x18xf32>
    %cst_5 = arith.constant dense<"0xF414203FA0D83A3F1141E0BED3403D3FCF12983D0AB9063E323DA73D6CACABBEEEEB00BE252817BFED1C06BF874995BC2DB032BDC3C7693E5C1DC1BC0450B1BC21953FBF4739E23DE1E9053F5266123E3F128C3F9CD52ABEE3B167BE788A073FF95451BF1374F1BE36374EBFC65F183E0EC5E73D71FBE73ED089433FDFE7EE3E828106BF47BEC2BC3E3DE8BE3AB3F3BEF8A340BE20BFBB3DD4B1FCBE12C8C33B60C3083F1511A93DC3D582BF3DC85CBEEE3C973E2C4607BE506098BE7EA1BCBE7D899FBEA9C3B23CB45722BEACF6BF3EC91641BEDACD8BBD0662C4BC4D86D93E68FB03BFEBD1253FE8C20A3FEAE9C23E0684F03EFCD53C3F843EE2BE9F6B17BEE155253F34E5443E19C432BE5433B3BD595F2E3E2E5BCEBE2BC4913EDFB672BF3B480B3E538A93BF23B7E9BE1E2D0EBF6346E8BED33C333E3294873F43FBC6BE5F8C303F4519AE3D3A42A83E0EE5883EA5A5B83EA286153ED72B133F1F01053F65AD0EBF740124BE59978DBE0B07743DCE71183F8C80FEBE7FAA103FFCA3C33DB7ABACBD62B047BFDEF5B83D6719F6BEE1DD1DBF0B23A0BE0FC255BE4239B43D04A250BF651A09BF11514CBE1B55A1BE"> : tensor<6x18xf32>
    %cst_6 = arith.constant dense<[[-0.00144641579, -0.115536362, -0.206844717, 0.617990613, -0.0688907728, -0.160770461, -0.655273676, -0.0567753315, -0.278862357, -0.698472857, -0.106967941, 0.261263758, -6.981280e-01, 0.161614627, -0.398269951, 0.663456976, 0.3489362, 0.771828472], [-0.409220099, 4.524270e-01, -0.0653328449, 0.583868384, 0.500103176, -1.04375088, -0.0687083453, -1.110310e-01, 0.0556334332, -7.981760e-02, 0.234368011, 0.512240231, -0.337657154, -2.872750e-01, 0.247888118, -0.677072107, -0.270677477, -0.237094268]]> : tensor<2x18xf32>
    %cst_7 = arith.constant dense<"0x4695A93E0359983D36F53CBF3BFF9DBE869E5DBED537FCBD52B8EBBE16A26E3E3E1402BFB1F40EBEA2B49D3E3B9418BD87D0463F429D0F3D76CAB4BE30CF4CBE9072FC3DC0FD0EBF8495E03DE2687B3E9C79AA3DA0AB5DBE2724023F69669FBE8BFFC4BE0D74033FCC2D453E638FC6BE9883ECBEF047213FBCB647BED366F3BEE16DA63E072F06BFA5C4AC3E717BC0BC881F243FDD13963E8FD4C13E6712333D66EB91BE7EBC14BE1969BFBD27B84EBF3462F23E7A96BC3DBEDC093E7AE6523FC203633EC4AFA23ECD91123D2E9C4F3FD07E483FFB71433E6798A1BE0FDD83BE56CA29BFD2DD253F6620B23E758783BEB92EE6BEDD60D3BE399FAA3E36BEDA3E67D3263E87927E3CBE663E3E2803ADBDB55EAF3EBAFB303FF7FB97BD6A9AABBDE8770ABF669154BE3D368D3D92BE9EBE3663223CA816E63EB123F73C21322BBF247C453F5B6816BF5067B5BE8DFE4C3F1E56253EF6B10F3E2FD19B3D1D6F483E0E15F73DC3878CBDE9E2023F564C353EFFA8303DACEE8A3E0B7A28BD8833903E9B5EE0BE63AD33BFFBC5133FE151D83E6A0510BF05E01EBF0E0716BEC9EF46BEC12100BE3F6E103EC63BB8BEBBD91FBE30869EBE7F4D463E05167ABEA2E1BDBE1AA978BDBEDC01BEC705B3BB65E78FBE8260D63EE0B4AD3EE99FFEBEAC0DE73E7C600BBEF5570B3F6FEA48BEC865253EF13922BF933C63BE3671ECBE2E0F15BE93A8E1BE1B20693E832A37BF94B5CB3DB06197BEB92B84BF355B2B3E295D0DBEBE6A44BEBA9D353E1C8FC8BEADAE863B74D4093F9B43DF3E98FBB53ED5F200BF"> : tensor<8x18xf32>
    %cst_8 = arith.constant dense<"0x26C4B3BE1AC90BBE1F15C43E06A1C2BEC54D423FD7E22FBFF712C93E1940F43E34AC82BD264104BF38562ABF32870DBEBC0AB33E4CA3E63EBC5AA2BE894E9C3E326330BE1CA9113F4C7781BF0F55BF3EE79C6DBF9FEC683DE5BAD3BEC723AABEE7FBF2BEDD2867BE31B2323ECF63D53D987CF73DBB111BBF3B6F33BECE97E23D271DC53EFC3A883E1F46113FE53F453F5B608FBF9B45F1BEE556C3BE3C97A7BEA2017CBE54FA2C3E061725BE68DAB83DD3E4BABFD11E693E76FD6DBD1FB77ABF97EC2F3D722F513F0B06CABE2C3CA93E2DD5843D1719A1BE4AF7C9BDB05C93BD03A24B3EDF7C193E6A4AF83EA1D507BEB382D6BE4173B73C1F2CFFBEC78F713EB4F5A2BEA06299BE1B8F20BF11A12E3EBBC0F1BC0A2B05BFE56230BFDF40EA3EC2F618BEE969013FF41EF2BC49AB9E3E65191E3FF5787BBEB54CF9BD0B8E333E2446B3BD6995653C6098F43E0A35063FCB2F1F3EF7E6883BD6B4E53E1EFD4F3F1462CA3E473866BEA5F017BEDD330DBDE3D17B3E4B51943D20A56BBF248518BDD244113FE2A2E13EE1D7FC3ADDD00C3F627F7A3ED7BF833E2BD40B3FE072763FC085DD3E8F0C713ECD453D3E826004BF"> : tensor<6x18xf32>
    %0 = tensor.empty() : tensor<2x7x8xi1>
    %1 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0 : tensor<2x7x8xf32>) outs(%0 : tensor<2x7x8xi1>) {
    ^bb0(%in: f32, %out: i1):
      %28 = arith.cmpf une, %in, %cst_0 : f32
      linalg.yield %28 : i1
    } -> tensor<2x7x8xi1>
    %2 = tensor.empty() : tensor<2x7xi1>
    %3 = linalg.fill ins(%false : i1) outs(%2 : tensor<2x7xi1>) -> tensor<2x7xi1>
    %4 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]} ins(%1 : tensor<2x7x8xi1>) outs(%3 : tensor<2x7xi1>) {
    ^bb0(%in: i1, %out: i1):
      %28 = arith.ori %out, %in : i1
      linalg.yield %28 : i1
    } -> tensor<2x7xi1>
    %expanded = tensor.expand_shape %4 [[0], [1, 2]] output_shape [2, 7, 1] : tensor<2x7xi1> into tensor<2x7x1xi1>
    %5 = tensor.empty() : tensor<f32>
    %6 = linalg.generic {indexing_maps = [#map2], iterator_types = []} outs(%5 : tensor<f32>) {
    ^bb0(%out: f32):
      linalg.yield %cst_0 : f32
    } -> tensor<f32>
    %7 = tensor.empty() : tensor<2x7x8xi1>
    %8 = linalg.generic {indexing_maps = [#map3, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded : tensor<2x7x1xi1>) outs(%7 : tensor<2x7x8xi1>) {
    ^bb0(%in: i1, %out: i1):
      linalg.yield %in : i1
    } -> tensor<2x7x8xi1>
    %9 = tensor.empty() : tensor<2x7x8xf32>
    %10 = linalg.generic {indexing_maps = [#map4, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%6 : tensor<f32>) outs(%9 : tensor<2x7x8xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x7x8xf32>
    %11 = tensor.empty() : tensor<2x7x8xf32>
    %12 = linalg.generic {indexing_maps = [#map, #map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%8, %arg0, %10 : tensor<2x7x8xi1>, tensor<2x7x8xf32>, tensor<2x7x8xf32>) outs(%11 : tensor<2x7x8xf32>) {
    ^bb0(%in: i1, %in_10: f32, %in_11: f32, %out: f32):
      %28 = arith.select %in, %in_10, %in_11 : f32
      linalg.yield %28 : f32
    } -> tensor<2x7x8xf32>
    %13 = tensor.empty() : tensor<7x2x8xf32>
    %14 = linalg.generic {indexing_maps = [#map5, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%12 : tensor<2x7x8xf32>) outs(%13 : tensor<7x2x8xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<7x2x8xf32>
    %15 = tensor.empty() : tensor<7x2x1xi1>
    %16 = linalg.generic {indexing_maps = [#map5, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded : tensor<2x7x1xi1>) outs(%15 : tensor<7x2x1xi1>) {
    ^bb0(%in: i1, %out: i1):
      linalg.yield %in : i1
    } -> tensor<7x2x1xi1>
    %17:2 = scf.for %arg1 = %c0_i32 to %c7_i32 step %c1_i32 iter_args(%arg2 = %cst_2, %arg3 = %cst_1) -> (tensor<2x6xf32>, tensor<7x2x6xf32>)  : i32 {
      %28 = arith.index_cast %arg1 : i32 to index
      %29 = arith.maxsi %28, %c0 : index
      %30 = arith.minsi %29, %c6 : index
      %extracted_slice = tensor.extract_slice %14[%30, 0, 0] [1, 2, 8] [1, 1, 1] : tensor<7x2x8xf32> to tensor<1x2x8xf32>
      %collapsed = tensor.collapse_shape %extracted_slice [[0, 1], [2]] : tensor<1x2x8xf32> into tensor<2x8xf32>
      %31 = arith.index_cast %arg1 : i32 to index
      %32 = arith.maxsi %31, %c0 : index
      %33 = arith.minsi %32, %c6 : index
      %extracted_slice_10 = tensor.extract_slice %16[%33, 0, 0] [1, 2, 1] [1, 1, 1] : tensor<7x2x1xi1> to tensor<1x2x1xi1>
      %34 = tensor.empty() : tensor<1x2x1xi1>
      %35 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%extracted_slice_10 : tensor<1x2x1xi1>) outs(%34 : tensor<1x2x1xi1>) {
      ^bb0(%in: i1, %out: i1):
        %98 = arith.xori %in, %true : i1
        linalg.yield %98 : i1
      } -> tensor<1x2x1xi1>
      %collapsed_11 = tensor.collapse_shape %35 [[0, 1], [2]] : tensor<1x2x1xi1> into tensor<2x1xi1>
      %36 = tensor.empty() : tensor<2xi1>
      %37 = linalg.fill ins(%true : i1) outs(%36 : tensor<2xi1>) -> tensor<2xi1>
      %38 = linalg.generic {indexing_maps = [#map6, #map7], iterator_types = ["parallel", "reduction"]} ins(%collapsed_11 : tensor<2x1xi1>) outs(%37 : tensor<2xi1>) {
      ^bb0(%in: i1, %out: i1):
        %98 = arith.andi %out, %in : i1
        linalg.yield %98 : i1
      } -> tensor<2xi1>
      %expanded_12 = tensor.expand_shape %38 [[0, 1]] output_shape [2, 1] : tensor<2xi1> into tensor<2x1xi1>
      %extracted_slice_13 = tensor.extract_slice %cst_3[0, 0] [1, 18] [1, 1] : tensor<2x18xf32> to tensor<1x18xf32>
      %extracted_slice_14 = tensor.extract_slice %cst_3[1, 0] [1, 18] [1, 1] : tensor<2x18xf32> to tensor<1x18xf32>
      %collapsed_15 = tensor.collapse_shape %extracted_slice_13 [[0, 1]] : tensor<1x18xf32> into tensor<18xf32>
      %collapsed_16 = tensor.collapse_shape %extracted_slice_14 [[0, 1]] : tensor<1x18xf32> into tensor<18xf32>
      %39 = tensor.empty() : tensor<2x18xf32>
      %40 = linalg.fill ins(%cst_0 : f32) outs(%39 : tensor<2x18xf32>) -> tensor<2x18xf32>
      %41 = linalg.matmul ins(%collapsed, %cst_4 : tensor<2x8xf32>, tensor<8x18xf32>) outs(%40 : tensor<2x18xf32>) -> tensor<2x18xf32>
      %42 = tensor.empty() : tensor<2x18xf32>
      %43 = linalg.generic {indexing_maps = [#map8, #map6], iterator_types = ["parallel", "parallel"]} ins(%collapsed_15 : tensor<18xf32>) outs(%42 : tensor<2x18xf32>) {
      ^bb0(%in: f32, %out: f32):
        linalg.yield %in : f32
      } -> tensor<2x18xf32>
      %44 = tensor.empty() : tensor<2x18xf32>
      %45 = linalg.generic {indexing_maps = [#map6, #map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%41, %43 : tensor<2x18xf32>, tensor<2x18xf32>) outs(%44 : tensor<2x18xf32>) {
      ^bb0(%in: f32, %in_24: f32, %out: f32):
        %98 = arith.addf %in, %in_24 : f32
        linalg.yield %98 : f32
      } -> tensor<2x18xf32>
      %extracted_slice_17 = tensor.extract_slice %45[0, 0] [2, 6] [1, 1] : tensor<2x18xf32> to tensor<2x6xf32>
      %extracted_slice_18 = tensor.extract_slice %45[0, 6] [2, 6] [1, 1] : tensor<2x18xf32> to tensor<2x6xf32>
      %extracted_slice_19 = tensor.extract_slice %45[0, 12] [2, 6] [1, 1] : tensor<2x18xf32> to tensor<2x6xf32>
      %46 = tensor.empty() : tensor<2x18xf32>
      %47 = linalg.fill ins(%cst_0 : f32) outs(%46 : tensor<2x18xf32>) -> tensor<2x18xf32>
      %48 = linalg.matmul ins(%arg2, %cst_5 : tensor<2x6xf32>, tensor<6x18xf32>) outs(%47 : tensor<2x18xf32>) -> tensor<2x18xf32>
      %49 = tensor.empty() : tensor<2x18xf32>
      %50 = linalg.generic {indexing_maps = [#map8, #map6], iterator_types = ["parallel", "parallel"]} ins(%collapsed_16 : tensor<18xf32>) outs(%49 : tensor<2x18xf32>) {
      ^bb0(%in: f32, %out: f32):
        linalg.yield %in : f32
      } -> tensor<2x18xf32>
      %51 = tensor.empty() : tensor<2x18xf32>
      %52 = linalg.generic {indexing_maps = [#map6, #map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%48, %50 : tensor<2x18xf32>, tensor<2x18xf32>) outs(%51 : tensor<2x18xf32>) {
      ^bb0(%in: f32, %in_24: f32, %out: f32):
        %98 = arith.addf %in, %in_24 : f32
        linalg.yield %98 : f32
      } -> tensor<2x18xf32>
      %extracted_slice_20 = tensor.extract_slice %52[0, 0] [2, 6] [1, 1] : tensor<2x18xf32> to tensor<2x6xf32>
      %extracted_slice_21 = tensor.extract_slice %52[0, 6] [2, 6] [1, 1] : tensor<2x18xf32> to tensor<2x6xf32>
      %extracted_slice_22 = tensor.extract_slice %52[0, 12] [2, 6] [1, 1] : tensor<2x18xf32> to tensor<2x6xf32>
      %53 = tensor.empty() : tensor<2x6xf32>
      %54 = linalg.generic {indexing_maps = [#map6, #map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice_17, %extracted_slice_20 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%53 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_24: f32, %out: f32):
        %98 = arith.addf %in, %in_24 : f32
        linalg.yield %98 : f32
      } -> tensor<2x6xf32>
      %55 = tensor.empty() : tensor<2x6xf32>
      %56 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%54 : tensor<2x6xf32>) outs(%55 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %98 = arith.negf %in : f32
        linalg.yield %98 : f32
      } -> tensor<2x6xf32>
      %57 = tensor.empty() : tensor<2x6xf32>
      %58 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%56 : tensor<2x6xf32>) outs(%57 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %98 = math.exp %in : f32
        linalg.yield %98 : f32
      } -> tensor<2x6xf32>
      %59 = tensor.empty() : tensor<2x6xf32>
      %60 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%58 : tensor<2x6xf32>) outs(%59 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %98 = arith.addf %in, %cst : f32
        linalg.yield %98 : f32
      } -> tensor<2x6xf32>
      %61 = tensor.empty() : tensor<2x6xf32>
      %62 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%60 : tensor<2x6xf32>) outs(%61 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %98 = arith.divf %cst, %in : f32
        linalg.yield %98 : f32
      } -> tensor<2x6xf32>
      %63 = tensor.empty() : tensor<2x6xf32>
      %64 = linalg.generic {indexing_maps = [#map6, #map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice_18, %extracted_slice_21 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%63 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_24: f32, %out: f32):
        %98 = arith.addf %in, %in_24 : f32
        linalg.yield %98 : f32
      } -> tensor<2x6xf32>
      %65 = tensor.empty() : tensor<2x6xf32>
      %66 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%64 : tensor<2x6xf32>) outs(%65 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %98 = arith.negf %in : f32
        linalg.yield %98 : f32
      } -> tensor<2x6xf32>
      %67 = tensor.empty() : tensor<2x6xf32>
      %68 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%66 : tensor<2x6xf32>) outs(%67 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %98 = math.exp %in : f32
        linalg.yield %98 : f32
      } -> tensor<2x6xf32>
      %69 = tensor.empty() : tensor<2x6xf32>
      %70 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%68 : tensor<2x6xf32>) outs(%69 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %98 = arith.addf %in, %cst : f32
        linalg.yield %98 : f32
      } -> tensor<2x6xf32>
      %71 = tensor.empty() : tensor<2x6xf32>
      %72 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%70 : tensor<2x6xf32>) outs(%71 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %98 = arith.divf %cst, %in : f32
        linalg.yield %98 : f32
      } -> tensor<2x6xf32>
      %73 = tensor.empty() : tensor<2x6xf32>
      %74 = linalg.generic {indexing_maps = [#map6, #map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%72, %extracted_slice_22 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%73 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_24: f32, %out: f32):
        %98 = arith.mulf %in, %in_24 : f32
        linalg.yield %98 : f32
      } -> tensor<2x6xf32>
      %75 = tensor.empty() : tensor<2x6xf32>
      %76 = linalg.generic {indexing_maps = [#map6, #map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice_19, %74 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%75 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_24: f32, %out: f32):
        %98 = arith.addf %in, %in_24 : f32
        linalg.yield %98 : f32
      } -> tensor<2x6xf32>
      %77 = tensor.empty() : tensor<2x6xf32>
      %78 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%76 : tensor<2x6xf32>) outs(%77 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %98 = math.tanh %in : f32
        linalg.yield %98 : f32
      } -> tensor<2x6xf32>
      %79 = tensor.empty() : tensor<2x6xf32>
      %80 = linalg.generic {indexing_maps = [#map6, #map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%62, %arg2 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%79 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_24: f32, %out: f32):
        %98 = arith.mulf %in, %in_24 : f32
        linalg.yield %98 : f32
      } -> tensor<2x6xf32>
      %81 = tensor.empty() : tensor<2x6xf32>
      %82 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%62 : tensor<2x6xf32>) outs(%81 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %98 = arith.subf %cst, %in : f32
        linalg.yield %98 : f32
      } -> tensor<2x6xf32>
      %83 = tensor.empty() : tensor<2x6xf32>
      %84 = linalg.generic {indexing_maps = [#map6, #map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%82, %78 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%83 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_24: f32, %out: f32):
        %98 = arith.mulf %in, %in_24 : f32
        linalg.yield %98 : f32
      } -> tensor<2x6xf32>
      %85 = tensor.empty() : tensor<2x6xf32>
      %86 = linalg.generic {indexing_maps = [#map6, #map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%80, %84 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%85 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_24: f32, %out: f32):
        %98 = arith.addf %in, %in_24 : f32
        linalg.yield %98 : f32
      } -> tensor<2x6xf32>
      %87 = tensor.empty() : tensor<2x6xi1>
      %88 = linalg.generic {indexing_maps = [#map9, #map6], iterator_types = ["parallel", "parallel"]} ins(%expanded_12 : tensor<2x1xi1>) outs(%87 : tensor<2x6xi1>) {
      ^bb0(%in: i1, %out: i1):
        linalg.yield %in : i1
      } -> tensor<2x6xi1>
      %89 = tensor.empty() : tensor<2x6xf32>
      %90 = linalg.generic {indexing_maps = [#map6, #map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%88, %86 : tensor<2x6xi1>, tensor<2x6xf32>) outs(%89 : tensor<2x6xf32>) {
      ^bb0(%in: i1, %in_24: f32, %out: f32):
        %98 = arith.select %in, %cst_0, %in_24 : f32
        linalg.yield %98 : f32
      } -> tensor<2x6xf32>
      %91 = tensor.empty() : tensor<2x6xf32>
      %92 = linalg.generic {indexing_maps = [#map6, #map6, #map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%88, %arg2, %86 : tensor<2x6xi1>, tensor<2x6xf32>, tensor<2x6xf32>) outs(%91 : tensor<2x6xf32>) {
      ^bb0(%in: i1, %in_24: f32, %in_25: f32, %out: f32):
        %98 = arith.select %in, %in_24, %in_25 : f32
        linalg.yield %98 : f32
      } -> tensor<2x6xf32>
      %93 = tensor.empty() : tensor<1x2x6xf32>
      %94 = linalg.generic {indexing_maps = [#map10, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%90 : tensor<2x6xf32>) outs(%93 : tensor<1x2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        linalg.yield %in : f32
      } -> tensor<1x2x6xf32>
      %95 = arith.index_cast %arg1 : i32 to index
      %96 = arith.maxsi %95, %c0 : index
      %97 = arith.minsi %96, %c6 : index
      %inserted_slice_23 = tensor.insert_slice %94 into %arg3[%97, 0, 0] [1, 2, 6] [1, 1, 1] : tensor<1x2x6xf32> into tensor<7x2x6xf32>
      scf.yield %92, %inserted_slice_23 : tensor<2x6xf32>, tensor<7x2x6xf32>
    }
    %18 = tensor.empty() : tensor<2x7x6xf32>
    %19 = linalg.generic {indexing_maps = [#map5, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%17#1 : tensor<7x2x6xf32>) outs(%18 : tensor<2x7x6xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x7x6xf32>
    %20:2 = scf.for %arg1 = %c0_i32 to %c7_i32 step %c1_i32 iter_args(%arg2 = %cst_2, %arg3 = %cst_1) -> (tensor<2x6xf32>, tensor<7x2x6xf32>)  : i32 {
      %28 = arith.subi %c6_i32, %arg1 : i32
      %29 = arith.index_cast %28 : i32 to index
      %30 = arith.maxsi %29, %c0 : index
      %31 = arith.minsi %30, %c6 : index
      %extracted_slice = tensor.extract_slice %14[%31, 0, 0] [1, 2, 8] [1, 1, 1] : tensor<7x2x8xf32> to tensor<1x2x8xf32>
      %collapsed = tensor.collapse_shape %extracted_slice [[0, 1], [2]] : tensor<1x2x8xf32> into tensor<2x8xf32>
      %32 = arith.index_cast %28 : i32 to index
      %33 = arith.maxsi %32, %c0 : index
      %34 = arith.minsi %33, %c6 : index
      %extracted_slice_10 = tensor.extract_slice %16[%34, 0, 0] [1, 2, 1] [1, 1, 1] : tensor<7x2x1xi1> to tensor<1x2x1xi1>
      %35 = tensor.empty() : tensor<1x2x1xi1>
      %36 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%extracted_slice_10 : tensor<1x2x1xi1>) outs(%35 : tensor<1x2x1xi1>) {
      ^bb0(%in: i1, %out: i1):
        %99 = arith.xori %in, %true : i1
        linalg.yield %99 : i1
      } -> tensor<1x2x1xi1>
      %collapsed_11 = tensor.collapse_shape %36 [[0, 1], [2]] : tensor<1x2x1xi1> into tensor<2x1xi1>
      %37 = tensor.empty() : tensor<2xi1>
      %38 = linalg.fill ins(%true : i1) outs(%37 : tensor<2xi1>) -> tensor<2xi1>
      %39 = linalg.generic {indexing_maps = [#map6, #map7], iterator_types = ["parallel", "reduction"]} ins(%collapsed_11 : tensor<2x1xi1>) outs(%38 : tensor<2xi1>) {
      ^bb0(%in: i1, %out: i1):
        %99 = arith.andi %out, %in : i1
        linalg.yield %99 : i1
      } -> tensor<2xi1>
      %expanded_12 = tensor.expand_shape %39 [[0, 1]] output_shape [2, 1] : tensor<2xi1> into tensor<2x1xi1>
      %extracted_slice_13 = tensor.extract_slice %cst_6[0, 0] [1, 18] [1, 1] : tensor<2x18xf32> to tensor<1x18xf32>
      %extracted_slice_14 = tensor.extract_slice %cst_6[1, 0] [1, 18] [1, 1] : tensor<2x18xf32> to tensor<1x18xf32>
      %collapsed_15 = tensor.collapse_shape %extracted_slice_13 [[0, 1]] : tensor<1x18xf32> into tensor<18xf32>
      %collapsed_16 = tensor.collapse_shape %extracted_slice_14 [[0, 1]] : tensor<1x18xf32> into tensor<18xf32>
      %40 = tensor.empty() : tensor<2x18xf32>
      %41 = linalg.fill ins(%cst_0 : f32) outs(%40 : tensor<2x18xf32>) -> tensor<2x18xf32>
      %42 = linalg.matmul ins(%collapsed, %cst_7 : tensor<2x8xf32>, tensor<8x18xf32>) outs(%41 : tensor<2x18xf32>) -> tensor<2x18xf32>
      %43 = tensor.empty() : tensor<2x18xf32>
      %44 = linalg.generic {indexing_maps = [#map8, #map6], iterator_types = ["parallel", "parallel"]} ins(%collapsed_15 : tensor<18xf32>) outs(%43 : tensor<2x18xf32>) {
      ^bb0(%in: f32, %out: f32):
        linalg.yield %in : f32
      } -> tensor<2x18xf32>
      %45 = tensor.empty() : tensor<2x18xf32>
      %46 = linalg.generic {indexing_maps = [#map6, #map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%42, %44 : tensor<2x18xf32>, tensor<2x18xf32>) outs(%45 : tensor<2x18xf32>) {
      ^bb0(%in: f32, %in_24: f32, %out: f32):
        %99 = arith.addf %in, %in_24 : f32
        linalg.yield %99 : f32
      } -> tensor<2x18xf32>
      %extracted_slice_17 = tensor.extract_slice %46[0, 0] [2, 6] [1, 1] : tensor<2x18xf32> to tensor<2x6xf32>
      %extracted_slice_18 = tensor.extract_slice %46[0, 6] [2, 6] [1, 1] : tensor<2x18xf32> to tensor<2x6xf32>
      %extracted_slice_19 = tensor.extract_slice %46[0, 12] [2, 6] [1, 1] : tensor<2x18xf32> to tensor<2x6xf32>
      %47 = tensor.empty() : tensor<2x18xf32>
      %48 = linalg.fill ins(%cst_0 : f32) outs(%47 : tensor<2x18xf32>) -> tensor<2x18xf32>
      %49 = linalg.matmul ins(%arg2, %cst_8 : tensor<2x6xf32>, tensor<6x18xf32>) outs(%48 : tensor<2x18xf32>) -> tensor<2x18xf32>
      %50 = tensor.empty() : tensor<2x18xf32>
      %51 = linalg.generic {indexing_maps = [#map8, #map6], iterator_types = ["parallel", "parallel"]} ins(%collapsed_16 : tensor<18xf32>) outs(%50 : tensor<2x18xf32>) {
      ^bb0(%in: f32, %out: f32):
        linalg.yield %in : f32
      } -> tensor<2x18xf32>
      %52 = tensor.empty() : tensor<2x18xf32>
      %53 = linalg.generic {indexing_maps = [#map6, #map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%49, %51 : tensor<2x18xf32>, tensor<2x18xf32>) outs(%52 : tensor<2x18xf32>) {
      ^bb0(%in: f32, %in_24: f32, %out: f32):
        %99 = arith.addf %in, %in_24 : f32
        linalg.yield %99 : f32
      } -> tensor<2x18xf32>
      %extracted_slice_20 = tensor.extract_slice %53[0, 0] [2, 6] [1, 1] : tensor<2x18xf32> to tensor<2x6xf32>
      %extracted_slice_21 = tensor.extract_slice %53[0, 6] [2, 6] [1, 1] : tensor<2x18xf32> to tensor<2x6xf32>
      %extracted_slice_22 = tensor.extract_slice %53[0, 12] [2, 6] [1, 1] : tensor<2x18xf32> to tensor<2x6xf32>
      %54 = tensor.empty() : tensor<2x6xf32>
      %55 = linalg.generic {indexing_maps = [#map6, #map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice_17, %extracted_slice_20 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%54 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_24: f32, %out: f32):
        %99 = arith.addf %in, %in_24 : f32
        linalg.yield %99 : f32
      } -> tensor<2x6xf32>
      %56 = tensor.empty() : tensor<2x6xf32>
      %57 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%55 : tensor<2x6xf32>) outs(%56 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %99 = arith.negf %in : f32
        linalg.yield %99 : f32
      } -> tensor<2x6xf32>
      %58 = tensor.empty() : tensor<2x6xf32>
      %59 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%57 : tensor<2x6xf32>) outs(%58 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %99 = math.exp %in : f32
        linalg.yield %99 : f32
      } -> tensor<2x6xf32>
      %60 = tensor.empty() : tensor<2x6xf32>
      %61 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%59 : tensor<2x6xf32>) outs(%60 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %99 = arith.addf %in, %cst : f32
        linalg.yield %99 : f32
      } -> tensor<2x6xf32>
      %62 = tensor.empty() : tensor<2x6xf32>
      %63 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%61 : tensor<2x6xf32>) outs(%62 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %99 = arith.divf %cst, %in : f32
        linalg.yield %99 : f32
      } -> tensor<2x6xf32>
      %64 = tensor.empty() : tensor<2x6xf32>
      %65 = linalg.generic {indexing_maps = [#map6, #map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice_18, %extracted_slice_21 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%64 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_24: f32, %out: f32):
        %99 = arith.addf %in, %in_24 : f32
        linalg.yield %99 : f32
      } -> tensor<2x6xf32>
      %66 = tensor.empty() : tensor<2x6xf32>
      %67 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%65 : tensor<2x6xf32>) outs(%66 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %99 = arith.negf %in : f32
        linalg.yield %99 : f32
      } -> tensor<2x6xf32>
      %68 = tensor.empty() : tensor<2x6xf32>
      %69 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%67 : tensor<2x6xf32>) outs(%68 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %99 = math.exp %in : f32
        linalg.yield %99 : f32
      } -> tensor<2x6xf32>
      %70 = tensor.empty() : tensor<2x6xf32>
      %71 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%69 : tensor<2x6xf32>) outs(%70 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %99 = arith.addf %in, %cst : f32
        linalg.yield %99 : f32
      } -> tensor<2x6xf32>
      %72 = tensor.empty() : tensor<2x6xf32>
      %73 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%71 : tensor<2x6xf32>) outs(%72 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %99 = arith.divf %cst, %in : f32
        linalg.yield %99 : f32
      } -> tensor<2x6xf32>
      %74 = tensor.empty() : tensor<2x6xf32>
      %75 = linalg.generic {indexing_maps = [#map6, #map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%73, %extracted_slice_22 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%74 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_24: f32, %out: f32):
        %99 = arith.mulf %in, %in_24 : f32
        linalg.yield %99 : f32
      } -> tensor<2x6xf32>
      %76 = tensor.empty() : tensor<2x6xf32>
      %77 = linalg.generic {indexing_maps = [#map6, #map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice_19, %75 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%76 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_24: f32, %out: f32):
        %99 = arith.addf %in, %in_24 : f32
        linalg.yield %99 : f32
      } -> tensor<2x6xf32>
      %78 = tensor.empty() : tensor<2x6xf32>
      %79 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%77 : tensor<2x6xf32>) outs(%78 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %99 = math.tanh %in : f32
        linalg.yield %99 : f32
      } -> tensor<2x6xf32>
      %80 = tensor.empty() : tensor<2x6xf32>
      %81 = linalg.generic {indexing_maps = [#map6, #map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%63, %arg2 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%80 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_24: f32, %out: f32):
        %99 = arith.mulf %in, %in_24 : f32
        linalg.yield %99 : f32
      } -> tensor<2x6xf32>
      %82 = tensor.empty() : tensor<2x6xf32>
      %83 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%63 : tensor<2x6xf32>) outs(%82 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %99 = arith.subf %cst, %in : f32
        linalg.yield %99 : f32
      } -> tensor<2x6xf32>
      %84 = tensor.empty() : tensor<2x6xf32>
      %85 = linalg.generic {indexing_maps = [#map6, #map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%83, %79 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%84 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_24: f32, %out: f32):
        %99 = arith.mulf %in, %in_24 : f32
        linalg.yield %99 : f32
      } -> tensor<2x6xf32>
      %86 = tensor.empty() : tensor<2x6xf32>
      %87 = linalg.generic {indexing_maps = [#map6, #map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%81, %85 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%86 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_24: f32, %out: f32):
        %99 = arith.addf %in, %in_24 : f32
        linalg.yield %99 : f32
      } -> tensor<2x6xf32>
      %88 = tensor.empty() : tensor<2x6xi1>
      %89 = linalg.generic {indexing_maps = [#map9, #map6], iterator_types = ["parallel", "parallel"]} ins(%expanded_12 : tensor<2x1xi1>) outs(%88 : tensor<2x6xi1>) {
      ^bb0(%in: i1, %out: i1):
        linalg.yield %in : i1
      } -> tensor<2x6xi1>
      %90 = tensor.empty() : tensor<2x6xf32>
      %91 = linalg.generic {indexing_maps = [#map6, #map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%89, %87 : tensor<2x6xi1>, tensor<2x6xf32>) outs(%90 : tensor<2x6xf32>) {
      ^bb0(%in: i1, %in_24: f32, %out: f32):
        %99 = arith.select %in, %cst_0, %in_24 : f32
        linalg.yield %99 : f32
      } -> tensor<2x6xf32>
      %92 = tensor.empty() : tensor<2x6xf32>
      %93 = linalg.generic {indexing_maps = [#map6, #map6, #map6, #map6], iterator_types = ["parallel", "parallel"]} ins(%89, %arg2, %87 : tensor<2x6xi1>, tensor<2x6xf32>, tensor<2x6xf32>) outs(%92 : tensor<2x6xf32>) {
      ^bb0(%in: i1, %in_24: f32, %in_25: f32, %out: f32):
        %99 = arith.select %in, %in_24, %in_25 : f32
        linalg.yield %99 : f32
      } -> tensor<2x6xf32>
      %94 = tensor.empty() : tensor<1x2x6xf32>
      %95 = linalg.generic {indexing_maps = [#map10, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%91 : tensor<2x6xf32>) outs(%94 : tensor<1x2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        linalg.yield %in : f32
      } -> tensor<1x2x6xf32>
      %96 = arith.index_cast %28 : i32 to index
      %97 = arith.maxsi %96, %c0 : index
      %98 = arith.minsi %97, %c6 : index
      %inserted_slice_23 = tensor.insert_slice %95 into %arg3[%98, 0, 0] [1, 2, 6] [1, 1, 1] : tensor<1x2x6xf32> into tensor<7x2x6xf32>
      scf.yield %93, %inserted_slice_23 : tensor<2x6xf32>, tensor<7x2x6xf32>
    }
    %21 = tensor.empty() : tensor<7x2x6xf32>
    %22 = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel", "parallel", "parallel"]} outs(%21 : tensor<7x2x6xf32>) {
    ^bb0(%out: f32):
      %28 = linalg.index 0 : index
      %29 = arith.subi %c6, %28 : index
      %30 = linalg.index 1 : index
      %31 = linalg.index 2 : index
      %extracted = tensor.extract %20#1[%29, %30, %31] : tensor<7x2x6xf32>
      linalg.yield %extracted : f32
    } -> tensor<7x2x6xf32>
    %23 = tensor.empty() : tensor<2x7x6xf32>
    %24 = linalg.generic {indexing_maps = [#map5, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%22 : tensor<7x2x6xf32>) outs(%23 : tensor<2x7x6xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x7x6xf32>
    %25 = tensor.empty() : tensor<2x7x6xf32>
    %26 = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel", "parallel", "parallel"]} outs(%25 : tensor<2x7x6xf32>) {
    ^bb0(%out: f32):
      %28 = linalg.index 0 : index
      %29 = linalg.index 1 : index
      %30 = arith.subi %c6, %29 : index
      %31 = linalg.index 2 : index
      %extracted = tensor.extract %24[%28, %30, %31] : tensor<2x7x6xf32>
      linalg.yield %extracted : f32
    } -> tensor<2x7x6xf32>
    %27 = tensor.empty() : tensor<2x7x12xf32>
    %inserted_slice = tensor.insert_slice %19 into %27[0, 0, 0] [2, 7, 6] [1, 1, 1] : tensor<2x7x6xf32> into tensor<2x7x12xf32>
    %inserted_slice_9 = tensor.insert_slice %26 into %inserted_slice[0, 0, 6] [2, 7, 6] [1, 1, 1] : tensor<2x7x6xf32> into tensor<2x7x12xf32>
    return %inserted_slice_9 : tensor<2x7x12xf32>
  }
}
