// RUN: rnnexport-opt %s --rnn-name-functions | FileCheck %s

// CHECK: func private @loop.model_py_12()
func.func private @loop_3() { return } loc("/home/someone/model.py":12:0)

// CHECK: func private @product.encoder_0.and_4_more()
func.func private @product() attributes {rnnabi.shared_with = 4 : index} {
  return
} loc(fused["encoder.0"("model.py":3:0), "other"])

// CHECK: func private @copy.decoder_Conv_rm_rf()
func.func private @copy() { return } loc("m.onnx: Conv node 'decoder.Conv\22;\0Arm -rf'")

// CHECK: func private @fill.weights_onnx()
func.func private @fill() { return } loc("m.onnx: Add node '/home/someone/weights.onnx'")

// CHECK: func private @kernel_16()
func.func private @kernel_16() { return } loc(unknown)

// CHECK: func @run()
// CHECK-NEXT: call @loop.model_py_12()
func.func @run() {
  call @loop_3() : () -> ()
  return
}
