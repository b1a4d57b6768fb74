#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1)>
module {
  func.func @main(%arg0: tensor<2x8xf32>, %arg1: tensor<2x6xf32>) -> tensor<2x6xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 1.000000e+00 : f32
    %cst_1 = arith.constant dense_resource<torch_tensor_18_torch.float32_1> : tensor<18xf32>
    %cst_2 = arith.constant dense_resource<torch_tensor_18_6_torch.float32> : tensor<18x6xf32>
    %cst_3 = arith.constant dense_resource<torch_tensor_18_torch.float32> : tensor<18xf32>
    %cst_4 = arith.constant dense_resource<torch_tensor_18_8_torch.float32> : tensor<18x8xf32>
    %0 = tensor.empty() : tensor<8x18xf32>
    %transposed = linalg.transpose ins(%cst_4 : tensor<18x8xf32>) outs(%0 : tensor<8x18xf32>) permutation = [1, 0] 
    %1 = tensor.empty() : tensor<2x18xf32>
    %2 = linalg.fill ins(%cst : f32) outs(%1 : tensor<2x18xf32>) -> tensor<2x18xf32>
    %3 = linalg.matmul ins(%arg0, %transposed : tensor<2x8xf32>, tensor<8x18xf32>) outs(%2 : tensor<2x18xf32>) -> tensor<2x18xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%3, %cst_3 : tensor<2x18xf32>, tensor<18xf32>) outs(%1 : tensor<2x18xf32>) {
    ^bb0(%in: f32, %in_11: f32, %out: f32):
      %19 = arith.addf %in, %in_11 : f32
      linalg.yield %19 : f32
    } -> tensor<2x18xf32>
    %extracted_slice = tensor.extract_slice %4[0, 0] [2, 6] [1, 1] : tensor<2x18xf32> to tensor<2x6xf32>
    %extracted_slice_5 = tensor.extract_slice %4[0, 6] [2, 6] [1, 1] : tensor<2x18xf32> to tensor<2x6xf32>
    %extracted_slice_6 = tensor.extract_slice %4[0, 12] [2, 6] [1, 1] : tensor<2x18xf32> to tensor<2x6xf32>
    %5 = tensor.empty() : tensor<6x18xf32>
    %transposed_7 = linalg.transpose ins(%cst_2 : tensor<18x6xf32>) outs(%5 : tensor<6x18xf32>) permutation = [1, 0] 
    %6 = linalg.matmul ins(%arg1, %transposed_7 : tensor<2x6xf32>, tensor<6x18xf32>) outs(%2 : tensor<2x18xf32>) -> tensor<2x18xf32>
    %7 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]} ins(%6, %cst_1 : tensor<2x18xf32>, tensor<18xf32>) outs(%1 : tensor<2x18xf32>) {
    ^bb0(%in: f32, %in_11: f32, %out: f32):
      %19 = arith.addf %in, %in_11 : f32
      linalg.yield %19 : f32
    } -> tensor<2x18xf32>
    %extracted_slice_8 = tensor.extract_slice %7[0, 0] [2, 6] [1, 1] : tensor<2x18xf32> to tensor<2x6xf32>
    %extracted_slice_9 = tensor.extract_slice %7[0, 6] [2, 6] [1, 1] : tensor<2x18xf32> to tensor<2x6xf32>
    %extracted_slice_10 = tensor.extract_slice %7[0, 12] [2, 6] [1, 1] : tensor<2x18xf32> to tensor<2x6xf32>
    %8 = tensor.empty() : tensor<2x6xf32>
    %9 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice_8, %extracted_slice : tensor<2x6xf32>, tensor<2x6xf32>) outs(%8 : tensor<2x6xf32>) {
    ^bb0(%in: f32, %in_11: f32, %out: f32):
      %19 = arith.addf %in, %in_11 : f32
      linalg.yield %19 : f32
    } -> tensor<2x6xf32>
    %10 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%9 : tensor<2x6xf32>) outs(%8 : tensor<2x6xf32>) {
    ^bb0(%in: f32, %out: f32):
      %19 = arith.negf %in : f32
      %20 = math.exp %19 : f32
      %21 = arith.addf %20, %cst_0 : f32
      %22 = arith.divf %cst_0, %21 : f32
      linalg.yield %22 : f32
    } -> tensor<2x6xf32>
    %11 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice_9, %extracted_slice_5 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%8 : tensor<2x6xf32>) {
    ^bb0(%in: f32, %in_11: f32, %out: f32):
      %19 = arith.addf %in, %in_11 : f32
      linalg.yield %19 : f32
    } -> tensor<2x6xf32>
    %12 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%11 : tensor<2x6xf32>) outs(%8 : tensor<2x6xf32>) {
    ^bb0(%in: f32, %out: f32):
      %19 = arith.negf %in : f32
      %20 = math.exp %19 : f32
      %21 = arith.addf %20, %cst_0 : f32
      %22 = arith.divf %cst_0, %21 : f32
      linalg.yield %22 : f32
    } -> tensor<2x6xf32>
    %13 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice_10, %10 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%8 : tensor<2x6xf32>) {
    ^bb0(%in: f32, %in_11: f32, %out: f32):
      %19 = arith.mulf %in, %in_11 : f32
      linalg.yield %19 : f32
    } -> tensor<2x6xf32>
    %14 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice_6, %13 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%8 : tensor<2x6xf32>) {
    ^bb0(%in: f32, %in_11: f32, %out: f32):
      %19 = arith.addf %in, %in_11 : f32
      linalg.yield %19 : f32
    } -> tensor<2x6xf32>
    %15 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%14 : tensor<2x6xf32>) outs(%8 : tensor<2x6xf32>) {
    ^bb0(%in: f32, %out: f32):
      %19 = math.tanh %in : f32
      linalg.yield %19 : f32
    } -> tensor<2x6xf32>
    %16 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg1, %15 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%8 : tensor<2x6xf32>) {
    ^bb0(%in: f32, %in_11: f32, %out: f32):
      %19 = arith.subf %in, %in_11 : f32
      linalg.yield %19 : f32
    } -> tensor<2x6xf32>
    %17 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%16, %12 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%8 : tensor<2x6xf32>) {
    ^bb0(%in: f32, %in_11: f32, %out: f32):
      %19 = arith.mulf %in, %in_11 : f32
      linalg.yield %19 : f32
    } -> tensor<2x6xf32>
    %18 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%17, %15 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%8 : tensor<2x6xf32>) {
    ^bb0(%in: f32, %in_11: f32, %out: f32):
      %19 = arith.addf %in, %in_11 : f32
      linalg.yield %19 : f32
    } -> tensor<2x6xf32>
    return %18 : tensor<2x6xf32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      torch_tensor_18_torch.float32_1: "0x04000000533AA43E4CDCC3BE6C0C7C3E5D06573E476189BEDF8D4CBE33409FBEEC2CBFBE1C7D8B3E873D063C512FCE3DBEF66A3E0F422E3DF437B73C398C4C3D505FD63D6A80B0BEB354A8BE",
      torch_tensor_18_6_torch.float32: "0x04000000338ACB3E114A9F3E4DD47BBE92496E3EFBC68E3E9D97B63B3CCE393EBB76D03C26CA433E116706BD3C6FE0BA9129BA3E7B1CA43EB36672BEEF4B4E3E26ADF6BDF51CBC3E5B249CBDEAD2AA3E1D75C73E92ACD8BDB3FED03E9D32A1BE0FE14D3DC9E383BEF4F1833CEA88093D7CCABDBE28E8CEBE479AC33E7F418ABCE8B58D3EAB3651BE2A7F2BBEFA713CBE5E8415BE66D5453D8C2B393E2DF2AF3EF4462BBE29978DBE9638DE3A2B69553E3C95A0BE70A82FBEFDBDBFBD8754B43EE595C83E54BC25BD7F516EBE4736BEBD76E3DE3D93332B3EF163BCBE10D5C8BEEE45303C6781E03D456ECC3C3FE709BE461F10BE5FA8973E3E7FBC3EADF2413E3AF33F3E11A1CF3E913D873E81C7B2BEEBDF063E102A2DBE9955273E9BB1CC3DDA4399BD237CCEBE64F26FBE4B8705BD18F88BBEB36BD33DB79BF83D0344FBBD81FB40BDFCB96D3C7C8134BEA6F3B63D548316BE49EFC63E245E293EAB92C93EFDADAABE7D9AB9BE0B02C33EA29D90BE393B51BE0FE665BE5210B13DDD8EF63B7530B63E4FD3FA3DC4FAB5BE4AB6CE3E62C7953E9FDBB8BE34C2433E11D8923E864361BB81A3943E5E871DBEFE8A8F3D4D9E433E",
      torch_tensor_18_torch.float32: "0x040000008510BCBEEEEFC1BEAEDFA03C9E2992BDE15DBD3E5694CFBE26F5B4BEC35FA4BE65F58E3E09EFB0BE970AC9BE16C63CBDEEF52ABE26388DBE86BA19BD597A16BEF349EBBD4176F13D",
      torch_tensor_18_8_torch.float32: "0x04000000126760BBE0EE09BDBDCCADBDC6CC523E0268B03EEFB8AE3DF8E22A3D066D133D544289BE36AB6CBEEE6FC2BE2C55BA3E5955933CE26934BE19BCA73E1856273E5E616D3E82CF8C3B881A54BE38B2D43DD8154C3E0919673E2D39AC3EC98CCEBE5B6C03BDB0BB93BE0AF610BEB0DFA03EEF716B3D796C273EC4616CBE1253A3BEB152983E4E50BBBEEE137F3D1BBD41BE4A7B923EE80B27BDAD0E59BE04DEA9BED744A2BEBB5D993E7D6670BE5102D4BD1ED461BE45ED16BEF873ADBDFCF3303EA644053D11E55F3E36B5B7BE3ADE1B3EF5F7CCBEE1A81E3DEF4EFA3D3A5E093EA8F0A8BEFB4DC33E3F933D3E086F493EF0FC8D3EC1285EBED40553BE4E4F243E28B32EBE82E4B03D3ECFB73EC5C7A33EFBD02BBD216BD6BC3101B4BE1207113D7533923EAE51AE3ECC42803E9EF52B3D13E11A39840AA13E2E8F603DB255C43CE5558FBE73E310BE150CC93E90D9C0BE79D49B3E7973D6BD5BED49BEB3B0193E4A6DEBBB496FB03EF7849ABEAC85583E719B0DBE488BA9BEBE2B543E32B73D3E3D80A03E70789CBE89B388BE5CFD8EBE730D11BD4FFD48BE2AADA63E36BC8C3E8CC7DF3D225C9FBEF19A49BE2E1659BEFBD6B9BEFA5B80BE8CE3853E22D4973EE4E4B53E13E1BF3E53E61CBD5CAB05BEC0FDCEBE28A8B5BED047A43E967836BC531484BE917BD4BDD58DB93E9DE70FBDBB18623EC9403FBE250C9C3E3390323E8ECBC0BEBA24973E1C41AB3EF7B2AE3EC7D493BE7B0290BE62B8813E579781BE2B26333EC599283EB690A93E09ABB33E076C9B3EE30940BE6244BABE73173BBE"
    }
  }
#-}
