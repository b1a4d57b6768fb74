#map = affine_map<(d0, d1, d2) -> (d1, d0, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map2 = affine_map<(d0, d1) -> (0, d1)>
#map3 = affine_map<(d0, d1) -> (d0, d1)>
#map4 = affine_map<(d0, d1, d2) -> (d1, d2)>
#map5 = affine_map<(d0) -> (d0)>
#map6 = affine_map<(d0, d1) -> (d0)>
#map7 = affine_map<(d0, d1, d2) -> (d0, d1)>
module @jit_apply {
  func.func public @main(%arg0: tensor<2x7x8xf32>, %arg1: tensor<2xi32>) -> tensor<2x7x12xf32> {
    %cst = arith.constant 0x7FC00000 : f32
    %true = arith.constant true
    %c6_i32 = arith.constant 6 : i32
    %c-1_i32 = arith.constant -1 : i32
    %cst_0 = arith.constant 1.000000e+00 : f32
    %cst_1 = arith.constant 0.000000e+00 : f32
    %c6 = arith.constant 6 : index
    %c0 = arith.constant 0 : index
    %cst_2 = arith.constant dense<[[-0.0276210755, -5.382880e-01, -0.109581128, -1.01117611, -0.780575573, -0.492077053]]> : tensor<1x6xf32>
    %cst_3 = arith.constant dense<[[0.295543134, -0.660768032, -0.447294772, -0.0302079245, -0.201680243, 1.17527354]]> : tensor<1x6xf32>
    %cst_4 = arith.constant dense<[[0.689641892, 0.0850091353, 0.328630269, 0.267372549, 0.360638767, 0.146021396]]> : tensor<1x6xf32>
    %cst_5 = arith.constant dense<[[-0.805529952, 0.148802847, 0.113168821, 0.453090221, 0.763821601, 0.466612786]]> : tensor<1x6xf32>
    %cst_6 = arith.constant dense<[[-0.607470274, 0.336473018, -0.466727495, 0.341574878, 0.417770743, -0.415764272]]> : tensor<1x6xf32>
    %cst_7 = arith.constant dense<[[-0.125128761, 0.141045555, -0.359831035, -0.156104013, -0.309617519, 1.936550e-01]]> : tensor<1x6xf32>
    %cst_8 = arith.constant dense<[[-0.0295108464, -5.201880e-01, -6.890090e-01, 0.457526177, -0.149378806, 0.505522311]]> : tensor<1x6xf32>
    %cst_9 = arith.constant dense<[[-0.317098498, 0.305286676, -0.1722534, 0.568986654, -1.01145315, 0.373695821]]> : tensor<1x6xf32>
    %c1_i32 = arith.constant 1 : i32
    %c7_i32 = arith.constant 7 : i32
    %c0_i32 = arith.constant 0 : i32
    %cst_10 = arith.constant dense<0.000000e+00> : tensor<7x2x6xf32>
    %cst_11 = arith.constant dense<[[-0.928175389, 0.0568662845, -0.413535267, -0.332304209, -0.474578112, -0.225741819], [0.174507871, 0.104194276, 0.120843112, -0.605739295, -1.752290e-01, 0.110641107], [0.38498804, 0.266075015, 0.567476213, 0.770506203, -1.12012804, -0.471234173], [-0.381522328, -0.327325702, -0.246099979, 0.168923676, -0.16122064, 0.0902603268], [-1.46010816, 0.227656618, -0.0581030473, -0.979356706, 0.042950239, 0.817130208], [-0.394577354, 0.3305372, 0.0648597255, -0.314644545, -0.0986161977, -0.0719541311], [0.198860213, 0.149890408, 0.484942734, -0.132650867, -0.418965906, 0.0223938245], [-0.498383492, 0.23590003, -0.318280816, -0.299580574, -0.627183616, 0.170536295]]> : tensor<8x6xf32>
    %cst_12 = arith.constant dense<[[0.32505706, -0.52415508, 0.337437779, -0.0234963614, 0.641106128, 0.293120295], [0.378574818, 0.0437187217, -0.284999073, -0.145250291, -0.0934621766, -0.807497441], [0.47340548, 0.0920838863, 0.134631127, 0.823829293, 0.221694022, 0.317747235], [0.0357835777, 0.810976862, 7.831850e-01, 0.190864488, -0.315615863, -0.257545918], [-0.663243651, 0.647915959, 0.34790343, -0.25689283, -0.449575216, -0.412848383], [0.333246022, 0.427232444, 0.162915811, 0.0155378645, 0.185938805, -0.0844786763]]> : tensor<6x6xf32>
    %cst_13 = arith.constant dense<[[-0.0295557752, 0.309900552, 0.617574989, -0.245578602, -0.121728338, 0.175346538], [-0.0875361263, 0.0140126729, 0.477725029, 0.524246812, 0.155455753, 0.00417792378], [0.448645294, 8.124560e-01, 0.395279527, -0.224824056, -0.148378924, -0.0344732888], [0.245917842, 0.072420679, -0.920488358, -0.0372363478, 0.567456365, 0.440695822], [0.00192904111, 5.500620e-01, 0.244626552, 2.573230e-01, 0.546206176, 0.962690353], [0.432661057, 0.23539947, 0.184836581, -0.517097592, -0.00144641579, -0.115536362], [-0.206844717, 0.617990613, -0.0688907728, -0.160770461, -0.655273676, -0.0567753315], [-0.278862357, -0.698472857, -0.106967941, 0.261263758, -6.981280e-01, 0.161614627]]> : tensor<8x6xf32>
    %cst_14 = arith.constant dense<[[0.342519432, 0.691341043, -0.0742110536, -0.0837906152, -0.540892124, -0.207585901], [0.0689511076, -0.310047686, 0.00991134904, 0.449391603, 0.0301683862, -0.668733656], [0.771425486, -0.587529838, -0.354303837, 0.800759136, 0.161461323, 0.140327305], [0.0760825798, 0.195736364, 0.120645627, -0.0686183199, 0.511274874, 0.177049011], [0.0431299172, 0.271352172, -0.0411320142, 0.281643152, -0.438221782, -0.701864421], [0.577239692, 0.422499686, -0.562582612, -0.620605766, -0.146511286, -0.194274083]]> : tensor<6x6xf32>
    %cst_15 = arith.constant dense<[[-0.244224623, -0.370862067, -0.0607081428, -0.126818627, -0.0054633352, -0.281062275], [0.418705046, 0.339270592, -0.497313768, 0.451276183, -0.136110246, 0.544310868], [-0.196206793, 0.161521077, -0.633696615, -0.22191076, -0.461801231, -0.145565718], [-0.440739244, 0.227661535, -0.715492427, 0.0994674265, -0.295667171, -1.03258431], [0.167340115, -0.13805069, -0.191813439, 0.177359492, -0.391716838, 0.00411017844], [5.383980e-01, 0.436062664, 0.355435133, -0.503705323, -0.351105869, -0.136509329], [0.382973641, -0.380134761, 0.758999168, -0.687055051, 0.392722815, 0.477051526], [-0.0638050138, -0.516619086, -0.665378093, -0.138211042, 0.349691272, 0.450464606]]> : tensor<8x6xf32>
    %cst_16 = arith.constant dense<[[-0.404859036, -3.677700e-01, 0.0169309881, 0.438012332, 3.312170e-01, 0.0743885264], [-0.738116622, -0.308587879, -0.216425031, -0.123153366, -0.460390627, 0.233040184], [-0.508121371, -0.139605299, 0.308018744, -0.0372507386, 0.776619374, 0.0350620821], [-0.353107154, -0.200009108, 0.123265386, -0.558559418, 0.109660178, 0.245517284], [0.0832397639, -0.21647501, 0.508364141, -0.311328202, -0.384762138, 0.513489544], [0.192557514, -0.387812704, -0.461941481, 0.630003929, -0.195033014, -0.475393862]]> : tensor<6x6xf32>
    %cst_17 = arith.constant dense<[[-0.525413632, -0.0237723719, -0.453592241, -0.475976765, -0.188125491, 0.0916731357], [-0.493544221, 0.00597477797, 0.534231186, 0.0825521126, -1.02214849, -0.215607598], [0.295386732, -0.132103622, -0.297609806, -0.368419588, -0.311595827, 0.0218218137], [-0.158537686, 0.374928832, -0.188563481, -0.0682637244, -0.0239725225, 0.424852759], [-0.515554905, 0.647734344, 0.542036533, 0.380690873, 0.469757259, 0.737640142], [-0.441883206, -0.147871479, 0.645841658, 0.192280591, -0.174576178, -0.0875002443], [0.170285597, -0.403039396, 0.284699768, -0.948102891, 0.136017725, -1.15265882], [-0.456475347, -0.555375934, -4.536620e-01, 0.175036713, 1.05921006, -0.388635725]]> : tensor<8x6xf32>
    %cst_18 = arith.constant dense<[[-0.178254381, 0.346278429, -0.156612709, 0.026919432, -0.273555607, -0.291984171], [-0.284412026, 0.20265387, 0.469579786, -0.0237094983, 0.0734909251, 0.220221564], [-0.344483167, 0.0316968523, 0.0703321844, -0.012546218, -0.238536522, 0.170532972], [-0.890523911, -0.0794587209, 0.70175594, -0.766402184, -0.367874116, 0.00268652639], [-0.134406045, 0.816418349, 0.459025741, -0.192122504, -0.600967765, -0.921063244], [-0.342056781, -0.513168335, 1.006530e+00, 0.180194482, -0.676318109, -0.594969928]]> : tensor<6x6xf32>
    %cst_19 = arith.constant dense<[[0.574887693, 0.519548357, -0.557333291, -0.160161793, -0.276545316, 0.0595770292], [0.595486522, -0.497074485, 0.565101564, 0.0955276191, -0.084311895, -0.780035138], [0.0903127044, -0.480662555, -0.616666853, -0.312767357, -0.208748087, 0.0879998356], [-0.814972162, -5.355590e-01, -1.995280e-01, -0.315102428, 0.166328177, 0.65124023], [-0.108515017, 0.294348896, 0.341626108, -0.734511196, -0.671990871, -0.0760804489], [-0.135641798, -0.19759056, 0.195290551, -0.780886471, -0.0171535332, 0.396256834], [-0.767592132, -5.911900e-01, -0.448836237, -0.151993454, -1.10241961, -0.0617687963], [-0.168060422, -0.241165549, 0.26063773, 0.870637118, -0.194043964, 0.676305711]]> : tensor<8x6xf32>
    %cst_20 = arith.constant dense<[[-0.367982745, -0.174275205, 0.0760221481, -0.152806222, 0.0165531095, 0.664895892], [-0.22392863, -0.327693582, 0.362506807, 0.147678956, -9.98964387E-5, 0.594108462], [-0.270360231, -0.130918667, 0.41111353, 0.432605654, 0.0703832433, 0.367923141], [-0.845165669, -0.437474251, 0.145725802, 0.132399932, 0.121078752, 0.354627371], [-0.437567472, -0.65552628, -0.516166925, 0.511532247, -0.317658722, -0.0602408051], [-0.29618898, -0.969246327, -0.280309796, 0.316818446, 0.861940741, 0.168969616]]> : tensor<6x6xf32>
    %cst_21 = arith.constant dense<[[-0.0758519918, -0.37525472, 0.0688720196, 0.598953128, -0.0552134737, -0.666434705], [0.436800569, 0.60583806, 0.433581352, -0.657797456, -0.799786567, 0.177910075], [-0.162334487, 2.756220e-02, -0.737672746, -0.0275032893, -0.271507144, 0.0382596478], [-0.320473969, -0.0253390912, -0.0223887842, -0.55522269, 0.625319719, 0.729867935], [-0.437996417, 0.739270389, 0.0742546245, 0.131565243, 0.0816596895, -0.33529985], [-1.259000e-01, -0.590456307, -0.523878872, -0.0182235371, -0.0436250456, 0.228301093], [-0.02357357, -2.164460e-02, -0.748369276, 0.11046081, 0.523099959, 0.142968446], [1.09430683, -0.16683048, -0.226264521, 0.529456615, -0.817702829, -0.471588701]]> : tensor<8x6xf32>
    %cst_22 = arith.constant dense<[[0.361030132, 0.279455453, -7.206100e-02, 0.406012803, -0.0350499861, 0.344915301], [-0.746267915, 2.563700e-01, -0.180513099, 0.700794458, 0.337873429, 0.18469438], [-0.304154843, -0.180121601, 0.400968254, 0.33840847, -0.213430285, -0.523709536], [-0.159893945, 0.315912902, -0.267896622, 0.125641808, 0.150573179, -0.187539592], [0.327660531, 0.0661903173, 0.55164957, 0.157474056, 0.241819739, -0.308765292], [0.112124987, -0.254605174, -0.469121099, 0.425620407, 0.447860181, 0.519751668]]> : tensor<6x6xf32>
    %cst_23 = arith.constant dense<0.000000e+00> : tensor<2x6xf32>
    %0 = tensor.empty() : tensor<7x2x8xf32>
    %1 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0 : tensor<2x7x8xf32>) outs(%0 : tensor<7x2x8xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<7x2x8xf32>
    %2:2 = scf.for %arg2 = %c0_i32 to %c7_i32 step %c1_i32 iter_args(%arg3 = %cst_23, %arg4 = %cst_10) -> (tensor<2x6xf32>, tensor<7x2x6xf32>)  : i32 {
      %62 = arith.index_cast %arg2 : i32 to index
      %63 = arith.maxsi %62, %c0 : index
      %64 = arith.minsi %63, %c6 : index
      %extracted_slice = tensor.extract_slice %1[%64, 0, 0] [1, 2, 8] [1, 1, 1] : tensor<7x2x8xf32> to tensor<1x2x8xf32>
      %collapsed = tensor.collapse_shape %extracted_slice [[0, 1], [2]] : tensor<1x2x8xf32> into tensor<2x8xf32>
      %65 = tensor.empty() : tensor<2x6xf32>
      %66 = linalg.fill ins(%cst_1 : f32) outs(%65 : tensor<2x6xf32>) -> tensor<2x6xf32>
      %67 = linalg.matmul ins(%collapsed, %cst_11 : tensor<2x8xf32>, tensor<8x6xf32>) outs(%66 : tensor<2x6xf32>) -> tensor<2x6xf32>
      %68 = tensor.empty() : tensor<2x6xf32>
      %69 = linalg.generic {indexing_maps = [#map2, #map3], iterator_types = ["parallel", "parallel"]} ins(%cst_9 : tensor<1x6xf32>) outs(%68 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        linalg.yield %in : f32
      } -> tensor<2x6xf32>
      %70 = tensor.empty() : tensor<2x6xf32>
      %71 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%67, %69 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%70 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_27: f32, %out: f32):
        %138 = arith.addf %in, %in_27 : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %72 = tensor.empty() : tensor<2x6xf32>
      %73 = linalg.fill ins(%cst_1 : f32) outs(%72 : tensor<2x6xf32>) -> tensor<2x6xf32>
      %74 = linalg.matmul ins(%arg3, %cst_12 : tensor<2x6xf32>, tensor<6x6xf32>) outs(%73 : tensor<2x6xf32>) -> tensor<2x6xf32>
      %75 = tensor.empty() : tensor<2x6xf32>
      %76 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%71, %74 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%75 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_27: f32, %out: f32):
        %138 = arith.addf %in, %in_27 : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %77 = tensor.empty() : tensor<2x6xf32>
      %78 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%76 : tensor<2x6xf32>) outs(%77 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %138 = arith.negf %in : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %79 = tensor.empty() : tensor<2x6xf32>
      %80 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%78 : tensor<2x6xf32>) outs(%79 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %138 = math.exp %in : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %81 = tensor.empty() : tensor<2x6xf32>
      %82 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%80 : tensor<2x6xf32>) outs(%81 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %138 = arith.addf %in, %cst_0 : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %83 = tensor.empty() : tensor<2x6xf32>
      %84 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%82 : tensor<2x6xf32>) outs(%83 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %138 = arith.divf %cst_0, %in : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %85 = tensor.empty() : tensor<2x6xf32>
      %86 = linalg.fill ins(%cst_1 : f32) outs(%85 : tensor<2x6xf32>) -> tensor<2x6xf32>
      %87 = linalg.matmul ins(%collapsed, %cst_13 : tensor<2x8xf32>, tensor<8x6xf32>) outs(%86 : tensor<2x6xf32>) -> tensor<2x6xf32>
      %88 = tensor.empty() : tensor<2x6xf32>
      %89 = linalg.generic {indexing_maps = [#map2, #map3], iterator_types = ["parallel", "parallel"]} ins(%cst_8 : tensor<1x6xf32>) outs(%88 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        linalg.yield %in : f32
      } -> tensor<2x6xf32>
      %90 = tensor.empty() : tensor<2x6xf32>
      %91 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%87, %89 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%90 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_27: f32, %out: f32):
        %138 = arith.addf %in, %in_27 : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %92 = tensor.empty() : tensor<2x6xf32>
      %93 = linalg.fill ins(%cst_1 : f32) outs(%92 : tensor<2x6xf32>) -> tensor<2x6xf32>
      %94 = linalg.matmul ins(%arg3, %cst_14 : tensor<2x6xf32>, tensor<6x6xf32>) outs(%93 : tensor<2x6xf32>) -> tensor<2x6xf32>
      %95 = tensor.empty() : tensor<2x6xf32>
      %96 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%91, %94 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%95 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_27: f32, %out: f32):
        %138 = arith.addf %in, %in_27 : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %97 = tensor.empty() : tensor<2x6xf32>
      %98 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%96 : tensor<2x6xf32>) outs(%97 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %138 = arith.negf %in : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %99 = tensor.empty() : tensor<2x6xf32>
      %100 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%98 : tensor<2x6xf32>) outs(%99 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %138 = math.exp %in : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %101 = tensor.empty() : tensor<2x6xf32>
      %102 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%100 : tensor<2x6xf32>) outs(%101 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %138 = arith.addf %in, %cst_0 : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %103 = tensor.empty() : tensor<2x6xf32>
      %104 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%102 : tensor<2x6xf32>) outs(%103 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %138 = arith.divf %cst_0, %in : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %105 = tensor.empty() : tensor<2x6xf32>
      %106 = linalg.fill ins(%cst_1 : f32) outs(%105 : tensor<2x6xf32>) -> tensor<2x6xf32>
      %107 = linalg.matmul ins(%collapsed, %cst_15 : tensor<2x8xf32>, tensor<8x6xf32>) outs(%106 : tensor<2x6xf32>) -> tensor<2x6xf32>
      %108 = tensor.empty() : tensor<2x6xf32>
      %109 = linalg.generic {indexing_maps = [#map2, #map3], iterator_types = ["parallel", "parallel"]} ins(%cst_7 : tensor<1x6xf32>) outs(%108 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        linalg.yield %in : f32
      } -> tensor<2x6xf32>
      %110 = tensor.empty() : tensor<2x6xf32>
      %111 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%107, %109 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%110 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_27: f32, %out: f32):
        %138 = arith.addf %in, %in_27 : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %112 = tensor.empty() : tensor<2x6xf32>
      %113 = linalg.fill ins(%cst_1 : f32) outs(%112 : tensor<2x6xf32>) -> tensor<2x6xf32>
      %114 = linalg.matmul ins(%arg3, %cst_16 : tensor<2x6xf32>, tensor<6x6xf32>) outs(%113 : tensor<2x6xf32>) -> tensor<2x6xf32>
      %115 = tensor.empty() : tensor<2x6xf32>
      %116 = linalg.generic {indexing_maps = [#map2, #map3], iterator_types = ["parallel", "parallel"]} ins(%cst_6 : tensor<1x6xf32>) outs(%115 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        linalg.yield %in : f32
      } -> tensor<2x6xf32>
      %117 = tensor.empty() : tensor<2x6xf32>
      %118 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%114, %116 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%117 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_27: f32, %out: f32):
        %138 = arith.addf %in, %in_27 : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %119 = tensor.empty() : tensor<2x6xf32>
      %120 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%84, %118 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%119 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_27: f32, %out: f32):
        %138 = arith.mulf %in, %in_27 : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %121 = tensor.empty() : tensor<2x6xf32>
      %122 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%111, %120 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%121 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_27: f32, %out: f32):
        %138 = arith.addf %in, %in_27 : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %123 = tensor.empty() : tensor<2x6xf32>
      %124 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%122 : tensor<2x6xf32>) outs(%123 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %138 = math.tanh %in : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %125 = tensor.empty() : tensor<2x6xf32>
      %126 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%104 : tensor<2x6xf32>) outs(%125 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %138 = arith.subf %cst_0, %in : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %127 = tensor.empty() : tensor<2x6xf32>
      %128 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%126, %124 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%127 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_27: f32, %out: f32):
        %138 = arith.mulf %in, %in_27 : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %129 = tensor.empty() : tensor<2x6xf32>
      %130 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%104, %arg3 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%129 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_27: f32, %out: f32):
        %138 = arith.mulf %in, %in_27 : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %131 = tensor.empty() : tensor<2x6xf32>
      %132 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%128, %130 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%131 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_27: f32, %out: f32):
        %138 = arith.addf %in, %in_27 : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %133 = tensor.empty() : tensor<1x2x6xf32>
      %134 = linalg.generic {indexing_maps = [#map4, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%132 : tensor<2x6xf32>) outs(%133 : tensor<1x2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        linalg.yield %in : f32
      } -> tensor<1x2x6xf32>
      %135 = arith.index_cast %arg2 : i32 to index
      %136 = arith.maxsi %135, %c0 : index
      %137 = arith.minsi %136, %c6 : index
      %inserted_slice_26 = tensor.insert_slice %134 into %arg4[%137, 0, 0] [1, 2, 6] [1, 1, 1] : tensor<1x2x6xf32> into tensor<7x2x6xf32>
      scf.yield %132, %inserted_slice_26 : tensor<2x6xf32>, tensor<7x2x6xf32>
    }
    %3 = tensor.empty() : tensor<2x7x6xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%2#1 : tensor<7x2x6xf32>) outs(%3 : tensor<2x7x6xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x7x6xf32>
    %5 = tensor.empty() : tensor<7xi32>
    %6 = linalg.generic {indexing_maps = [#map5], iterator_types = ["parallel"]} outs(%5 : tensor<7xi32>) {
    ^bb0(%out: i32):
      %62 = linalg.index 0 : index
      %63 = arith.index_cast %62 : index to i32
      linalg.yield %63 : i32
    } -> tensor<7xi32>
    %7 = tensor.empty() : tensor<7xi32>
    %8 = linalg.generic {indexing_maps = [#map5, #map5], iterator_types = ["parallel"]} ins(%6 : tensor<7xi32>) outs(%7 : tensor<7xi32>) {
    ^bb0(%in: i32, %out: i32):
      %62 = arith.muli %in, %c-1_i32 : i32
      linalg.yield %62 : i32
    } -> tensor<7xi32>
    %9 = tensor.empty() : tensor<7xi32>
    %10 = linalg.generic {indexing_maps = [#map5, #map5], iterator_types = ["parallel"]} ins(%8 : tensor<7xi32>) outs(%9 : tensor<7xi32>) {
    ^bb0(%in: i32, %out: i32):
      %62 = arith.addi %in, %c6_i32 : i32
      linalg.yield %62 : i32
    } -> tensor<7xi32>
    %expanded = tensor.expand_shape %10 [[0, 1]] output_shape [1, 7] : tensor<7xi32> into tensor<1x7xi32>
    %11 = tensor.empty() : tensor<2x7xi32>
    %12 = linalg.generic {indexing_maps = [#map2, #map3], iterator_types = ["parallel", "parallel"]} ins(%expanded : tensor<1x7xi32>) outs(%11 : tensor<2x7xi32>) {
    ^bb0(%in: i32, %out: i32):
      linalg.yield %in : i32
    } -> tensor<2x7xi32>
    %13 = tensor.empty() : tensor<2x7xi32>
    %14 = linalg.generic {indexing_maps = [#map6, #map3], iterator_types = ["parallel", "parallel"]} ins(%arg1 : tensor<2xi32>) outs(%13 : tensor<2x7xi32>) {
    ^bb0(%in: i32, %out: i32):
      linalg.yield %in : i32
    } -> tensor<2x7xi32>
    %15 = tensor.empty() : tensor<2x7xi32>
    %16 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%12, %14 : tensor<2x7xi32>, tensor<2x7xi32>) outs(%15 : tensor<2x7xi32>) {
    ^bb0(%in: i32, %in_26: i32, %out: i32):
      %62 = arith.addi %in, %in_26 : i32
      linalg.yield %62 : i32
    } -> tensor<2x7xi32>
    %17 = tensor.empty() : tensor<2x7xi32>
    %18 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%16 : tensor<2x7xi32>) outs(%17 : tensor<2x7xi32>) {
    ^bb0(%in: i32, %out: i32):
      %62 = arith.remsi %in, %c7_i32 : i32
      linalg.yield %62 : i32
    } -> tensor<2x7xi32>
    %19 = tensor.empty() : tensor<2x7xi1>
    %20 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%18 : tensor<2x7xi32>) outs(%19 : tensor<2x7xi1>) {
    ^bb0(%in: i32, %out: i1):
      %62 = arith.cmpi ne, %in, %c0_i32 : i32
      linalg.yield %62 : i1
    } -> tensor<2x7xi1>
    %21 = tensor.empty() : tensor<2x7xi1>
    %22 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%18 : tensor<2x7xi32>) outs(%21 : tensor<2x7xi1>) {
    ^bb0(%in: i32, %out: i1):
      %62 = arith.cmpi slt, %in, %c0_i32 : i32
      linalg.yield %62 : i1
    } -> tensor<2x7xi1>
    %23 = tensor.empty() : tensor<2x7xi1>
    %24 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%22, %20 : tensor<2x7xi1>, tensor<2x7xi1>) outs(%23 : tensor<2x7xi1>) {
    ^bb0(%in: i1, %in_26: i1, %out: i1):
      %62 = arith.andi %in, %in_26 : i1
      linalg.yield %62 : i1
    } -> tensor<2x7xi1>
    %25 = tensor.empty() : tensor<2x7xi32>
    %26 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%18 : tensor<2x7xi32>) outs(%25 : tensor<2x7xi32>) {
    ^bb0(%in: i32, %out: i32):
      %62 = arith.addi %in, %c7_i32 : i32
      linalg.yield %62 : i32
    } -> tensor<2x7xi32>
    %27 = tensor.empty() : tensor<2x7xi32>
    %28 = linalg.generic {indexing_maps = [#map3, #map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%24, %26, %18 : tensor<2x7xi1>, tensor<2x7xi32>, tensor<2x7xi32>) outs(%27 : tensor<2x7xi32>) {
    ^bb0(%in: i1, %in_26: i32, %in_27: i32, %out: i32):
      %62 = arith.select %in, %in_26, %in_27 : i32
      linalg.yield %62 : i32
    } -> tensor<2x7xi32>
    %expanded_24 = tensor.expand_shape %28 [[0], [1, 2]] output_shape [2, 7, 1] : tensor<2x7xi32> into tensor<2x7x1xi32>
    %29 = tensor.empty() : tensor<2x7x1xi1>
    %30 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded_24 : tensor<2x7x1xi32>) outs(%29 : tensor<2x7x1xi1>) {
    ^bb0(%in: i32, %out: i1):
      %62 = arith.cmpi slt, %in, %c0_i32 : i32
      linalg.yield %62 : i1
    } -> tensor<2x7x1xi1>
    %31 = tensor.empty() : tensor<2x7x1xi32>
    %32 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded_24 : tensor<2x7x1xi32>) outs(%31 : tensor<2x7x1xi32>) {
    ^bb0(%in: i32, %out: i32):
      %62 = arith.addi %in, %c7_i32 : i32
      linalg.yield %62 : i32
    } -> tensor<2x7x1xi32>
    %33 = tensor.empty() : tensor<2x7x1xi32>
    %34 = linalg.generic {indexing_maps = [#map1, #map1, #map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%30, %32, %expanded_24 : tensor<2x7x1xi1>, tensor<2x7x1xi32>, tensor<2x7x1xi32>) outs(%33 : tensor<2x7x1xi32>) {
    ^bb0(%in: i1, %in_26: i32, %in_27: i32, %out: i32):
      %62 = arith.select %in, %in_26, %in_27 : i32
      linalg.yield %62 : i32
    } -> tensor<2x7x1xi32>
    %35 = tensor.empty() : tensor<2x7x1xi1>
    %36 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%34 : tensor<2x7x1xi32>) outs(%35 : tensor<2x7x1xi1>) {
    ^bb0(%in: i32, %out: i1):
      %62 = arith.cmpi sge, %in, %c0_i32 : i32
      linalg.yield %62 : i1
    } -> tensor<2x7x1xi1>
    %37 = tensor.empty() : tensor<2x7x1xi1>
    %38 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%34 : tensor<2x7x1xi32>) outs(%37 : tensor<2x7x1xi1>) {
    ^bb0(%in: i32, %out: i1):
      %62 = arith.cmpi sle, %in, %c6_i32 : i32
      linalg.yield %62 : i1
    } -> tensor<2x7x1xi1>
    %39 = tensor.empty() : tensor<2x7x1xi1>
    %40 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%36, %38 : tensor<2x7x1xi1>, tensor<2x7x1xi1>) outs(%39 : tensor<2x7x1xi1>) {
    ^bb0(%in: i1, %in_26: i1, %out: i1):
      %62 = arith.andi %in, %in_26 : i1
      linalg.yield %62 : i1
    } -> tensor<2x7x1xi1>
    %41 = tensor.empty() : tensor<2x7xi1>
    %42 = linalg.fill ins(%true : i1) outs(%41 : tensor<2x7xi1>) -> tensor<2x7xi1>
    %43 = linalg.generic {indexing_maps = [#map1, #map7], iterator_types = ["parallel", "parallel", "reduction"]} ins(%40 : tensor<2x7x1xi1>) outs(%42 : tensor<2x7xi1>) {
    ^bb0(%in: i1, %out: i1):
      %62 = arith.andi %out, %in : i1
      linalg.yield %62 : i1
    } -> tensor<2x7xi1>
    %44 = tensor.empty() : tensor<2x7x8xf32>
    %45 = linalg.generic {indexing_maps = [#map1], iterator_types = ["parallel", "parallel", "parallel"]} outs(%44 : tensor<2x7x8xf32>) {
    ^bb0(%out: f32):
      %62 = linalg.index 0 : index
      %63 = linalg.index 1 : index
      %64 = linalg.index 2 : index
      %extracted = tensor.extract %34[%62, %63, %c0] : tensor<2x7x1xi32>
      %65 = arith.index_cast %extracted : i32 to index
      %66 = arith.maxsi %65, %c0 : index
      %67 = arith.minsi %66, %c6 : index
      %extracted_26 = tensor.extract %arg0[%62, %67, %64] : tensor<2x7x8xf32>
      linalg.yield %extracted_26 : f32
    } -> tensor<2x7x8xf32>
    %46 = tensor.empty() : tensor<2x7x8xi1>
    %47 = linalg.generic {indexing_maps = [#map7, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%43 : tensor<2x7xi1>) outs(%46 : tensor<2x7x8xi1>) {
    ^bb0(%in: i1, %out: i1):
      linalg.yield %in : i1
    } -> tensor<2x7x8xi1>
    %48 = tensor.empty() : tensor<2x7x8xf32>
    %49 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%47, %45 : tensor<2x7x8xi1>, tensor<2x7x8xf32>) outs(%48 : tensor<2x7x8xf32>) {
    ^bb0(%in: i1, %in_26: f32, %out: f32):
      %62 = arith.select %in, %in_26, %cst : f32
      linalg.yield %62 : f32
    } -> tensor<2x7x8xf32>
    %50 = tensor.empty() : tensor<7x2x8xf32>
    %51 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%49 : tensor<2x7x8xf32>) outs(%50 : tensor<7x2x8xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<7x2x8xf32>
    %52:2 = scf.for %arg2 = %c0_i32 to %c7_i32 step %c1_i32 iter_args(%arg3 = %cst_23, %arg4 = %cst_10) -> (tensor<2x6xf32>, tensor<7x2x6xf32>)  : i32 {
      %62 = arith.index_cast %arg2 : i32 to index
      %63 = arith.maxsi %62, %c0 : index
      %64 = arith.minsi %63, %c6 : index
      %extracted_slice = tensor.extract_slice %51[%64, 0, 0] [1, 2, 8] [1, 1, 1] : tensor<7x2x8xf32> to tensor<1x2x8xf32>
      %collapsed = tensor.collapse_shape %extracted_slice [[0, 1], [2]] : tensor<1x2x8xf32> into tensor<2x8xf32>
      %65 = tensor.empty() : tensor<2x6xf32>
      %66 = linalg.fill ins(%cst_1 : f32) outs(%65 : tensor<2x6xf32>) -> tensor<2x6xf32>
      %67 = linalg.matmul ins(%collapsed, %cst_17 : tensor<2x8xf32>, tensor<8x6xf32>) outs(%66 : tensor<2x6xf32>) -> tensor<2x6xf32>
      %68 = tensor.empty() : tensor<2x6xf32>
      %69 = linalg.generic {indexing_maps = [#map2, #map3], iterator_types = ["parallel", "parallel"]} ins(%cst_5 : tensor<1x6xf32>) outs(%68 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        linalg.yield %in : f32
      } -> tensor<2x6xf32>
      %70 = tensor.empty() : tensor<2x6xf32>
      %71 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%67, %69 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%70 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_27: f32, %out: f32):
        %138 = arith.addf %in, %in_27 : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %72 = tensor.empty() : tensor<2x6xf32>
      %73 = linalg.fill ins(%cst_1 : f32) outs(%72 : tensor<2x6xf32>) -> tensor<2x6xf32>
      %74 = linalg.matmul ins(%arg3, %cst_18 : tensor<2x6xf32>, tensor<6x6xf32>) outs(%73 : tensor<2x6xf32>) -> tensor<2x6xf32>
      %75 = tensor.empty() : tensor<2x6xf32>
      %76 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%71, %74 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%75 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_27: f32, %out: f32):
        %138 = arith.addf %in, %in_27 : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %77 = tensor.empty() : tensor<2x6xf32>
      %78 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%76 : tensor<2x6xf32>) outs(%77 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %138 = arith.negf %in : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %79 = tensor.empty() : tensor<2x6xf32>
      %80 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%78 : tensor<2x6xf32>) outs(%79 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %138 = math.exp %in : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %81 = tensor.empty() : tensor<2x6xf32>
      %82 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%80 : tensor<2x6xf32>) outs(%81 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %138 = arith.addf %in, %cst_0 : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %83 = tensor.empty() : tensor<2x6xf32>
      %84 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%82 : tensor<2x6xf32>) outs(%83 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %138 = arith.divf %cst_0, %in : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %85 = tensor.empty() : tensor<2x6xf32>
      %86 = linalg.fill ins(%cst_1 : f32) outs(%85 : tensor<2x6xf32>) -> tensor<2x6xf32>
      %87 = linalg.matmul ins(%collapsed, %cst_19 : tensor<2x8xf32>, tensor<8x6xf32>) outs(%86 : tensor<2x6xf32>) -> tensor<2x6xf32>
      %88 = tensor.empty() : tensor<2x6xf32>
      %89 = linalg.generic {indexing_maps = [#map2, #map3], iterator_types = ["parallel", "parallel"]} ins(%cst_4 : tensor<1x6xf32>) outs(%88 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        linalg.yield %in : f32
      } -> tensor<2x6xf32>
      %90 = tensor.empty() : tensor<2x6xf32>
      %91 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%87, %89 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%90 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_27: f32, %out: f32):
        %138 = arith.addf %in, %in_27 : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %92 = tensor.empty() : tensor<2x6xf32>
      %93 = linalg.fill ins(%cst_1 : f32) outs(%92 : tensor<2x6xf32>) -> tensor<2x6xf32>
      %94 = linalg.matmul ins(%arg3, %cst_20 : tensor<2x6xf32>, tensor<6x6xf32>) outs(%93 : tensor<2x6xf32>) -> tensor<2x6xf32>
      %95 = tensor.empty() : tensor<2x6xf32>
      %96 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%91, %94 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%95 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_27: f32, %out: f32):
        %138 = arith.addf %in, %in_27 : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %97 = tensor.empty() : tensor<2x6xf32>
      %98 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%96 : tensor<2x6xf32>) outs(%97 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %138 = arith.negf %in : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %99 = tensor.empty() : tensor<2x6xf32>
      %100 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%98 : tensor<2x6xf32>) outs(%99 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %138 = math.exp %in : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %101 = tensor.empty() : tensor<2x6xf32>
      %102 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%100 : tensor<2x6xf32>) outs(%101 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %138 = arith.addf %in, %cst_0 : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %103 = tensor.empty() : tensor<2x6xf32>
      %104 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%102 : tensor<2x6xf32>) outs(%103 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %138 = arith.divf %cst_0, %in : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %105 = tensor.empty() : tensor<2x6xf32>
      %106 = linalg.fill ins(%cst_1 : f32) outs(%105 : tensor<2x6xf32>) -> tensor<2x6xf32>
      %107 = linalg.matmul ins(%collapsed, %cst_21 : tensor<2x8xf32>, tensor<8x6xf32>) outs(%106 : tensor<2x6xf32>) -> tensor<2x6xf32>
      %108 = tensor.empty() : tensor<2x6xf32>
      %109 = linalg.generic {indexing_maps = [#map2, #map3], iterator_types = ["parallel", "parallel"]} ins(%cst_3 : tensor<1x6xf32>) outs(%108 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        linalg.yield %in : f32
      } -> tensor<2x6xf32>
      %110 = tensor.empty() : tensor<2x6xf32>
      %111 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%107, %109 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%110 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_27: f32, %out: f32):
        %138 = arith.addf %in, %in_27 : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %112 = tensor.empty() : tensor<2x6xf32>
      %113 = linalg.fill ins(%cst_1 : f32) outs(%112 : tensor<2x6xf32>) -> tensor<2x6xf32>
      %114 = linalg.matmul ins(%arg3, %cst_22 : tensor<2x6xf32>, tensor<6x6xf32>) outs(%113 : tensor<2x6xf32>) -> tensor<2x6xf32>
      %115 = tensor.empty() : tensor<2x6xf32>
      %116 = linalg.generic {indexing_maps = [#map2, #map3], iterator_types = ["parallel", "parallel"]} ins(%cst_2 : tensor<1x6xf32>) outs(%115 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        linalg.yield %in : f32
      } -> tensor<2x6xf32>
      %117 = tensor.empty() : tensor<2x6xf32>
      %118 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%114, %116 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%117 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_27: f32, %out: f32):
        %138 = arith.addf %in, %in_27 : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %119 = tensor.empty() : tensor<2x6xf32>
      %120 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%84, %118 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%119 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_27: f32, %out: f32):
        %138 = arith.mulf %in, %in_27 : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %121 = tensor.empty() : tensor<2x6xf32>
      %122 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%111, %120 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%121 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_27: f32, %out: f32):
        %138 = arith.addf %in, %in_27 : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %123 = tensor.empty() : tensor<2x6xf32>
      %124 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%122 : tensor<2x6xf32>) outs(%123 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %138 = math.tanh %in : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %125 = tensor.empty() : tensor<2x6xf32>
      %126 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%104 : tensor<2x6xf32>) outs(%125 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        %138 = arith.subf %cst_0, %in : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %127 = tensor.empty() : tensor<2x6xf32>
      %128 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%126, %124 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%127 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_27: f32, %out: f32):
        %138 = arith.mulf %in, %in_27 : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %129 = tensor.empty() : tensor<2x6xf32>
      %130 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%104, %arg3 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%129 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_27: f32, %out: f32):
        %138 = arith.mulf %in, %in_27 : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %131 = tensor.empty() : tensor<2x6xf32>
      %132 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%128, %130 : tensor<2x6xf32>, tensor<2x6xf32>) outs(%131 : tensor<2x6xf32>) {
      ^bb0(%in: f32, %in_27: f32, %out: f32):
        %138 = arith.addf %in, %in_27 : f32
        linalg.yield %138 : f32
      } -> tensor<2x6xf32>
      %133 = tensor.empty() : tensor<1x2x6xf32>
      %134 = linalg.generic {indexing_maps = [#map4, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%132 : tensor<2x6xf32>) outs(%133 : tensor<1x2x6xf32>) {
      ^bb0(%in: f32, %out: f32):
        linalg.yield %in : f32
      } -> tensor<1x2x6xf32>
      %135 = arith.index_cast %arg2 : i32 to index
      %136 = arith.maxsi %135, %c0 : index
      %137 = arith.minsi %136, %c6 : index
      %inserted_slice_26 = tensor.insert_slice %134 into %arg4[%137, 0, 0] [1, 2, 6] [1, 1, 1] : tensor<1x2x6xf32> into tensor<7x2x6xf32>
      scf.yield %132, %inserted_slice_26 : tensor<2x6xf32>, tensor<7x2x6xf32>
    }
    %53 = tensor.empty() : tensor<2x7x6xf32>
    %54 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%52#1 : tensor<7x2x6xf32>) outs(%53 : tensor<2x7x6xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<2x7x6xf32>
    %55 = tensor.empty() : tensor<2x7x6xf32>
    %56 = linalg.generic {indexing_maps = [#map1], iterator_types = ["parallel", "parallel", "parallel"]} outs(%55 : tensor<2x7x6xf32>) {
    ^bb0(%out: f32):
      %62 = linalg.index 0 : index
      %63 = linalg.index 1 : index
      %64 = linalg.index 2 : index
      %extracted = tensor.extract %34[%62, %63, %c0] : tensor<2x7x1xi32>
      %65 = arith.index_cast %extracted : i32 to index
      %66 = arith.maxsi %65, %c0 : index
      %67 = arith.minsi %66, %c6 : index
      %extracted_26 = tensor.extract %54[%62, %67, %64] : tensor<2x7x6xf32>
      linalg.yield %extracted_26 : f32
    } -> tensor<2x7x6xf32>
    %57 = tensor.empty() : tensor<2x7x6xi1>
    %58 = linalg.generic {indexing_maps = [#map7, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%43 : tensor<2x7xi1>) outs(%57 : tensor<2x7x6xi1>) {
    ^bb0(%in: i1, %out: i1):
      linalg.yield %in : i1
    } -> tensor<2x7x6xi1>
    %59 = tensor.empty() : tensor<2x7x6xf32>
    %60 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%58, %56 : tensor<2x7x6xi1>, tensor<2x7x6xf32>) outs(%59 : tensor<2x7x6xf32>) {
    ^bb0(%in: i1, %in_26: f32, %out: f32):
      %62 = arith.select %in, %in_26, %cst : f32
      linalg.yield %62 : f32
    } -> tensor<2x7x6xf32>
    %61 = tensor.empty() : tensor<2x7x12xf32>
    %inserted_slice = tensor.insert_slice %4 into %61[0, 0, 0] [2, 7, 6] [1, 1, 1] : tensor<2x7x6xf32> into tensor<2x7x12xf32>
    %inserted_slice_25 = tensor.insert_slice %60 into %inserted_slice[0, 0, 6] [2, 7, 6] [1, 1, 1] : tensor<2x7x6xf32> into tensor<2x7x12xf32>
    return %inserted_slice_25 : tensor<2x7x12xf32>
  }
}
