// RUN: rnnexport-opt %s --split-input-file --verify-diagnostics

// while C1
func.func @f(%n: index, %p: i1) {
  // expected-error @+1 {{carried results must have the types ('index'), got ('i64')}}
  %0 = "rnnexport.while"(%n) ({
  ^bb0(%i: index):
    rnnexport.condition(%p : i1) %i : index
  }, {
  ^bb0(%i: index):
    rnnexport.yield %n : index
  }) : (index) -> i64
  return
}

// -----

// while C2
func.func @f(%n: index, %p: i1) {
  // expected-error @+1 {{region arguments must have the types ('index'), got ('i64')}}
  %0 = "rnnexport.while"(%n) ({
  ^bb0(%i: index):
    rnnexport.condition(%p : i1) %i : index
  }, {
  ^bb0(%i: i64):
    rnnexport.yield %n : index
  }) : (index) -> index
  return
}

// -----

// while C3
func.func @f(%n: index, %p: i1) {
  // expected-error @+1 {{region 1 must end in rnnexport.yield}}
  %0 = "rnnexport.while"(%n) ({
  ^bb0(%i: index):
    rnnexport.condition(%p : i1) %i : index
  }, {
  ^bb0(%i: index):
    rnnexport.condition(%p : i1) %i : index
  }) : (index) -> index
  return
}

// -----

// while C4
func.func @f(%n: index, %p: i1) {
  // expected-error @+1 {{values passed on must have the types ('index'), got ('i1')}}
  %0 = "rnnexport.while"(%n) ({
  ^bb0(%i: index):
    rnnexport.condition(%p : i1) %i : index
  }, {
  ^bb0(%i: index):
    rnnexport.yield %p : i1
  }) : (index) -> index
  return
}

// -----

// while C5
func.func @f(%n: index, %p: i1) {
  // expected-error @+1 {{resizes must list positions of carried tensors}}
  %0 = "rnnexport.while"(%n) <{resizes = array<i64: 0>}> ({
  ^bb0(%i: index):
    rnnexport.condition(%p : i1) %i : index
  }, {
  ^bb0(%i: index):
    rnnexport.yield %n : index
  }) : (index) -> index
  return
}

// -----

// cond C1
func.func @f(%n: index, %p: i1, %x: tensor<1x2xf32>) {
  // expected-error @+1 {{region #0 should have no arguments}}
  rnnexport.cond %p : i1 {
  ^bb0(%i: index):
    rnnexport.yield
  } else {
    rnnexport.yield
  }
  return
}

// -----

// cond C2
func.func @f(%n: index, %p: i1, %x: tensor<1x2xf32>) {
  // expected-error @+1 {{region 0 must end in rnnexport.yield}}
  rnnexport.cond %p : i1 {
    func.return
  } else {
    rnnexport.yield
  }
  return
}

// -----

// cond C3
func.func @f(%n: index, %p: i1, %x: tensor<1x2xf32>) {
  // expected-error @+1 {{yielded values must have the types ('index'), got ()}}
  %0 = rnnexport.cond %p : i1 -> index {
    rnnexport.yield %n : index
  } else {
    rnnexport.yield
  }
  return
}

// -----

// loop_for C1
func.func @f(%n: index, %p: i1, %x: tensor<1x2xf32>) {
  // expected-error @+1 {{must have 0 results, got 1}}
  "rnnexport.loop_for"(%n) <{axes = array<i64>, operandSegmentSizes = array<i32: 1, 0, 0, 0>}> ({
  ^bb0(%i: index):
    rnnexport.continue
  }) : (index) -> (index)
  return
}

// -----

// loop_for C2
func.func @f(%n: index, %p: i1, %x: tensor<1x2xf32>) {
  // expected-error @+1 {{region arguments must have the types ('index'), got ('i64')}}
  "rnnexport.loop_for"(%n) <{axes = array<i64>, operandSegmentSizes = array<i32: 1, 0, 0, 0>}> ({
  ^bb0(%i: i64):
    rnnexport.continue
  }) : (index) -> ()
  return
}

// -----

// loop_for C3
func.func @f(%n: index, %p: i1, %x: tensor<1x2xf32>) {
  // expected-error @+1 {{region 0 must end in rnnexport.continue}}
  rnnexport.loop_for %i to %n {
    rnnexport.yield
  }
  return
}

// -----

// loop_for C4
func.func @f(%n: index, %p: i1, %x: tensor<1x2xf32>) {
  // expected-error @+1 {{values passed on must have the types (), got ('index')}}
  rnnexport.loop_for %i to %n {
    rnnexport.continue carry(%i : index)
  }
  return
}

// -----

// loop_for C5
func.func @f(%n: index, %p: i1, %x: tensor<1x2xf32>) {
  // expected-error @+1 {{resizes must list positions of carried tensors}}
  rnnexport.loop_for %i to %n resizes [0] {
    rnnexport.continue
  }
  return
}

// -----

// loop_for C6
func.func @f(%n: index, %p: i1, %x: tensor<1x2xf32>) {
  // expected-error @+1 {{must both have a predicate, or neither}}
  rnnexport.loop_for %i to %n while(%p : i1) {
    rnnexport.continue
  }
  return
}

// -----

// loop_for C7
func.func @f(%n: index, %p: i1, %x: tensor<1x2xf32>) {
  // expected-error @+1 {{must have one axis and one piece per prefix}}
  rnnexport.loop_for %i to %n {
    rnnexport.continue concat(%x : tensor<1x2xf32>)
  }
  return
}

// -----

// loop_for C8
func.func @f(%n: index, %p: i1, %x: tensor<1x2xf32>) {
  // expected-error @+1 {{has no axis 2}}
  %0 = rnnexport.loop_for %i to %n concat(%x along 2 : tensor<1x2xf32> -> tensor<?x2xf32>) {
    rnnexport.continue concat(%x : tensor<1x2xf32>)
  }
  return
}

// -----

// loop_for C9
func.func @f(%n: index, %p: i1, %x: tensor<1x2xf32>) {
  // expected-error @+1 {{cannot concatenate 'tensor<1x2xf32>' into 'tensor<?x3xf32>' along axis 0}}
  %0 = rnnexport.loop_for %i to %n concat(%x along 0 : tensor<1x2xf32> -> tensor<?x3xf32>) {
    rnnexport.continue concat(%x : tensor<1x2xf32>)
  }
  return
}

// -----

// assert C1
func.func @f(%p: i1) {
  // expected-error @+1 {{message has a lone brace}}
  rnnexport.assert %p, "a {b" : i1
  return
}

// -----

// assert C2
func.func @f(%p: i1) {
  // expected-error @+1 {{message has 1 placeholders for 0 values}}
  rnnexport.assert %p, "{{}} {}" : i1
  return
}
