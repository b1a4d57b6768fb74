// RUN: rnnexport-opt %s --split-input-file --verify-diagnostics \
// RUN:   --rnnexport-lift --rnnexport-inline-symbols

// expected-error @+1 {{a program must have a public function}}
module {}

// -----

rnnexport.buffer @b : tensor<f32>
func.func @main(%x: tensor<f32>) {
  scf.execute_region {
    // expected-error @+1 {{cannot be lifted out of scf.execute_region}}
    rnnexport.set @b, %x : tensor<f32>
    scf.yield
  }
  return
}

// -----

rnnexport.buffer @b : tensor<f32>
func.func private @helper() {
  // expected-error @+1 {{cannot be lifted outside the entry function}}
  %0 = rnnexport.get @b : tensor<f32>
  return
}
func.func @main() {
  return
}

// -----

// expected-error @+1 {{argument 0 stands for no buffer of its type}}
func.func @main(%x: tensor<f32> {rnnexport.role = "buffer", rnnexport.symbol = @gone}) {
  return
}

// -----

// expected-error @+1 {{result 0 cannot be the buffer_update of argument 0}}
func.func @main(%x: tensor<f32>)
    -> (tensor<f32> {rnnexport.role = "buffer_update", rnnexport.target = 0}) {
  return %x : tensor<f32>
}

// -----

// expected-error @+1 {{result 0 must be a tensor with a target}}
func.func @main(%x: tensor<f32>) -> (tensor<f32> {rnnexport.role = "input_update"}) {
  return %x : tensor<f32>
}

// -----

// expected-error @+1 {{"w" has no data}}
rnnexport.param @w : tensor<f32>
func.func @main() {
  return
}

// -----

// expected-error @+1 {{"w" has 4 bytes of data, which do not make a 'tensor<2xf32>'}}
rnnexport.param @w : tensor<2xf32> = dense_resource<short> : tensor<2xf32>
func.func @main() {
  return
}
{-# dialect_resources: {builtin: {short: "0x040000000000803F"}} #-}

// -----

func.func @first() {
  return
}
// expected-error @+1 {{two entries have the name 'first'}}
func.func @second() attributes {rnnexport.name = "first"} {
  return
}

// -----

func.func @first() {
  return
}
func.func @second() {
  // expected-error @+1 {{cannot call an entry, only a private function}}
  func.call @first() : () -> ()
  return
}
