// A stream that sums each pair of steps, and ends with a step that has none.
// Its second result says which entry ran: 0, 1 for one frame, or 2 for flush.
rnnexport.buffer @rnnexport.stream.position : tensor<i64> = dense<0> : tensor<i64>
rnnexport.buffer @rnnexport.stream.last : tensor<1xf32> = dense<0.0> : tensor<1xf32>

func.func @forward(%x: tensor<?xf32> {rnnexport.name = "x", rnnexport.axes = ["T"],
                                      rnnexport.time = {axis = 0, steps = 2, spare = 2}})
    -> (tensor<?xf32> {rnnexport.name = "y", rnnexport.time = {axis = 0, steps = 1, spare = 1}},
        tensor<i64> {rnnexport.name = "entry"})
    attributes {rnnexport.stream = {axis = "T", flush = @flush, one_frame = @frame, settled = 4,
                                    position = @rnnexport.stream.position, lookahead = 1, frame = 2}} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %steps = tensor.dim %x, %c0 : tensor<?xf32>
  %counter = rnnexport.get @rnnexport.stream.position : tensor<i64>
  %count = tensor.extract %counter[] : tensor<i64>
  %position = arith.index_cast %count : i64 to index
  %odd = arith.remui %position, %c2 : index
  %last = rnnexport.get @rnnexport.stream.last : tensor<1xf32>
  %all = tensor.concat dim(0) %last, %x : (tensor<1xf32>, tensor<?xf32>) -> tensor<?xf32>
  %known = arith.addi %odd, %steps : index
  %pairs = arith.divui %known, %c2 : index
  %first = arith.subi %c1, %odd : index
  %second = arith.subi %c2, %odd : index
  %firsts = tensor.extract_slice %all[%first] [%pairs] [2] : tensor<?xf32> to tensor<?xf32>
  %seconds = tensor.extract_slice %all[%second] [%pairs] [2] : tensor<?xf32> to tensor<?xf32>
  %y = arith.addf %firsts, %seconds : tensor<?xf32>
  %kept = tensor.extract_slice %all[%steps] [1] [1] : tensor<?xf32> to tensor<1xf32>
  rnnexport.set @rnnexport.stream.last, %kept : tensor<1xf32>
  %end = arith.addi %position, %steps : index
  %total = arith.index_cast %end : index to i64
  %next = tensor.from_elements %total : tensor<i64>
  rnnexport.set @rnnexport.stream.position, %next : tensor<i64>
  %entry = arith.constant dense<0> : tensor<i64>
  return %y, %entry : tensor<?xf32>, tensor<i64>
}

func.func @frame(%x: tensor<2xf32>) -> (tensor<1xf32>, tensor<i64>) {
  %first = tensor.extract_slice %x[0] [1] [1] : tensor<2xf32> to tensor<1xf32>
  %second = tensor.extract_slice %x[1] [1] [1] : tensor<2xf32> to tensor<1xf32>
  %y = arith.addf %first, %second : tensor<1xf32>
  %counter = rnnexport.get @rnnexport.stream.position : tensor<i64>
  %two = arith.constant dense<2> : tensor<i64>
  %next = arith.addi %counter, %two : tensor<i64>
  rnnexport.set @rnnexport.stream.position, %next : tensor<i64>
  %entry = arith.constant dense<1> : tensor<i64>
  return %y, %entry : tensor<1xf32>, tensor<i64>
}

func.func @flush()
    -> (tensor<?xf32> {rnnexport.name = "y", rnnexport.time = {axis = 0, steps = 1, spare = 1}},
        tensor<i64> {rnnexport.name = "entry"}) {
  %c2 = arith.constant 2 : index
  %counter = rnnexport.get @rnnexport.stream.position : tensor<i64>
  %count = tensor.extract %counter[] : tensor<i64>
  %position = arith.index_cast %count : i64 to index
  %odd = arith.remui %position, %c2 : index
  %last = rnnexport.get @rnnexport.stream.last : tensor<1xf32>
  %y = tensor.extract_slice %last[0] [%odd] [1] : tensor<1xf32> to tensor<?xf32>
  %zero = arith.constant dense<0> : tensor<i64>
  rnnexport.set @rnnexport.stream.position, %zero : tensor<i64>
  %entry = arith.constant dense<2> : tensor<i64>
  return %y, %entry : tensor<?xf32>, tensor<i64>
}
