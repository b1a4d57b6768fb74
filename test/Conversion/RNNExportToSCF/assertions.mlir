// RUN: rnnexport-opt %s --convert-rnnexport-to-scf | FileCheck %s

// What every trip checks alike is checked once, if there is a trip.
// CHECK: %[[NONE:.*]] = arith.cmpi sle, %arg0
// CHECK: %[[HOLDS:.*]] = arith.ori %{{.*}}, %[[NONE]]
// CHECK: cf.assert %[[HOLDS]], "sizes differ"
// CHECK: scf.for
// CHECK: cf.assert %{{.*}}, "too far"
func.func @hoisted(%n: index, %x: tensor<?xf32>, %size: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %0 = rnnexport.loop_for %i to %n carry(%a = %x : tensor<?xf32>) {
    %length = tensor.dim %a, %c0 : tensor<?xf32>
    %agree = arith.cmpi eq, %length, %size : index
    cf.assert %agree, "sizes differ"
    %inside = arith.cmpi slt, %i, %size : index
    cf.assert %inside, "too far"
    %b = math.exp %a : tensor<?xf32>
    rnnexport.continue carry(%b : tensor<?xf32>)
  }
  return %0 : tensor<?xf32>
}
