// RUN: rnnexport-compile %s --stream T --print text | FileCheck %s
// RUN: rnnexport-compile %s --stream T --print calls | FileCheck %s --check-prefix=CALLS
// RUN: rnnexport-compile %s --stream T --name m -o %t.so
// RUN: FileCheck %s --check-prefix=HEADER < %t.h
// RUN: rnnexport-compile %s --stream T --stop-after checks --mlir-print-ir-after=rnnexport-lift 2>&1 | FileCheck %s --check-prefix=CHECKS
// RUN: not rnnexport-compile %s --stream B --print text 2>&1 | FileCheck %s --check-prefix=UNNAMED

// CHECK: func.func @forward{{.*}}rnnexport.stream = {axis = "T", flush = @[[FLUSH:[a-z_.]+]],
// CHECK: func.func @[[FLUSH]]()

// CALLS-NOT: "methods"
// CALLS: "stream":{"axis":"T","flush":{"inputs":[],"name":"flush"

// HEADER: #define m_lookahead 0
// HEADER: #define m_input_x_time_axis 0
// HEADER: #define m_output_output0_most_bytes(steps) ((size_t)m_output_output0_most_steps(steps) * 12)
// HEADER: rnnexport_status m_flush(

// CHECKS: IR Dump After Lift
// CHECKS-NOT: one_frame

// UNNAMED: error: {{.*}}B
func.func @forward(%x: tensor<?x3xf32> {rnnexport.name = "x", rnnexport.axes = ["T", ""]}) -> tensor<?x3xf32> {
  %y = math.tanh %x : tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}
