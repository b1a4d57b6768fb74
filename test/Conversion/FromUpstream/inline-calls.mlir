// RUN: rnnexport-opt %s --rnnexport-inline-calls | FileCheck %s --implicit-check-not=@square --implicit-check-not=@twice

func.func private @square(%x: f32) -> f32 attributes {no_inline} {
  %y = arith.mulf %x, %x : f32
  return %y : f32
}
func.func private @twice(%f: (f32) -> f32, %x: f32) -> f32 {
  %y = call_indirect %f(%x) : (f32) -> f32
  %z = call_indirect %f(%y) : (f32) -> f32
  return %z : f32
}

// CHECK-LABEL: func @main
// CHECK-COUNT-2: arith.mulf
// CHECK-NEXT: call @of_the_host
// CHECK-NEXT: call @endless
func.func @main(%x: f32) -> f32 {
  %f = constant @square : (f32) -> f32
  %y = call @twice(%f, %x) : ((f32) -> f32, f32) -> f32
  %z = call @of_the_host(%y) : (f32) -> f32
  call @endless() : () -> ()
  return %z : f32
}

// CHECK: func private @of_the_host
// CHECK: func private @endless
func.func private @of_the_host(f32) -> f32
func.func private @endless() {
  call @endless() : () -> ()
  return
}
