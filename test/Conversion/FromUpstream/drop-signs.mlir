// RUN: rnnexport-opt %s --rnnexport-drop-signs | FileCheck %s --implicit-check-not=ui8

// CHECK: rnnexport.param @table : tensor<1xi8> = dense<-56> {{.*}}dtype = "uint8"
rnnexport.param @table : tensor<1xui8> = dense<200> : tensor<1xui8>

// CHECK: @main(%[[X:.*]]: tensor<2xi8> {rnnexport.dtype = "uint8"}, %{{.*}}: tensor<2xi32>)
// CHECK-NEXT: arith.addi %[[X]], %[[X]]
func.func @main(%x: tensor<2xui8>, %signed: tensor<2xsi32>) -> tensor<2xi8> {
  %bits = builtin.unrealized_conversion_cast %x : tensor<2xui8> to tensor<2xi8>
  %y = arith.addi %bits, %bits : tensor<2xi8>
  return %y : tensor<2xi8>
}

// CHECK: @from_iree({{.*}}rnnexport.dtype = "uint16"}) -> ({{.*}}rnnexport.dtype = "uint16"})
func.func @from_iree(%x: tensor<2xi16> {iree.abi.encoding = tensor<2xui16>})
    -> (tensor<2xi16> {iree.abi.encoding = tensor<2xui16>}) {
  return %x : tensor<2xi16>
}
