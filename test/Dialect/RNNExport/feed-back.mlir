// RUN: rnnexport-opt %s --rnnexport-feed-back='state=h=new,cache,peek:a\3Db=step:y' | FileCheck %s
// RUN: rnnexport-opt %s --rnnexport-lift --rnnexport-feed-back='state=h=new stored=h' \
// RUN:   | FileCheck %s --check-prefix=STORED
// RUN: rnnexport-compile %s --state h=new --print calls | FileCheck %s --check-prefix=CALLS
// RUN: not rnnexport-opt %s --rnnexport-feed-back=state=g=new 2>&1 | FileCheck %s --check-prefix=INPUT
// RUN: not rnnexport-opt %s --rnnexport-feed-back=state=h=old 2>&1 | FileCheck %s --check-prefix=OUTPUT
// RUN: not rnnexport-opt %s --rnnexport-feed-back=state=cache=new 2>&1 | FileCheck %s --check-prefix=TYPE
// RUN: not rnnexport-opt %s --rnnexport-feed-back=state=w=y 2>&1 | FileCheck %s --check-prefix=TAKEN

// INPUT: 'g' cannot become state: there is no such input
// OUTPUT: 'h' cannot become state: there is no output 'old'
// TYPE: 'cache' cannot become state: it is a 'tensor<2xi8>', which its output, a 'tensor<?x?xf32>', does not fit
// TAKEN: 'w' cannot become state: a weight or other state has that name

// STORED: rnnexport.weights = "weights.safetensors"
// STORED: rnnexport.buffer @h : tensor<?x2xf32>{{$}}

// CALLS: "inputs":[{"dtype":"uint8","mutated":true,"name":"cache","shape":[2]},{"dtype":"float32","name":"w"

// The type of h holds the inputs of both entries.
// CHECK-DAG: rnnexport.buffer @h : tensor<?x2xf32> = dense<0.0{{.*}}> : tensor<1x2xf32>
// CHECK-DAG: rnnexport.buffer @cache : tensor<2xi8> = dense<[3, 4]> : tensor<2xi8> {dtype = "uint8"}
// CHECK-DAG: rnnexport.buffer @"peek.a=b" : tensor<f32>
rnnexport.param @w : tensor<f32> = dense<1.0> : tensor<f32>

// CHECK-LABEL: func @step
// CHECK-SAME: (%[[W:[^:]*]]: tensor<f32> {rnnexport.name = "w"}) attributes
// CHECK-SAME: \22parameters\22:[{\22name\22:\22w\22,\22node\22:{\22tensor\22:0}
// CHECK-SAME: {\22constant\22:1.0}
// CHECK-SAME: \22result\22:{\22tuple\22:[{\22constant\22:NaN}]}
// CHECK-NOT: write_back
// CHECK: rnnexport.set @cache
// CHECK: rnnexport.assert {{.*}}size of the new value of 'h' along axis 1
// CHECK: rnnexport.set @h
// CHECK: rnnexport.set @"peek.a=b", %[[W]]
// CHECK-NEXT: return{{$}}
func.func @step(
    %h: tensor<?x2xf32> {rnnexport.name = "h"},
    %cache: tensor<2xi8> {rnnexport.name = "cache", rnnexport.dtype = "uint8", rnnexport.initial = dense<[3, 4]> : tensor<2xi8>},
    %w: tensor<f32> {rnnexport.name = "w"})
    -> (tensor<f32> {rnnexport.name = "y"}, tensor<?x?xf32> {rnnexport.name = "new"})
    attributes {rnnexport.structure = "{\"version\":1,\"parameters\":[{\"name\":\"all\",\"node\":{\"tuple\":[{\"tensor\":0},{\"tensor\":1}]}},{\"name\":\"w\",\"node\":{\"tensor\":2}},{\"name\":\"gain\",\"node\":{\"constant\":1.0}}],\"result\":{\"tuple\":[{\"tensor\":0},{\"constant\":NaN},{\"tensor\":1}]}}"} {
  %twice = arith.addi %cache, %cache : tensor<2xi8>
  rnnexport.write_back %twice to %cache : tensor<2xi8>
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %h, %c0 : tensor<?x2xf32>
  %new = tensor.extract_slice %h[0, 0] [%rows, %rows] [1, 1] : tensor<?x2xf32> to tensor<?x?xf32>
  return %w, %new : tensor<f32>, tensor<?x?xf32>
}

// CHECK-LABEL: func @peek() ->
// CHECK-DAG: rnnexport.get @"peek.a=b"
// CHECK-DAG: rnnexport.assert {{.*}}size of state 'h' along axis 0
// CHECK-NOT: rnnexport.set
// CHECK: return
func.func @peek(%h: tensor<3x2xf32> {rnnexport.name = "h"}, %a: tensor<f32> {rnnexport.name = "a=b"})
    -> (tensor<3x2xf32>, tensor<f32>) {
  return %h, %a : tensor<3x2xf32>, tensor<f32>
}
