#map = affine_map<() -> ()>
#map1 = affine_map<(d0) -> (d0)>
#map2 = affine_map<(d0) -> ()>
module @jit_decode {
  func.func public @main(%arg0: tensor<i32>, %arg1: tensor<6xf32>) -> (tensor<i32>, tensor<7xi32>, tensor<i32>, tensor<6xf32>, tensor<6xf32>) {
    %c1_i32 = arith.constant 1 : i32
    %cst = arith.constant 0xFF800000 : f32
    %cst_0 = arith.constant 1.000000e+00 : f32
    %cst_1 = arith.constant 0.000000e+00 : f32
    %c5 = arith.constant 5 : index
    %c6 = arith.constant 6 : index
    %c0 = arith.constant 0 : index
    %c6_i32 = arith.constant 6 : i32
    %c0_i32 = arith.constant 0 : i32
    %c7_i32 = arith.constant 7 : i32
    %cst_2 = arith.constant dense<0> : tensor<i32>
    %cst_3 = arith.constant dense<[[-1.32490981, -0.508479536, 0.168895036, -0.759458661, 0.0242777485, 1.10078013, 0.0738971531, -1.63805628], [1.88959885, -1.43914843, -0.867863655, 1.96145141, 0.395497888, 0.343730301, 0.186363503, 0.479454249], [0.295520246, -0.168079883, 1.25236261, 0.43367976, 0.10564629, 0.664674401, -0.100752451, 0.68988204], [-1.07341981, -1.71920979, 1.41394269, 1.03490865, -1.37804043, -1.52016747, -0.358877897, -0.475872397], [-0.306501627, 0.345489651, -0.881402492, -0.382375211, -0.75840497, 0.474355966, -0.598225713, -0.908422887], [-0.148703977, -0.310640931, -0.0133823846, -0.688459217, 1.02561378, 0.831039845, -1.21816504, 1.10539639]]> : tensor<6x8xf32>
    %cst_4 = arith.constant dense<"0xCA24F6BE8D4456BF9845E2BC3ECD09BF126CE0BD386E81BFCDD347BF86F1FBBEF1D8B83EC9148F3EB89493BDE9E0CF3E93900FBDBD98B03E6A0B3FBFEE42833E6DD838BE4467333FBFFDAC3E86203D3E2FBA9BBECC7138BEB64BCD3EE043AD3E788D5ABED41106BF3DBB23BE56BFA13EBF2989BE3FA8003EDB2F1A3E610A40BE1FC3A73ECA8E873DE8380D3FE140213E989F773E7C169EBEC9A1E53D9C5B82BEA430F0BEEBEAD93EEE4DE53E720E053F518836BE684BB13E155F20BE2486DC3C7B0F8CBEF37E95BE749E91BE7F844F3EC36CF03E6C3AC2BC6982963DC381613E1960B0BE8FD4013D520A903DA78E4DBCEB4274BE32A02E3E60F963BF41BBA2BD47A6333FEF3244BFFF59BCBE6F10303BBDA109BECB00513F6C05EB3EC3BB44BE06D919BFCDCA6BBF1122AFBE005F03BFFAD5803FE784383E2F232DBFF34F18BF3C68BCBE337532BE80B19B3D3C791CBE639A873C9E362A3F8C4D65BE74C7A7BE7E9AB93E2739173E7E7FD1B87E17183FA86C8ABE8B0F06BE797DD23E7D7EDD3E1725903D6C60BC3EC75C58BFA0FCDFBE2539153ED993073E23F8F73DB891B53ED808E0BE92D027BF842304BFC7F3023F2AA4A2BE10BF76BD15A697BE872078BFC4848FBE0736A23E26A85C3F5F062D3E6E51973E182829BFD203E5BE9C76F7BC44854EBE5D6F963F4A589BBD6321C0BEC60C8D3DFE54193F862762BD779B2ABF53A4DF3E34181B3F60FEDD3E6A6528BFD0BE4CBF0F2E363E033B26BE1FCAE13C1FD83CBF944EE1BCFC028BBE26B61C3D2A15A4BEED93CFBCAF68B7BC13230EBFF414203FA0D83A3F1141E0BED3403D3FCF12983D0AB9063E323DA73D6CACABBEEEEB00BE252817BFED1C06BF874995BC2DB032BDC3C7693E5C1DC1BC0450B1BC21953FBF4739E23DE1E9053F5266123E3F128C3F9CD52ABEE3B167BE788A073FF95451BF1374F1BE36374EBFC65F183E0EC5E73D71FBE73ED089433FDFE7EE3E828106BF47BEC2BC3E3DE8BE3AB3F3BEF8A340BE20BFBB3DD4B1FCBE12C8C33B60C3083F1511A93DC3D582BF3DC85CBEEE3C973E2C4607BE506098BE7EA1BCBE7D899FBEA9C3B23CB45722BEACF6BF3EC91641BEDACD8BBD0662C4BC4D86D93E68FB03BFEBD1253FE8C20A3FEAE9C23E0684F03EFCD53C3F843EE2BE9F6B17BEE155253F34E5443E19C432BE5433B3BD595F2E3E2E5BCEBE2BC4913EDFB672BF3B480B3E538A93BF23B7E9BE1E2D0EBF6346E8BED33C333E3294873F43FBC6BE5F8C303F4519AE3D3A42A83E0EE5883EA5A5B83EA286153ED72B133F1F01053F65AD0EBF740124BE59978DBE0B07743DCE71183F8C80FEBE7FAA103FFCA3C33DB7ABACBD62B047BFDEF5B83D6719F6BEE1DD1DBF0B23A0BE0FC255BE4239B43D04A250BF651A09BF11514CBE1B55A1BEEF512A3EAEB7263F1F3DDEBDE6B4963E9EE9AE3EED083CBF98072CBF11D09BBDAFE50ABE2E554ABE3FFA473E2DE847BF91858CBC2DE2CA3EEB8044BF3A5817BFDDCDE5BE2CA41BBE161C8DBF47017DBD08182CBE1AF476BE4F72853E13E25E3F76B346BE5F222D3F2C831BBF3146AC3EE8F6EEBEE7E2AE3E0CE6D53E0EDFD4BEAF49CFBE594CBCBEDBB28A3C2743E03E4695A93E0359983D36F53CBF3BFF9DBE869E5DBED537FCBD52B8EBBE16A26E3E3E1402BFB1F40EBEA2B49D3E3B9418BD87D0463F429D0F3D76CAB4BE30CF4CBE9072FC3DC0FD0EBF8495E03DE2687B3E9C79AA3DA0AB5DBE2724023F69669FBE8BFFC4BE0D74033FCC2D453E638FC6BE9883ECBEF047213FBCB647BED366F3BEE16DA63E072F06BFA5C4AC3E717BC0BC881F243FDD13963E8FD4C13E6712333D66EB91BE7EBC14BE1969BFBD27B84EBF3462F23E7A96BC3DBEDC093E7AE6523F"> : tensor<14x24xf32>
    %cst_5 = arith.constant dense<[0.221694022, 0.317747235, 0.0357835777, 0.810976862, 7.831850e-01, 0.190864488, -0.315615863, -0.257545918, -0.663243651, 0.647915959, 0.34790343, -0.25689283, -0.449575216, -0.412848383, 0.333246022, 0.427232444, 0.162915811, 0.0155378645, 0.185938805, -0.0844786763, 0.342519432, 0.691341043, -0.0742110536, -0.0837906152]> : tensor<24xf32>
    %cst_6 = arith.constant dense<[[-0.333400667, 1.3332839, -0.480606556, 0.395644248, -1.55223346, -0.543568134], [-1.13117743, -0.35656175, -1.07958627, 0.557654619, -1.75259149, 0.243644446], [-0.724233747, -2.52930474, 0.409897894, -0.33815375, -0.469845086, 0.434440285], [-0.959506392, 0.0100678401, 1.31880045, 1.06813109, 0.870634734, -1.23382103], [-0.860030233, -0.334378213, 9.380900e-01, -0.93113625, 1.85916078, -1.6829344], [0.961970567, 1.16853285, -0.156289741, -1.26545322, -1.62983692, -0.338546544]]> : tensor<6x6xf32>
    %cst_7 = arith.constant dense<-1> : tensor<7xi32>
    %0:5 = scf.while (%arg2 = %cst_2, %arg3 = %cst_7, %arg4 = %arg0, %arg5 = %arg1, %arg6 = %arg1) : (tensor<i32>, tensor<7xi32>, tensor<i32>, tensor<6xf32>, tensor<6xf32>) -> (tensor<i32>, tensor<7xi32>, tensor<i32>, tensor<6xf32>, tensor<6xf32>) {
      %1 = tensor.empty() : tensor<i1>
      %2 = linalg.generic {indexing_maps = [#map, #map], iterator_types = []} ins(%arg2 : tensor<i32>) outs(%1 : tensor<i1>) {
      ^bb0(%in: i32, %out: i1):
        %7 = arith.cmpi slt, %in, %c7_i32 : i32
        linalg.yield %7 : i1
      } -> tensor<i1>
      %3 = tensor.empty() : tensor<i1>
      %4 = linalg.generic {indexing_maps = [#map, #map], iterator_types = []} ins(%arg4 : tensor<i32>) outs(%3 : tensor<i1>) {
      ^bb0(%in: i32, %out: i1):
        %7 = arith.cmpi ne, %in, %c0_i32 : i32
        linalg.yield %7 : i1
      } -> tensor<i1>
      %5 = tensor.empty() : tensor<i1>
      %6 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = []} ins(%2, %4 : tensor<i1>, tensor<i1>) outs(%5 : tensor<i1>) {
      ^bb0(%in: i1, %in_8: i1, %out: i1):
        %7 = arith.andi %in, %in_8 : i1
        linalg.yield %7 : i1
      } -> tensor<i1>
      %extracted = tensor.extract %6[] : tensor<i1>
      scf.condition(%extracted) %arg2, %arg3, %arg4, %arg5, %arg6 : tensor<i32>, tensor<7xi32>, tensor<i32>, tensor<6xf32>, tensor<6xf32>
    } do {
    ^bb0(%arg2: tensor<i32>, %arg3: tensor<7xi32>, %arg4: tensor<i32>, %arg5: tensor<6xf32>, %arg6: tensor<6xf32>):
      %1 = tensor.empty() : tensor<i1>
      %2 = linalg.generic {indexing_maps = [#map, #map], iterator_types = []} ins(%arg4 : tensor<i32>) outs(%1 : tensor<i1>) {
      ^bb0(%in: i32, %out: i1):
        %75 = arith.cmpi slt, %in, %c0_i32 : i32
        linalg.yield %75 : i1
      } -> tensor<i1>
      %3 = tensor.empty() : tensor<i32>
      %4 = linalg.generic {indexing_maps = [#map, #map], iterator_types = []} ins(%arg4 : tensor<i32>) outs(%3 : tensor<i32>) {
      ^bb0(%in: i32, %out: i32):
        %75 = arith.addi %in, %c6_i32 : i32
        linalg.yield %75 : i32
      } -> tensor<i32>
      %5 = tensor.empty() : tensor<i32>
      %6 = linalg.generic {indexing_maps = [#map, #map, #map, #map], iterator_types = []} ins(%2, %4, %arg4 : tensor<i1>, tensor<i32>, tensor<i32>) outs(%5 : tensor<i32>) {
      ^bb0(%in: i1, %in_15: i32, %in_16: i32, %out: i32):
        %75 = arith.select %in, %in_15, %in_16 : i32
        linalg.yield %75 : i32
      } -> tensor<i32>
      %extracted = tensor.extract %6[] : tensor<i32>
      %7 = arith.index_cast %extracted : i32 to index
      %8 = arith.maxsi %7, %c0 : index
      %9 = arith.minsi %8, %c5 : index
      %extracted_slice = tensor.extract_slice %cst_3[%9, 0] [1, 8] [1, 1] : tensor<6x8xf32> to tensor<1x8xf32>
      %collapsed = tensor.collapse_shape %extracted_slice [[0, 1]] : tensor<1x8xf32> into tensor<8xf32>
      %10 = tensor.empty() : tensor<14xf32>
      %inserted_slice = tensor.insert_slice %collapsed into %10[0] [8] [1] : tensor<8xf32> into tensor<14xf32>
      %inserted_slice_8 = tensor.insert_slice %arg5 into %inserted_slice[8] [6] [1] : tensor<6xf32> into tensor<14xf32>
      %11 = tensor.empty() : tensor<24xf32>
      %12 = linalg.fill ins(%cst_1 : f32) outs(%11 : tensor<24xf32>) -> tensor<24xf32>
      %13 = linalg.vecmat ins(%inserted_slice_8, %cst_4 : tensor<14xf32>, tensor<14x24xf32>) outs(%12 : tensor<24xf32>) -> tensor<24xf32>
      %14 = tensor.empty() : tensor<24xf32>
      %15 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel"]} ins(%13, %cst_5 : tensor<24xf32>, tensor<24xf32>) outs(%14 : tensor<24xf32>) {
      ^bb0(%in: f32, %in_15: f32, %out: f32):
        %75 = arith.addf %in, %in_15 : f32
        linalg.yield %75 : f32
      } -> tensor<24xf32>
      %extracted_slice_9 = tensor.extract_slice %15[0] [6] [1] : tensor<24xf32> to tensor<6xf32>
      %extracted_slice_10 = tensor.extract_slice %15[6] [6] [1] : tensor<24xf32> to tensor<6xf32>
      %extracted_slice_11 = tensor.extract_slice %15[12] [6] [1] : tensor<24xf32> to tensor<6xf32>
      %extracted_slice_12 = tensor.extract_slice %15[18] [6] [1] : tensor<24xf32> to tensor<6xf32>
      %16 = tensor.empty() : tensor<6xf32>
      %17 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel"]} ins(%extracted_slice_11 : tensor<6xf32>) outs(%16 : tensor<6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %75 = arith.addf %in, %cst_0 : f32
        linalg.yield %75 : f32
      } -> tensor<6xf32>
      %18 = tensor.empty() : tensor<6xf32>
      %19 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel"]} ins(%17 : tensor<6xf32>) outs(%18 : tensor<6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %75 = arith.negf %in : f32
        linalg.yield %75 : f32
      } -> tensor<6xf32>
      %20 = tensor.empty() : tensor<6xf32>
      %21 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel"]} ins(%19 : tensor<6xf32>) outs(%20 : tensor<6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %75 = math.exp %in : f32
        linalg.yield %75 : f32
      } -> tensor<6xf32>
      %22 = tensor.empty() : tensor<6xf32>
      %23 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel"]} ins(%21 : tensor<6xf32>) outs(%22 : tensor<6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %75 = arith.addf %in, %cst_0 : f32
        linalg.yield %75 : f32
      } -> tensor<6xf32>
      %24 = tensor.empty() : tensor<6xf32>
      %25 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel"]} ins(%23 : tensor<6xf32>) outs(%24 : tensor<6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %75 = arith.divf %cst_0, %in : f32
        linalg.yield %75 : f32
      } -> tensor<6xf32>
      %26 = tensor.empty() : tensor<6xf32>
      %27 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel"]} ins(%25, %arg6 : tensor<6xf32>, tensor<6xf32>) outs(%26 : tensor<6xf32>) {
      ^bb0(%in: f32, %in_15: f32, %out: f32):
        %75 = arith.mulf %in, %in_15 : f32
        linalg.yield %75 : f32
      } -> tensor<6xf32>
      %28 = tensor.empty() : tensor<6xf32>
      %29 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel"]} ins(%extracted_slice_9 : tensor<6xf32>) outs(%28 : tensor<6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %75 = arith.negf %in : f32
        linalg.yield %75 : f32
      } -> tensor<6xf32>
      %30 = tensor.empty() : tensor<6xf32>
      %31 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel"]} ins(%29 : tensor<6xf32>) outs(%30 : tensor<6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %75 = math.exp %in : f32
        linalg.yield %75 : f32
      } -> tensor<6xf32>
      %32 = tensor.empty() : tensor<6xf32>
      %33 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel"]} ins(%31 : tensor<6xf32>) outs(%32 : tensor<6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %75 = arith.addf %in, %cst_0 : f32
        linalg.yield %75 : f32
      } -> tensor<6xf32>
      %34 = tensor.empty() : tensor<6xf32>
      %35 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel"]} ins(%33 : tensor<6xf32>) outs(%34 : tensor<6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %75 = arith.divf %cst_0, %in : f32
        linalg.yield %75 : f32
      } -> tensor<6xf32>
      %36 = tensor.empty() : tensor<6xf32>
      %37 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel"]} ins(%extracted_slice_10 : tensor<6xf32>) outs(%36 : tensor<6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %75 = math.tanh %in : f32
        linalg.yield %75 : f32
      } -> tensor<6xf32>
      %38 = tensor.empty() : tensor<6xf32>
      %39 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel"]} ins(%35, %37 : tensor<6xf32>, tensor<6xf32>) outs(%38 : tensor<6xf32>) {
      ^bb0(%in: f32, %in_15: f32, %out: f32):
        %75 = arith.mulf %in, %in_15 : f32
        linalg.yield %75 : f32
      } -> tensor<6xf32>
      %40 = tensor.empty() : tensor<6xf32>
      %41 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel"]} ins(%27, %39 : tensor<6xf32>, tensor<6xf32>) outs(%40 : tensor<6xf32>) {
      ^bb0(%in: f32, %in_15: f32, %out: f32):
        %75 = arith.addf %in, %in_15 : f32
        linalg.yield %75 : f32
      } -> tensor<6xf32>
      %42 = tensor.empty() : tensor<6xf32>
      %43 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel"]} ins(%extracted_slice_12 : tensor<6xf32>) outs(%42 : tensor<6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %75 = arith.negf %in : f32
        linalg.yield %75 : f32
      } -> tensor<6xf32>
      %44 = tensor.empty() : tensor<6xf32>
      %45 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel"]} ins(%43 : tensor<6xf32>) outs(%44 : tensor<6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %75 = math.exp %in : f32
        linalg.yield %75 : f32
      } -> tensor<6xf32>
      %46 = tensor.empty() : tensor<6xf32>
      %47 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel"]} ins(%45 : tensor<6xf32>) outs(%46 : tensor<6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %75 = arith.addf %in, %cst_0 : f32
        linalg.yield %75 : f32
      } -> tensor<6xf32>
      %48 = tensor.empty() : tensor<6xf32>
      %49 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel"]} ins(%47 : tensor<6xf32>) outs(%48 : tensor<6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %75 = arith.divf %cst_0, %in : f32
        linalg.yield %75 : f32
      } -> tensor<6xf32>
      %50 = tensor.empty() : tensor<6xf32>
      %51 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel"]} ins(%41 : tensor<6xf32>) outs(%50 : tensor<6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %75 = math.tanh %in : f32
        linalg.yield %75 : f32
      } -> tensor<6xf32>
      %52 = tensor.empty() : tensor<6xf32>
      %53 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel"]} ins(%49, %51 : tensor<6xf32>, tensor<6xf32>) outs(%52 : tensor<6xf32>) {
      ^bb0(%in: f32, %in_15: f32, %out: f32):
        %75 = arith.mulf %in, %in_15 : f32
        linalg.yield %75 : f32
      } -> tensor<6xf32>
      %54 = tensor.empty() : tensor<6xf32>
      %55 = linalg.fill ins(%cst_1 : f32) outs(%54 : tensor<6xf32>) -> tensor<6xf32>
      %56 = linalg.vecmat ins(%53, %cst_6 : tensor<6xf32>, tensor<6x6xf32>) outs(%55 : tensor<6xf32>) -> tensor<6xf32>
      %57 = tensor.empty() : tensor<6xi32>
      %58 = linalg.generic {indexing_maps = [#map1], iterator_types = ["parallel"]} outs(%57 : tensor<6xi32>) {
      ^bb0(%out: i32):
        %75 = linalg.index 0 : index
        %76 = arith.index_cast %75 : index to i32
        linalg.yield %76 : i32
      } -> tensor<6xi32>
      %59 = tensor.empty() : tensor<f32>
      %60 = linalg.fill ins(%cst : f32) outs(%59 : tensor<f32>) -> tensor<f32>
      %61 = tensor.empty() : tensor<i32>
      %62 = linalg.fill ins(%c0_i32 : i32) outs(%61 : tensor<i32>) -> tensor<i32>
      %63:2 = linalg.generic {indexing_maps = [#map1, #map1, #map2, #map2], iterator_types = ["reduction"]} ins(%56, %58 : tensor<6xf32>, tensor<6xi32>) outs(%60, %62 : tensor<f32>, tensor<i32>) {
      ^bb0(%in: f32, %in_15: i32, %out: f32, %out_16: i32):
        %75 = arith.cmpf ogt, %out, %in : f32
        %76 = arith.cmpf une, %out, %out : f32
        %77 = arith.ori %75, %76 : i1
        %78 = arith.cmpf oeq, %out, %in : f32
        %79 = arith.cmpi slt, %out_16, %in_15 : i32
        %80 = arith.andi %78, %79 : i1
        %81 = arith.ori %77, %80 : i1
        %82 = arith.select %77, %out, %in : f32
        %83 = arith.select %81, %out_16, %in_15 : i32
        linalg.yield %82, %83 : f32, i32
      } -> (tensor<f32>, tensor<i32>)
      %expanded = tensor.expand_shape %63#1 [] output_shape [1] : tensor<i32> into tensor<1xi32>
      %64 = tensor.empty() : tensor<i1>
      %65 = linalg.generic {indexing_maps = [#map, #map], iterator_types = []} ins(%arg2 : tensor<i32>) outs(%64 : tensor<i1>) {
      ^bb0(%in: i32, %out: i1):
        %75 = arith.cmpi slt, %in, %c0_i32 : i32
        linalg.yield %75 : i1
      } -> tensor<i1>
      %66 = tensor.empty() : tensor<i32>
      %67 = linalg.generic {indexing_maps = [#map, #map], iterator_types = []} ins(%arg2 : tensor<i32>) outs(%66 : tensor<i32>) {
      ^bb0(%in: i32, %out: i32):
        %75 = arith.addi %in, %c7_i32 : i32
        linalg.yield %75 : i32
      } -> tensor<i32>
      %68 = tensor.empty() : tensor<i32>
      %69 = linalg.generic {indexing_maps = [#map, #map, #map, #map], iterator_types = []} ins(%65, %67, %arg2 : tensor<i1>, tensor<i32>, tensor<i32>) outs(%68 : tensor<i32>) {
      ^bb0(%in: i1, %in_15: i32, %in_16: i32, %out: i32):
        %75 = arith.select %in, %in_15, %in_16 : i32
        linalg.yield %75 : i32
      } -> tensor<i32>
      %extracted_13 = tensor.extract %69[] : tensor<i32>
      %70 = arith.index_cast %extracted_13 : i32 to index
      %71 = arith.maxsi %70, %c0 : index
      %72 = arith.minsi %71, %c6 : index
      %inserted_slice_14 = tensor.insert_slice %expanded into %arg3[%72] [1] [1] : tensor<1xi32> into tensor<7xi32>
      %73 = tensor.empty() : tensor<i32>
      %74 = linalg.generic {indexing_maps = [#map, #map], iterator_types = []} ins(%arg2 : tensor<i32>) outs(%73 : tensor<i32>) {
      ^bb0(%in: i32, %out: i32):
        %75 = arith.addi %in, %c1_i32 : i32
        linalg.yield %75 : i32
      } -> tensor<i32>
      scf.yield %74, %inserted_slice_14, %63#1, %53, %41 : tensor<i32>, tensor<7xi32>, tensor<i32>, tensor<6xf32>, tensor<6xf32>
    }
    return %0#0, %0#1, %0#2, %0#3, %0#4 : tensor<i32>, tensor<7xi32>, tensor<i32>, tensor<6xf32>, tensor<6xf32>
  }
}
