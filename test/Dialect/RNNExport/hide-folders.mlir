// RUN: rnnexport-opt %s --rnnexport-hide-folders | FileCheck %s
// RUN: rnnexport-opt %s --rnnexport-hide-folders --mlir-print-debuginfo | FileCheck %s --check-prefix=LOC

// CHECK-LABEL: @paths
func.func @paths(%c: i1, %n: index) {
  // CHECK-NEXT: "net.py:12: got {} for a/b"
  rnnexport.assert %c, "/home/ann/My Big {{Models}}/net.py:12: got {} for a/b"(%n : index) : i1
  // CHECK-NEXT: "net.py:1: no"
  rnnexport.assert %c, "C:\\Program Files (x86)\\ann\\net.py:1: no" : i1
  // CHECK-NEXT: "train:2: no"
  rnnexport.assert %c, "\\\\server\\ann\\train:2: no" : i1
  // CHECK-NEXT: "File \22net.py\22, line 3, and net.py or x/y"
  rnnexport.assert %c, "File \"/Users/ann/net.py\", line 3, and ../ann/net.py or x/y" : i1
  // CHECK-NEXT: "(net.py:4) at:net.py from='a.cfg' b.txt"
  rnnexport.assert %c, "(src/ann/net.py:4) at:/srv/net.py from='~/ann/a.cfg' file:///ann/b.txt" : i1
  // CHECK-NEXT: "m.onnx: Gather node '...': no"
  rnnexport.assert %c, "m.onnx: Gather node '/home/ann/Gather_1': no" : i1
  // CHECK-NEXT: "nothing in ...: no"
  rnnexport.assert %c, "nothing in /ann/my models: no" : i1
  // CHECK-NEXT: "net.py:5: no"
  cf.assert %c, "/home/ann/net.py:5: no"
  // CHECK-NEXT: "net:6: no"
  // LOC: loc("my models/net":6:0)
  rnnexport.assert %c, "my models/net:6: no" : i1 loc("my models/net":6:0)
  return
}

// CHECK-LABEL: @not_paths
func.func @not_paths(%c: i1) {
  // CHECK-NEXT: "node '/encoder/layers.0/Slice_1', node 'model/dense/MatMul'"
  rnnexport.assert %c, "node '/encoder/layers.0/Slice_1', node 'model/dense/MatMul'" : i1
  // CHECK-NEXT: "T//2 != (s0 + 1)/2 / 3 /4, in m/s and/or x.size/y.size"
  rnnexport.assert %c, "T//2 != (s0 + 1)/2 / 3 /4, in m/s and/or x.size/y.size" : i1
  // CHECK-NEXT: "see https://example.org/docs/net.py"
  rnnexport.assert %c, "see https://example.org/docs/net.py" : i1
  return
}
